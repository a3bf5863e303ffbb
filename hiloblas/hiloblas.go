// Package hiloblas speeds up gonum's BLAS and LAPACK, and so its mat, with a line for each and no cgo:
//
//	blas64.Use(hiloblas.Implementation{})
//	lapack64.Use(hiloblas.LAPACK{})
//
// In both precisions [Implementation] takes all of real BLAS but copy, rotg, rotmg, dsdot and sdsdot.
// gonum's own code takes those, the complex routines, small sizes and narrow bands, level 1 with an increment other than 1,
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
