package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/sine.go, which explains them.

func reduceAnyAngle(x, phase, steps float64) (rounded, r float64) {
	if math.Abs(x) > poly.HugeAngle {
		return reduceHuge(x, phase, steps)
	}
	x *= steps / 2
	rounded = math.FMA(x, 1/math.Pi, poly.Rounder64)
	if phase != 0 {
		rounded = math.FMA(x, 1/math.Pi, phase) + poly.Rounder64
	}
	k := rounded - poly.Rounder64 - phase
	return rounded, float64(math.FMA(-k, poly.Pi64[1], math.FMA(-k, poly.Pi64[0], x)) * (2 / steps))
}

// sine returns sin(x + phase*pi).
func sine(x, phase float64) float32 {
	rounded, r := reduceAnyAngle(x, phase, 2)
	r = math.Float64frombits(math.Float64bits(r) ^ math.Float64bits(rounded)<<63)
	z, series := r*r, poly.Sin[len(poly.Sin)-1]
	for i := len(poly.Sin) - 2; i >= 0; i-- {
		series = math.FMA(series, z, poly.Sin[i])
	}
	return float32(math.FMA(series, z, 1) * r)
}

func reduceHuge(x, phase, steps float64) (rounded, r float64) {
	addTurns := func(sum float64) float64 {
		for _, piece := range poly.TurnsPerRadian {
			turns := float64(x * piece)
			sum += turns - math.RoundToEven(turns)
		}
		return sum
	}
	rounded = math.FMA(addTurns(0), steps, phase) + poly.Rounder64
	return rounded, float64(addTurns(float64((rounded-poly.Rounder64-phase)*(-1/steps))) * (2 * math.Pi))
}

// RoughSine is what the assembly for halves computes, for the generator to find where that needs correcting.
func RoughSine(x, phase float32) float32 {
	if !(abs(x) <= poly.LargeRoughAngle) {
		return sine(float64(x), float64(phase))
	}
	rounded := fma(x, 1/math.Pi, poly.Rounder)
	if phase != 0 {
		rounded = fma(x, 1/math.Pi, phase) + poly.Rounder
	}
	for _, piece := range poly.Pi32 {
		x = fma(-(rounded - poly.Rounder - phase), piece, x)
	}
	z, series := x*x, float32(0)
	for i := len(poly.Sin) - 1; i >= 0; i-- {
		series = fma(series, z, float32(poly.Sin[i]))
	}
	return fma(series, z, 1) * math.Float32frombits(math.Float32bits(x)^math.Float32bits(rounded)<<31)
}
