// Package codetest has what the tests of linearly quantized kernels share. Package kerneltest can't name a Matrix.
package codetest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

// Codes returns random bytes. A third of the time they are all extremes, which saturate an inexact product.
func Codes[T format.Byte](random *rand.Rand, n int) []T {
	codes, extreme := make([]T, n), random.IntN(3) == 0
	var bits uint64
	for i := range codes {
		if bits >>= 8; i%8 == 0 {
			bits = random.Uint64()
		}
		codes[i] = T(bits)
		if extreme {
			codes[i] = T([]byte{0, 0x7f, 0x80, 0xff}[bits%4])
		}
	}
	return codes
}

// Matrix is Codes against a guard page, often with gaps between the rows.
func Matrix[T format.Byte](t testing.TB, random *rand.Rand, rows, cols int) hilo.Matrix[T] {
	m := hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	m.Data = kt.Guarded(t, Codes[T](random, max((rows-1)*m.Stride+cols, 0)), random.IntN(4) > 0)
	return m
}

// Affine returns the fields of a random quant.Affine, against guard pages. Each has no element, one, or count.
func Affine[T format.Byte](t testing.TB, random *rand.Rand, count int) (scales []float32, zeros []T) {
	lengths := []int{0, 1, 1, count, count}
	scales = make([]float32, lengths[random.IntN(len(lengths))])
	for i := range scales {
		scales[i] = (0.5 + random.Float32()) / 64
	}
	return kt.Guarded(t, scales, true), kt.Guarded(t, Codes[T](random, lengths[random.IntN(len(lengths))]), true)
}

// AffineAt returns the scale and the zero point of a row or column.
func AffineAt[T format.Integer](scales []float32, zeros []T, i int) (scale float32, zero int64) {
	scale = 1
	if len(scales) > 0 {
		scale = scales[i%len(scales)]
	}
	if len(zeros) > 0 {
		zero = int64(zeros[i%len(zeros)])
	}
	return scale, zero
}

// Written runs f on a matrix that ends at a guard page, checks that the gaps between its rows are intact, and returns the rows.
func Written[T format.Byte | int32 | float32](t testing.TB, random *rand.Rand, rows, cols int, f func(dst hilo.Matrix[T])) []T {
	t.Helper()
	const untouched = 99
	dst := hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	dst.Data = kt.Guarded(t, slices.Repeat([]T{untouched}, max((rows-1)*dst.Stride+cols, 0)), true)
	f(dst)
	elements := make([]T, 0, rows*cols)
	for i := range rows {
		elements = append(elements, dst.Row(i)...)
		if i > 0 && slices.ContainsFunc(dst.Data[(i-1)*dst.Stride+cols:i*dst.Stride], func(v T) bool { return v != untouched }) {
			t.Fatalf("the gap before row %d was written", i)
		}
	}
	return elements
}

// Equal fails t unless the slices are the same.
func Equal[T format.Integer](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s: element %d of %d is %d, want %d", what, i, len(want), got[i], want[i])
		}
	}
}
