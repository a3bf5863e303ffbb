package hiloblas

import (
	"github.com/hilo/hilo/linalg"
	"gonum.org/v1/gonum/blas"
)

// Ddot returns the sum of x[i]*y[i].
func (h Implementation) Ddot(n int, x []float64, incX int, y []float64, incY int) float64 {
	if n >= shortestDot && contiguous(n, x, incX) && contiguous(n, y, incY) {
		return linalg.Dot(x[:n], y[:n])
	}
	return h.Implementation.Ddot(n, x, incX, y, incY)
}

// Dnrm2 returns the Euclidean length of x.
func (h Implementation) Dnrm2(n int, x []float64, incX int) float64 {
	if n >= shortestNorm && contiguous(n, x, incX) {
		return linalg.Norm(x[:n])
	}
	return h.Implementation.Dnrm2(n, x, incX)
}

// Dasum returns the sum of the magnitudes in x.
func (h Implementation) Dasum(n int, x []float64, incX int) float64 {
	if n >= shortestAbsSum && contiguous(n, x, incX) {
		return linalg.AbsSum(x[:n])
	}
	return h.Implementation.Dasum(n, x, incX)
}

// Daxpy adds alpha*x to y.
func (h Implementation) Daxpy(n int, alpha float64, x []float64, incX int, y []float64, incY int) {
	if n < shortestUpdate || !axpy(n, alpha, x, incX, y, incY) {
		h.Implementation.Daxpy(n, alpha, x, incX, y, incY)
	}
}

// Dscal multiplies x by alpha.
func (h Implementation) Dscal(n int, alpha float64, x []float64, incX int) {
	if n < shortestUpdate || !scal(n, alpha, x, incX) {
		h.Implementation.Dscal(n, alpha, x, incX)
	}
}

// Dgemv sets y to alpha*op(A)*x + beta*y.
func (h Implementation) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int,
	x []float64, incX int, beta float64, y []float64, incY int) {
	if smallGemv(tA, m, n) || !gemv(h, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		h.Implementation.Dgemv(tA, m, n, alpha, a, lda, x, incX, beta, trimResult(tA, n, y, incY), incY)
	}
}

// Dger adds alpha*x*y' to A.
func (h Implementation) Dger(m, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	forGonum := smallGer(m, n) && incX > 0 && incY > 0
	if forGonum || !ger(h, m, n, alpha, x, incX, y, incY, a, lda) {
		h.Implementation.Dger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Dgemm sets C to alpha*op(A)*op(B) + beta*C.
func (h Implementation) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int,
	b []float64, ldb int, beta float64, c []float64, ldc int) {
	forGonum := tB != blas.NoTrans && alpha != 0 && smallGemm(m, n, k) &&
		(tA == blas.NoTrans || shallow(n, k) && noZeros(alpha, a, k, m, lda))
	if forGonum || !gemm(h, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsyrk sets one triangle of C to that of alpha*op(A)*op(A)' + beta*C.
func (h Implementation) Dsyrk(ul blas.Uplo, tA blas.Transpose, n, k int, alpha float64, a []float64, lda int,
	beta float64, c []float64, ldc int) {
	if k == 0 {
		alpha = 0 // Only then does gonum always clear C for a beta of 0.
	}
	mayKeepNaNs := ul == blas.Lower && beta == 0 // With A transposed, gonum multiplies C by that 0.
	forGonum := smallSyrk(n, k) && (tA == blas.NoTrans || shallow(n, k) && !mayKeepNaNs && noZeros(alpha, a, k, n, lda))
	if forGonum || !syrk(h, ul, tA, n, k, alpha, a, lda, beta, c, ldc) {
		h.Implementation.Dsyrk(ul, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Dtrsm multiplies B by alpha and, from one side, by the inverse of the triangular op(A).
func (h Implementation) Dtrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int,
	alpha float64, a []float64, lda int, b []float64, ldb int) {
	if smallTriangular(s, m, n) {
		switch {
		case s == blas.Right && tA != blas.NoTrans, s == blas.Left && wide(n) && plainTriangle(ul, d, m, a, lda):
			h.Implementation.Dtrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
			return
		case s == blas.Left && !wide(n) && smallFromLeft(true, ul, tA, d, m, n, alpha, a, lda, b, ldb):
			return
		case s == blas.Right && smallFromRight(true, ul, d, m, n, alpha, a, lda, b, ldb):
			return
		}
	}
	if !triangular(h, true, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		h.Implementation.Dtrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Dtrmm multiplies B by alpha and, from one side, by the triangular op(A).
func (h Implementation) Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int,
	alpha float64, a []float64, lda int, b []float64, ldb int) {
	if smallTriangular(s, m, n) {
		switch {
		case s == blas.Right && tA != blas.NoTrans, s == blas.Left && wide(n) && plainTriangle(ul, d, m, a, lda):
			h.Implementation.Dtrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
			return
		case s == blas.Left && !wide(n) && smallFromLeft(false, ul, tA, d, m, n, alpha, a, lda, b, ldb):
			return
		case s == blas.Right && smallFromRight(false, ul, d, m, n, alpha, a, lda, b, ldb):
			return
		}
	}
	if !triangular(h, false, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		h.Implementation.Dtrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}
