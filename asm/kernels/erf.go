package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/poly"
)

// erf is a polynomial below 1, and above it 1 - erfc, where erfc is a power of two whose exponent is a polynomial.
// internal/scalar/erf.go takes the same steps.
func erf(x isa.Vec) isa.Vec {
	const biased = poly.Rounder + 127
	d := x.Signed().Abs().Min(x.Const(poly.ErfLimit).Signed()).As(isa.F32).Sub(1)
	var scales []isa.Vec
	r := inStep(1, func(v ...isa.Vec) isa.Vec { // A part at a time, so that AVX2's registers hold four.
		slope, d := v[0], v[1]
		n := slope.MulAdd(d, biased)
		r := slope.MulAdd(d, x.Const(biased).Sub(n)) // The exponent itself is never rounded.
		scales = append(scales, n.Signed().ShiftLeft(isa.F32.Fraction).As(isa.F32))
		return r
	}, horner(d, poly.ErfcExponent), d)
	large := horner(r, poly.ErfcPower).NegMulAdd(isa.Concat(scales...), 1).Or(x.Sign())

	small := horner(flooredSquare(x), poly.Erf).MulAdd(x, x)
	return inStep(1, func(v ...isa.Vec) isa.Vec { return v[0].Abs().Ge(1).Select(v[1], v[2]) }, x, large, small)
}
