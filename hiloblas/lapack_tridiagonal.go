package hiloblas

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/vmath"
)

// This is the QR iteration on a symmetric tridiagonal matrix, from chapter 8 of Parlett's The Symmetric Eigenvalue Problem.

// diagonalizeTridiagonal leaves the eigenvalues in d, in rising order. The vectors may be nil.
func diagonalizeTridiagonal(d, e []float64, vectors *basis) (ok bool) {
	for first, end := 0, 1; end <= len(d); end++ {
		if end < len(d) && math.Abs(e[end-1]) > epsilon*math.Sqrt(math.Abs(d[end-1]))*math.Sqrt(math.Abs(d[end])) {
			continue
		}
		if end-first > 1 && !diagonalizeBlock(d[first:end], e[first:end-1], vectors, first) {
			return false
		}
		first = end
	}
	sortWithVectors(d, 1, vectors, nil)
	return true
}

// diagonalizeBlock takes a block whose vectors start at first.
func diagonalizeBlock(d, e []float64, vectors *basis, first int) (ok bool) {
	// The iteration takes squares, so the largest element is moved to where they have the most range.
	_, exponent := math.Frexp(max(hilo.ReduceAbsMax(d), hilo.ReduceAbsMax(e)))
	factor := math.Ldexp(1, min(450-exponent, 1000))
	vmath.MulScalar(d, d, factor)
	vmath.MulScalar(e, e, factor)
	defer vmath.DivScalar(d, d, factor)
	step := 1
	if math.Abs(d[0]) < math.Abs(d[len(d)-1]) { // Sweeps are accurate from the large end to the small one.
		slices.Reverse(d)
		slices.Reverse(e)
		defer slices.Reverse(d)
		first, step = first+len(d)-1, -1
	}
	squared := vectors == nil
	if squared {
		vmath.Mul(e, e, e)
	}
	sweepsLeft := 30 * len(d)
	for last := len(d) - 1; last > 0; {
		top := splitBefore(d, e, last, squared)
		switch {
		case top == last:
			last--
			continue
		case sweepsLeft == 0:
			return false
		case squared:
			sweepWithoutRoots(d[top:last+1], e[top:last])
		default:
			sweepTridiagonal(d[top:last+1], e[top:last], vectors, first+top*step, step)
		}
		sweepsLeft--
	}
	return true
}

// splitBefore returns the first row of the block that ends with the row last, and clears what little joins it to the one above.
func splitBefore(d, e []float64, last int, squared bool) int {
	for i := last - 1; i >= 0; i-- {
		square := e[i]
		if !squared {
			square *= square
		}
		if square <= epsilon*epsilon*math.Abs(d[i]*d[i+1])+0x1p-1022 {
			e[i] = 0
			return i + 1
		}
	}
	return 0
}

// wilkinsonShift is the eigenvalue of a 2 x 2 matrix that is nearer to its last element.
func wilkinsonShift(first, corner, last float64) float64 {
	gap := (first - last) / 2
	return last - corner*(corner/(gap+math.Copysign(math.Hypot(gap, corner), gap)))
}

// sweepWithoutRoots is Pal, Walker and Kahan's form of a step. It needs only the squares of e, and of the cosines and sines.
func sweepWithoutRoots(d, squares []float64) {
	last := len(squares)
	shift := wilkinsonShift(d[last-1], math.Sqrt(squares[last-1]), d[last])
	gamma := d[0] - shift
	c, s, pivot := 1.0, 0.0, gamma*gamma
	for i, square := range squares {
		r, oldC, oldGamma := pivot+square, c, gamma
		if i > 0 {
			squares[i-1] = s * r
		}
		c, s = pivot/r, square/r
		gamma = c*(d[i+1]-shift) - s*oldGamma
		d[i] = oldGamma + (d[i+1] - gamma)
		if c > 0x1p-1000 {
			pivot = gamma * gamma * (r / pivot) // This division needn't wait for the others.
		} else { // This is the limit as c goes to 0. A subnormal c has too few digits to divide by.
			pivot = oldC * square
		}
	}
	squares[last-1], d[last] = s*pivot, shift+gamma
}

// sweepTridiagonal is one implicit QR step with Wilkinson's shift.
func sweepTridiagonal(d, e []float64, vectors *basis, first, step int) {
	last := len(e)
	shift := wilkinsonShift(d[last-1], e[last-1], d[last])
	x, bulge := d[0]-shift, e[0]
	for i := range last {
		c, s, r := givens(x, bulge)
		if i > 0 {
			e[i-1] = r
		}
		w := s*(d[i+1]-d[i]) + 2*c*e[i]
		d[i] += s * w
		d[i+1] -= s * w
		x = c*w - e[i]
		if i+1 < last {
			bulge = s * e[i+1]
			e[i+1] *= c
		}
		vectors.rotate(first+i*step, step, c, s)
	}
	e[last-1] = x
}
