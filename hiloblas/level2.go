package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"gonum.org/v1/gonum/blas"
)

// A vector is viewed as a column, whose stride is its increment.

func gemv[T number](h Implementation, t blas.Transpose, m, n int, alpha T, a []T, lda int,
	x []T, incX int, beta T, y []T, incY int) bool {
	var ma, vx, vy hilo.Matrix[T]
	outputs, inputs := shape(t, m, n)
	trans := t != blas.NoTrans
	if !viewAs(&ma, t, a, outputs, inputs, lda) || !view(&vx, x, inputs, 1, incX) || !view(&vy, y, outputs, 1, incY) ||
		alpha == 0 || !apart(&vy, &ma) || !apart(&vy, &vx) {
		return false
	}
	reportRead(&ma)
	reportRead(&vx)
	reportWrite(&vy)
	if incY == 1 && (incX == 1 || trans && tooSmallToGather(inputs, outputs)) {
		multiplyVector(h.pool(), trans, alpha, &ma, &vx, beta, vy.Data)
		return true
	}
	loan, memory := borrow[T](inputs + outputs)
	defer loan.end()
	vx.Data = gather(memory[:inputs], x, incX)
	vx.Stride = 1
	if incY == 1 {
		multiplyVector(h.pool(), trans, alpha, &ma, &vx, beta, vy.Data)
		return true
	}
	y = gather(memory[inputs:], y, incY)
	multiplyVector(h.pool(), trans, alpha, &ma, &vx, beta, y)
	scalar.Transpose(vy.Data, y, 1, outputs, incY, outputs)
	return true
}

// trimResult cuts y to its length in a transposed gemv, where gonum with a beta of 0 clears the whole slice.
func trimResult[T number](t blas.Transpose, n int, y []T, incY int) []T {
	if t != blas.NoTrans && contiguous(n, y, incY) {
		return y[:n]
	}
	return y
}

func multiplyVector[T number](p *pool.Pool, trans bool, alpha T, a, x *hilo.Matrix[T], beta T, y []T) {
	result := hilo.Matrix[T]{Rows: 1, Cols: len(y), Stride: len(y), Data: y}
	switch {
	case !trans:
		kernels.GemvInGroups(p, alpha, a, x.Data, beta, y)
	case x.Stride == 1:
		kernels.GemvTransposed(p, alpha, a, x.Data, beta, y)
	default:
		kernels.Gemm(p, true, false, alpha, x, a, beta, &result)
	}
}

// gather fills dst from a vector with that increment, of either sign.
func gather[T any](dst, x []T, inc int) []T {
	first := max(0, (1-len(dst))*inc)
	for i := range dst {
		dst[i] = x[first+i*inc]
	}
	return dst
}

// gerBackwards is ger with a negative increment, for which gonum's amd64 assembly reads outside the vector.
// It starts again with copies that run forwards.
func gerBackwards[T number](h Implementation, m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	if !fits(m, x, incX) || !fits(n, y, incY) {
		return false
	}
	loan, memory := borrow[T](m + n)
	defer loan.end()
	routine := inPrecision[func(int, int, T, []T, int, []T, int, []T, int)](h.Sger, h.Dger)
	routine(m, n, alpha, gather(memory[:m], x, incX), 1, gather(memory[m:], y, incY), 1, a, lda)
	return true
}

func ger[T number](h Implementation, m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	if incX < 0 || incY < 0 {
		return gerBackwards(h, m, n, alpha, x, incX, y, incY, a, lda)
	}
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
		y = gather(memory, y, incY)
	}
	kernels.Ger(alpha, x, incX, y, &ma)
	return true
}
