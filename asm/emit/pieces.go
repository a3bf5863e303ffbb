package emit

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/asm/shape"
)

// pieces returns the statements that take a long input a piece at a time,
// through the function itself and so through its stack check.
func pieces(f shape.Function, args, results []shape.Field) string {
	size := "tier.Piece"
	if f.PieceFactor > 1 {
		size = fmt.Sprint(f.PieceFactor, " * tier.Piece")
	}
	var list []string
	for _, arg := range args {
		switch {
		case arg.Name == shape.Carry:
			list = append(list, "sums[:]")
		case arg.Slice:
			list = append(list, arg.Name+"[i:j]")
		default:
			list = append(list, arg.Name)
		}
	}
	onPiece, first := f.Name+"("+strings.Join(list, ", ")+")", args[0].Name
	switch f.Pieces {
	case shape.Independent:
		return fmt.Sprintf(`if len(%[1]s) > %[2]s {
			for i := 0; i < len(%[1]s); i += %[2]s {
				j := min(i+%[2]s, len(%[1]s))
				%[3]s
			}
			return
		}
		`, first, size, onPiece)
	case shape.JoinedByTwin:
		return fmt.Sprintf(`if uint(len(%[1]s)-1) >= %[2]s { // empty, or long
			%[5]s = %[4]s(%[1]s[:min(len(%[1]s), 1)])
			for i := 0; i < len(%[1]s); i += %[2]s {
				j := min(i+%[2]s, len(%[1]s))
				%[5]s = %[4]s([]%[6]s{%[5]s, %[3]s})
			}
			return %[5]s
		}
		`, first, size, onPiece, f.Twin, results[0].Name, results[0].Type)
	case shape.Carried:
		return fmt.Sprintf(`if n := len(%[1]s); n > %[2]s {
			var sums [%[5]d * tier.Sums]float32
			for i := 0; i < n; i += %[2]s {
				j := min(i+%[2]s, n)
				%[4]s = %[3]s
			}
			return %[4]s
		}
		`, first, size, onPiece, names(results), len(results))
	}
	return ""
}

func names(fields []shape.Field) string {
	var list []string
	for _, field := range fields {
		list = append(list, field.Name)
	}
	return strings.Join(list, ", ")
}
