package hiloblas

import "gonum.org/v1/gonum/blas"

// Dpotrf factorizes the symmetric A as U'*U or L*L', and reports whether it is positive definite.
func (l LAPACK) Dpotrf(ul blas.Uplo, n int, a []float64, lda int) (ok bool) {
	if n < smallestCholesky || ul != blas.Upper || !view(new(doubles), a, n, n, lda) {
		return l.Implementation.Dpotrf(ul, n, a, lda)
	}
	l.blas().pool() // A closed one panics before anything is written.
	return l.cholesky(n, a, lda)
}

// cholesky halves an upper triangle, so that nearly all the work is large products.
func (l LAPACK) cholesky(n int, a []float64, lda int) (ok bool) {
	if n <= 32 {
		return l.Dpotf2(blas.Upper, n, a, lda)
	}
	half := firstHalf(n)
	if !l.cholesky(half, a, lda) {
		return false
	}
	beside, rest := a[half:], a[half*lda+half:]
	l.blas().Dtrsm(blas.Left, blas.Upper, blas.Trans, blas.NonUnit, half, n-half, 1, a, lda, beside, lda)
	l.blas().Dsyrk(blas.Upper, blas.Trans, n-half, half, -1, beside, lda, 1, rest, lda)
	return l.cholesky(n-half, rest, lda)
}
