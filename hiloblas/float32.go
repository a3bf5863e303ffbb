package hiloblas

import (
	"github.com/hilo/hilo/linalg"
	"gonum.org/v1/gonum/blas"
)

// Sdot returns the sum of x[i]*y[i].
func (h Implementation) Sdot(n int, x []float32, incX int, y []float32, incY int) float32 {
	if n >= shortestDot && contiguous(n, x, incX) && contiguous(n, y, incY) {
		return linalg.Dot(x[:n], y[:n])
	}
	return h.Implementation.Sdot(n, x, incX, y, incY)
}

// Snrm2 returns the Euclidean length of x.
func (h Implementation) Snrm2(n int, x []float32, incX int) float32 {
	if n >= shortestNorm && contiguous(n, x, incX) {
		return linalg.Norm(x[:n])
	}
	return h.Implementation.Snrm2(n, x, incX)
}

// Sasum returns the sum of the magnitudes in x.
func (h Implementation) Sasum(n int, x []float32, incX int) float32 {
	if n >= shortestAbsSum && contiguous(n, x, incX) {
		return linalg.AbsSum(x[:n])
	}
	return h.Implementation.Sasum(n, x, incX)
}

// Saxpy adds alpha*x to y.
func (h Implementation) Saxpy(n int, alpha float32, x []float32, incX int, y []float32, incY int) {
	if n < shortestUpdate || !axpy(n, alpha, x, incX, y, incY) {
		h.Implementation.Saxpy(n, alpha, x, incX, y, incY)
	}
}

// Sscal multiplies x by alpha.
func (h Implementation) Sscal(n int, alpha float32, x []float32, incX int) {
	if n < shortestUpdate || !scal(n, alpha, x, incX) {
		h.Implementation.Sscal(n, alpha, x, incX)
	}
}

// Sgemv sets y to alpha*op(A)*x + beta*y.
func (h Implementation) Sgemv(tA blas.Transpose, m, n int, alpha float32, a []float32, lda int,
	x []float32, incX int, beta float32, y []float32, incY int) {
	if smallGemv(tA, m, n) || !gemv(h, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		h.Implementation.Sgemv(tA, m, n, alpha, a, lda, x, incX, beta, trimResult(tA, n, y, incY), incY)
	}
}

// Sger adds alpha*x*y' to A.
func (h Implementation) Sger(m, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	forGonum := smallGer(m, n) && incX > 0 && incY > 0
	if forGonum || !ger(h, m, n, alpha, x, incX, y, incY, a, lda) {
		h.Implementation.Sger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Sgemm sets C to alpha*op(A)*op(B) + beta*C.
func (h Implementation) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int,
	b []float32, ldb int, beta float32, c []float32, ldc int) {
	forGonum := tB != blas.NoTrans && alpha != 0 && smallGemm(m, n, k) &&
		(tA == blas.NoTrans || shallow(n, k) && noZeros(alpha, a, k, m, lda))
	if forGonum || !gemm(h, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssyrk sets one triangle of C to that of alpha*op(A)*op(A)' + beta*C.
func (h Implementation) Ssyrk(ul blas.Uplo, tA blas.Transpose, n, k int, alpha float32, a []float32, lda int,
	beta float32, c []float32, ldc int) {
	if k == 0 {
		alpha = 0 // Only then does gonum always clear C for a beta of 0.
	}
	mayKeepNaNs := ul == blas.Lower && beta == 0 // With A transposed, gonum multiplies C by that 0.
	forGonum := smallSyrk(n, k) && (tA == blas.NoTrans || shallow(n, k) && !mayKeepNaNs && noZeros(alpha, a, k, n, lda))
	if forGonum || !syrk(h, ul, tA, n, k, alpha, a, lda, beta, c, ldc) {
		h.Implementation.Ssyrk(ul, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Strsm multiplies B by alpha and, from one side, by the inverse of the triangular op(A).
func (h Implementation) Strsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int,
	alpha float32, a []float32, lda int, b []float32, ldb int) {
	if smallTriangular(s, m, n) {
		switch {
		case s == blas.Right && tA != blas.NoTrans, s == blas.Left && wide(n) && plainTriangle(ul, d, m, a, lda):
			h.Implementation.Strsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
			return
		case s == blas.Left && !wide(n) && smallFromLeft(true, ul, tA, d, m, n, alpha, a, lda, b, ldb):
			return
		case s == blas.Right && smallFromRight(true, ul, d, m, n, alpha, a, lda, b, ldb):
			return
		}
	}
	if !triangular(h, true, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		h.Implementation.Strsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Strmm multiplies B by alpha and, from one side, by the triangular op(A).
func (h Implementation) Strmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int,
	alpha float32, a []float32, lda int, b []float32, ldb int) {
	if smallTriangular(s, m, n) {
		switch {
		case s == blas.Right && tA != blas.NoTrans, s == blas.Left && wide(n) && plainTriangle(ul, d, m, a, lda):
			h.Implementation.Strmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
			return
		case s == blas.Left && !wide(n) && smallFromLeft(false, ul, tA, d, m, n, alpha, a, lda, b, ldb):
			return
		case s == blas.Right && smallFromRight(false, ul, d, m, n, alpha, a, lda, b, ldb):
			return
		}
	}
	if !triangular(h, false, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		h.Implementation.Strmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}
