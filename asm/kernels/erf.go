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
	slope := horner(d, poly.ErfcExponent)
	n := slope.MulAdd(d, biased)
	r := slope.MulAdd(d, x.Const(biased).Sub(n)) // The exponent itself is never rounded.
	large := horner(r, poly.ErfcPower).NegMulAdd(n.Signed().ShiftLeft(isa.F32.Fraction).As(isa.F32), 1).Or(x.Sign())

	small := horner(flooredSquare(x), poly.Erf).MulAdd(x, x)
	return x.Abs().Ge(1).Select(large, small)
}
