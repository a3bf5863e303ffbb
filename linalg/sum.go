package linalg

import (
	"math"

	"github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/nn"
)

// Real is the types that linalg computes in.
type Real interface{ ~float32 | ~float64 }

// Sum returns the sum of x, or +0 if it is empty. It takes the order of [nn.Sum], with 32 running sums for float64.
func Sum[T Real](x []T) T { return blas.Sum(x) }

// AbsSum returns the [Sum] of the magnitudes.
func AbsSum[T Real](x []T) T { return blas.AbsSum(x) }

// Dot returns the sum of a[i]*b[i], in the order of [Sum], with fused multiply-adds. It panics if the lengths differ.
func Dot[T Real](a, b []T) T { return blas.Dot(a, b) }

// Mean returns [Sum] over len(x), also where that sum alone would overflow. It is NaN if x is empty.
func Mean[T Real](x []T) T {
	mean := float64(blas.Sum(x)) / float64(len(x))
	if !scan.Finite(mean) {
		return rescaledMean(x, T(mean))
	}
	return T(mean)
}

// Variance returns the mean of the squared deviations from the [Mean]: over n, and not n-1. It stays
// accurate when the mean dwarfs the deviations. It is NaN if x is empty, or holds a NaN or an Inf.
func Variance[T Real](x []T) T {
	center, n := Mean(x), float64(len(x))
	for pass := 0; ; pass++ {
		total, squares := blas.Deviations(x, center)
		if !scan.Finite(float64(squares)) {
			return rescaledVariance(x, center)
		}
		// The mean was rounded, and what it missed shows in the total.
		residue, meanSquare := float64(total)/n, float64(squares)/n
		if lost := float64(residue * residue); pass > 0 || !(4*lost > meanSquare) {
			return T(max(meanSquare-lost, 0))
		}
		center += T(residue)
	}
}

// Norm returns the Euclidean length of x. It neither overflows nor underflows if that fits a T.
func Norm[T Real](x []T) T {
	if format.IsF32[T]() {
		return T(nn.Norm(format.Cast[float32](x)))
	}
	if squares := blas.SumOfSquares(x); reliable(squares) {
		return T(math.Sqrt(float64(squares)))
	}
	return rescaledDistance(x, nil)
}

// Distance returns the Euclidean length of a - b, the root of [nn.SquaredDistance]. It neither
// overflows nor underflows if that fits a T, and panics if the lengths differ.
func Distance[T Real](a, b []T) T {
	if squares := blas.SquaredDistance(a, b); reliable(squares) {
		return T(math.Sqrt(float64(squares)))
	}
	return rescaledDistance(a, b)
}

// Cosine returns the cosine of the angle between a and b, under the rules of [nn.Cosine]: in
// [-1, 1] at any scale, 0 if either is zero or empty, and otherwise NaN if either holds a NaN or an Inf.
func Cosine[T Real](a, b []T) T {
	if format.IsF32[T]() {
		check.Length("linalg.Cosine", "b", len(b), "len(a)", len(a))
		return T(nn.Cosine(format.Cast[float32](a), format.Cast[float32](b)))
	}
	const least, most = 0x1p-500, 0x1p500 // so that the squares' product is normal
	ab, aa, bb := blas.CosineSums(a, b)
	if low, high := float64(min(aa, bb)), float64(max(aa, bb)); least <= low && high <= most {
		return T(quotient(float64(ab), float64(aa), float64(bb)))
	}
	return rescaledCosine(a, b)
}

func quotient(ab, aa, bb float64) float64 { return min(max(ab/math.Sqrt(aa*bb), -1), 1) }
