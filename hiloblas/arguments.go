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

// inPrecision picks the one of two routines that has the type F.
func inPrecision[F any](single, double any) F {
	if f, ok := single.(F); ok {
		return f
	}
	return double.(F)
}

// view sets m, and reports whether that is a matrix with elements, which fits the data.
func view[T number](m *hilo.Matrix[T], data []T, rows, cols, stride int) bool {
	if rows < 1 || cols < 1 || !check.Fits(len(data), rows, cols, stride) {
		return false
	}
	m.Rows, m.Cols, m.Stride, m.Data = rows, cols, stride, data[:(rows-1)*stride+cols]
	return true
}

// extent is how many elements of the data a matrix spans, or 0 if it is empty or doesn't fit.
func extent(length, rows, cols, stride int) int {
	if rows < 1 || cols < 1 || stride < cols || rows > 1 && stride > length || (rows-1)*stride+cols > length {
		return 0
	}
	return (rows-1)*stride + cols
}

// fits reports whether x holds a vector of n elements, and at least one, with that increment of either sign.
func fits[T any](n int, x []T, inc int) bool { return n > 0 && check.Fits(len(x), n, 1, abs(inc)) }

func abs(inc int) int { return max(inc, -inc) }

func transposes(t blas.Transpose) bool { return t == blas.Trans || t == blas.ConjTrans }
func isTriangle(ul blas.Uplo) bool     { return ul == blas.Upper || ul == blas.Lower }

func validFlags(ul blas.Uplo, t blas.Transpose, d blas.Diag) bool {
	return isTriangle(ul) && (t == blas.NoTrans || transposes(t)) && (d == blas.Unit || d == blas.NonUnit)
}

// shape is that of a matrix once t is applied.
func shape(t blas.Transpose, rows, cols int) (int, int) {
	if t == blas.NoTrans {
		return rows, cols
	}
	return cols, rows
}

// viewAs is view for a matrix that has that shape once t is applied.
func viewAs[T number](m *hilo.Matrix[T], t blas.Transpose, data []T, rows, cols, stride int) bool {
	if t == blas.NoTrans {
		return view(m, data, rows, cols, stride)
	}
	return transposes(t) && view(m, data, cols, rows, stride)
}

// apart reports whether dst and the source share no element.
func apart[T number](dst, source *hilo.Matrix[T]) bool {
	return !check.Meet(dst.Data, source.Data) ||
		!share(dst.Data, dst.Rows, dst.Cols, dst.Stride, source.Data, source.Rows, source.Cols, source.Stride)
}

// share reports whether two matrices have an element in common. Blocks of one matrix can meet in memory and have none.
func share[T number](a []T, aRows, aCols, lda int, b []T, bRows, bCols, ldb int) bool {
	first, _ := check.Matrix("", "", a, aRows, aCols, lda)
	second, _ := check.Matrix("", "", b, bRows, bCols, ldb)
	return first.Overlaps(&second)
}

func reportRead[T number](m *hilo.Matrix[T])  { race.ReadRows(m.Data, m.Rows, m.Cols, m.Stride) }
func reportWrite[T number](m *hilo.Matrix[T]) { race.WriteRows(m.Data, m.Rows, m.Cols, m.Stride) }

// part is m.Slice with nothing checked, for a part with elements.
func part[T number](m *hilo.Matrix[T], row, rows, col, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: m.Stride, Data: m.Data[row*m.Stride+col:]}
}
