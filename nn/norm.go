package nn

import (
	"math"

	"github.com/hilo/hilo/internal/check"
)

// RMSNorm sets dst[i] to x[i] / sqrt(mean(x^2) + eps) * gain[i]. A nil gain
// means none. A NaN in x makes all of dst NaN.
func RMSNorm(dst, x, gain []float32, eps float32) {
	checkNorm("nn.RMSNorm", dst, x, gain, nil)
	meanSquare := float64(sumOfSquares(x, nil))/float64(len(x)) + float64(eps)
	switch scale := float32(1 / math.Sqrt(meanSquare)); {
	case !reliable(meanSquare):
		wideNorm(dst, x, gain, nil, 0, eps)
	case gain == nil:
		scaleBy(dst, x, scale)
	default:
		scaleWithGain(dst, x, gain, scale)
	}
}

// LayerNorm sets dst[i] to (x[i] - mean) / sqrt(variance + eps) * gain[i] +
// bias[i]. It stays accurate when the mean dwarfs the deviations. A nil gain or
// bias means none. A NaN or Inf in x makes all of dst NaN.
func LayerNorm(dst, x, gain, bias []float32, eps float32) {
	checkNorm("nn.LayerNorm", dst, x, gain, bias)
	n := float64(len(x))
	center := sum(x, nil) / float32(n)
	// The deviations' own mean is what rounding took from center.
	total, squares := deviations(x, center, nil)
	residue := float64(total) / n
	residueSquared := float64(residue * residue)
	variance := float64(squares)/n - residueSquared + float64(eps)
	if !reliable(variance) || residueSquared > variance {
		var sum float64
		for _, v := range x {
			sum += float64(v)
		}
		wideNorm(dst, x, gain, bias, sum/n, eps)
		return
	}
	scale := float32(1 / math.Sqrt(variance))
	switch shift := float32(-residue) * scale; {
	case gain != nil && bias != nil:
		standardizeWithBoth(dst, x, gain, bias, center, scale, shift)
	case gain != nil:
		standardizeWithGain(dst, x, gain, center, scale, shift)
	case bias != nil:
		standardizeWithBias(dst, x, bias, center, scale, shift)
	default:
		standardize(dst, x, center, scale, shift)
	}
}

func checkNorm(function string, dst, x, gain, bias []float32) {
	check.Elementwise(function, dst, "x", x)
	if gain != nil {
		check.Elementwise(function, dst, "gain", gain)
	}
	if bias != nil {
		check.Elementwise(function, dst, "bias", bias)
	}
}

// wideNorm is both norms in float64, for inputs beyond float32's sums.
func wideNorm(dst, x, gain, bias []float32, center float64, eps float32) {
	var squares float64
	for _, v := range x {
		d := float64(v) - center
		squares += float64(d * d)
	}
	deviation := math.Sqrt(squares/float64(len(x)) + float64(eps))
	for i, v := range x {
		y := (float64(v) - center) / deviation
		if gain != nil {
			y = float64(y * float64(gain[i]))
		}
		if bias != nil {
			y += float64(bias[i])
		}
		dst[i] = float32(y)
	}
}
