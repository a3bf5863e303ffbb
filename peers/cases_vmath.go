package main

import (
	"strings"

	"github.com/tphakala/simd/f32"
	"github.com/viterin/vek/vek32"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/vmath"
)

func init() { register(family{3, "vmath", "Arithmetic and elementary functions", vmathWorks}) }

func vmathWorks(add addWork) {
	for _, f := range functions[float32]() {
		add(f.name+" float32", func(b *bench) { elementaryFloat32(b, f) })
	}
	twoSliceWorks(add)
	unfriendlyFunctionWorks(add)
	add("RoundToEven float32", roundToEven)
	add("Expm1 float64", elementaryFloat64("Expm1", vmath.Expm1, -8, 8))
	add("Log1p float64", elementaryFloat64("Log1p", vmath.Log1p, -0.9, 100))
	add("Add float32", arithmetic(vmath.Add, vek32.Add_Into, f32.Add))
	add("Mul float32", arithmetic(vmath.Mul, vek32.Mul_Into, f32.Mul))
	add("FMA float32", fma)
	halfWorks[hilo.Float16](add)
	halfWorks[hilo.BFloat16](add)
}

// overSLEEF is the target of the functions that have none of their own.
const overSLEEF = 1.3

// A function is an elementary function with the range of its inputs and its float32 targets.
type function[T any] struct {
	name          string
	call          func(dst, x []T)
	lo, hi        float32
	sleef, python float64
}

func functions[T float32 | hilo.Half]() []function[T] {
	return []function[T]{
		{"Exp", vmath.Exp[T], -8, 8, 2, 1},
		{"Exp2", vmath.Exp2[T], -8, 8, 2, 1},
		{"Exp10", vmath.Exp10[T], -4, 4, 2, 1},
		{"Log", vmath.Log[T], 0.01, 100, 2, 1},
		{"Log2", vmath.Log2[T], 0.01, 100, 2, 1},
		{"Log10", vmath.Log10[T], 0.01, 100, 2, 1},
		{"Tanh", vmath.Tanh[T], -5, 5, 2, 1},
		{"Sin", vmath.Sin[T], -10, 10, 1.5, noTarget},
		{"Cos", vmath.Cos[T], -10, 10, 1.5, noTarget},
		{"Rsqrt", vmath.Rsqrt[T], 0.01, 100, noTarget, 1},
		{"Expm1", vmath.Expm1[T], -8, 8, overSLEEF, noTarget},
		{"Log1p", vmath.Log1p[T], -0.9, 100, overSLEEF, noTarget},
		{"Softplus", vmath.Softplus[T], -8, 8, overSLEEF, overSLEEF},
		{"Erf", vmath.Erf[T], 0.01, 4, overSLEEF, noTarget}, // Nearer zero, torch loses digits.
		{"Atan", vmath.Atan[T], -8, 8, overSLEEF, noTarget},
	}
}

// inPython is the function in numpy or torch, or what their users write for lack of it.
func (f function[T]) inPython(b *bench, library string) peer {
	switch {
	case f.name == "Exp10":
		return b.python(library, library+".pow(10.0, x, out=dst)")
	case f.name == "Softplus" && library == "numpy":
		return b.python(library, "numpy.logaddexp(x, numpy.float32(0), out=dst)")
	case f.name == "Softplus":
		return b.torch("torch.nn.functional.softplus(x, out=dst)")
	case f.name == "Atan" && library == "numpy":
		return b.python(library, "numpy.arctan(x, out=dst)")
	case f.name == "Rsqrt" && library == "numpy":
		return b.python(library, "numpy.reciprocal(numpy.sqrt(x, out=dst), out=dst)")
	}
	return b.python(library, library+"."+strings.ToLower(f.name)+"(x, out=dst)")
}

func (f function[T]) setUp(b *bench, x []T) []T {
	dst := zeros[T](b, "dst", elements)
	b.hilo(func() { f.call(dst, x) })
	return dst
}

func elementaryFloat32(b *bench, f function[float32]) {
	x := uniform[float32](b, "x", f.lo, f.hi, elements)
	dst := f.setUp(b, x)
	if f.sleef != noTarget { // SLEEF has no Rsqrt
		b.against(f.sleef, b.sleef(strings.ToLower(f.name), dst, x, elements))
	}
	if f.name != "Erf" { // numpy has none
		b.against(f.python, f.inPython(b, "numpy"))
	}
	b.against(f.python, f.inPython(b, "torch"))
	if f.name == "Exp" {
		b.headline = "exp of 4096 float32"
		b.against(1, b.vek(func() { vek32.Exp_Into(dst, x) }), b.tphakala(func() { f32.Exp(dst, x) }))
	}
}

func roundToEven(b *bench) {
	dst, x := zeros[float32](b, "dst", elements), uniform[float32](b, "x", -100, 100, elements)
	b.hilo(func() { vmath.RoundToEven(dst, x) })
	b.against(overSLEEF, b.sleef("rint", dst, x, elements))
}

func operands[T hilo.Float](b *bench) (dst, x, y []T) {
	return zeros[T](b, "dst", elements), input[T](b, "x", elements), input[T](b, "y", elements)
}

func arithmetic(ours func(dst, x, y []float32), vek func(dst, x, y []float32) []float32, tphakala func(dst, x, y []float32)) func(*bench) {
	return func(b *bench) {
		dst, x, y := operands[float32](b)
		b.hilo(func() { ours(dst, x, y) })
		b.against(1, b.vek(func() { vek(dst, x, y) }), b.tphakala(func() { tphakala(dst, x, y) }))
	}
}

func fma(b *bench) {
	dst, x, y := operands[float32](b)
	z := input[float32](b, "z", elements)
	b.hilo(func() { vmath.FMA(dst, x, y, z) })
	b.against(1, b.tphakala(func() { f32.FMA(dst, x, y, z) }))
}

func halfWorks[H hilo.Half](add addWork) {
	add("Add "+typeName[H](), halfArithmetic(vmath.Add[H], "add"))
	add("Mul "+typeName[H](), halfArithmetic(vmath.Mul[H], "multiply"))
	for _, f := range functions[H]() {
		add(f.name+" "+typeName[H](), func(b *bench) {
			f.setUp(b, uniform[H](b, "x", f.lo, f.hi, elements))
			b.against(1, f.inPython(b, "torch"))
		})
	}
}

func halfArithmetic[H hilo.Half](ours func(dst, x, y []H), name string) func(*bench) {
	return func(b *bench) {
		dst, x, y := operands[H](b)
		b.hilo(func() { ours(dst, x, y) })
		b.against(10, b.python(numpyOrMLDtypes(typeName[H]()), "numpy."+name+"(x, y, out=dst)"))
		b.against(1, b.torch("torch."+name+"(x, y, out=dst)"))
	}
}
