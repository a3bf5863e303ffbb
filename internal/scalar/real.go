package scalar

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// This file has the sums of package linalg, in the caller's own type, on at most a piece.

// FMA is a*b + c, rounded once.
func FMA[T format.Real](a, b, c T) T {
	if format.IsF64[T]() {
		return T(math.FMA(float64(a), float64(b), float64(c)))
	}
	return T(fma(float32(a), float32(b), float32(c)))
}

// lanes returns as many running sums as fill layout.Sums float32s.
func lanes[T format.Real](all *[layout.Sums]T) []T { return all[:layout.Sums*4/unsafe.Sizeof(T(0))] }

func Sum[T format.Real](x []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range x {
		sums[i&(len(sums)-1)] += v
	}
	return Fold(sums)
}

func AbsSum[T format.Real](x []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range x {
		sums[i&(len(sums)-1)] += T(math.Abs(float64(v)))
	}
	return Fold(sums)
}

func Dot[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range b[:len(a)] {
		sum := &sums[i&(len(sums)-1)]
		*sum = FMA(a[i], v, *sum)
	}
	return Fold(sums)
}

func SquaredDistance[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range b[:len(a)] {
		sum, d := &sums[i&(len(sums)-1)], a[i]-v
		*sum = FMA(d, d, *sum)
	}
	return Fold(sums)
}

// Deviations returns the sums of x[i] - center and of its square.
func Deviations[T format.Real](x []T, center T) (total, squares T) {
	sums, sumsOfSquares := lanes(new([layout.Sums]T)), lanes(new([layout.Sums]T))
	for i, v := range x {
		j, d := i&(len(sums)-1), v-center
		sums[j] += d
		sumsOfSquares[j] = FMA(d, d, sumsOfSquares[j])
	}
	return Fold(sums), Fold(sumsOfSquares)
}

// AddOuter adds alpha*x[i*step] times y to each of the rows of a.
func AddOuter[T format.Real](y, x, a []T, alpha T, rows, step, stride int) {
	for i := range rows {
		factor, row := T(alpha*x[i*step]), a[i*stride:][:len(y)]
		for j, v := range y {
			row[j] = FMA(v, factor, row[j])
		}
	}
}
