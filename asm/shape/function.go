// Package shape holds the loops that kernels are made of: how each unrolls,
// how it ends, and the Go function that calls it.
package shape

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/hilo/hilo/asm/isa"
)

// Function is a generated Go function that calls one kernel for each
// combination of its type arguments.
//
// A kernel gets the function's arguments, slices as pointers, and then n, the
// length of the first slice. A float64 is rounded to the first type parameter.
type Function struct {
	Name      string
	Signature string // in Go, such as "[T Float](dst, x []T)"; results are named
	// Twin runs on the scalar tier: a function with the same arguments, or a
	// whole expression if it ends in a parenthesis.
	Twin string
	// Only, if set, picks the combinations that get a kernel. Twin does the rest.
	Only func(...isa.Type) bool
	Body func(*isa.Builder)

	// Go statements that run first, and once the tier is known to have assembly.
	Checks, Pieces string
}

// The constraints of package format.
var constraints = map[string][]isa.Type{
	"Half":    {isa.F16, isa.BF16},
	"Single":  {isa.F32, isa.F16, isa.BF16},
	"Float":   {isa.F32, isa.F64, isa.F16, isa.BF16},
	"Format":  {isa.F32, isa.F64, isa.F16, isa.BF16, isa.E4M3, isa.E5M2},
	"Word":    {isa.U16, isa.U32, isa.U64},
	"Integer": isa.Integers,
}

var basicTypes = map[string]isa.Type{
	"float32": isa.F32, "float64": isa.F64, "int": isa.I64, "half.Rounding": isa.I64,
	"bool": isa.U8, "byte": isa.U8, "uint16": isa.U16, "uint32": isa.U32,
}

// Field is a name in a signature, with its type or constraint.
type Field struct {
	Name, Type string
	Slice      bool // Type is then the element's
}

// Fields parses the signature.
func (f Function) Fields() (generics, args, results []Field) {
	file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func f"+f.Signature, 0)
	if err != nil {
		panic(f.Name + ": " + err.Error())
	}
	flatten := func(list *ast.FieldList) (fields []Field) {
		if list == nil {
			return nil
		}
		for _, field := range list.List {
			element, slice := strings.CutPrefix(types.ExprString(field.Type), "[]")
			for _, name := range field.Names {
				fields = append(fields, Field{name.Name, element, slice})
			}
		}
		return fields
	}
	t := file.Decls[0].(*ast.FuncDecl).Type
	return flatten(t.TypeParams), flatten(t.Params), flatten(t.Results)
}

// Variant is the kernel for one combination of type arguments.
type Variant struct {
	Types []isa.Type
	isa.Kernel
}

// Variants lists the kernels of f.
func (f Function) Variants() []Variant {
	generics, args, results := f.Fields()
	combinations := [][]isa.Type{nil}
	for _, generic := range generics {
		var longer [][]isa.Type
		for _, prefix := range combinations {
			for _, t := range constraints[generic.Type] {
				longer = append(longer, append(slices.Clone(prefix), t))
			}
		}
		combinations = longer
	}
	var variants []Variant
	for _, combination := range combinations {
		if f.Only != nil && !f.Only(combination...) {
			continue
		}
		k := isa.Kernel{Name: f.Name, Body: f.Body}
		for _, t := range combination {
			k.Name += t.Name
		}
		if len(generics) == 0 {
			k.Name += "Kernel"
		}
		param := func(field Field) isa.Param {
			t := basicTypes[field.Type]
			if i := slices.IndexFunc(generics, func(g Field) bool { return g.Name == field.Type }); i >= 0 {
				t = combination[i]
			} else if t == isa.F64 && len(generics) > 0 {
				t = combination[0]
			}
			return isa.Param{Name: field.Name, Type: t, Pointer: field.Slice}
		}
		for _, arg := range args {
			k.Params = append(k.Params, param(arg))
		}
		k.Params = append(k.Params, isa.Param{Name: "n", Type: isa.I64})
		for _, result := range results {
			k.Results = append(k.Results, param(result))
		}
		variants = append(variants, Variant{combination, k})
	}
	return variants
}

// pieceArguments passes elements i to j of each slice, and the other arguments whole.
func pieceArguments(args []Field) string {
	var list []string
	for _, arg := range args {
		if arg.Slice {
			arg.Name += "[i:j]"
		}
		list = append(list, arg.Name)
	}
	return strings.Join(list, ", ")
}
