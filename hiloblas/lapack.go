package hiloblas

import (
	"math"

	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

// LAPACK satisfies gonum's lapack.Float64. It replaces the routines in which mat's LU, Cholesky, QR, LQ, EigenSym and SVD spend
// their time, and those that gonum gets wrong on sparse matrices. The rest are gonum's, which call blas64, so use it
// together with [Implementation]:
//
//	blas64.Use(hiloblas.Implementation{})
//	lapack64.Use(hiloblas.LAPACK{})
//
// gonum's code also takes small matrices, queries for the size of work, and bad arguments, on which it panics.
// An eigenvector, or a pair of singular vectors, may have the other sign than gonum's. The last bits may differ
// between CPUs, but not with the pool. It is safe for concurrent use.
type LAPACK struct {
	gonum.Implementation // the routines that hilo doesn't speed up
	// Pool, unless it is nil, shares out large products. It must stay open while this is in use.
	Pool *nn.Pool
}

var _ lapack.Float64 = LAPACK{}

type doubles = hilo.Matrix[float64]

const epsilon = 0x1p-53 // the largest relative error of a rounding

func (l LAPACK) blas() Implementation { return Implementation{Pool: l.Pool} }

// multiply sets c to alpha*a*b + beta*c, with a or b transposed if asked.
func (l LAPACK) multiply(transA, transB bool, alpha float64, a, b doubles, beta float64, c doubles) {
	kernels.Gemm(l.blas().pool(), transA, transB, alpha, &a, &b, beta, &c)
}

// paddedStride is an odd number of cache lines, so that the elements of a column don't crowd one set of the cache.
func paddedStride(cols int) int {
	const line = layout.CacheLine / 8
	return (layout.CeilDiv(cols, line) | 1) * line
}

// borrowMatrix returns a matrix with arbitrary content.
func borrowMatrix(rows, cols int) (loan, doubles) {
	stride := paddedStride(cols)
	l, memory := borrow[float64](rows * stride)
	return l, doubles{Rows: rows, Cols: cols, Stride: stride, Data: memory}
}

func rowOf(m *doubles, i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

func copyMatrix(dst, src doubles) {
	for i := range src.Rows {
		copy(rowOf(&dst, i), rowOf(&src, i))
	}
}

// transposeTriangle copies the upper or the lower triangle of src to the other one of dst.
func transposeTriangle(upper bool, dst, src doubles) {
	const block = 16
	for top := 0; top < src.Rows; top += block {
		end := min(top+block, src.Rows)
		for i := top; i < end; i++ {
			from, to := triangleColumns(upper, i-top, end-top)
			for j := top + from; j < top+to; j++ {
				dst.Data[j*dst.Stride+i] = src.Data[i*src.Stride+j]
			}
		}
		first, cols := 0, top
		if upper {
			first, cols = end, src.Cols-end
		}
		if cols > 0 {
			hilo.Transpose(part(&dst, first, cols, top, end-top), part(&src, top, end-top, first, cols))
		}
	}
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// safeFactor is the power of two that brings a matrix with that largest magnitude to where products of two elements
// neither overflow nor, if they matter, underflow. It goes no further, so that small elements keep their bits.
func safeFactor(largest float64) float64 {
	const limit = 450
	_, exponent := math.Frexp(largest)
	return math.Ldexp(1, min(max(exponent, -limit), limit)-exponent)
}
