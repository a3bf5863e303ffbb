package nn

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// reliable reports whether a float32 sum of squares has neither overflowed nor
// lost anything that matters to underflow. The rare ones that have are taken again in float64.
func reliable(squares float64) bool { return 0x1p-80 <= squares && squares <= math.MaxFloat32 }

func wideDot[A, B Weight](a []A, b []B) (total float64) {
	for i := range a {
		total += float64(format.Float64(a[i]) * format.Float64(b[i]))
	}
	return total
}

// Norm returns the Euclidean length of x. It neither overflows nor underflows if that fits a float32.
func Norm[W Weight](x []W) float32 {
	squares := float64(sumOfSquares(x, nil))
	if !reliable(squares) {
		squares = wideDot(x, x)
	}
	return float32(math.Sqrt(squares))
}

// Normalize sets dst to x divided by its [Norm], however large or small. A zero vector stays zero.
func Normalize(dst, x []float32) {
	check.Elementwise("nn.Normalize", dst, "x", x)
	if squares := float64(sumOfSquares(x, nil)); reliable(squares) {
		divideBy(dst, x, float32(math.Sqrt(squares)))
		return
	}
	length := math.Sqrt(wideDot(x, x))
	if length == 0 {
		length = 1
	}
	for i, v := range x {
		dst[i] = float32(float64(v) / length)
	}
}

// Cosine returns the cosine of the angle between a and b, in [-1, 1], for
// vectors of any scale. It is exactly 1 for a vector with itself, 0 if either
// is zero or empty, and otherwise NaN if either holds a NaN or an Inf. It
// panics if the lengths differ.
func Cosine[A, B Weight](a []A, b []B) float32 {
	ab32, aa32, bb32 := cosineSums(a, b, nil)
	ab, aa, bb := float64(ab32), float64(aa32), float64(bb32)
	if !reliable(aa) || !reliable(bb) || math.Abs(ab) > math.MaxFloat32 {
		if ab, aa, bb = wideDot(a, b), wideDot(a, a), wideDot(b, b); aa == 0 || bb == 0 {
			return 0
		}
	}
	cosine := float32(ab / math.Sqrt(aa*bb))
	if cosine > 1 || cosine < -1 {
		return float32(math.Copysign(1, ab))
	}
	return cosine
}
