package hiloblas_test

import (
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
)

// A matrix is the reference's plain arithmetic. An element outside a triangle or a band is absent, which is not
// the same as 0: it takes no part in a product, even with a NaN.
type matrix struct {
	rows, cols int
	values     []complex128
	present    []bool
}

func newMatrix(rows, cols int) matrix {
	return matrix{rows, cols, make([]complex128, rows*cols), make([]bool, rows*cols)}
}

func (m matrix) at(i, j int) complex128 { return m.values[i*m.cols+j] }
func (m matrix) has(i, j int) bool      { return m.present[i*m.cols+j] }

func (m matrix) set(i, j int, v complex128) {
	m.values[i*m.cols+j] = v
	m.present[i*m.cols+j] = true
}

func (m matrix) indices(yield func(i, j int) bool) {
	for at := range m.values {
		if !yield(at/m.cols, at%m.cols) {
			return
		}
	}
}

// times keeps real numbers real, where Go would give Inf*1 a NaN as its imaginary part.
func times(a, b complex128) complex128 {
	if imag(a) == 0 && imag(b) == 0 {
		return complex(real(a)*real(b), 0)
	}
	return a * b
}

func over(a, b complex128) complex128 {
	if imag(a) == 0 && imag(b) == 0 {
		return complex(real(a)/real(b), 0)
	}
	return a / b
}

func (m matrix) apply(t blas.Transpose) matrix {
	if t == blas.NoTrans {
		return m
	}
	result := newMatrix(m.cols, m.rows)
	for i, j := range m.indices {
		v := m.at(i, j)
		if t == blas.ConjTrans {
			v = cmplx.Conj(v)
		}
		if m.has(i, j) {
			result.set(j, i, v)
		}
	}
	return result
}

// mirrored completes a triangle to a symmetric matrix or, with ConjTrans, to a Hermitian one, whose diagonal is real.
func (m matrix) mirrored(t blas.Transpose) matrix {
	result := m.apply(t)
	for i, j := range m.indices {
		v := m.at(i, j)
		if i == j && t == blas.ConjTrans {
			v = complex(real(v), 0)
		}
		if m.has(i, j) {
			result.set(i, j, v)
		}
	}
	return result
}

func product(a, b matrix) matrix {
	result := newMatrix(a.rows, b.cols)
	for i, j := range result.indices {
		var sum complex128
		for k := range a.cols {
			if a.has(i, k) && b.has(k, j) {
				sum += times(a.at(i, k), b.at(k, j))
			}
		}
		result.set(i, j, sum)
	}
	return result
}

// combine is alpha*a + beta*b. A factor of 0 leaves its matrix unread.
func combine(alpha complex128, a matrix, beta complex128, b matrix) matrix {
	result := newMatrix(a.rows, a.cols)
	for i, j := range result.indices {
		var sum complex128
		if alpha != 0 {
			sum += times(alpha, a.at(i, j))
		}
		if beta != 0 {
			sum += times(beta, b.at(i, j))
		}
		result.set(i, j, sum)
	}
	return result
}

func scaled(alpha complex128, m matrix) matrix { return combine(alpha, m, 0, m) }

// solve returns the x for which the triangular a times x is b.
func solve(a, b matrix) matrix {
	upper := false
	for i, j := range a.indices {
		upper = upper || i < j && a.has(i, j)
	}
	x := newMatrix(b.rows, b.cols)
	for i, j := range x.indices {
		if upper {
			i = x.rows - 1 - i
		}
		rest := b.at(i, j)
		for k := range a.cols {
			if k != i && a.has(i, k) {
				rest -= times(a.at(i, k), x.at(k, j))
			}
		}
		x.set(i, j, over(rest, a.at(i, i)))
	}
	return x
}
