// Package dense checks and indexes the matrices that functions are given.
package dense

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
)

// Region checks m and makes its stride explicit.
func Region[T any](function, name string, m *hilo.Matrix[T]) (r check.Region) {
	r, m.Stride = check.Matrix(function, name, m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// Source is Region for a matrix that is read whole.
func Source[T any](function, name string, m *hilo.Matrix[T]) check.Region {
	r := Region(function, name, m)
	race.ReadRows(m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// Destination is Region for the matrix dst, which is written whole.
func Destination[T any](function string, m *hilo.Matrix[T]) check.Region {
	r := Region(function, "dst", m)
	race.WriteRows(m.Data, m.Rows, m.Cols, m.Stride)
	return r
}

// Row is m.Row(i) for a matrix that Region has checked.
func Row[T any](m *hilo.Matrix[T], i int) []T { return m.Data[i*m.Stride:][:m.Cols] }
