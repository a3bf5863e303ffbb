package hiloblas

import (
	"github.com/hilo/hilo"
	"gonum.org/v1/gonum/blas"
)

// A halfMatrix is the stored triangle of a symmetric or triangular matrix, in any of BLAS's three forms.
type halfMatrix[T number] struct {
	memory       hilo.Matrix[T]
	form         form
	n, diagonals int // those beside the main one
	valid, upper bool
}

type form int

const (
	fullRows form = iota
	packedRows
	bandRows
)

func inFull[T number](ul blas.Uplo, n int, a []T, lda int) *halfMatrix[T] {
	return new(halfMatrix[T]).set(fullRows, ul, n, n-1, a, lda)
}

func packed[T number](ul blas.Uplo, n int, a []T) *halfMatrix[T] {
	return new(halfMatrix[T]).set(packedRows, ul, n, n-1, a, 0)
}

func inBand[T number](ul blas.Uplo, n, k int, a []T, lda int) *halfMatrix[T] {
	return new(halfMatrix[T]).set(bandRows, ul, n, k, a, lda)
}

func (m *halfMatrix[T]) set(f form, ul blas.Uplo, n, diagonals int, a []T, lda int) *halfMatrix[T] {
	m.form, m.n, m.diagonals, m.upper = f, n, diagonals, ul == blas.Upper
	switch {
	case !isTriangle(ul) || n < 1:
	case f != packedRows:
		m.valid = view(&m.memory, a, n, diagonals+1, lda)
	case steps(n, n, 1) <= 2*float64(len(a)): // so the length below can't overflow
		m.valid = view(&m.memory, a, 1, n*(n+1)/2, n*(n+1)/2)
	}
	return m
}

// row returns what is stored of row i, with the diagonal, and the column where that starts.
func (m *halfMatrix[T]) row(i int) (row []T, first int) {
	first, last := i-min(m.diagonals, i), i
	if m.upper {
		first, last = i, i+min(m.diagonals, m.n-1-i)
	}
	at := i * m.memory.Stride
	switch {
	case m.form == fullRows:
		at += first
	case m.form == packedRows && m.upper:
		at = i*m.n - i*(i-1)/2
	case m.form == packedRows:
		at = i * (i + 1) / 2
	case !m.upper:
		at += m.diagonals - (i - first)
	}
	return m.memory.Data[at:][:last+1-first], first
}

// split is row, with the diagonal apart. That is a pointer, since a unit diagonal must not be read.
func (m *halfMatrix[T]) split(i int) (diagonal *T, others []T, first int) {
	row, first := m.row(i)
	if m.upper {
		return &row[0], row[1:], first + 1
	}
	return &row[len(row)-1], row[:len(row)-1], first
}
