package hiloblas

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/blas"
)

// These routines are gonum's, less the faults that it has as of 0.18.

// Scnrm2 returns the Euclidean length of x.
func (h Implementation) Scnrm2(n int, x []complex64, incX int) float32 {
	norm := h.Implementation.Scnrm2(n, x, incX)
	if norm > math.MaxFloat32 { // In gonum an infinity hides a NaN. The sum of magnitudes is no smaller, and keeps it.
		return h.Scasum(n, x, incX)
	}
	return norm
}

// Dznrm2 returns the Euclidean length of x.
func (h Implementation) Dznrm2(n int, x []complex128, incX int) float64 {
	norm := h.Implementation.Dznrm2(n, x, incX)
	if norm > math.MaxFloat64 { // See Scnrm2.
		return h.Dzasum(n, x, incX)
	}
	return norm
}

// Cgbmv sets y to alpha*op(A)*x + beta*y, for a band matrix.
func (h Implementation) Cgbmv(tA blas.Transpose, m, n, kL, kU int, alpha complex64, a []complex64, lda int,
	x []complex64, incX int, beta complex64, y []complex64, incY int) {
	if alpha != 0 || beta == 1 || m == 0 || n == 0 {
		h.Implementation.Cgbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	// gonum would multiply the NaNs of A and x by that 0. With a beta of 1 it only checks the arguments.
	h.Implementation.Cgbmv(tA, m, n, kL, kU, 0, a, lda, x, incX, 1, y, incY)
	outputs, _ := shape(tA, m, n)
	h.Cscal(outputs, beta, y, abs(incY))
}

// Zgbmv sets y to alpha*op(A)*x + beta*y, for a band matrix.
func (h Implementation) Zgbmv(tA blas.Transpose, m, n, kL, kU int, alpha complex128, a []complex128, lda int,
	x []complex128, incX int, beta complex128, y []complex128, incY int) {
	if alpha != 0 || beta == 1 || m == 0 || n == 0 {
		h.Implementation.Zgbmv(tA, m, n, kL, kU, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	h.Implementation.Zgbmv(tA, m, n, kL, kU, 0, a, lda, x, incX, 1, y, incY) // See Cgbmv.
	outputs, _ := shape(tA, m, n)
	h.Zscal(outputs, beta, y, abs(incY))
}

// On amd64, gonum's strided dot product of complex64 loads, and ignores, the element after each one of its second vector.
// That crashes if the vector ends where mapped memory does. The routines that use it give it a copy of such a vector.

// endsItsPage reports whether the vector is valid, and the element after it would reach into another page.
func endsItsPage(n int, x []complex64, inc int) bool {
	const smallestPage, size = 4096, unsafe.Sizeof(x[0])
	if !fits(n, x, inc) {
		return false
	}
	last := uintptr(unsafe.Pointer(&x[(n-1)*abs(inc)]))
	return (last+size-1)/smallestPage != (last+2*size-1)/smallestPage
}

// Cdotu returns the sum of x[i]*y[i].
func (h Implementation) Cdotu(n int, x []complex64, incX int, y []complex64, incY int) complex64 {
	if (incX == 1 && incY == 1) || !endsItsPage(n, y, incY) {
		return h.Implementation.Cdotu(n, x, incX, y, incY)
	}
	loan, copied := borrowCopy(n, y, incY)
	defer loan.end()
	return h.Implementation.Cdotu(n, x, incX, copied, 1)
}

// Cdotc returns the sum of conj(x[i])*y[i].
func (h Implementation) Cdotc(n int, x []complex64, incX int, y []complex64, incY int) complex64 {
	if (incX == 1 && incY == 1) || !endsItsPage(n, y, incY) {
		return h.Implementation.Cdotc(n, x, incX, y, incY)
	}
	loan, copied := borrowCopy(n, y, incY)
	defer loan.end()
	return h.Implementation.Cdotc(n, x, incX, copied, 1)
}

// Cgemv sets y to alpha*op(A)*x + beta*y.
func (h Implementation) Cgemv(tA blas.Transpose, m, n int, alpha complex64, a []complex64, lda int,
	x []complex64, incX int, beta complex64, y []complex64, incY int) {
	if tA != blas.NoTrans || incX == 1 || !endsItsPage(n, x, incX) {
		h.Implementation.Cgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	loan, copied := borrowCopy(n, x, incX)
	defer loan.end()
	h.Implementation.Cgemv(tA, m, n, alpha, a, lda, copied, 1, beta, y, incY)
}

// Ctrmv multiplies x by the triangular op(A).
func (h Implementation) Ctrmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []complex64, lda int, x []complex64, incX int) {
	if tA != blas.NoTrans || incX == 1 || !endsItsPage(n, x, incX) {
		h.Implementation.Ctrmv(ul, tA, d, n, a, lda, x, incX)
		return
	}
	loan, copied := borrowCopy(n, x, incX)
	defer loan.end()
	h.Implementation.Ctrmv(ul, tA, d, n, a, lda, copied, 1)
	h.Ccopy(n, copied, 1, x, incX)
}

// Ctpmv multiplies x by the triangular op(A), which is packed.
func (h Implementation) Ctpmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, ap, x []complex64, incX int) {
	if tA != blas.NoTrans || incX == 1 || !endsItsPage(n, x, incX) {
		h.Implementation.Ctpmv(ul, tA, d, n, ap, x, incX)
		return
	}
	loan, copied := borrowCopy(n, x, incX)
	defer loan.end()
	h.Implementation.Ctpmv(ul, tA, d, n, ap, copied, 1)
	h.Ccopy(n, copied, 1, x, incX)
}
