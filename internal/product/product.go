// Package product is the matrix product of nn, ann and linalg.
//
// A Product is what every kind shares: the left side, the result, the planner that cuts it into tasks (plan.go), and the
// steps after the sums (epilogue.go). Dense gives it a right side that lies in a matrix, and Linear one that is Packed.
package product

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
)

// Product is Dst = A times a right side, for checked matrices with explicit strides.
type Product[T format.Real] struct {
	Dst, A hilo.Matrix[T]
	// Picks, unless nil, names the row of A for each row of Dst. They are read where they lie.
	Picks []uint32
	// TransposedA says that A is depth x rows. It excludes Picks, and quantized weights.
	TransposedA bool
	Epilogue[T]

	grid
	blocking
}

// depth is the length of each sum.
func (p *Product[T]) depth() int {
	if p.TransposedA {
		return p.A.Rows
	}
	return p.A.Cols
}

// rowStart is where row i of the left side is in A's data, unless that is transposed.
func (p *Product[T]) rowStart(i int) int {
	if p.Picks != nil {
		i = int(p.Picks[i])
	}
	return i * p.A.Stride
}

// readingRows is how many rows' arithmetic takes as long as reading the right side.
const readingRows = 4

// work is in the multiply-adds of package pool.
func (p *Product[T]) work() float64 {
	return float64(max(p.Dst.Rows, readingRows)) * float64(p.Dst.Cols) * float64(p.depth())
}
