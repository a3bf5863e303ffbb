package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scan"
)

// RMSNorm sets dst[i] to x[i] / sqrt(mean(x^2) + eps) * gain[i]. A nil gain
// means none. A NaN in x makes all of dst NaN.
func RMSNorm(dst, x, gain []float32, eps float32) {
	checkNorm("nn.RMSNorm", dst, x, gain, nil)
	meanSquare := float64(scan.SumOfSquares(x))/float64(len(x)) + float64(eps)
	switch scale := float32(1 / math.Sqrt(meanSquare)); {
	case !scan.Reliable(meanSquare) && !degenerate(x, meanSquare):
		wideNorm(dst, x, gain, nil, 0, eps)
	case gain == nil:
		pass.ScaleBy(dst, x, scale)
	default:
		pass.ScaleWithGain(dst, x, gain, scale)
	}
}

// LayerNorm sets dst[i] to (x[i] - mean) / sqrt(variance + eps) * gain[i] +
// bias[i]. It stays accurate when the mean dwarfs the deviations. A nil gain or
// bias means none. A NaN or Inf in x makes all of dst NaN.
func LayerNorm(dst, x, gain, bias []float32, eps float32) {
	checkNorm("nn.LayerNorm", dst, x, gain, bias)
	perElement := 1 / float64(len(x))
	// Mean square less squared mean is safe only around a center that is near the
	// mean. Zero usually is. If not, the first pass has found a better one.
	var center float32
	var residue, residueSquared, variance float64
	for tries := 0; tries < 2 && residue == residue; tries++ {
		center += float32(residue)
		total, squares := blas.Deviations(x, center)
		residue = float64(total) * perElement
		residueSquared = float64(residue * residue)
		variance = float64(float64(squares)*perElement) - residueSquared + float64(eps)
		if 4*residueSquared <= variance {
			break
		}
	}
	if !scan.Reliable(variance) || !(residueSquared <= variance) {
		if largest := hilo.ReduceAbsMax(x); !scan.Finite(float64(largest)) || largest == 0 && eps == 0 {
			pass.ScaleBy(dst, x, float32(math.NaN()))
			return
		}
		var sum float64
		for _, v := range x {
			sum += float64(v)
		}
		wideNorm(dst, x, gain, bias, sum/float64(len(x)), eps)
		return
	}
	scale := float32(1 / math.Sqrt(variance))
	switch shift := float32(-residue) * scale; {
	case gain != nil && bias != nil:
		pass.StandardizeWithBoth(dst, x, gain, bias, center, scale, shift)
	case gain != nil:
		pass.StandardizeWithGain(dst, x, gain, center, scale, shift)
	case bias != nil:
		pass.StandardizeWithBias(dst, x, bias, center, scale, shift)
	default:
		pass.Standardize(dst, x, center, scale, shift)
	}
}

// degenerate reports whether a mean square is truly NaN, Inf or zero, so that float64 would do no better.
func degenerate(x []float32, meanSquare float64) bool {
	if meanSquare != meanSquare {
		return true
	}
	largest := float64(hilo.ReduceAbsMax(x))
	return largest == meanSquare && (largest == 0 || !scan.Finite(largest))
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
