package shape

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hilo/hilo/asm/isa"
)

// The constraints of package format.
var constraints = map[string][]isa.Type{
	"Half":     {isa.F16, isa.BF16},
	"Single":   {isa.F32, isa.F16, isa.BF16},
	"Float":    {isa.F32, isa.F64, isa.F16, isa.BF16},
	"Format":   {isa.F32, isa.F64, isa.F16, isa.BF16, isa.E4M3, isa.E5M2},
	"Real":     {isa.F32, isa.F64},
	"Word":     {isa.U16, isa.U32, isa.U64},
	"Unsigned": {isa.U8, isa.U16, isa.U32, isa.U64},
	"Byte":     {isa.I8, isa.U8},
	"Integer":  isa.Integers,
}

var basicTypes = map[string]isa.Type{
	"float32": isa.F32, "float64": isa.F64, "int": isa.I64, "half.Rounding": isa.I64,
	"bool": isa.U8, "byte": isa.U8, "uint8": isa.U8, "uint16": isa.U16, "uint32": isa.U32,
	"int32": isa.I32, "int64": isa.I64, "uint64": isa.U64,
}

// Variant is the kernel for one combination of type arguments, or for one case.
type Variant struct {
	Types  []isa.Type
	Values []string
	isa.Kernel
}

// Variants lists the kernels of f. It fails on a type that it doesn't know.
func (f Function) Variants() (variants []Variant, err error) {
	generics, _, _ := f.Fields()
	combinations := [][]isa.Type{nil}
	for _, generic := range generics {
		if constraints[generic.Type] == nil {
			return nil, fmt.Errorf("%s: %s has the unknown constraint %s", f.Name, generic.Name, generic.Type)
		}
		var longer [][]isa.Type
		for _, prefix := range combinations {
			for _, t := range constraints[generic.Type] {
				longer = append(longer, append(slices.Clone(prefix), t))
			}
		}
		combinations = longer
	}
	for _, combination := range combinations {
		if f.Only != nil && !f.Only(combination...) {
			continue
		}
		k, err := f.kernel(combination)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		for _, c := range f.Cases {
			k.Body = c.Body
			variants = append(variants, Variant{Values: c.Values, Kernel: k.Renamed(c.Name)})
		}
		if f.Cases == nil {
			variants = append(variants, Variant{Types: combination, Kernel: k})
		}
	}
	return variants, nil
}

func (f Function) kernel(combination []isa.Type) (k isa.Kernel, err error) {
	generics, args, results := f.Fields()
	k = isa.Kernel{Name: f.Name, Body: f.Body}
	for _, t := range combination {
		k.Name += t.Name
	}
	if len(generics) == 0 && f.Cases == nil {
		k.Name += "Kernel"
	}
	param := func(field Field) isa.Param {
		t, known := basicTypes[field.Type]
		switch i := slices.IndexFunc(generics, func(g Field) bool { return g.Name == field.Type }); {
		case i >= 0:
			t = combination[i]
		case t == isa.F64 && len(generics) > 0:
			t = combination[0]
		case field.Type == "bool" && !field.Slice:
			t = isa.Bool
		case !known:
			err = fmt.Errorf("%s has the unknown type %s", field.Name, field.Type)
		}
		return isa.Param{Name: field.Name, Type: t, Pointer: field.Slice}
	}
	for _, arg := range args {
		switch {
		case arg.Name == f.Selector:
		case f.Struct != nil && strings.HasPrefix(arg.Type, "*"):
			k.Params = append(k.Params, isa.Param{Name: arg.Name, Type: isa.U8, Pointer: true})
			eachMember(reflect.TypeOf(f.Struct), 0, func(field Field, offset int) {
				if _, generic, ok := strings.Cut(arg.Type, "["); ok && field.Type == "float32" && field.Slice {
					field.Type = strings.TrimSuffix(generic, "]")
				}
				k.Members = append(k.Members, isa.Member{Param: param(field), Of: arg.Name, Offset: offset})
			})
		default:
			k.Params = append(k.Params, param(arg))
		}
	}
	k.Params = append(k.Params, isa.Param{Name: "n", Type: isa.I64})
	for _, result := range results {
		k.Results = append(k.Results, param(result))
	}
	return k, err
}

// eachMember visits a struct's fields, and those of the structs that it embeds.
func eachMember(t reflect.Type, base int, visit func(field Field, offset int)) {
	for field := range t.Fields() {
		if element, slice := strings.CutPrefix(field.Type.String(), "[]"); field.Anonymous {
			eachMember(field.Type, base+int(field.Offset), visit)
		} else if slice && field.Type.Elem().Kind() == reflect.Struct { // a table, which the kernel reads as ints
			visit(Field{field.Name, "int", true}, base+int(field.Offset))
		} else {
			visit(Field{field.Name, element, slice}, base+int(field.Offset))
		}
	}
}
