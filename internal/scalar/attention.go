package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/tier"
)

// A query's state in attention is Panel running sums of its weights, followed
// by its weighted sum of values.

// AddMask adds the mask to the scores. -Inf wins even over a NaN.
func AddMask(dst, scores, mask []float32) {
	for i, m := range mask {
		if m < -math.MaxFloat32 {
			dst[i] = m
		} else {
			dst[i] = scores[i] + m
		}
	}
}

func weight(x float32) float32 {
	if x < poly.WeightLimit {
		return 0
	}
	return liftedExp(x, poly.WeightLimit, 0)
}

// Weigh is one step of the online softmax, for len(centers) rows. It scales a
// row's state by exp(drop), turns its scores into exp(score - center), and adds
// those to the state's sums. The width is a multiple of Panel.
func Weigh(centers, drops, scores, state []float32, width, scoreStride, stateStride int) {
	for i, center := range centers {
		row, weights := state[i*stateStride:][:stateStride], scores[i*scoreStride:][:width]
		ScaleBy(row, row, weight(drops[i]))
		for j, score := range weights {
			weights[j] = weight(score - center)
			row[j%tier.Panel] += weights[j]
		}
	}
}

// Average divides a state's values by its total weight, or gives zeros if that
// is zero. Adding +0 hides whether a masked key was skipped or weighed by zero.
func Average(dst, state []float32) {
	sums := [tier.Panel]float32(state)
	var factor float32
	if total := Fold(sums[:]); total != 0 {
		factor = 1 / total
	}
	for i := range dst {
		dst[i] = fma(state[tier.Panel+i], factor, 0)
	}
}

// Decay is exp(x) in float64 for an x up to 0, with the same bits everywhere.
func Decay(x float64) float64 {
	if x == 0 {
		return 1
	}
	return exp64(max(x, -800))
}

// WideAverage is Average for a state in float64.
func WideAverage(dst []float32, state []float64) {
	var total, factor float64
	for _, sum := range state[:tier.Panel] {
		total += sum
	}
	if total != 0 {
		factor = 1 / total
	}
	for i, sum := range state[tier.Panel:][:len(dst)] {
		dst[i] = float32(sum*factor) + 0
	}
}
