package hilo

import "github.com/hilo/hilo/internal/check"

// Matrix is a row-major view of Data. It has the fields of gonum's
// blas32.General, in their order, so the two convert to each other.
type Matrix[T any] struct {
	Rows, Cols int
	Stride     int // elements from one row to the next; 0 means Cols
	Data       []T // The last row needs only Cols elements.
}

// Row returns row i, sharing its memory. It panics if there is no such row, or m doesn't fit its data.
func (m Matrix[T]) Row(i int) []T {
	const function = "hilo.Matrix.Row"
	stride := check.Stride(function, "m", len(m.Data), m.Rows, m.Cols, m.Stride)
	if uint(i) >= uint(m.Rows) {
		panic(check.Message(function, "no row ", i, " in ", m.Rows, " x ", m.Cols))
	}
	return m.Data[i*stride:][:m.Cols:m.Cols]
}

// Slice returns rows r0 to r1-1 and columns c0 to c1-1, sharing their memory.
// It panics if they are out of range, or m doesn't fit its data.
func (m Matrix[T]) Slice(r0, r1, c0, c1 int) Matrix[T] {
	const function = "hilo.Matrix.Slice"
	stride := check.Stride(function, "m", len(m.Data), m.Rows, m.Cols, m.Stride)
	if r0 < 0 || r1 < r0 || r1 > m.Rows || c0 < 0 || c1 < c0 || c1 > m.Cols {
		panic(check.Message(function, "no rows ", r0, ":", r1, " and columns ", c0, ":", c1, " in ", m.Rows, " x ", m.Cols))
	}
	part := Matrix[T]{Rows: r1 - r0, Cols: c1 - c0, Stride: max(m.Stride, m.Cols)}
	if part.Rows > 0 && part.Cols > 0 {
		part.Data = m.Data[r0*stride+c0 : (r1-1)*stride+c1]
	}
	return part
}
