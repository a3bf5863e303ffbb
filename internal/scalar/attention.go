package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/poly"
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

// JoinMasks adds two masks. -Inf in either wins.
func JoinMasks(dst, a, b []float32) {
	for i := range dst {
		if dst[i] = a[i]; a[i] >= -math.MaxFloat32 || a[i] != a[i] {
			AddMask(dst[i:], a[i:], b[i:i+1])
		}
	}
}

// Softcap sets dst[i] to limit * tanh(x[i] / limit).
func Softcap(dst, x []float32, limit float32) {
	for i, v := range x {
		dst[i] = Tanh(v/limit) * limit
	}
}

func weight(x float32) float32 {
	if x < poly.WeightLimit {
		return 0
	}
	return liftedExp(x, poly.WeightLimit, 0)
}

// weighScores sets each score to weight(score - center).
func weighScores(scores []float32, center float32) {
	var b powers
	for at := 0; at < len(scores); at += batchSize {
		batch := batchAt(scores, at)
		for i, score := range batch {
			b.arguments[i] = atLeast(score-center, poly.WeightLimit)
		}
		b.compute(&poly.PowerE, len(batch))
		for i, score := range batch {
			if score-center < poly.WeightLimit {
				batch[i] = 0
			} else {
				batch[i] = b.values[i] * twoTo(int32(b.wholes[i]))
			}
		}
	}
}

// RaiseMaxima prepares a step of the online softmax. centers comes with each row's largest score in a block, which may raise
// its running maximum. It leaves with what to subtract from the scores, and factors with what scales the row's state.
func RaiseMaxima(maxima, centers, factors []float32) {
	for i, old := range maxima {
		factors[i] = 1
		if centers[i] > old {
			maxima[i] = centers[i]
			if old >= -math.MaxFloat32 { // Otherwise there is nothing to scale down.
				factors[i] = weight(old - centers[i])
			}
		}
		centers[i] = maxima[i]
		if centers[i] < -math.MaxFloat32 { // -Inf - -Inf would be NaN.
			centers[i] = 0
		}
	}
}

// Weigh is one step of the online softmax, for len(centers) rows. It scales a
// row's state by its factor, turns its scores into exp(score - center), and adds
// those to the state's sums. The width is a multiple of Panel.
func Weigh(centers, factors, scores, state []float32, width, scoreStride, stateStride int) {
	for i, center := range centers {
		row, weights := state[i*stateStride:][:stateStride], scores[i*scoreStride:][:width]
		ScaleBy(row, row, factors[i])
		weighScores(weights, center)
		for j, w := range weights {
			row[j%layout.Panel] += w
		}
	}
}

// ScaleRows multiplies each of len(factors) rows by its factor.
func ScaleRows(factors, dst, x []float32, cols, dstStride, xStride int) {
	for i, factor := range factors {
		ScaleBy(dst[i*dstStride:][:cols], x[i*xStride:][:cols], factor)
	}
}

// NormalizeRows is ScaleRows, but adds +0 in the same rounding.
func NormalizeRows(factors, dst, x []float32, cols, dstStride, xStride int) {
	for i, factor := range factors {
		Standardize(dst[i*dstStride:][:cols], x[i*xStride:][:cols], 0, factor, 0)
	}
}

// Normalizer takes a row's total weight relative to its largest score. It returns
// what scales the row's weighted values, which is 0 if there are none.
func Normalizer(total float64, largest, sink float32) float64 {
	if total == 0 && sink == sink {
		return 0
	}
	if sink < -math.MaxFloat32 {
		return 1 / total
	}
	return 1 / (total + Exp64(float64(sink)-float64(largest)))
}

// LogSumExp returns log(total*exp(largest) + exp(sink)).
func LogSumExp(total float64, largest, sink float32) float32 {
	top := float64(max(largest, sink))
	if math.IsInf(top, 0) && total == total {
		return float32(top)
	}
	sum := float64(total*Exp64(float64(largest)-top)) + Exp64(float64(sink)-top)
	return float32(top + float64(Log1p(max(sum-1, 0))))
}
