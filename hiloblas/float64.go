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
	forGonum := smallSyrk(n, k) && (tA == blas.NoTrans || shallow(n, k) && noZeros(alpha, a, k, n, lda))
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

// Dswap exchanges x and y.
func (h Implementation) Dswap(n int, x []float64, incX int, y []float64, incY int) {
	if n < shortestSwap || !swap(n, x, incX, y, incY) {
		h.Implementation.Dswap(n, x, incX, y, incY)
	}
}

// Drot rotates each pair of x[i] and y[i].
func (h Implementation) Drot(n int, x []float64, incX int, y []float64, incY int, c, s float64) {
	if n < shortestRotation || !rot(n, x, incX, y, incY, c, s) {
		h.Implementation.Drot(n, x, incX, y, incY, c, s)
	}
}

// Drotm multiplies each pair of x[i] and y[i] by the matrix that p describes.
func (h Implementation) Drotm(n int, x []float64, incX int, y []float64, incY int, p blas.DrotmParams) {
	if n < shortestRotation || !rotm(n, x, incX, y, incY, p.Flag, p.H) {
		h.Implementation.Drotm(n, x, incX, y, incY, p)
	}
}

// Idamax returns the index of the first element with the largest magnitude.
func (h Implementation) Idamax(n int, x []float64, incX int) int {
	if n >= shortestSearch && contiguous(n, x, incX) {
		if i, ok := largestAt(x[:n]); ok {
			return i
		}
	}
	return h.Implementation.Idamax(n, x, incX)
}

// Dgbmv sets y to alpha*op(A)*x + beta*y, for a band matrix.
func (h Implementation) Dgbmv(tA blas.Transpose, m, n, kL, kU int, alpha float64, a []float64, lda int,
	x []float64, incX int, beta float64, y []float64, incY int) {
	if min(n, kL+kU) < narrowestBand || !gbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY) {
		h.Implementation.Dgbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dsymv sets y to alpha*A*x + beta*y, for a symmetric A.
func (h Implementation) Dsymv(ul blas.Uplo, n int, alpha float64, a []float64, lda int,
	x []float64, incX int, beta float64, y []float64, incY int) {
	if n < smallestSymv || !symv(inFull(ul, n, a, lda), alpha, x, incX, beta, y, incY) {
		h.Implementation.Dsymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dspmv sets y to alpha*A*x + beta*y, for a symmetric A, which is packed.
func (h Implementation) Dspmv(ul blas.Uplo, n int, alpha float64, ap []float64,
	x []float64, incX int, beta float64, y []float64, incY int) {
	if n < smallestByRows || !symv(packed(ul, n, ap), alpha, x, incX, beta, y, incY) {
		h.Implementation.Dspmv(ul, n, alpha, ap, x, incX, beta, y, incY)
	}
}

// Dsbmv sets y to alpha*A*x + beta*y, for a symmetric A, which is a band.
func (h Implementation) Dsbmv(ul blas.Uplo, n, k int, alpha float64, a []float64, lda int,
	x []float64, incX int, beta float64, y []float64, incY int) {
	if n < smallestByRows || k < narrowestBand || !symv(inBand(ul, n, k, a, lda), alpha, x, incX, beta, y, incY) {
		h.Implementation.Dsbmv(ul, n, k, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dsyr adds alpha*x*x' to the symmetric A.
func (h Implementation) Dsyr(ul blas.Uplo, n int, alpha float64, x []float64, incX int, a []float64, lda int) {
	if n < smallestByRows || !syr(inFull(ul, n, a, lda), alpha, x, incX) {
		h.Implementation.Dsyr(ul, n, alpha, x, incX, a, lda)
	}
}

// Dsyr2 adds alpha*x*y' and its transpose to the symmetric A.
func (h Implementation) Dsyr2(ul blas.Uplo, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	if n < smallestSyr2 || !syr2(inFull(ul, n, a, lda), alpha, x, incX, y, incY) {
		h.Implementation.Dsyr2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Dspr adds alpha*x*x' to the symmetric A, which is packed.
func (h Implementation) Dspr(ul blas.Uplo, n int, alpha float64, x []float64, incX int, ap []float64) {
	if n < smallestByRows || !syr(packed(ul, n, ap), alpha, x, incX) {
		h.Implementation.Dspr(ul, n, alpha, x, incX, ap)
	}
}

// Dspr2 adds alpha*x*y' and its transpose to the symmetric A, which is packed.
func (h Implementation) Dspr2(ul blas.Uplo, n int, alpha float64, x []float64, incX int, y []float64, incY int, ap []float64) {
	if n < smallestByRows || !syr2(packed(ul, n, ap), alpha, x, incX, y, incY) {
		h.Implementation.Dspr2(ul, n, alpha, x, incX, y, incY, ap)
	}
}

// Dtrmv multiplies x by the triangular op(A).
func (h Implementation) Dtrmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if smallTrmv(tA, n, 8) || !triangularVector(false, inFull(ul, n, a, lda), tA, d, x, incX) {
		h.Implementation.Dtrmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Dtpmv multiplies x by the triangular op(A), which is packed.
func (h Implementation) Dtpmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, ap []float64, x []float64, incX int) {
	if n < smallestByRows || !triangularVector(false, packed(ul, n, ap), tA, d, x, incX) {
		h.Implementation.Dtpmv(ul, tA, d, n, ap, x, incX)
	}
}

// Dtbmv multiplies x by the triangular op(A), which is a band.
func (h Implementation) Dtbmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n, k int, a []float64, lda int, x []float64, incX int) {
	if n < smallestByRows || k < narrowestBand || !triangularVector(false, inBand(ul, n, k, a, lda), tA, d, x, incX) {
		h.Implementation.Dtbmv(ul, tA, d, n, k, a, lda, x, incX)
	}
}

// Dtrsv multiplies x by the inverse of the triangular op(A).
func (h Implementation) Dtrsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if n < smallestByRows || !triangularVector(true, inFull(ul, n, a, lda), tA, d, x, incX) {
		h.Implementation.Dtrsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Dtpsv multiplies x by the inverse of the triangular op(A), which is packed.
func (h Implementation) Dtpsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, ap []float64, x []float64, incX int) {
	if n < smallestByRows || !triangularVector(true, packed(ul, n, ap), tA, d, x, incX) {
		h.Implementation.Dtpsv(ul, tA, d, n, ap, x, incX)
	}
}

// Dtbsv multiplies x by the inverse of the triangular op(A), which is a band.
func (h Implementation) Dtbsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n, k int, a []float64, lda int, x []float64, incX int) {
	if n < smallestByRows || k < narrowestBand || !triangularVector(true, inBand(ul, n, k, a, lda), tA, d, x, incX) {
		h.Implementation.Dtbsv(ul, tA, d, n, k, a, lda, x, incX)
	}
}

// Dsymm sets C to beta*C, plus alpha times the product of B and, from one side, the symmetric A.
func (h Implementation) Dsymm(s blas.Side, ul blas.Uplo, m, n int, alpha float64, a []float64, lda int,
	b []float64, ldb int, beta float64, c []float64, ldc int) {
	if smallSymm(m, n) || !symm(h, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Dsymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsyr2k sets one triangle of C to that of alpha*op(A)*op(B)', plus its transpose, plus beta*C.
func (h Implementation) Dsyr2k(ul blas.Uplo, tA blas.Transpose, n, k int, alpha float64, a []float64, lda int,
	b []float64, ldb int, beta float64, c []float64, ldc int) {
	if smallSyr2k(n, k) || !syr2k(h, ul, tA, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Dsyr2k(ul, tA, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}
