package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/activation.go, which explains them.

// logistic returns numerator / (1 + exp(z)).
func logistic(numerator, z float32) float32 {
	if z != z {
		return z
	}
	n, r := reducePower(&poly.PowerE, min(max(z, -poly.PowerE.Ordinary), poly.SigmoidLimit))
	p := powerOfReduced(&poly.PowerE, r)
	if numerator = max(numerator, -poly.SigmoidLimit); z > poly.PowerE.Ordinary {
		return scale(numerator/p, -n)
	}
	return numerator / (scale(p, n) + 1)
}

func Sigmoid(x float32) float32  { return logistic(1, -x) }
func SiLU(x float32) float32     { return logistic(x, -x) }
func GELUTanh(x float32) float32 { return logistic(x, fma(x*x, -poly.GELUCubic, -poly.GELULinear)*x) }

func GELU(x float32) float32 {
	if x != x {
		return x
	}
	const lift = 64
	a := min(abs(x), poly.GELULimit)
	s := a / (a + poly.GELUShift)
	whole := fma(a*a, -math.Log2E/2, poly.Rounder+lift) - (poly.Rounder + lift)
	r := fma(whole, 2*poly.Ln2Low, fma(a, a, whole*(2*poly.Ln2High)))
	gaussian := scale(fma(horner(r, poly.HalfGaussian), r, 1), int32(whole)+lift)
	tail := float32(fma(horner(s, poly.NormalTail), s, 2) * gaussian)
	return fma(-(tail * s), twoTo(-lift), math.Float32frombits(min(math.Float32bits(x), 1<<31)))
}

func LeakyReLU(x, slope float32) float32 {
	if x < 0 {
		return float32(x * slope)
	}
	return x
}

func HardSigmoid(x, slope, offset float32) float32 { return min(max(fma(x, slope, offset), 0), 1) }

func HardSwish(x float32) float32 {
	x = max(x, -3)
	return float32(x * min((x+3)*(1.0/6), 1))
}
