package scalar

import "github.com/hilo/hilo/internal/tier"

// Fold adds the hi half of the sums onto the lo half until one is left. It changes them.
func Fold(sums []float32) float32 {
	for half := len(sums) / 2; half > 0; half /= 2 {
		for i := range half {
			sums[i] += sums[i+half]
		}
	}
	return sums[0]
}

// Deviations returns the sums of x[i] - center and of its square.
func Deviations(x []float32, center float32) (total, squares float32) {
	var sums, sumsOfSquares [tier.Sums]float32
	for i, v := range x {
		d, lane := v-center, i%tier.Sums
		sums[lane] += d
		sumsOfSquares[lane] = fma(d, d, sumsOfSquares[lane])
	}
	return Fold(sums[:]), Fold(sumsOfSquares[:])
}

// AddRows adds each of the rows to dst, in order.
func AddRows(dst, data []float32, rows, stride int) {
	for i := range rows {
		for j, v := range data[i*stride:][:len(dst)] {
			dst[j] += v
		}
	}
}
