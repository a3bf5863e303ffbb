package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
)

// Weight is the formats of weights and caches.
type Weight interface{ float32 | hilo.Half }

// Matrix is [hilo.Matrix].
type Matrix[T any] = hilo.Matrix[T]

// region checks m and makes its stride explicit.
func region[T any](function, name string, m *Matrix[T]) (r check.Region) {
	r, m.Stride = check.Matrix(function, name, m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// source is region for a matrix that is read whole.
func source[T any](function, name string, m *Matrix[T]) check.Region {
	r := region(function, name, m)
	race.ReadRows(m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// destination is region for the matrix dst, which is written whole.
func destination(function string, m *Matrix[float32]) check.Region {
	r := region(function, "dst", m)
	race.WriteRows(m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// row is m.Row(i) for a matrix that region has checked.
func row[T any](m *Matrix[T], i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

func ceilDiv(n, size int) int { return (n + size - 1) / size }
func roundUp(n, size int) int { return ceilDiv(n, size) * size }
