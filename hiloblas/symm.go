package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/pool"
	"gonum.org/v1/gonum/blas"
)

// symmetricProduct is a call of symm. It halves A until a block on the diagonal is small enough to be filled in.
type symmetricProduct[T number] struct {
	pool        *pool.Pool
	left, upper bool
	alpha       T
	a, b, c     hilo.Matrix[T]
	square      []T
}

func symm[T number](h Implementation, s blas.Side, ul blas.Uplo, m, n int, alpha T, a []T, lda int,
	b []T, ldb int, beta T, c []T, ldc int) bool {
	p := symmetricProduct[T]{pool: h.pool(), left: s == blas.Left, upper: ul == blas.Upper, alpha: alpha}
	order := n
	if p.left {
		order = m
	}
	if alpha == 0 || !p.left && s != blas.Right || !isTriangle(ul) || !view(&p.a, a, order, order, lda) ||
		!view(&p.b, b, m, n, ldb) || !view(&p.c, c, m, n, ldc) || !apart(&p.c, &p.a) || !apart(&p.c, &p.b) {
		return false
	}
	reportTriangle(p.upper, &p.a)
	reportRead(&p.b)
	reportWrite(&p.c)
	loan, memory := borrow[T](widestSquare * widestSquare)
	defer loan.end()
	p.square = memory
	p.multiply(0, order, beta)
	return true
}

// multiply takes the block of n from row first on.
func (p *symmetricProduct[T]) multiply(first, n int, beta T) {
	if n <= widestSquare {
		for i := range n {
			from, to := triangleColumns(p.upper, i, n)
			for j, v := range p.a.Data[(first+i)*p.a.Stride+first:][from:to] {
				p.square[i*n+from+j], p.square[(from+j)*n+i] = v, v
			}
		}
		p.add(&hilo.Matrix[T]{Rows: n, Cols: n, Stride: n, Data: p.square}, false, first, first, beta)
		return
	}
	half := firstHalf(n)
	p.multiply(first, half, beta)
	p.multiply(first+half, n-half, beta)
	row, rows, col, cols := first, half, first+half, n-half
	if !p.upper {
		row, rows, col, cols = col, cols, row, rows
	}
	between := part(&p.a, row, rows, col, cols)
	p.add(&between, false, row, col, 1)
	p.add(&between, true, col, row, 1)
}

// add takes the product with a block that, once trans is applied, lies at that row and column of A.
func (p *symmetricProduct[T]) add(block *hilo.Matrix[T], trans bool, row, col int, beta T) {
	rows, cols := block.Rows, block.Cols
	if trans {
		rows, cols = cols, rows
	}
	if p.left {
		b, c := part(&p.b, col, cols, 0, p.b.Cols), part(&p.c, row, rows, 0, p.c.Cols)
		kernels.Gemm(p.pool, trans, false, p.alpha, block, &b, beta, &c)
	} else {
		b, c := part(&p.b, 0, p.b.Rows, row, rows), part(&p.c, 0, p.c.Rows, col, cols)
		kernels.Gemm(p.pool, false, trans, p.alpha, &b, block, beta, &c)
	}
}
