package emit

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/asm/shape"
)

// pieces returns the statements that take a long input a piece at a time,
// through the function itself and so through its stack check.
func pieces(f shape.Function, args, results []shape.Field) string {
	size := "layout.Piece"
	if f.PieceFactor > 1 {
		size = fmt.Sprint(f.PieceFactor, " * layout.Piece")
	}
	var list []string
	for _, arg := range args {
		if arg.Slice {
			arg.Name += "[i:j]"
		}
		list = append(list, arg.Name)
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
		join, _, _ := strings.Cut(f.Twin, "(")
		return fmt.Sprintf(`if uint(len(x)-1) >= layout.Piece { // empty, or long
			race.Read(x)
			result = %[1]s(x[:min(len(x), 1)])
			const part = layout.Piece / 4
			quarter := len(x) / layout.Piece * part
			for i := 0; i < quarter; i += part {
				result = %[1]s([]T{result, %[2]s(x[i:i+layout.Piece], quarter-part)})
			}
			if rest := x[4*quarter:]; len(rest) > 0 {
				result = %[1]s([]T{result, %[2]s(rest, 0)})
			}
			return result
		}
		`, join, f.Name)
	case shape.Counted:
		var parts, additions []string
		for i, result := range results {
			parts, additions = append(parts, fmt.Sprint("part", i)), append(additions, fmt.Sprintf("%s += part%d", result.Name, i))
		}
		return fmt.Sprintf(`if n := len(%[1]s); n > %[2]s {
			for i := 0; i < n; i += %[2]s {
				j := min(i+%[2]s, n)
				%[4]s := %[3]s
				%[5]s
			}
			return %[6]s
		}
		`, first, size, onPiece, strings.Join(parts, ", "), strings.Join(additions, "\n"), names(results))
	case shape.Added:
		var additions, narrowed []string
		for i, result := range results {
			additions = append(additions, fmt.Sprintf("wide[%d] += float64(%s)", i, result.Name))
			narrowed = append(narrowed, fmt.Sprintf("%s(wide[%d])", result.Type, i))
		}
		return fmt.Sprintf(`if n := len(%[1]s); n > %[2]s {
			var wide [%[5]d]float64
			for i := 0; i < n; i += %[2]s {
				j := min(i+%[2]s, n)
				%[4]s = %[3]s
				%[6]s
			}
			return %[7]s
		}
		`, first, size, onPiece, names(results), len(results), strings.Join(additions, "\n"), strings.Join(narrowed, ", "))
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
