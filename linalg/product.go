package linalg

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/nn"
)

// Matrix is [hilo.Matrix].
type Matrix[T any] = hilo.Matrix[T]

// Gemm sets c to alpha*a*b + beta*c, with a or b transposed if asked. An element
// is fma(alpha, s, beta*c), where s is one chain of fused multiply-adds, as in [nn.MatMul].
// As in BLAS, c is not read if beta is 0, and a and b are not read if alpha is 0.
func Gemm[T Real](p *nn.Pool, transA, transB bool, alpha T, a, b Matrix[T], beta T, c Matrix[T]) {
	const function = "linalg.Gemm"
	workers := poolOf(function, p)
	dense.Region(function, "c", &c).Apart(function, operand(function, "a", alpha, &a), operand(function, "b", alpha, &b))
	rows, depth := shape(transA, a.Rows, a.Cols)
	_, cols := shape(transB, b.Rows, b.Cols)
	wantRows, wantCols := shape(transB, depth, cols)
	check.Shape(function, "b", b.Rows, b.Cols, wantRows, wantCols)
	check.Shape(function, "c", c.Rows, c.Cols, rows, cols)
	race.WriteRows(c.Data, c.Rows, c.Cols, c.Stride)
	blas.Gemm(workers, transA, transB, alpha, &a, &b, beta, &c)
}

// Gemv sets y to alpha*a*x + beta*y, with a transposed if asked, under the rules
// of [Gemm]. Its sum is [Dot] of a row and x or, with trans, Gemm's chain down a column.
func Gemv[T Real](p *nn.Pool, trans bool, alpha T, a Matrix[T], x []T, beta T, y []T) {
	const function = "linalg.Gemv"
	workers := poolOf(function, p)
	left := Matrix[T]{Rows: 1, Cols: len(x), Data: x}
	result := Matrix[T]{Rows: 1, Cols: len(y), Stride: len(y), Data: y}
	check.Slice("y", y).Apart(function, operand(function, "a", alpha, &a), operand(function, "x", alpha, &left))
	outputs, inputs := shape(trans, a.Rows, a.Cols)
	if len(x) != inputs || len(y) != outputs {
		panic(check.Message(function, "len(x) is ", len(x), " and len(y) is ", len(y),
			", but a is ", a.Rows, " x ", a.Cols, " and needs ", inputs, " and ", outputs))
	}
	race.Write(y)
	switch {
	case alpha == 0:
		blas.Scale(beta, &result)
	case trans:
		blas.GemvTransposed(workers, alpha, &a, x, beta, y)
	default:
		blas.Gemv(workers, alpha, &a, x, beta, y)
	}
}

// poolOf panics if p is closed.
func poolOf(function string, p *nn.Pool) *pool.Pool { return (*pool.Pool)(p).Check(function) }

// operand checks a matrix that is read unless alpha is 0.
func operand[T Real](function, name string, alpha T, m *Matrix[T]) check.Region {
	if alpha == 0 {
		return dense.Region(function, name, m)
	}
	return dense.Source(function, name, m)
}

func shape(transposed bool, rows, cols int) (int, int) {
	if transposed {
		return cols, rows
	}
	return rows, cols
}
