package emit

import (
	"fmt"

	"github.com/hilo/hilo/asm/shape"
)

// checks returns the statements that panic on misuse, on every tier.
func checks(f shape.Function, args []shape.Field) (text string) {
	first := args[0].Name
	for _, arg := range args[1:] {
		switch {
		case f.Public == "" || !arg.Slice:
		case f.Pieces == shape.Independent:
			text += fmt.Sprintf("if check.Misfit(%[3]s, %[2]s) {\npanic(check.Explain(%[1]q, len(%[3]s), %[2]q, len(%[2]s)))\n}\n", f.Public, arg.Name, first)
		case arg.Name != shape.Carry:
			text += fmt.Sprintf("check.Length(%[1]q, %[2]q, len(%[2]s), \"len(%[3]s)\", len(%[3]s))\n", f.Public, arg.Name, first)
		}
	}
	return text
}
