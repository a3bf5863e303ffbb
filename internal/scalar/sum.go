package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// Fold adds the hi half of the sums onto the lo half until one is left. It changes them.
func Fold[T format.Real](sums []T) T {
	for half := len(sums) / 2; half > 0; half /= 2 {
		lo := sums[:half]
		for i, v := range sums[half:][:half] {
			lo[i] += v
		}
	}
	return sums[0]
}

// MassAbove returns the sum and the number of the elements above the bar.
func MassAbove(x []float32, bar float32) (mass, count float32) {
	var sums [layout.Sums]float32
	for i, v := range x {
		if v > bar {
			sums[i%layout.Sums] += v
			count++
		}
	}
	return Fold(sums[:]), count
}

// RowWalk says how a kernel goes through the rows of a matrix.
type RowWalk struct {
	Cols, Stride int
	Rewind       int // It goes back this many elements after every tuning.Streams rows.
	Prefetch     int // how many bytes further on, or Spread, or 0 for no prefetching
	// With a Back, the kernel prefetches all the streams at once, each at a quarter of the pace of reading.
	// Prefetch then leads from a row to the first stream's prefetches, and shrinks by Back for each later stream.
	Back int
}

// Spread prefetches the next tuning.Streams pages side by side, which makes streams of one long row.
const Spread = -1

// AddRows adds each of the rows to dst, in order.
func AddRows(dst, data []float32, rows, stride int) {
	for i := range rows {
		for j, v := range data[i*stride:][:len(dst)] {
			dst[j] += v
		}
	}
}

// CumSum sets dst[i] to start + x[0] + ... + x[i], added in order in float64, and returns the last sum. start is not -0.
func CumSum(dst, x []float32, start float64) float64 {
	dst = dst[:len(x)]
	for i, v := range x {
		start += float64(v)
		dst[i] = float32(start)
	}
	return start
}

// AddWide sets dst[i] to sums[i]*sumFactor + x[i]*factor.
func AddWide(dst, sums []float64, x []float32, sumFactor, factor float64) {
	for i, v := range x {
		dst[i] = float64(sums[i]*sumFactor) + float64(float64(v)*factor)
	}
}

// NarrowScaled sets dst[i] to x[i]*factor, with +0 for any zero.
func NarrowScaled(dst []float32, x []float64, factor float64) {
	for i, v := range x {
		dst[i] = float32(v*factor) + 0
	}
}

// LeastSquares is the smallest float32 sum of squares that has lost nothing that matters to underflow.
const LeastSquares = 0x1p-80

// InRange reports whether a cosine's float32 sums can be trusted.
func InRange(ab, aa, bb float32) bool {
	const least, most = 0x17800000, 0x7f7fffff // the bits of LeastSquares and of the largest float32
	return max(math.Float32bits(aa)-least, math.Float32bits(bb)-least) <= most-least && math.Float32bits(ab)<<1 <= most<<1
}

// Quotient is ab / sqrt(aa*bb), kept within -1 and 1.
func Quotient(ab, aa, bb float64) float32 {
	cosine := float32(ab / math.Sqrt(aa*bb))
	if cosine > 1 {
		return 1
	} else if cosine < -1 {
		return -1
	}
	return cosine
}

// Cosines finishes cosines from their float32 sums, with NaN for those that are not InRange.
func Cosines(dst, ab, aa []float32, bb float32) {
	for i := range dst {
		cosine := float32(math.NaN())
		if InRange(ab[i], aa[i], bb) {
			cosine = Quotient(float64(ab[i]), float64(aa[i]), float64(bb))
		}
		dst[i] = cosine
	}
}
