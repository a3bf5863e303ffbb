package hiloblas

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/lapack/gonum"
)

// This is the QR iteration of Demmel and Kahan's "Accurate singular values of bidiagonal matrices" (1990).
// Even the smallest singular values come out with nearly all their digits.

const tolerance = 98 * epsilon // the relative change in a singular value that setting an element to 0 may make

// A bidiagonal is a block that is still to be made diagonal.
type bidiagonal struct {
	d, e        []float64
	left, right *basis
	first, step int // d[i] belongs to the vectors at first + i*step
}

// iteration has what the blocks of one matrix share.
type iteration struct {
	order         float64
	negligible    float64
	rotationsLeft float64
}

func diagonalizeBidiagonal(d, e []float64, left, right *basis) (ok bool) {
	n := float64(len(d))
	bound := math.Abs(d[0])
	smallest := bound
	for i := 0; i < len(e) && smallest > 0; i++ {
		bound = nextBound(bound, e[i], d[i+1])
		smallest = min(smallest, bound)
	}
	it := iteration{order: n, rotationsLeft: 6 * n * n}
	it.negligible = max(tolerance*smallest/math.Sqrt(n), it.rotationsLeft*0x1p-1022)
	return it.diagonalize(bidiagonal{d: d, e: e, left: left, right: right, step: 1})
}

// nextBound is a step of the recurrence whose least value estimates the smallest singular value.
func nextBound(bound, e, d float64) float64 { return math.Abs(d) * (bound / (bound + math.Abs(e))) }

// slice is the block from d[from] to before d[to].
func (b bidiagonal) slice(from, to int) bidiagonal {
	b.d, b.e, b.first = b.d[from:to], b.e[from:to-1], b.first+from*b.step
	return b
}

func (it *iteration) diagonalize(b bidiagonal) (ok bool) {
	// A matrix may come in blocks that are graded in opposite ways. Each is swept from its large end to its small one.
	for i := len(b.e) - 1; i >= 0; i-- {
		if math.Abs(b.e[i]) <= it.negligible {
			if !it.diagonalize(b.slice(i+1, len(b.d))) {
				return false
			}
			b = b.slice(0, i+1)
		}
	}
	if last := len(b.e); math.Abs(b.d[0]) < math.Abs(b.d[last]) {
		slices.Reverse(b.d)
		slices.Reverse(b.e)
		defer slices.Reverse(b.d)
		b.left, b.right, b.first, b.step = b.right, b.left, b.first+last*b.step, -b.step
	}
	for len(b.d) > 2 {
		split, smallest, largest := it.survey(&b)
		switch {
		case split == len(b.e):
			b = b.slice(0, split)
		case split > 0:
			if !it.diagonalize(b.slice(0, split)) {
				return false
			}
			b = b.slice(split, len(b.d))
		case it.rotationsLeft < 0:
			return false
		default:
			it.rotationsLeft -= float64(len(b.e))
			it.sweep(&b, smallest/largest)
		}
	}
	if len(b.d) == 2 {
		small, large, sinRight, cosRight, sinLeft, cosLeft := gonum.Implementation{}.Dlasv2(b.d[0], b.e[0], b.d[1])
		b.d[0], b.d[1] = large, small
		b.left.rotate(b.first, b.step, cosLeft, sinLeft)
		b.right.rotate(b.first, b.step, cosRight, sinRight)
	}
	return true
}

// survey returns an index of d at which the block falls in two. Failing that it returns 0, and estimates the extreme singular values.
func (it *iteration) survey(b *bidiagonal) (split int, smallest, largest float64) {
	last := len(b.e)
	if math.Abs(b.e[last-1]) <= max(it.negligible, tolerance*math.Abs(b.d[last])) {
		return last, 0, 0
	}
	bound := math.Abs(b.d[0])
	smallest, largest = bound, bound
	for i, e := range b.e {
		if math.Abs(e) <= it.negligible || math.Abs(e) <= tolerance*bound {
			return i + 1, 0, 0
		}
		bound = nextBound(bound, e, b.d[i+1])
		smallest, largest = min(smallest, bound), max(largest, math.Abs(e), math.Abs(b.d[i+1]))
	}
	return 0, smallest, largest
}

// sweep uses a shift, unless that would cost the smallest singular value its digits or make no difference.
func (it *iteration) sweep(b *bidiagonal, smallestToLargest float64) {
	last := len(b.e)
	shift, _ := gonum.Implementation{}.Dlas2(b.d[last-1], b.e[last-1], b.d[last])
	if ratio := shift / b.d[0]; it.order*tolerance*smallestToLargest > epsilon && ratio*ratio >= epsilon {
		b.sweepWithShift(shift)
	} else {
		b.sweepWithoutShift()
	}
}

func (b *bidiagonal) sweepWithShift(shift float64) {
	d, e := b.d, b.e
	x, bulge := (d[0]-shift)*(1+shift/d[0]), e[0]
	if d[0] < 0 {
		x = (d[0] + shift) * (1 - shift/d[0])
	}
	for i := range e {
		c, s, r := givens(x, bulge)
		b.right.rotate(b.first+i*b.step, b.step, c, s)
		if i > 0 {
			e[i-1] = r
		}
		beside, next := c*e[i]-s*d[i], c*d[i+1]
		c, s, d[i] = givens(c*d[i]+s*e[i], s*d[i+1])
		b.left.rotate(b.first+i*b.step, b.step, c, s)
		x, d[i+1] = c*beside+s*next, c*next-s*beside
		if i+1 < len(e) {
			bulge = s * e[i+1]
			e[i+1] *= c
		}
	}
	e[len(e)-1] = x
}

// sweepWithoutShift subtracts nothing, so every element keeps its relative accuracy.
func (b *bidiagonal) sweepWithoutShift() {
	d, e := b.d, b.e
	cosRight, cosLeft := 1.0, 1.0
	var sinRight, sinLeft, r float64
	for i := range e {
		cosRight, sinRight, r = givens(cosRight*d[i], e[i])
		if i > 0 {
			e[i-1] = sinLeft * r
		}
		cosLeft, sinLeft, d[i] = givens(cosLeft*r, sinRight*d[i+1])
		b.right.rotate(b.first+i*b.step, b.step, cosRight, sinRight)
		b.left.rotate(b.first+i*b.step, b.step, cosLeft, sinLeft)
	}
	last := len(e)
	corner := cosRight * d[last]
	e[last-1], d[last] = sinLeft*corner, cosLeft*corner
}
