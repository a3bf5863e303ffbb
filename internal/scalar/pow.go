package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// Pow takes the steps of asm/kernels/pow.go, which explains them. It leaves it to the caller
// to round the result: to a half if forHalf is set, and otherwise to float32.
func Pow(x, y float32, forHalf bool) float64 {
	wide := float64(x)
	switch {
	case y == 0 || x == 1:
		return 1
	case x != x || y != y:
		return math.NaN()
	case y == 2:
		return wide * wide
	case y == 3:
		return wide * wide * wide
	case y == 0.5 && x > 0:
		return math.Sqrt(wide)
	}
	y = min(max(y, -poly.LargestExponent), poly.LargestExponent)
	whole := int32(y)
	isWhole := float32(whole) == y
	if x < 0 && x >= -math.MaxFloat32 && !isWhole {
		return math.NaN()
	}
	power := powOfMagnitude(abs(x), y, forHalf)
	if isWhole && whole&1 != 0 {
		return math.Copysign(power, wide)
	}
	return power
}

func powOfMagnitude(x, y float32, forHalf bool) float64 {
	if x == 0 || x > math.MaxFloat32 {
		if (x == 0) == (y > 0) {
			return 0
		}
		return math.Inf(1)
	}
	series := &poly.Pow
	if forHalf {
		series = &poly.FinePow
	}
	x, shift := normalize(x)
	e, m := splitAt(x, poly.PowStartBits)
	s := (float64(m) - 1) / (float64(m) + 1)
	w := float64(math.FMA(horner64(s*s, series.Log), s, float64(e-shift)) * float64(y))

	w = min(max(w, -poly.PowLimit), poly.PowLimit)
	const biased = poly.Rounder64 + 1023
	n := w + biased - biased
	power := math.FMA(horner64(w-n, series.Exp), w-n, 1)
	if forHalf {
		const unit = 1 << poly.NoisyBits
		power = math.Float64frombits((math.Float64bits(power) + unit/2) &^ (unit - 1))
	}
	return power * twoTo64(int(n))
}
