package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/sincos.go, which explains them.

func Sin(x float32) float32 { return sineAhead(x, 0) }
func Cos(x float32) float32 { return sineAhead(x, 1) }

func reduceToQuarter(x float32) (count uint32, r, excess float32) {
	if abs(x) > poly.LargeAngle {
		rounded, wide := reduceAnyAngle(float64(x), 0, 4)
		r = float32(wide)
		return uint32(math.Float64bits(rounded)), r, float32(float64(r) - wide)
	}
	rounded := fma(x, 2/math.Pi, poly.Rounder)
	k := rounded - poly.Rounder
	rest := fma(-k, poly.HalfPi32[0], x)
	r = rest - float32(k*poly.HalfPi32[1])
	return math.Float32bits(rounded), r, fma(k, poly.HalfPi32[2], fma(k, poly.HalfPi32[1], r-rest))
}

// sineAhead returns the sine of x plus that many quarter turns.
func sineAhead(x float32, quarters uint32) float32 {
	count, r, excess := reduceToQuarter(x)
	count += quarters
	z := flooredSquare(r)
	cube := float32(z * r)
	var y float32
	if count&1 == 0 {
		y = r - fma(-cube, horner(z, poly.QuarterSin), excess)
	} else {
		y = fma(fma(-r, 0.5, fma(cube, horner(z, poly.QuarterCos), excess)), r, 1)
	}
	if count&2 != 0 {
		return -y
	}
	return y
}
