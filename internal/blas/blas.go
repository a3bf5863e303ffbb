// Package blas has the kernels of linalg and hiloblas, on checked arguments with explicit strides.
package blas

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
)

// Gemm is linalg.Gemm.
func Gemm[T format.Real](p *pool.Pool, transA, transB bool, alpha T, a, b *hilo.Matrix[T], beta T, c *hilo.Matrix[T]) {
	if alpha == 0 {
		Scale(beta, c)
		return
	}
	depth, stride, step := a.Cols, a.Stride, 1
	if transA {
		depth, stride, step = a.Rows, 1, a.Stride
	}
	if !transB && product.IsSmall[T](c.Rows, c.Cols, depth) { // Even filling in a Product would show.
		product.MultiplyDirectly(b.Data, &scalar.Direct[T]{
			Dst: c.Data, A: a.Data, Rows: c.Rows, Cols: c.Cols, Depth: depth,
			DstStride: c.Stride, AStride: stride, AStep: step, BStride: b.Stride,
			Scaling: []T{alpha, beta}, Accumulate: beta != 0,
		})
		return
	}
	var job product.Dense[T, T]
	job.Dst, job.A, job.TransposedA = *c, *a, transA
	job.Scaled, job.Scaling, job.Accumulate = true, [2]T{alpha, beta}, beta != 0
	job.B.Data, job.B.Stride = b.Data, b.Stride
	if transB {
		job.B.Layout = product.ByColumns
	}
	job.Compute(p)
}

// Scale multiplies m by the factor. With 0 it doesn't read m.
func Scale[T format.Real](factor T, m *hilo.Matrix[T]) {
	for i := 0; i < m.Rows && factor != 1; i++ {
		if row := dense.Row(m, i); factor == 0 {
			scalar.Clear(row)
		} else {
			vmath.MulScalar(row, row, float64(factor))
		}
	}
}

// Ger adds alpha*x[i*step] times y to each row i of a.
func Ger[T format.Real](alpha T, x []T, step int, y []T, a *hilo.Matrix[T]) {
	if a.Rows <= layout.Piece && a.Cols <= layout.Piece && a.Rows*a.Cols <= layout.Piece {
		addOuter(y[:a.Cols], x, a.Data, alpha, a.Rows, step, a.Stride)
		return
	}
	width := min(a.Cols, layout.Piece) // Ranging over layout.Blocks here makes a escape.
	for i, height := 0, layout.Piece/max(width, 32); i < a.Rows; i += height {
		for j := 0; j < a.Cols; j += width {
			addOuter(y[j:min(j+width, a.Cols)], x[i*step:], a.Data[i*a.Stride+j:], alpha, min(height, a.Rows-i), step, a.Stride)
		}
	}
}

// Swap exchanges x with as much of y.
func Swap[T format.Real](x, y []T) {
	for i := 0; i < len(x); i += layout.Piece {
		swap(x[i:min(i+layout.Piece, len(x))], y[i:])
	}
}

// MixPairs is scalar.MixPairs.
func MixPairs[T format.Real](x, y []T, xx, xy, yx, yy T) {
	for i := 0; i < len(x); i += layout.Piece {
		mixPairs(x[i:min(i+layout.Piece, len(x))], y[i:], xx, xy, yx, yy)
	}
}

// Symv adds alpha*A*x to y, and reads one triangle of the symmetric A.
func Symv[T format.Real](upper bool, alpha T, a []T, stride int, x, y []T) {
	n, line := len(x), scalar.PanelOf[T]()
	for top := 0; top < n; {
		// The kernel takes the whole lines beside a group of rows. The rows that make no group are the shortest.
		height := min(scalar.GroupHeight, n-top)
		if !upper && top == 0 && n%height != 0 {
			height = n % height
		}
		from, to := 0, top&-line
		if upper {
			from, to = n-(n-top-height)&-line, n
		}
		var sums [scalar.GroupHeight]T
		if from < to {
			for i := range sums {
				sums[i] = alpha * x[top+i]
			}
			mirroredRows(x[from:to], y[from:to], a[top*stride+from:], sums[:], stride)
		}
		for i := top; i < top+height; i++ {
			first, end := to, i
			if upper {
				first, end = i+1, from
			}
			factor, sum := T(alpha*x[i]), T(a[i*stride+i]*x[i])
			row := a[i*stride+first : i*stride+end]
			inputs, outputs := x[first:][:len(row)], y[first:][:len(row)]
			for j, v := range row {
				sum += T(v * inputs[j])
				outputs[j] += T(v * factor)
			}
			y[i] += T(alpha * (sum + sums[i-top]))
		}
		top += height
	}
}
