package nn

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scan"
)

// Norm returns the Euclidean length of x. It neither overflows nor underflows if that fits a float32.
func Norm[W Weight](x []W) float32 {
	sum := scan.SumOfSquares(x)
	if scan.Reliable(float64(sum)) {
		return float32(math.Sqrt(float64(sum)))
	}
	return float32(math.Sqrt(scan.TrueSquares(x, sum)))
}

// Normalize sets dst to x divided by its [Norm], however large or small. A zero vector stays zero.
func Normalize(dst, x []float32) {
	check.Elementwise("nn.Normalize", dst, "x", x)
	squares := scan.TrueSquares(x, scan.SumOfSquares(x))
	switch length := math.Sqrt(squares); {
	case squares == 0:
		pass.ScaleBy(dst, x, 1)
	case scan.Reliable(squares) || !scan.Finite(squares):
		pass.DivideBy(dst, x, float32(length))
	default:
		for i, v := range x {
			dst[i] = float32(float64(v) / length)
		}
	}
}

// Cosine returns the cosine of the angle between a and b, in [-1, 1], for
// vectors of any scale. It is exactly 1 for a vector with itself, 0 if either
// is zero or empty, and otherwise NaN if either holds a NaN or an Inf. It
// panics if the lengths differ.
func Cosine[A, B Weight](a []A, b []B) float32 { return scan.Cosine(a, b) }
