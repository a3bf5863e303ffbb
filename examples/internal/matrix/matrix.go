// Package matrix has shorthands for making and slicing a hilo.Matrix.
package matrix

import "github.com/hilo/hilo"

// New returns a matrix of zeros with no padding between its rows.
func New[T any](rows, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

// Rows returns a view of the rows from start up to end.
func Rows[T any](m hilo.Matrix[T], start, end int) hilo.Matrix[T] {
	return m.Slice(start, end, 0, m.Cols)
}

// Grow gives a matrix from New at least that many rows. It doubles, so that it seldom has to.
func Grow[T any](m *hilo.Matrix[T], rows int) {
	if rows > m.Rows {
		larger := New[T](max(rows, 2*m.Rows), m.Cols)
		copy(larger.Data, m.Data)
		*m = larger
	}
}
