package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
)

// reliable reports whether a float32 sum of squares has neither overflowed nor
// lost anything that matters to underflow. The rare ones that have are taken again in float64.
func reliable(squares float64) bool {
	return scalar.LeastSquares <= squares && squares <= math.MaxFloat32
}

func wideDot[A, B Weight](a []A, b []B) (total float64) {
	for i := range a {
		total += float64(format.Float64(a[i]) * format.Float64(b[i]))
	}
	return total
}

// trueSquares returns the sum of squares of x, given its float32 sum. Zeros, NaNs and Infs need no slow sum.
func trueSquares[W Weight](x []W, sum float32) float64 {
	if squares := float64(sum); reliable(squares) || squares != squares {
		return squares
	}
	if largest := format.Float64(hilo.ReduceAbsMax(x)); largest == 0 || largest > math.MaxFloat32 {
		return largest
	}
	return wideDot(x, x)
}

// Norm returns the Euclidean length of x. It neither overflows nor underflows if that fits a float32.
func Norm[W Weight](x []W) float32 {
	sum := sumOfSquares(x)
	if reliable(float64(sum)) {
		return float32(math.Sqrt(float64(sum)))
	}
	return float32(math.Sqrt(trueSquares(x, sum)))
}

// Normalize sets dst to x divided by its [Norm], however large or small. A zero vector stays zero.
func Normalize(dst, x []float32) {
	check.Elementwise("nn.Normalize", dst, "x", x)
	squares := trueSquares(x, sumOfSquares(x))
	switch length := math.Sqrt(squares); {
	case squares == 0:
		scaleBy(dst, x, 1)
	case reliable(squares) || !finite(squares):
		divideBy(dst, x, float32(length))
	default:
		for i, v := range x {
			dst[i] = float32(float64(v) / length)
		}
	}
}

func finite(x float64) bool { return x-x == 0 }

// Cosine returns the cosine of the angle between a and b, in [-1, 1], for
// vectors of any scale. It is exactly 1 for a vector with itself, 0 if either
// is zero or empty, and otherwise NaN if either holds a NaN or an Inf. It
// panics if the lengths differ.
func Cosine[A, B Weight](a []A, b []B) float32 {
	ab, aa, bb := cosineSums(a, b)
	if scalar.InRange(ab, aa, bb) {
		return scalar.Quotient(float64(ab), float64(aa), float64(bb))
	}
	return rareCosine(a, b, aa, trueSquares(b, bb))
}

// rareCosine is Cosine where the float32 sums won't do, given that of a's squares and the true one of b's.
func rareCosine[A, B Weight](a []A, b []B, sum float32, bb float64) float32 {
	if bb == 0 {
		return 0
	}
	switch aa := trueSquares(a, sum); {
	case aa == 0:
		return 0
	case !finite(aa) || !finite(bb):
		return float32(math.NaN())
	}
	// All three are taken alike, so that a vector has a cosine of 1 with itself at any scale.
	return scalar.Quotient(wideDot(a, b), wideDot(a, a), wideDot(b, b))
}
