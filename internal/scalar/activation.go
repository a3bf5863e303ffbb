package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/activation.go, which explains them.

// logistic sets dst[i] to numerators[i] / (1 + exp(-x[i])), for one batch.
func logistic(dst, numerators, x []float32) {
	var b powers
	for i, v := range x {
		b.arguments[i] = atMost(atLeast(-v, -poly.PowerE.Ordinary), poly.SigmoidLimit)
	}
	b.compute(&poly.PowerE, len(x))
	for i, v := range x {
		numerator, p, n := atLeast(numerators[i], -poly.SigmoidLimit), b.values[i], int32(b.wholes[i])
		if -v > poly.PowerE.Ordinary {
			dst[i] = scale(numerator/p, -n)
		} else {
			dst[i] = numerator / (scale(p, n) + 1)
		}
	}
}

func Sigmoid(dst, x []float32) {
	var ones [batchSize]float32
	for i := range batchAt(x, 0) {
		ones[i] = 1
	}
	for at := 0; at < len(x); at += batchSize {
		logistic(dst[at:], ones[:], batchAt(x, at))
	}
}

func SiLU(dst, x []float32) {
	for at := 0; at < len(x); at += batchSize {
		logistic(dst[at:], x[at:], batchAt(x, at))
	}
}

func SwiGLU(dst, gate, up []float32) {
	var gated [batchSize]float32
	for at := 0; at < len(gate); at += batchSize {
		SiLU(gated[:], batchAt(gate, at))
		for i, v := range batchAt(up, at) {
			dst[at+i] = gated[i] * v
		}
	}
}

func GELUTanh(dst, x []float32) {
	var cubics [batchSize]float32
	for at := 0; at < len(x); at += batchSize {
		batch := batchAt(x, at)
		for i, v := range batch {
			cubics[i] = fma(v*v, poly.GELUCubic, poly.GELULinear) * v
		}
		logistic(dst[at:], batch, cubics[:len(batch)])
	}
}

func GELU(dst, x []float32) {
	for at := 0; at < len(x); at += batchSize {
		geluOfBatch(dst[at:], batchAt(x, at))
	}
}

func geluOfBatch(dst, x []float32) {
	const lift = 64
	var s, r, wholes, gaussians, tails [batchSize]float32
	for i, v := range x {
		a := atMost(abs(v), poly.GELULimit)
		s[i] = a / (a + poly.GELUShift)
		wholes[i] = fma(a*a, -math.Log2E/2, poly.Rounder+lift) - (poly.Rounder + lift)
		r[i] = fma(wholes[i], 2*poly.Ln2Low, fma(a, a, wholes[i]*(2*poly.Ln2High)))
	}
	exact.Horner(gaussians[:], r[:len(x)], poly.HalfGaussian)
	exact.Horner(tails[:], s[:len(x)], poly.NormalTail)
	for i, v := range x {
		gaussian := scale(fma(gaussians[i], r[i], 1), int32(wholes[i])+lift)
		tail := float32(fma(tails[i], s[i], 2) * gaussian)
		dst[i] = fma(-(tail * s[i]), twoTo(-lift), math.Float32frombits(min(math.Float32bits(v), 1<<31)))
	}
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
