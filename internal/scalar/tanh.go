package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// Tanh takes the steps of tanh in asm/kernels/elementary.go, which explains them.
func Tanh(x float32) float32 {
	a := min(abs(x), poly.TanhLimit)
	place := math.Float32bits(fma(a, poly.TanhPlacesPerUnit, poly.Rounder)) % 8
	d, t := a-poly.TanhCenters[place], poly.TanhAtCenters[place]
	w := fma(fma(horner(flooredSquare(d), poly.OverTanh), d, t), d, poly.SquareFloor)
	quotient := fma(-(w / (w + 1)), d, d)
	return withSignOf(x, fma(fma(-t, t, 1), quotient, t))
}
