package hiloblas

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/race"
	"gonum.org/v1/gonum/blas"
)

// Each routine reports whether it took the call. It declines whatever it has doubts about,
// with nothing written, and gonum then computes the result or panics in its own words.

type number = format.Real

// view sets m, and reports whether that is a matrix with elements, which fits the data.
func view[T number](m *hilo.Matrix[T], data []T, rows, cols, stride int) bool {
	if rows < 1 || cols < 1 || !check.Fits(len(data), rows, cols, stride) {
		return false
	}
	m.Rows, m.Cols, m.Stride, m.Data = rows, cols, stride, data[:(rows-1)*stride+cols]
	return true
}

// viewAs is view for a matrix that has that shape once t is applied.
func viewAs[T number](m *hilo.Matrix[T], t blas.Transpose, data []T, rows, cols, stride int) bool {
	if t == blas.NoTrans {
		return view(m, data, rows, cols, stride)
	}
	return (t == blas.Trans || t == blas.ConjTrans) && view(m, data, cols, rows, stride)
}

// apart reports whether dst and the source share no element.
func apart[T number](dst, source *hilo.Matrix[T]) bool {
	if !check.Meet(dst.Data, source.Data) {
		return true
	}
	a, _ := check.Matrix("", "", dst.Data, dst.Rows, dst.Cols, dst.Stride)
	b, _ := check.Matrix("", "", source.Data, source.Rows, source.Cols, source.Stride)
	return !a.Overlaps(&b)
}

func reportRead[T number](m *hilo.Matrix[T])  { race.ReadRows(m.Data, m.Rows, m.Cols, m.Stride) }
func reportWrite[T number](m *hilo.Matrix[T]) { race.WriteRows(m.Data, m.Rows, m.Cols, m.Stride) }

// part is m.Slice with nothing checked, for a part with elements.
func part[T number](m *hilo.Matrix[T], row, rows, col, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: m.Stride, Data: m.Data[row*m.Stride+col:]}
}
