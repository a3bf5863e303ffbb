package hiloblas

import "gonum.org/v1/gonum/blas"

// gonum's level 3 skips a term whose factor is 0, and so loses a NaN that a larger call keeps. Where its vector loops
// are quicker than those of small.go, a look at the factors says whether it may have the call all the same.

// noZeros reports whether the matrix is valid, and alpha times each element is other than 0.
func noZeros[T number](alpha T, a []T, rows, cols, lda int) bool {
	if extent(len(a), rows, cols, lda) == 0 {
		return false
	}
	for i := range rows {
		for _, v := range a[i*lda:][:cols] {
			if alpha*v == 0 {
				return false
			}
		}
	}
	return true
}

// plainTriangle reports whether the triangle is valid, and has no 0 beside its diagonal. gonum divides by way of
// reciprocals, so those of the diagonal must be finite too.
func plainTriangle[T number](ul blas.Uplo, d blas.Diag, n int, a []T, lda int) bool {
	if extent(len(a), n, n, lda) == 0 {
		return false
	}
	for i := range n {
		from, to := i+1, n
		if ul == blas.Lower {
			from, to = 0, i
		}
		for _, v := range a[i*lda+from : i*lda+to] {
			if v == 0 {
				return false
			}
		}
		if d == blas.NonUnit && 1/a[i*lda+i]*0 != 0 {
			return false
		}
	}
	return true
}
