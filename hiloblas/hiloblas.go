// Package hiloblas speeds up gonum's BLAS, and so its mat and LAPACK, with one line and no cgo:
//
//	blas64.Use(hiloblas.Implementation{})
//
// In both precisions it takes gemm, syrk, trsm, trmm, gemv, ger, dot, axpy, scal, nrm2 and asum.
// gonum's own code takes the other routines, many of the smallest sizes, level 1 with an increment other than 1,
// gemv with a negative one, results that overlap a source, and bad arguments, on which it panics.
// A call that gonum would get wrong is corrected, or kept from it.
//
// Where gonum's code runs, its bits may differ between CPUs, and it may start goroutines.
// Elsewhere the bits are the same on every CPU and for any pool.
package hiloblas

import (
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// Implementation satisfies gonum's blas.Float32 and blas.Float64. It is safe for concurrent use.
type Implementation struct {
	gonum.Implementation // the routines that hilo doesn't speed up
	// Pool, unless it is nil, shares out large products. It must stay open while this is in use.
	Pool *nn.Pool
}

var (
	_ blas.Float32 = Implementation{}
	_ blas.Float64 = Implementation{}
)

func (h Implementation) pool() *pool.Pool {
	return (*pool.Pool)(h.Pool).Check("hiloblas.Implementation")
}
