package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
)

// Dgetrf factorizes A as P*L*U, with partial pivoting, and reports whether no pivot is 0.
func (l LAPACK) Dgetrf(m, n int, a []float64, lda int, ipiv []int) (ok bool) {
	e := elimination{LAPACK: l, pivots: ipiv}
	if min(m, n) < smallestLU || len(ipiv) != min(m, n) || !view(&e.a, a, m, n, lda) {
		return l.Implementation.Dgetrf(m, n, a, lda, ipiv)
	}
	l.blas().pool() // A closed one panics before anything is written.
	reportWrite(&e.a)
	loan, columns := borrowMatrix(widestElimination, m)
	defer loan.end()
	e.columns = columns
	e.factorize(0, len(ipiv))
	if n > m {
		e.update(0, m, n-m)
	}
	return !e.singular
}

// elimination is Toledo's recursive LU: it halves the columns, so that nearly all the work is large products.
type elimination struct {
	LAPACK
	a, columns doubles
	pivots     []int
	singular   bool
}

const widestElimination = 16

// factorize takes n columns from first on, which are up to date with all the earlier ones.
func (e *elimination) factorize(first, n int) {
	if n <= widestElimination {
		e.eliminate(first, n)
		return
	}
	half := firstHalf(n)
	e.factorize(first, half)
	e.update(first, half, n-half)
	e.factorize(first+half, n-half)
}

// update applies n finished columns, from first on, to the cols that follow them.
func (e *elimination) update(first, n, cols int) {
	next := first + n
	lower, upper := part(&e.a, first, n, first, n), part(&e.a, first, n, next, cols)
	e.blas().Dtrsm(blas.Left, blas.Lower, blas.NoTrans, blas.Unit, n, cols, 1, lower.Data, lower.Stride, upper.Data, upper.Stride)
	if below := e.a.Rows - next; below > 0 {
		e.multiply(false, false, -1, part(&e.a, next, below, first, n), upper, 1, part(&e.a, next, below, next, cols))
	}
}

// eliminate factorizes a few columns in a transposed copy, where each is contiguous.
func (e *elimination) eliminate(first, n int) {
	height := e.a.Rows - first
	panel, columns := part(&e.a, first, height, first, n), part(&e.columns, 0, n, 0, height)
	hilo.Transpose(columns, panel)
	for j := range n {
		column := rowOf(&columns, j)
		pivot := j + e.blas().Idamax(height-j, column[j:], 1)
		e.pivots[first+j] = first + pivot
		if pivot != j {
			kernels.Swap(rowOf(&e.a, first+j), rowOf(&e.a, first+pivot))
			e.blas().Dswap(n, columns.Data[j:], columns.Stride, columns.Data[pivot:], columns.Stride)
		}
		below := column[j+1:]
		if column[j] == 0 {
			e.singular = true
		} else {
			vmath.DivScalar(below, below, column[j])
		}
		if j+1 < n {
			later := part(&columns, j+1, n-j-1, j+1, len(below))
			kernels.Ger(-1, columns.Data[(j+1)*columns.Stride+j:], columns.Stride, below, &later)
		}
	}
	hilo.Transpose(panel, columns)
}
