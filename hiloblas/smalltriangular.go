package hiloblas

import (
	"github.com/hilo/hilo/internal/check"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// These are trsm if they divide, and otherwise trmm, in the manner of small.go.

// smallFromLeft makes each row of B from the other rows.
func smallFromLeft[T number](divides bool, ul blas.Uplo, tA blas.Transpose, d blas.Diag,
	m, n int, alpha T, a []T, lda int, b []T, ldb int) bool {
	a, b = a[:extent(len(a), m, m, lda)], b[:extent(len(b), m, n, ldb)]
	if !validFlags(ul, tA, d) || alpha == 0 || len(a) == 0 || len(b) == 0 {
		return false
	}
	if check.Meet(b, a) && share(b, m, n, ldb, a, m, m, lda) {
		return false
	}
	lower, step := ul == blas.Lower, 1
	if tA != blas.NoTrans {
		lower, step = !lower, lda
	}
	if m == 2 || m == 3 {
		fewRowsFromLeft(divides, lower, d == blas.Unit, m, n, alpha, a, lda, step, b, ldb)
		return true
	}
	for turn := range m {
		i, first, terms := plan(divides, lower, turn, m)
		diagonal := T(1)
		if d == blas.NonUnit {
			diagonal = a[i*lda+i]
		}
		dst, factors, sources := b[i*ldb:][:n], i*lda+i+(first-i)*step, first*ldb
		for ; len(dst) >= 4; dst, sources = dst[4:], sources+4 {
			var s0, s1, s2, s3 T
			for k, ia, ib := terms, factors, sources; k > 0; k, ia, ib = k-1, ia+step, ib+ldb {
				factor, src := a[ia], b[ib:ib+4:ib+4]
				s0 += T(factor * src[0])
				s1 += T(factor * src[1])
				s2 += T(factor * src[2])
				s3 += T(factor * src[3])
			}
			dst[0] = finish(divides, alpha, diagonal, dst[0], s0)
			dst[1] = finish(divides, alpha, diagonal, dst[1], s1)
			dst[2] = finish(divides, alpha, diagonal, dst[2], s2)
			dst[3] = finish(divides, alpha, diagonal, dst[3], s3)
		}
		for j := range dst {
			dst[j] = finish(divides, alpha, diagonal, dst[j], stridedDot(terms, a, factors, step, b, sources+j, ldb))
		}
	}
	return true
}

// fewRowsFromLeft is smallFromLeft for two or three rows, where its loops would take longer than their work.
// In a row of A, one factor is step elements from the next.
func fewRowsFromLeft[T number](divides, lower, unit bool, m, n int, alpha T, a []T, lda, step int, b []T, ldb int) {
	// An upper triangle is a lower one read backwards. at0 to at2 are on the diagonal, and row0 to row2 start the rows of B.
	at0, row0, next := 0, 0, lda+1
	if !lower {
		at0, row0 = (m-1)*next, (m-1)*ldb
		next, step, ldb = -next, -step, -ldb
	}
	at1, at2, row1, row2 := at0+next, at0+2*next, row0+ldb, row0+2*ldb
	d0, d1, d2 := T(1), T(1), T(1)
	if !unit {
		d0, d1 = a[at0], a[at1]
		if m == 3 {
			d2 = a[at2]
		}
	}
	for j := range n {
		x0, x1 := b[row0+j], b[row1+j]
		b[row0+j] = finish(divides, alpha, d0, x0, 0)
		if divides {
			x0 = b[row0+j]
		}
		b[row1+j] = finish(divides, alpha, d1, x1, T(a[at1-step]*x0))
		if divides {
			x1 = b[row1+j]
		}
		if m == 3 {
			b[row2+j] = finish(divides, alpha, d2, b[row2+j], T(a[at2-2*step]*x0)+T(a[at2-step]*x1))
		}
	}
}

// smallFromRight makes each column of B from the other columns. A is not transposed.
func smallFromRight[T number](divides bool, ul blas.Uplo, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int) bool {
	a, b = a[:extent(len(a), n, n, lda)], b[:extent(len(b), m, n, ldb)]
	if !validFlags(ul, blas.NoTrans, d) || alpha == 0 || len(a) == 0 || len(b) == 0 {
		return false
	}
	if check.Meet(b, a) && share(b, m, n, ldb, a, n, n, lda) {
		return false
	}
	if alpha == 1 && longRows(divides, m, n) {
		rowByRow(divides, ul, d, m, n, a, lda, b, ldb)
		return true
	}
	for turn := range n {
		j, first, terms := plan(divides, ul == blas.Upper, turn, n)
		diagonal := T(1)
		if d == blas.NonUnit {
			diagonal = a[j*lda+j]
		}
		for i := range m {
			sum := stridedDot(terms, a, first*lda+j, lda, b, i*ldb+first, 1)
			b[i*ldb+j] = finish(divides, alpha, diagonal, b[i*ldb+j], sum)
		}
	}
	return true
}

// plan says which of n results to make at that turn, and from which others: those before it, or those after.
// A quotient needs them finished, and a product needs them untouched.
func plan(divides, fromEarlier bool, turn, n int) (i, first, terms int) {
	i = turn
	if fromEarlier != divides {
		i = n - 1 - turn
	}
	if fromEarlier {
		return i, 0, i
	}
	return i, i + 1, n - 1 - i
}

// finish makes a result from its old value and the sum of its other terms.
func finish[T number](divides bool, alpha, diagonal, old, sum T) T {
	if divides {
		return (T(alpha*old) - sum) / diagonal // The reciprocal of a tiny diagonal would overflow.
	}
	return alpha * (T(diagonal*old) + sum)
}

// stridedDot sums n products of elements that start at a[i] and b[j].
func stridedDot[T number](n int, a []T, i, aStep int, b []T, j, bStep int) (sum T) {
	for range n {
		sum += T(a[i] * b[j])
		i += aStep
		j += bStep
	}
	return sum
}

// rowByRow is smallFromRight for an alpha of 1, by way of gonum's level 2, which skips nothing.
func rowByRow[T number](divides bool, ul blas.Uplo, d blas.Diag, m, n int, a []T, lda int, b []T, ldb int) {
	type routine = func(blas.Uplo, blas.Transpose, blas.Diag, int, []T, int, []T, int)
	var g gonum.Implementation
	apply := inPrecision[routine](g.Strmv, g.Dtrmv)
	if divides {
		apply = inPrecision[routine](g.Strsv, g.Dtrsv)
	}
	for i := range m {
		apply(ul, blas.Trans, d, n, a, lda, b[i*ldb:], 1)
	}
}
