// Package shape holds the loops that kernels are made of: how each unrolls and
// how it ends. It describes the Go function that calls each, and package emit writes that.
package shape

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/hilo/hilo/asm/isa"
)

// Function is a generated Go function that calls one kernel for each
// combination of its type arguments, or for each of its cases.
//
// A kernel gets the function's arguments, slices as pointers, and then n, the
// length of the first slice. A float64 is rounded to the first type parameter.
type Function struct {
	Name      string
	Signature string // in Go, such as "[T Float](dst, x []T)"; results are named
	// Struct is a value of the type that one argument points to, if any does.
	// The kernel reads its fields by name, as it reads the other arguments. A generic
	// one is given for float32, and may use its type parameter only in slices.
	Struct any
	// Twin runs on the scalar tier: a function with the same arguments, or a
	// whole expression if it ends in a parenthesis.
	Twin string
	// Only, if set, picks the combinations that get a kernel. Twin does the rest.
	Only func(...isa.Type) bool
	// Least, if set, leaves the calls with a smaller argument to Twin.
	Least Bound
	Body  func(*isa.Builder)

	// Cases take the place of Body, and the argument Selector picks one.
	Cases    []Case
	Selector string

	// Public is the exported function that panics name if the slices don't fit
	// each other. Without one, the caller has checked them.
	Public string
	Pieces Pieces
	// PieceFactor, if set, lengthens the pieces of a quick kernel.
	PieceFactor int
}

// Bound is a value for an argument.
type Bound struct {
	Argument string
	Value    string // in Go
}

// Case is the kernel for some values of an argument.
type Case struct {
	Name   string   // ends the kernel's name
	Values []string // in Go
	Body   func(*isa.Builder)
}

// Pieces says how a long input is cut, since assembly can't be preempted.
type Pieces int

const (
	// Uncut leaves it to the caller to bound the work.
	Uncut Pieces = iota
	// Independent pieces each set their own part of the first slice.
	Independent
	// JoinedByTwin has the twin reduce the results of the pieces. It also answers for an empty input.
	// A piece has a part of each quarter of the input, which keeps four streams long. The argument gap lies between the parts.
	JoinedByTwin
	// Added pieces give float32 sums that are added in float64. That fixes their order, so it holds on every tier.
	Added
	// Counted pieces give integers that fit 32 bits, and are added in 64.
	Counted
)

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
