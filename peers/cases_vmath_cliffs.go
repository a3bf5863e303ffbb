package main

import (
	"math"
	"strings"

	"github.com/hilo/hilo/vmath"
)

// unfriendlyValues turn numbers between 0.1 and 10 into those that may take a rare path, or slow the CPU.
var unfriendlyValues = []struct {
	name  string
	spoil func(x []float32)
}{
	{"zeros", every(2, 0)},
	{"NaNs", every(5, float32(math.NaN()))},
	{"negative values", times(-1)},
	{"large values", times(1e6)},
	{"huge values", times(1e30)},
	{"tiny values", times(1e-20)},
	{"subnormals", times(1e-40)},
}

// unfriendlyFunctionWorks holds each function to its own time on ordinary values, and shows SLEEF's on the same ones.
// The second operand, where there is one, is a whole number from 1 to 6.
func unfriendlyFunctionWorks(add addWork) {
	type call = func(dst, x, y []float32)
	unary := func(f func(dst, x []float32)) call { return func(dst, x, _ []float32) { f(dst, x) } }
	for _, f := range []struct {
		name string
		call call
	}{
		{"Expm1", unary(vmath.Expm1)}, {"Log1p", unary(vmath.Log1p)}, {"Softplus", unary(vmath.Softplus)}, {"Erf", unary(vmath.Erf)},
		{"Atan", unary(vmath.Atan)}, {"Atan2", vmath.Atan2[float32]}, {"Pow", vmath.Pow[float32]},
		{"PowScalar", func(dst, x, _ []float32) { vmath.PowScalar(dst, x, 5) }},
		{"SinCos", func(dst, x, y []float32) { vmath.SinCos(dst, y, x) }},
	} {
		for _, values := range unfriendlyValues {
			add(f.name+" of "+values.name, func(b *bench) {
				// The results are not all numbers, so they are kept from the name that has them compared.
				dst, y := zeros[float32](b, "results", elements), uniform[float32](b, "y", 1, 7, elements)
				x, plain := uniform[float32](b, "x", 0.1, 10, elements), uniform[float32](b, "plain", 0.1, 10, elements)
				plainY := uniform[float32](b, "plainY", 1, 7, elements)
				vmath.Floor(y, y)
				values.spoil(x)
				b.hilo(func() { f.call(dst, x, y) })
				b.against(1./specialLimit, b.ourselves("ordinary values", func() { f.call(dst, plain, plainY) }))
				switch kernel := strings.ToLower(strings.TrimSuffix(f.name, "Scalar")); kernel {
				case "pow", "atan2":
					b.against(noTarget, b.sleef(kernel, dst, x, y, elements))
				case "sincos":
					b.against(noTarget, b.sleef(kernel, dst, y, x, elements))
				default:
					b.against(noTarget, b.sleef(kernel, dst, x, elements))
				}
			})
		}
	}
}
