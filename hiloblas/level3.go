package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
)

func gemm[T number](h Implementation, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int,
	b []T, ldb int, beta T, c []T, ldc int) bool {
	small := transposes(tA) && transposes(tB) && alpha != 0 && smallGemm(m, n, k)
	if small && smallProductOfTransposes(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		return true
	}
	var ma, mb, mc hilo.Matrix[T]
	if !viewAs(&ma, tA, a, m, k, lda) || !viewAs(&mb, tB, b, k, n, ldb) || !view(&mc, c, m, n, ldc) {
		return false
	}
	if alpha == 0 {
		kernels.Scale(beta, &mc)
		return true
	}
	if !apart(&mc, &ma) || !apart(&mc, &mb) {
		return false
	}
	reportRead(&ma)
	reportRead(&mb)
	reportWrite(&mc)
	kernels.Gemm(h.pool(), tA != blas.NoTrans, tB != blas.NoTrans, alpha, &ma, &mb, beta, &mc)
	return true
}

// rankUpdate sets one triangle of c to that of alpha*a*b' + beta*c or, with trans, of alpha*a'*b + beta*c.
type rankUpdate[T number] struct {
	pool         *pool.Pool
	upper, trans bool
	alpha, beta  T
	a, b, c      hilo.Matrix[T]
	square       []T
}

// A block on the diagonal is computed whole, and half of it kept, once it is this small.
const widestSquare = 64

func syrk[T number](h Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int) bool {
	if alpha == 0 || !isTriangle(ul) {
		return false
	}
	if transposes(t) && smallSyrk(n, k) && smallRankUpdate(ul == blas.Upper, n, k, alpha, a, lda, beta, c, ldc) {
		return true
	}
	u := rankUpdate[T]{pool: h.pool(), upper: ul == blas.Upper, trans: t != blas.NoTrans, alpha: alpha, beta: beta}
	if !viewAs(&u.a, t, a, n, k, lda) || !view(&u.c, c, n, n, ldc) || !apart(&u.c, &u.a) {
		return false
	}
	u.b = u.a
	u.compute()
	return true
}

func syr2k[T number](h Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int,
	b []T, ldb int, beta T, c []T, ldc int) bool {
	u := rankUpdate[T]{pool: h.pool(), upper: ul == blas.Upper, trans: t != blas.NoTrans, alpha: alpha, beta: beta}
	if alpha == 0 || !isTriangle(ul) || !viewAs(&u.a, t, a, n, k, lda) || !viewAs(&u.b, t, b, n, k, ldb) ||
		!view(&u.c, c, n, n, ldc) || !apart(&u.c, &u.a) || !apart(&u.c, &u.b) {
		return false
	}
	u.compute()
	u.a, u.b, u.beta = u.b, u.a, 1
	u.compute()
	return true
}

func (u *rankUpdate[T]) compute() {
	reportRead(&u.a)
	loan, memory := borrow[T](widestSquare * widestSquare)
	defer loan.end()
	u.square = memory
	u.update(0, u.c.Rows)
}

// factor is the part of a or b that makes those rows or columns of c.
func (u *rankUpdate[T]) factor(m *hilo.Matrix[T], first, n int) hilo.Matrix[T] {
	if u.trans {
		return part(m, 0, m.Rows, first, n)
	}
	return part(m, first, n, 0, m.Cols)
}

// update takes the triangle of n from row first on, as two triangles and the rectangle between them.
func (u *rankUpdate[T]) update(first, n int) {
	if n <= widestSquare {
		u.updateSquare(first, n)
		return
	}
	half := firstHalf(n)
	u.update(first, half)
	u.update(first+half, n-half)
	row, rows, col, cols := first, half, first+half, n-half
	if !u.upper {
		row, rows, col, cols = col, cols, row, rows
	}
	left, right, c := u.factor(&u.a, row, rows), u.factor(&u.b, col, cols), part(&u.c, row, rows, col, cols)
	reportWrite(&c)
	kernels.Gemm(u.pool, u.trans, !u.trans, u.alpha, &left, &right, u.beta, &c)
}

func (u *rankUpdate[T]) updateSquare(first, n int) {
	a, b := u.factor(&u.a, first, n), u.factor(&u.b, first, n)
	c, square := part(&u.c, first, n, first, n), hilo.Matrix[T]{Rows: n, Cols: n, Stride: n, Data: u.square}
	kernels.Gemm(u.pool, u.trans, !u.trans, u.alpha, &a, &b, 0, &square)
	for i := range n {
		from, to := triangleColumns(u.upper, i, n)
		dst, sums := dense.Row(&c, i)[from:to], dense.Row(&square, i)[from:to]
		if u.beta == 0 {
			scalar.Copy(dst, sums)
		} else {
			vmath.AddScaled(dst, sums, dst, float64(u.beta))
		}
	}
}

// triangleColumns are those that row i has in a triangle of n, with the diagonal.
func triangleColumns(upper bool, i, n int) (from, to int) {
	if upper {
		return i, n
	}
	return 0, i + 1
}

// firstHalf cuts n, which is at least 2, where the products get whole tiles.
func firstHalf(n int) int {
	const tile = 32
	if n <= tile {
		return n / 2
	}
	return (n/2 + tile - 1) / tile * tile
}
