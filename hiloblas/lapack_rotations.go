package hiloblas

import (
	"math"

	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/lapack/gonum"
)

// A basis is the vectors that a QR iteration rotates, which is most of its work. Three things make that quick:
//
//   - The vectors are cut into strips of a few elements, which fit the registers.
//   - Each vector has a scale that takes up the cosines, so a rotation is two multiply-adds for each pair of elements.
//     These are Gentleman's fast rotations. Their rounding errors are those of plain ones.
//   - Several sweeps of rotations are saved up, and go through a strip close behind each other, within the first cache.
//
// The methods that change vectors do nothing to a nil basis.
type basis struct {
	loan
	strips []float64 // each has stripWidth elements of every vector
	scales []float64 // A vector is its elements times its scale, whose magnitude is at most 1.

	sweeps  [16]sweep
	saved   int // sweeps
	step    int // 1 or -1: from each vector of a saved sweep to the next
	factors []float64
}

// A sweep rotates each vector from first to end with the next. Both are indices times the step, so that they rise.
type sweep struct {
	first, end int
	at         int // where its factors start
}

const stripWidth = scalar.ShearWidth

// load borrows memory, until end is called, and fills it with the columns of m.
func (b *basis) load(m doubles) {
	n := m.Cols
	size := layout.RoundUp(m.Rows, stripWidth) * n
	var memory []float64
	b.loan, memory = borrow[float64](size + n + 2*n*len(b.sweeps))
	b.strips, b.scales, b.factors = memory[:size], memory[size:size+n], memory[size+n:size+n]
	clear(b.strips[size-n*stripWidth:])
	for i := 0; i < m.Rows; i += stripWidth {
		rows := part(&m, i, min(stripWidth, m.Rows-i), 0, n)
		hilo.Transpose(doubles{Rows: n, Cols: rows.Rows, Stride: stripWidth, Data: b.strips[i*n:]}, rows)
	}
	for i := range b.scales {
		b.scales[i] = 1
	}
}

// store writes the vectors to the rows of m, or to its columns.
func (b *basis) store(m doubles, inRows bool) {
	b.flush()
	n := len(b.scales)
	for i := range n {
		b.unscale(i)
	}
	length := m.Rows
	if inRows {
		length = m.Cols
	}
	for i := 0; i < length; i += stripWidth {
		strip := doubles{Rows: n, Cols: min(stripWidth, length-i), Stride: stripWidth, Data: b.strips[i*n:]}
		if inRows {
			copyMatrix(part(&m, 0, n, i, strip.Cols), strip)
		} else {
			hilo.Transpose(part(&m, i, strip.Cols, 0, n), strip)
		}
	}
}

// rotate sets x, which is vector i, to c*x + s*y, and y, which is vector i+step, to c*y - s*x.
func (b *basis) rotate(i, step int, c, s float64) {
	if b == nil {
		return
	}
	if place := i * step; b.saved == 0 || step != b.step || place != b.sweeps[b.saved-1].end {
		b.beginSweep(place, step)
	}
	x, y := b.scales[i], b.scales[i+step]
	product := c * x * y
	if !(math.Abs(product) >= 0x1p-600) { // The elements could overflow.
		b.rotatePlainly(i, i+step, c, s)
		return
	}
	ratio := s / product
	b.factors = append(b.factors, ratio*y*y, -ratio*x*x)
	b.scales[i], b.scales[i+step] = c*x, c*y
	b.sweeps[b.saved-1].end++
}

func (b *basis) beginSweep(place, step int) {
	if b.saved == len(b.sweeps) || step != b.step {
		b.flush()
		for i, scale := range b.scales {
			if math.Abs(scale) < 0x1p-150 {
				b.unscale(i)
			}
		}
	}
	b.sweeps[b.saved] = sweep{first: place, end: place, at: len(b.factors)}
	b.saved++
	b.step = step
}

// flush applies the saved sweeps, a window of each in turn. Each lags one vector behind the one before, as it must.
func (b *basis) flush() {
	const window = 48
	sweeps := b.sweeps[:b.saved]
	first, end := math.MaxInt, math.MinInt
	for lag, s := range sweeps {
		first, end = min(first, s.first+lag), max(end, s.end+lag)
	}
	for strip := 0; strip < len(b.strips); strip += len(b.scales) * stripWidth {
		for front := first; front < end; front += window {
			for lag, s := range sweeps {
				from, to := max(s.first, front-lag), min(s.end, front+window-lag)
				if from < to {
					factors := b.factors[s.at+2*(from-s.first) : s.at+2*(to-s.first)]
					kernels.ShearRows(factors, b.strips[strip:], from*b.step*stripWidth, b.step*stripWidth)
				}
			}
		}
	}
	b.saved, b.factors = 0, b.factors[:0]
}

// pieces calls f with the parts of vectors i and j in each strip. No sweep may be saved.
func (b *basis) pieces(i, j int, f func(x, y []float64)) {
	for strip := 0; strip < len(b.strips); strip += len(b.scales) * stripWidth {
		f(b.strips[strip+i*stripWidth:][:stripWidth], b.strips[strip+j*stripWidth:][:stripWidth])
	}
}

func (b *basis) unscale(i int) {
	b.pieces(i, i, func(x, _ []float64) { vmath.MulScalar(x, x, b.scales[i]) })
	b.scales[i] = 1
}

func (b *basis) rotatePlainly(i, j int, c, s float64) {
	b.flush()
	first, second := b.scales[i], b.scales[j]
	b.pieces(i, j, func(x, y []float64) { kernels.MixPairs(x, y, c*first, s*second, -s*first, c*second) })
	b.scales[i], b.scales[j] = 1, 1
}

func (b *basis) negate(i int) {
	if b != nil {
		b.scales[i] = -b.scales[i]
	}
}

func (b *basis) swap(i, j int) {
	if b != nil {
		b.flush()
		b.pieces(i, j, kernels.Swap[float64])
		b.scales[i], b.scales[j] = b.scales[j], b.scales[i]
	}
}

// sortWithVectors puts the values in the order that sign times them rises, with the fewest swaps.
func sortWithVectors(values []float64, sign float64, left, right *basis) {
	for i := range values {
		least := i
		for j := i + 1; j < len(values); j++ {
			if sign*values[j] < sign*values[least] {
				least = j
			}
		}
		if least != i {
			values[i], values[least] = values[least], values[i]
			left.swap(i, least)
			right.swap(i, least)
		}
	}
}

// givens returns the rotation that turns (x, y) into (r, 0).
func givens(x, y float64) (c, s, r float64) {
	squares := x*x + y*y
	if squares < 0x1p-900 || squares > 0x1p1000 {
		return gonum.Implementation{}.Dlartg(x, y)
	}
	r = math.Sqrt(squares)
	return x / r, y / r, r
}
