package emit

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// caller returns the Go function that picks the scalar twin or a kernel.
// Every call in it is direct: one through a function value would make the slices escape.
// It is never inlined, because its stack check is what lets a collection in between pieces.
func caller(f shape.Function, variants []shape.Variant) string {
	generics, args, results := f.Fields()
	header := f.Signature
	if len(generics) > 0 {
		var list []string
		for _, g := range generics {
			list = append(list, g.Name+" format."+g.Type)
		}
		header = "[" + strings.Join(list, ", ") + header[strings.Index(header, "]"):]
	}
	twin := f.Twin
	if twin != "" && !strings.HasSuffix(twin, ")") {
		twin += "(" + names(args) + ")"
	}
	if len(results) > 0 {
		twin = "return " + twin
	}
	onEveryTier, inAssembly := checks(f, args), pieces(f, args, results)
	if f.Pieces == shape.Added {
		onEveryTier, inAssembly = onEveryTier+inAssembly, ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "//go:noinline\nfunc %s%s {\n%sif !tier.Vectorized()", f.Name, header, onEveryTier)
	if f.Least.Argument != "" {
		fmt.Fprintf(&out, " || %s < %s", f.Least.Argument, f.Least.Value)
	}
	if out.WriteString(" {\n" + twin); len(results) == 0 {
		out.WriteString("\nreturn")
	}
	out.WriteString("\n}\n" + inAssembly + accesses(f, args))
	if len(generics) == 0 && f.Cases == nil {
		return out.String() + call(f, variants[0]) + "}\n\n"
	}
	fmt.Fprintf(&out, "switch %s {\n", f.Selector)
	for _, v := range variants {
		var tests []string
		for i, t := range v.Types {
			tests = append(tests, typeTest(generics[i].Name, t))
		}
		fmt.Fprintf(&out, "case %s%s:\n%s", strings.Join(tests, " && "), strings.Join(v.Values, ", "), call(f, v))
	}
	if f.Only != nil {
		out.WriteString("default:\n" + twin + "\n}\n")
	} else if out.WriteString("}\n"); len(results) > 0 {
		out.WriteString("panic(\"unreachable\")\n")
	}
	return out.String() + "}\n\n"
}

func typeTest(generic string, t isa.Type) string {
	switch t.Kind {
	case isa.Signed:
		return fmt.Sprintf("format.IsSigned[%s](%d)", generic, t.Bits())
	case isa.Unsigned:
		return fmt.Sprintf("format.IsUnsigned[%s](%d)", generic, t.Bits())
	}
	return fmt.Sprintf("format.Is%s[%s]()", t.Name, generic)
}

func call(f shape.Function, v shape.Variant) string {
	generics, args, results := f.Fields()
	var list, lengths []string
	for _, arg := range args {
		if arg.Name == f.Selector {
			continue
		}
		switch param := v.Params[len(list)]; {
		case arg.Slice:
			list, lengths = append(list, "format.Address("+arg.Name+")"), append(lengths, "len("+arg.Name+")")
		case arg.Type == param.GoType():
			list = append(list, arg.Name)
		case arg.Type == "float64":
			list = append(list, fmt.Sprintf("%s(format.Round[%s](%s))", param.GoType(), generics[0].Name, arg.Name))
		default:
			list = append(list, param.GoType()+"("+arg.Name+")")
		}
	}
	text := v.Name + "(" + strings.Join(append(list, lengths[0]), ", ") + ")"
	if len(results) == 0 {
		return text + "\n"
	}
	var raw, converted []string
	for i, result := range results {
		raw, converted = append(raw, fmt.Sprint("raw", i)), append(converted, fmt.Sprintf("%s(raw%d)", result.Type, i))
	}
	switch {
	case results[0].Type == v.Results[0].GoType():
		return "return " + text + "\n"
	case len(results) == 1:
		return "return " + results[0].Type + "(" + text + ")\n"
	}
	return strings.Join(raw, ", ") + " := " + text + "\nreturn " + strings.Join(converted, ", ") + "\n"
}
