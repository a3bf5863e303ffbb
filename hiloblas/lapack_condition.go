package hiloblas

import (
	"github.com/hilo/hilo"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// These are gonum's estimates, with plain triangular solves. gonum's solves guard against overflow, by a bound so cautious
// that most large matrices get a slow loop down their columns. Here they are called only if a solution does come near overflow.

// Dgecon estimates the reciprocal of a matrix's condition number, from its LU factors and its norm.
func (l LAPACK) Dgecon(norm lapack.MatrixNorm, n int, a []float64, lda int, anorm float64, work []float64, iwork []int) float64 {
	if n >= smallestEstimate && len(work) >= 4*n {
		lower, upper := factor{blas.Lower, blas.NoTrans, blas.Unit}, factor{blas.Upper, blas.NoTrans, blas.NonUnit}
		if v, ok := l.estimate(norm, n, a, lda, anorm, work, iwork, lower, upper); ok {
			return v
		}
	}
	return l.Implementation.Dgecon(norm, n, a, lda, anorm, work, iwork)
}

// Dpocon estimates the reciprocal of a matrix's condition number, from its Cholesky factor and its norm.
func (l LAPACK) Dpocon(ul blas.Uplo, n int, a []float64, lda int, anorm float64, work []float64, iwork []int) float64 {
	if n >= smallestEstimate && isTriangle(ul) {
		lower := factor{ul, blas.NoTrans, blas.NonUnit}
		if ul == blas.Upper {
			lower = lower.transposed()
		}
		if v, ok := l.estimate(lapack.MaxColumnSum, n, a, lda, anorm, work, iwork, lower, lower.transposed()); ok {
			return v
		}
	}
	return l.Implementation.Dpocon(ul, n, a, lda, anorm, work, iwork)
}

// Dtrcon estimates the reciprocal of a triangular matrix's condition number.
func (l LAPACK) Dtrcon(norm lapack.MatrixNorm, ul blas.Uplo, d blas.Diag, n int, a []float64, lda int,
	work []float64, iwork []int) float64 {
	if n >= smallestEstimate && validFlags(ul, blas.NoTrans, d) && len(work) >= 3*n && len(iwork) >= n {
		if anorm, ok := normOf(norm, ul, d, n, n, a, lda, work); ok {
			if v, ok := l.estimate(norm, n, a, lda, anorm, work, iwork, factor{ul, blas.NoTrans, d}); ok {
				return v
			}
		}
	}
	return l.Implementation.Dtrcon(norm, ul, d, n, a, lda, work, iwork)
}

// A factor is one triangle of a factorized matrix.
type factor struct {
	triangle  blas.Uplo
	transpose blas.Transpose
	diagonal  blas.Diag
}

func (f factor) transposed() factor {
	if f.transpose == blas.NoTrans {
		return factor{f.triangle, blas.Trans, f.diagonal}
	}
	return factor{f.triangle, blas.NoTrans, f.diagonal}
}

// estimate takes the matrix that is the product of the factors.
func (l LAPACK) estimate(norm lapack.MatrixNorm, n int, a []float64, lda int, anorm float64, work []float64, iwork []int,
	factors ...factor) (reciprocal float64, ok bool) {
	if norm != lapack.MaxColumnSum && norm != lapack.MaxRowSum || !view(new(doubles), a, n, n, lda) ||
		anorm <= 0 || !finite(anorm) || len(work) < 3*n || len(iwork) < n {
		return 0, false
	}
	const nearOverflow = 0x1p900
	var inverseNorm float64
	var request int // 1 for a product with the inverse, 2 with its transpose, and 0 at the end
	var state [3]int
	for x := work[:n]; ; {
		inverseNorm, request = l.Dlacn2(n, work[n:], x, iwork, inverseNorm, request, &state)
		if request == 0 {
			return 1 / inverseNorm / anorm, inverseNorm != 0
		}
		for i, f := range factors {
			if (request == 1) != (norm == lapack.MaxColumnSum) {
				f = factors[len(factors)-1-i].transposed()
			}
			l.blas().Dtrsv(f.triangle, f.transpose, f.diagonal, n, a, lda, x, 1)
			if !(hilo.ReduceAbsMax(x) < nearOverflow) {
				return 0, false
			}
		}
	}
}
