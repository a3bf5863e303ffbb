package hiloblas

import (
	"github.com/hilo/hilo"
	linear "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/scalar"
	"gonum.org/v1/gonum/blas"
)

// A vector is viewed as a column, whose stride is its increment.

func gemv[T number](h Implementation, t blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	var ma, vx, vy hilo.Matrix[T]
	outputs, inputs, trans := m, n, t != blas.NoTrans
	if trans {
		outputs, inputs = n, m
	}
	if !viewAs(&ma, t, a, outputs, inputs, lda) || !view(&vx, x, inputs, 1, incX) || !view(&vy, y, outputs, 1, incY) ||
		alpha == 0 || !apart(&vy, &ma) || !apart(&vy, &vx) {
		return false
	}
	reportRead(&ma)
	reportRead(&vx)
	reportWrite(&vy)
	if incY == 1 && (trans || incX == 1) {
		multiplyVector(h.pool(), trans, alpha, &ma, &vx, beta, vy.Data)
		return true
	}
	loan, memory := borrow[T](inputs + outputs)
	defer loan.end()
	vx.Data, vx.Stride, y = gather(memory[:inputs], &vx), 1, gather(memory[inputs:], &vy)
	multiplyVector(h.pool(), trans, alpha, &ma, &vx, beta, y)
	scalar.Transpose(vy.Data, y, 1, outputs, incY, outputs)
	return true
}

func multiplyVector[T number](p linear.Pool, trans bool, alpha T, a, x *hilo.Matrix[T], beta T, y []T) {
	switch result := (hilo.Matrix[T]{Rows: 1, Cols: len(y), Stride: len(y), Data: y}); {
	case !trans:
		linear.Gemv(p, alpha, a, x.Data, beta, y)
	case x.Stride == 1:
		linear.Gemm(p, false, false, alpha, &hilo.Matrix[T]{Rows: 1, Cols: x.Rows, Stride: x.Rows, Data: x.Data}, a, beta, &result)
	default:
		linear.Gemm(p, true, false, alpha, x, a, beta, &result)
	}
}

func gather[T number](dst []T, column *hilo.Matrix[T]) []T {
	scalar.Transpose(dst, column.Data, column.Rows, 1, column.Rows, column.Stride)
	return dst
}

func ger[T number](m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	var ma, vx, vy hilo.Matrix[T]
	if !view(&ma, a, m, n, lda) || !view(&vx, x, m, 1, incX) || !view(&vy, y, n, 1, incY) ||
		alpha == 0 || !apart(&ma, &vx) || !apart(&ma, &vy) {
		return false
	}
	reportRead(&vx)
	reportRead(&vy)
	reportWrite(&ma)
	if incY != 1 {
		loan, memory := borrow[T](n)
		defer loan.end()
		y = gather(memory, &vy)
	}
	linear.Ger(alpha, x, incX, y, &ma)
	return true
}
