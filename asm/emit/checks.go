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
		default:
			text += fmt.Sprintf("check.Length(%[1]q, %[2]q, len(%[2]s), \"len(%[3]s)\", len(%[3]s))\n", f.Public, arg.Name, first)
		}
	}
	return text
}

// accesses returns the statements that tell the race detector what a piece's kernel touches. An
// Uncut kernel may skip parts of its slices, so the exported function that calls it does that.
func accesses(f shape.Function, args []shape.Field) (text string) {
	for i, arg := range args {
		switch {
		case !arg.Slice || f.Pieces == shape.Uncut:
		case i == 0 && f.Pieces == shape.Independent:
			text += "race.Write(" + arg.Name + ")\n"
		default:
			text += "race.Read(" + arg.Name + ")\n"
		}
	}
	return text
}
