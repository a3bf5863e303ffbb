package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
)

// triangle multiplies by a triangular matrix from the left, or divides by it. It halves the
// triangle down to single elements, so all but the diagonal is products. It reads no other element.
type triangle[T number] struct {
	pool        *pool.Pool
	a           hilo.Matrix[T]
	divides     bool
	trans, unit bool
	lower       bool // once trans is applied
}

// triangular is trsm if it divides, and otherwise trmm.
func triangular[T number](h Implementation, divides bool, s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag,
	m, n int, alpha T, a []T, lda int, b []T, ldb int) bool {
	if alpha == 0 || s != blas.Left && s != blas.Right || !validFlags(ul, tA, d) {
		return false
	}
	order := m
	if s == blas.Right {
		order = n
	}
	var mb hilo.Matrix[T]
	t := triangle[T]{pool: h.pool(), divides: divides, trans: (tA != blas.NoTrans) != (s == blas.Right), unit: d == blas.Unit}
	t.lower = (ul == blas.Lower) != t.trans
	if !viewAs(&t.a, tA, a, order, order, lda) || !view(&mb, b, m, n, ldb) || !apart(&mb, &t.a) {
		return false
	}
	reportWrite(&mb)
	kernels.Scale(alpha, &mb)
	if s == blas.Left {
		t.apply(0, order, &mb)
	} else {
		t.applyToRows(&mb)
	}
	return true
}

// applyToRows takes b A as the transpose of A' b', a strip at a time.
func (t *triangle[T]) applyToRows(b *hilo.Matrix[T]) {
	const strip, stagger = 256, 16
	stride := min(strip, b.Rows) + stagger
	loan, memory := borrow[T](b.Cols * stride)
	defer loan.end()
	for i := 0; i < b.Rows; i += strip {
		rows := part(b, i, min(strip, b.Rows-i), 0, b.Cols)
		columns := hilo.Matrix[T]{Rows: rows.Cols, Cols: rows.Rows, Stride: stride, Data: memory}
		hilo.Transpose(columns, rows)
		t.apply(0, b.Cols, &columns)
		hilo.Transpose(rows, columns)
	}
}

// apply takes the n rows of b from first on, with the triangle at that place on the diagonal.
func (t *triangle[T]) apply(first, n int, b *hilo.Matrix[T]) {
	if n == 1 {
		t.applyDiagonal(first, dense.Row(b, first))
		return
	}
	// One half of the rows feeds the other.
	source, sources, target, targets := first, firstHalf(n), first+firstHalf(n), n-firstHalf(n)
	if !t.lower {
		source, sources, target, targets = target, targets, source, sources
	}
	var between hilo.Matrix[T]
	if t.trans {
		between = part(&t.a, source, sources, target, targets)
	} else {
		between = part(&t.a, target, targets, source, sources)
	}
	reportRead(&between)
	from, to := part(b, source, sources, 0, b.Cols), part(b, target, targets, 0, b.Cols)
	if t.divides {
		t.apply(source, sources, b)
		kernels.Gemm(t.pool, t.trans, false, -1, &between, &from, 1, &to)
		t.apply(target, targets, b)
	} else {
		t.apply(target, targets, b)
		kernels.Gemm(t.pool, t.trans, false, 1, &between, &from, 1, &to)
		t.apply(source, sources, b)
	}
}

func (t *triangle[T]) applyDiagonal(i int, row []T) {
	switch {
	case t.unit:
	case t.divides:
		vmath.DivScalar(row, row, float64(t.a.Data[i*t.a.Stride+i]))
	default:
		vmath.MulScalar(row, row, float64(t.a.Data[i*t.a.Stride+i]))
	}
}
