package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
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

// writablePair reports whether x and y are contiguous and apart. If so, it tells the race detector that they are written.
func writablePair[T number](n int, x []T, incX int, y []T, incY int) bool {
	if !contiguous(n, x, incX) || !contiguous(n, y, incY) || check.Meet(x[:n], y[:n]) {
		return false
	}
	race.Write(x[:n])
	race.Write(y[:n])
	return true
}

func swap[T number](n int, x []T, incX int, y []T, incY int) bool {
	if !writablePair(n, x, incX, y, incY) {
		return false
	}
	kernels.Swap(x[:n], y)
	return true
}

func rot[T number](n int, x []T, incX int, y []T, incY int, c, s T) bool {
	return rotm(n, x, incX, y, incY, blas.Rescaling, [4]T{c, -s, s, c})
}

// rotm's h is by columns.
func rotm[T number](n int, x []T, incX int, y []T, incY int, flag blas.Flag, h [4]T) bool {
	switch flag {
	case blas.Rescaling:
	case blas.OffDiagonal:
		h[0], h[3] = 1, 1
	case blas.Diagonal:
		h[1], h[2] = -1, 1
	default:
		return false
	}
	if !writablePair(n, x, incX, y, incY) {
		return false
	}
	kernels.MixPairs(x[:n], y, h[0], h[2], h[1], h[3])
	return true
}

// largestAt is iamax, unless x has a NaN. It finds the run with the largest magnitude, and searches only that.
func largestAt[T number](x []T) (index int, ok bool) {
	const run = 256
	var largest T
	for i := 0; i < len(x); i += run {
		v := hilo.ReduceAbsMax(x[i:min(i+run, len(x))])
		if v != v {
			return 0, false
		}
		if v > largest {
			index, largest = i, v
		}
	}
	for x[index] != largest && x[index] != -largest {
		index++
	}
	return index, true
}
