package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/arctangent.go, which explains them.

func Atan(x float32) float32 {
	var t, eighths float32
	switch a := min(abs(x), poly.AtanLimit); {
	case a <= poly.AtanLow:
		t = -a
	case a <= poly.AtanHigh:
		t, eighths = (1-a)/(a+1), 1
	default:
		t, eighths = 1/a, 2
	}
	z := flooredSquare(t)
	rest := fma(-horner(z, poly.Atan), z*t, eighths*poly.QuarterPiLow) - t
	return withSignOf(x, fma(eighths, poly.QuarterPiHigh, rest))
}

// Atan2 leaves it to the caller to round the result: to a half if forHalf is set, and otherwise to float32.
func Atan2(y, x float32, forHalf bool) float64 {
	series := poly.Atan2
	if forHalf {
		series = poly.FineAtan2
	}
	height, width, side := abs(y), abs(x), withSignOf(x, 1)
	quarters := 1 - side
	if height > width {
		quarters = side
	}
	smaller, larger := min(height, width), max(height, width, math.SmallestNonzeroFloat32)
	t := float64(smaller) / float64(larger)
	if smaller == larger {
		t = 1
	}
	z := math.FMA(t, t, poly.SquareFloor)
	angle := math.FMA(-float64(quarters), math.Pi/2, math.FMA(horner64(z, series), z, 1)*t)
	return math.Copysign(angle, float64(y))
}
