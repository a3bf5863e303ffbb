package hiloblas

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// gonum takes the Frobenius norm, and any that is not finite, so its rules for NaNs and infinities hold.

// Dlange returns a norm of A.
func (l LAPACK) Dlange(norm lapack.MatrixNorm, m, n int, a []float64, lda int, work []float64) float64 {
	if n >= smallestNorm {
		if v, ok := normOf(norm, blas.All, blas.NonUnit, m, n, a, lda, work); ok {
			return v
		}
	}
	return l.Implementation.Dlange(norm, m, n, a, lda, work)
}

// Dlantr returns a norm of the triangular A.
func (l LAPACK) Dlantr(norm lapack.MatrixNorm, ul blas.Uplo, d blas.Diag, m, n int, a []float64, lda int, work []float64) float64 {
	if n >= smallestNorm && m == n && validFlags(ul, blas.NoTrans, d) {
		if v, ok := normOf(norm, ul, d, m, n, a, lda, work); ok {
			return v
		}
	}
	return l.Implementation.Dlantr(norm, ul, d, m, n, a, lda, work)
}

// Dlansy returns a norm of the symmetric A.
func (l LAPACK) Dlansy(norm lapack.MatrixNorm, ul blas.Uplo, n int, a []float64, lda int, work []float64) float64 {
	if n >= smallestNorm && isTriangle(ul) {
		if v, ok := symmetricNorm(norm, ul, n, a, lda, work); ok {
			return v
		}
	}
	return l.Implementation.Dlansy(norm, ul, n, a, lda, work)
}

// normOf takes a whole matrix, or a triangle of a square one.
func normOf(norm lapack.MatrixNorm, ul blas.Uplo, d blas.Diag, m, n int, a []float64, lda int, work []float64) (largest float64, ok bool) {
	byColumns := norm == lapack.MaxColumnSum
	if !view(new(doubles), a, m, n, lda) || byColumns && len(work) < n || !byColumns && norm != lapack.MaxRowSum && norm != lapack.MaxAbs {
		return 0, false
	}
	if byColumns {
		clear(work[:n])
	}
	for i := range m {
		from, to := columnsRead(ul, d, i, n)
		switch row := a[i*lda:][from:to]; norm {
		case lapack.MaxAbs:
			largest = max(largest, hilo.ReduceAbsMax(row))
		case lapack.MaxRowSum:
			largest = max(largest, linalg.AbsSum(row))
		default:
			addMagnitudes(work[from:to], row)
		}
	}
	if byColumns {
		largest = hilo.ReduceMax(work[:n])
	}
	switch {
	case d == blas.Unit && norm == lapack.MaxAbs:
		largest = max(largest, 1)
	case d == blas.Unit:
		largest++
	}
	return largest, finite(largest)
}

func symmetricNorm(norm lapack.MatrixNorm, ul blas.Uplo, n int, a []float64, lda int, work []float64) (largest float64, ok bool) {
	if norm == lapack.MaxAbs {
		return normOf(norm, ul, blas.NonUnit, n, n, a, lda, nil)
	}
	if norm != lapack.MaxRowSum && norm != lapack.MaxColumnSum || !view(new(doubles), a, n, n, lda) || len(work) < n {
		return 0, false
	}
	clear(work[:n])
	for i := range n {
		from, to := columnsRead(ul, blas.NonUnit, i, n)
		work[i] += linalg.AbsSum(a[i*lda:][from:to])
		from, to = columnsRead(ul, blas.Unit, i, n)
		addMagnitudes(work[from:to], a[i*lda:][from:to])
	}
	largest = hilo.ReduceMax(work[:n])
	return largest, finite(largest)
}

// columnsRead are those of row i that hold elements.
func columnsRead(ul blas.Uplo, d blas.Diag, i, n int) (from, to int) {
	switch {
	case ul == blas.All:
		return 0, n
	case d == blas.NonUnit:
		return triangleColumns(ul == blas.Upper, i, n)
	case ul == blas.Upper:
		return i + 1, n
	}
	return 0, i
}

func addMagnitudes(sums, x []float64) {
	var buffer [256]float64
	for i := 0; i < len(x); i += len(buffer) {
		magnitudes := buffer[:min(len(buffer), len(x)-i)]
		vmath.Abs(magnitudes, x[i:][:len(magnitudes)])
		addScaled(sums[i:], 1, magnitudes)
	}
}
