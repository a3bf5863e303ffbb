package main

import (
	"fmt"
	"strings"
)

// A method is one whose body is a single expression of the lanes.
type method struct {
	Name, Doc string
	Operands  []string // beside the receiver a
	Result    string
	Value     string
	Lane      string // one lane of Value; for a reduction, the function that it folds
	Inline    bool   // past the compiler's budget
}

// IsReduction reports whether the method folds a's lanes into one.
func (m method) IsReduction() bool { return strings.HasPrefix(m.Name, "Reduce") }

// Indexed is Lane for arrays: an index in place of each selector.
func (m method) Indexed(index string) string { return strings.ReplaceAll(m.Lane, ".$", index) }

// List returns the expression for each operand, which @ stands for, between commas.
func (m method) List(expression string) string {
	var list []string
	for _, operand := range m.Operands {
		list = append(list, strings.ReplaceAll(expression, "@", operand))
	}
	return strings.Join(list, ", ")
}

// Methods returns the type's arithmetic.
func (v vector) Methods() []method {
	if v.IsPair() {
		return append(v.extremes("half."), v.pairArithmetic()...)
	}
	methods := append(v.extremes("exact."), v.floatArithmetic()...)
	for i, m := range methods {
		// A short body inlines as it is. Inline doesn't nest, and FMA32 uses it.
		methods[i].Inline = !strings.Contains(m.Value, "FMA32") && len(m.Value) > 50
	}
	return methods
}

func (v vector) lanewise(name string, arity int, doc, expression string) method {
	return method{Name: name, Doc: doc, Operands: []string{"b", "c"}[:arity-1], Result: v.String(), Value: v.Map(expression), Lane: expression}
}

func (v vector) extremes(pkg string) (methods []method) {
	const ignores, returns = ", where -0 < +0.\n// It ignores NaNs, unless all are NaN.", ", where -0 < +0,\n// or NaN if any is NaN."
	for _, e := range []struct{ name, two, many, nan string }{
		{"FMax", "larger", "largest", ignores},
		{"FMin", "smaller", "smallest", ignores},
		{"Max", "larger", "largest", returns},
		{"Min", "smaller", "smallest", returns},
	} {
		f := pkg + e.name
		methods = append(methods,
			v.lanewise(e.name, 2, "returns the "+e.two+" of a and b in each lane"+e.nan, f+"(a.$, b.$)"),
			v.lanewise(e.name+"3", 3, "returns the "+e.many+" of a, b and c in each lane"+e.nan, f+"("+f+"(a.$, b.$), c.$)"),
			method{Name: "Reduce" + e.name, Doc: "returns the " + e.many + " lane" + e.nan, Result: v.Element(), Value: fold(f, v.each("a.$")), Lane: f},
		)
	}
	return methods
}

func (v vector) floatArithmetic() []method {
	const rules = " in each lane, with IEEE 754's rules for NaN and zeros."
	fma := map[string]string{"Float32": "exact.FMA32", "Float64": "math.FMA"}[v.Format]
	return []method{
		v.lanewise("Add", 2, "returns a + b"+rules, "a.$ + b.$"),
		v.lanewise("Sub", 2, "returns a - b"+rules, "a.$ - b.$"),
		// The conversions stop the compiler from fusing these with a later sum.
		v.lanewise("Mul", 2, "returns a * b"+rules, v.Element()+"(a.$ * b.$)"),
		v.lanewise("Div", 2, "returns a / b"+rules, v.Element()+"(a.$ / b.$)"),
		v.lanewise("FMA", 3, "returns a*b + c"+rules+"\n// It rounds once.", fma+"(a.$, b.$, c.$)"),
	}
}

func (v vector) pairArithmetic() (methods []method) {
	for i, names := range []string{
		"Neg Abs Ceil Floor Trunc RoundToEven Sqrt Rsqrt Rcp Sin Cos Tanh Exp Exp2 Exp10 Log Log2 Log10",
		"Add Sub Mul Div AddSat SubSat MulSat",
		"FMA FMASat FMAReLU",
	} {
		operands := strings.Join([]string{"a.$", "b.$", "c.$"}[:i+1], ", ")
		for name := range strings.FieldsSeq(names) {
			methods = append(methods, v.lanewise(name, i+1, "is [half."+name+"] in each lane.", "half."+name+"("+operands+")"))
		}
	}
	for name := range strings.FieldsSeq("Eq Ne Lt Le Gt Ge EqU NeU LtU LeU GtU GeU") {
		test, link := "half."+name+"(a.$, b.$)", "[half."+name+"]"
		x, y := v.each(test)[0], v.each(test)[1]
		methods = append(methods,
			v.lanewise(name, 2, "returns 1.0 in each lane where "+link+" holds, and +0 elsewhere.", fmt.Sprintf("when(%s, one%s)", test, v.Format)),
			method{
				Name: name + "Mask", Doc: "returns 0xFFFF for each lane where " + link + " holds, with X's in the low bits.",
				Operands: []string{"b"}, Result: "uint32", Value: fmt.Sprintf("mask(%s, %s)", x, y),
			},
			method{
				Name: name + "Both", Doc: "reports whether " + link + " holds in both lanes.",
				Operands: []string{"b"}, Result: "bool", Value: x + " && " + y,
			},
		)
	}
	return methods
}
