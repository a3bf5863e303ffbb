package scalar

import "github.com/hilo/hilo/internal/poly"

// Erf takes the steps of asm/kernels/erf.go, which explains them.
func Erf(x float32) float32 {
	if !(abs(x) >= 1) {
		return fma(horner(flooredSquare(x), poly.Erf), x, x)
	}
	const biased = poly.Rounder + 127
	d := min(abs(x), poly.ErfLimit) - 1
	slope := horner(d, poly.ErfcExponent)
	whole := fma(slope, d, biased) - biased
	r := fma(slope, d, -whole)
	return withSignOf(x, fma(-horner(r, poly.ErfcPower), twoTo(int32(whole)), 1))
}
