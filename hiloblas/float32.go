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
	forGonum := smallSyrk(n, k) && (tA == blas.NoTrans || shallow(n, k) && noZeros(alpha, a, k, n, lda))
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

// Sswap exchanges x and y.
func (h Implementation) Sswap(n int, x []float32, incX int, y []float32, incY int) {
	if n < shortestSwap || !swap(n, x, incX, y, incY) {
		h.Implementation.Sswap(n, x, incX, y, incY)
	}
}

// Srot rotates each pair of x[i] and y[i].
func (h Implementation) Srot(n int, x []float32, incX int, y []float32, incY int, c, s float32) {
	if n < shortestRotation || !rot(n, x, incX, y, incY, c, s) {
		h.Implementation.Srot(n, x, incX, y, incY, c, s)
	}
}

// Srotm multiplies each pair of x[i] and y[i] by the matrix that p describes.
func (h Implementation) Srotm(n int, x []float32, incX int, y []float32, incY int, p blas.SrotmParams) {
	if n < shortestRotation || !rotm(n, x, incX, y, incY, p.Flag, p.H) {
		h.Implementation.Srotm(n, x, incX, y, incY, p)
	}
}

// Isamax returns the index of the first element with the largest magnitude.
func (h Implementation) Isamax(n int, x []float32, incX int) int {
	if n >= shortestSearch && contiguous(n, x, incX) {
		if i, ok := largestAt(x[:n]); ok {
			return i
		}
	}
	return h.Implementation.Isamax(n, x, incX)
}

