package hiloblas

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
)

// contiguous reports whether x has n elements in a row, and at least one.
func contiguous[T number](n int, x []T, inc int) bool { return inc == 1 && uint(n-1) < uint(len(x)) }

func axpy[T number](n int, alpha T, x []T, incX int, y []T, incY int) bool {
	if !contiguous(n, x, incX) || !contiguous(n, y, incY) || alpha == 0 || check.Misfit(y[:n], x[:n]) {
		return false
	}
	vmath.AddScaled(y[:n], y[:n], x[:n], float64(alpha))
	return true
}

func scal[T number](n int, alpha T, x []T, inc int) bool {
	switch {
	case !contiguous(n, x, inc):
		return false
	case alpha == 0:
		scalar.Clear(x[:n])
	default:
		vmath.MulScalar(x[:n], x[:n], float64(alpha))
	}
	return true
}
