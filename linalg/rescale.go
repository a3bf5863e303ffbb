package linalg

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/vmath"
)

// This file takes a sum again where it overflowed or underflowed, on a copy that a power of two brings near 1.

const run = 256 // elements of the copy at a time

// reliable reports whether a sum of squares has neither overflowed nor lost anything that matters to underflow.
func reliable[T Real](squares T) bool {
	if format.IsF32[T]() {
		return scalar.LeastSquares <= squares && squares <= math.MaxFloat32
	}
	return 0x1p-900 <= float64(squares) && float64(squares) <= math.MaxFloat64
}

func factorFor[T Real](largest T) float64 {
	_, exponent := math.Frexp(float64(largest))
	limit := 1000
	if format.IsF32[T]() {
		limit = 120
	}
	return math.Ldexp(1, -min(max(exponent, -limit), limit))
}

// difference returns the run of a - b from i on. A nil b stands for zeros.
func difference[T Real](buffer *[run]T, a, b []T, i int) []T {
	if a = a[i:min(i+run, len(a))]; b == nil {
		return a
	}
	vmath.Sub(buffer[:len(a)], a, b[i:][:len(a)])
	return buffer[:len(a)]
}

func scaled[T Real](buffer *[run]T, x []T, factor float64) []T {
	x = x[:min(run, len(x))]
	vmath.MulScalar(buffer[:len(x)], x, factor)
	return buffer[:len(x)]
}

func rescaledDistance[T Real](a, b []T) T {
	var buffer [run]T
	var largest T
	if b == nil {
		largest = hilo.ReduceAbsMax(a)
	}
	for i := 0; i < len(b); i += run {
		largest = max(largest, hilo.ReduceAbsMax(difference(&buffer, a, b, i)))
	}
	if largest == 0 || !scan.Finite(float64(largest)) {
		return largest
	}
	factor, squares := factorFor(largest), 0.0
	for i := 0; i < len(a); i += run {
		squares += float64(blas.SumOfSquares(scaled(&buffer, difference(&buffer, a, b, i), factor)))
	}
	return T(math.Sqrt(squares) / factor)
}

func rescaledCosine[T Real](a, b []T) T {
	largestA, largestB := hilo.ReduceAbsMax(a), hilo.ReduceAbsMax(b)
	switch {
	case largestA == 0 || largestB == 0:
		return 0
	case !scan.Finite(float64(max(largestA, largestB))):
		return T(math.NaN())
	}
	var left, right [run]T
	var ab, aa, bb T
	for i, factorA, factorB := 0, factorFor(largestA), factorFor(largestB); i < len(a); i += run {
		products, squaresA, squaresB := blas.CosineSums(scaled(&left, a[i:], factorA), scaled(&right, b[i:], factorB))
		ab, aa, bb = ab+products, aa+squaresA, bb+squaresB
	}
	return T(quotient(float64(ab), float64(aa), float64(bb)))
}

// rescaledMean returns the plain mean if x itself isn't finite.
func rescaledMean[T Real](x []T, plain T) T {
	largest := hilo.ReduceAbsMax(x)
	if !scan.Finite(float64(largest)) {
		return plain
	}
	var buffer [run]T
	factor, total := factorFor(largest), 0.0
	for i := 0; i < len(x); i += run {
		total += float64(blas.Sum(scaled(&buffer, x[i:], factor)))
	}
	return min(max(T(total/float64(len(x))/factor), -largest), largest)
}

func rescaledVariance[T Real](x []T, mean T) T {
	largest := hilo.ReduceAbsMax(x)
	if !scan.Finite(float64(largest)) {
		return T(math.NaN())
	}
	var buffer [run]T
	factor, n := factorFor(largest), float64(len(x))
	center, variance := mean*T(factor), 0.0
	for range 2 { // The first pass finds a better center.
		var total, squares float64
		for i := 0; i < len(x); i += run {
			t, s := blas.Deviations(scaled(&buffer, x[i:], factor), center)
			total, squares = total+float64(t), squares+float64(s)
		}
		residue := total / n
		center, variance = center+T(residue), max(squares/n-float64(residue*residue), 0)
	}
	return T(variance / factor / factor)
}