// Sgbmv sets y to alpha*op(A)*x + beta*y, for a band matrix.
func (h Implementation) Sgbmv(tA blas.Transpose, m, n, kL, kU int, alpha float32, a []float32, lda int,
	x []float32, incX int, beta float32, y []float32, incY int) {
	if min(n, kL+kU) < narrowestBand || !gbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY) {
		h.Implementation.Sgbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Ssymv sets y to alpha*A*x + beta*y, for a symmetric A.
func (h Implementation) Ssymv(ul blas.Uplo, n int, alpha float32, a []float32, lda int,
	x []float32, incX int, beta float32, y []float32, incY int) {
	if n < smallestSymv || !symv(inFull(ul, n, a, lda), alpha, x, incX, beta, y, incY) {
		h.Implementation.Ssymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Sspmv sets y to alpha*A*x + beta*y, for a symmetric A, which is packed.
func (h Implementation) Sspmv(ul blas.Uplo, n int, alpha float32, ap []float32,
	x []float32, incX int, beta float32, y []float32, incY int) {
	if n < smallestByRows || !symv(packed(ul, n, ap), alpha, x, incX, beta, y, incY) {
		h.Implementation.Sspmv(ul, n, alpha, ap, x, incX, beta, y, incY)
	}
}

// Ssbmv sets y to alpha*A*x + beta*y, for a symmetric A, which is a band.
func (h Implementation) Ssbmv(ul blas.Uplo, n, k int, alpha float32, a []float32, lda int,
	x []float32, incX int, beta float32, y []float32, incY int) {
	if n < smallestByRows || k < narrowestBand || !symv(inBand(ul, n, k, a, lda), alpha, x, incX, beta, y, incY) {
		h.Implementation.Ssbmv(ul, n, k, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Ssyr adds alpha*x*x' to the symmetric A.
func (h Implementation) Ssyr(ul blas.Uplo, n int, alpha float32, x []float32, incX int, a []float32, lda int) {
	if n < smallestByRows || !syr(inFull(ul, n, a, lda), alpha, x, incX) {
		h.Implementation.Ssyr(ul, n, alpha, x, incX, a, lda)
	}
}

// Ssyr2 adds alpha*x*y' and its transpose to the symmetric A.
func (h Implementation) Ssyr2(ul blas.Uplo, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	if n < smallestSyr2 || !syr2(inFull(ul, n, a, lda), alpha, x, incX, y, incY) {
		h.Implementation.Ssyr2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Sspr adds alpha*x*x' to the symmetric A, which is packed.
func (h Implementation) Sspr(ul blas.Uplo, n int, alpha float32, x []float32, incX int, ap []float32) {
	if n < smallestByRows || !syr(packed(ul, n, ap), alpha, x, incX) {
		h.Implementation.Sspr(ul, n, alpha, x, incX, ap)
	}
}

// Sspr2 adds alpha*x*y' and its transpose to the symmetric A, which is packed.
func (h Implementation) Sspr2(ul blas.Uplo, n int, alpha float32, x []float32, incX int, y []float32, incY int, ap []float32) {
	if n < smallestByRows || !syr2(packed(ul, n, ap), alpha, x, incX, y, incY) {
		h.Implementation.Sspr2(ul, n, alpha, x, incX, y, incY, ap)
	}
}

// Strmv multiplies x by the triangular op(A).
func (h Implementation) Strmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float32, lda int, x []float32, incX int) {
	if smallTrmv(tA, n, 4) || !triangularVector(false, inFull(ul, n, a, lda), tA, d, x, incX) {
		h.Implementation.Strmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Stpmv multiplies x by the triangular op(A), which is packed.
func (h Implementation) Stpmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, ap []float32, x []float32, incX int) {
	if n < smallestByRows || !triangularVector(false, packed(ul, n, ap), tA, d, x, incX) {
		h.Implementation.Stpmv(ul, tA, d, n, ap, x, incX)
	}
}

// Stbmv multiplies x by the triangular op(A), which is a band.
func (h Implementation) Stbmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n, k int, a []float32, lda int, x []float32, incX int) {
	if n < smallestByRows || k < narrowestBand || !triangularVector(false, inBand(ul, n, k, a, lda), tA, d, x, incX) {
		h.Implementation.Stbmv(ul, tA, d, n, k, a, lda, x, incX)
	}
}

// Strsv multiplies x by the inverse of the triangular op(A).
func (h Implementation) Strsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float32, lda int, x []float32, incX int) {
	if n < smallestByRows || !triangularVector(true, inFull(ul, n, a, lda), tA, d, x, incX) {
		h.Implementation.Strsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Stpsv multiplies x by the inverse of the triangular op(A), which is packed.
func (h Implementation) Stpsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, ap []float32, x []float32, incX int) {
	if n < smallestByRows || !triangularVector(true, packed(ul, n, ap), tA, d, x, incX) {
		h.Implementation.Stpsv(ul, tA, d, n, ap, x, incX)
	}
}

// Stbsv multiplies x by the inverse of the triangular op(A), which is a band.
func (h Implementation) Stbsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n, k int, a []float32, lda int, x []float32, incX int) {
	if n < smallestByRows || k < narrowestBand || !triangularVector(true, inBand(ul, n, k, a, lda), tA, d, x, incX) {
		h.Implementation.Stbsv(ul, tA, d, n, k, a, lda, x, incX)
	}
}

// Ssymm sets C to beta*C, plus alpha times the product of B and, from one side, the symmetric A.
func (h Implementation) Ssymm(s blas.Side, ul blas.Uplo, m, n int, alpha float32, a []float32, lda int,
	b []float32, ldb int, beta float32, c []float32, ldc int) {
	if smallSymm(m, n) || !symm(h, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Ssymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssyr2k sets one triangle of C to that of alpha*op(A)*op(B)', plus its transpose, plus beta*C.
func (h Implementation) Ssyr2k(ul blas.Uplo, tA blas.Transpose, n, k int, alpha float32, a []float32, lda int,
	b []float32, ldb int, beta float32, c []float32, ldc int) {
	if smallSyr2k(n, k) || !syr2k(h, ul, tA, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		h.Implementation.Ssyr2k(ul, tA, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}
