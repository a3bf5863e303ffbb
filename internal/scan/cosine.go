package scan

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// Reliable reports whether a float32 sum of squares has neither overflowed nor
// lost anything that matters to underflow. The rare ones that have are taken again in float64.
func Reliable(squares float64) bool {
	return scalar.LeastSquares <= squares && squares <= math.MaxFloat32
}

func wideDot[A, B Float](a []A, b []B) (total float64) {
	for i := range a {
		total += float64(format.Float64(a[i]) * format.Float64(b[i]))
	}
	return total
}

// TrueSquares returns the sum of squares of x, given its float32 sum. Zeros, NaNs and Infs need no slow sum.
func TrueSquares[W Float](x []W, sum float32) float64 {
	if squares := float64(sum); Reliable(squares) || squares != squares {
		return squares
	}
	if largest := format.Float64(hilo.ReduceAbsMax(x)); largest == 0 || largest > math.MaxFloat32 {
		return largest
	}
	return wideDot(x, x)
}

// Finite reports whether x is neither NaN nor Inf.
func Finite(x float64) bool { return x-x == 0 }

// Cosine is nn.Cosine.
func Cosine[A, B Float](a []A, b []B) float32 {
	var ab, aa, bb float32
	if format.IsF32[A]() && format.IsF32[B]() && len(a) == len(b) && len(a) <= layout.Piece && tier.Vectorized() && !race.Enabled {
		ab, aa, bb = cosineSumsF32F32(format.Address(a), format.Address(b), len(a)) // On short vectors, one more call shows.
	} else {
		ab, aa, bb = cosineSums(a, b)
	}
	if scalar.InRange(ab, aa, bb) {
		return scalar.Quotient(float64(ab), float64(aa), float64(bb))
	}
	return rareCosine(a, b, aa, TrueSquares(b, bb))
}

// rareCosine is Cosine where the float32 sums won't do, given that of a's squares and the true one of b's.
func rareCosine[A, B Float](a []A, b []B, sum float32, bb float64) float32 {
	if bb == 0 {
		return 0
	}
	switch aa := TrueSquares(a, sum); {
	case aa == 0:
		return 0
	case !Finite(aa) || !Finite(bb):
		return float32(math.NaN())
	}
	// All three are taken alike, so that a vector has a cosine of 1 with itself at any scale.
	return scalar.Quotient(wideDot(a, b), wideDot(a, a), wideDot(b, b))
}
