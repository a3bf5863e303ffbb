// Package pooling takes the maximum or the mean of each window of an image.
//
// One kernel reduces a row of equal windows. Windows that overlap much take it twice, down the columns and then
// along the row. The commonest squares have a kernel of their own. A window that is a whole
// image is reduced in parts, which workers can share.
package pooling

import (
	"math/bits"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// Kind is what a window gives.
type Kind int

const (
	Max        Kind = iota
	Mean            // of the taps inside the image
	PaddedMean      // of those inside the padded image
)

// A Pooling has checked arguments, with explicit strides, and at least one output.
type Pooling struct {
	Dst, Src hilo.Matrix[float32]
	Kind     Kind
	window.Geometry
}

// workPerTap is the cost of one element, in the pool's multiply-adds.
const workPerTap = 4

// prefetchDistance counts elements.
const prefetchDistance = 256

// Compute does the pooling.
func (p *Pooling) Compute(workers *pool.Pool) {
	if isWhole(&p.Y) && isWhole(&p.X) && p.Pixels() > longestChain {
		g := global{Pooling: *p}
		g.compute(workers)
		return
	}
	s := sliding{Pooling: *p}
	s.compute(workers)
}

// isWhole reports whether an axis has one window, which is all its pixels.
func isWhole(a *window.Axis) bool {
	return a.Outputs == 1 && a.Before == 0 && a.Kernel == a.Size && a.Span() == a.Size
}

// reduce does windows of any size, in calls that don't hold up a collection. It divides sums by count.
func (k Kind) reduce(dst, x []float32, w scalar.Windows, count int) {
	const mostTaps = 256
	// Neighbouring outputs can be more channels of one. That fills the registers, but squares then share no columns.
	if w.OutputStep == w.Channels && w.DstStride == w.Channels && (w.Stride == 0 || w.Channels < fewChannels) {
		w.Outputs, w.Channels = 1, w.Outputs*w.Channels
	}
	if w.Rows*w.Cols <= mostTaps {
		k.reduceFewTaps(dst, x, &w, count)
		return
	}
	part, height := w, max(mostTaps/w.Cols, 1)
	for row := 0; row < w.Rows; row += height {
		for col := 0; col < w.Cols; col += mostTaps {
			part.Rows, part.Cols = min(height, w.Rows-row), min(mostTaps, w.Cols-col)
			divisor := 1
			if row+part.Rows == w.Rows && col+part.Cols == w.Cols {
				divisor = count
			}
			k.reduceFewTaps(dst, x[row*w.RowStep+col*w.ColStep:], &part, divisor)
			part.Accumulate = true
		}
	}
}

func (k Kind) reduceFewTaps(dst, x []float32, w *scalar.Windows, count int) {
	const loadsPerCall = 1 << 17
	w.Divisor, w.Factor = float32(count), 0
	if bits.OnesCount(uint(count)) == 1 {
		w.Factor = 1 / w.Divisor
	}
	taps := max(w.Rows*w.Cols, 1)
	if float64(taps)*float64(w.Outputs)*float64(w.Channels+layout.Panel) <= loadsPerCall {
		k.call(dst, x, w)
		return
	}
	piece := *w
	block := min(w.Channels, loadsPerCall/taps&^(4*layout.Panel-1))
	outputs := max(loadsPerCall/taps/(block+layout.Panel), 1)
	for i := 0; i < w.Outputs; i += outputs {
		for c := 0; c < w.Channels; c += block {
			piece.Outputs, piece.Channels = min(outputs, w.Outputs-i), min(block, w.Channels-c)
			from := x
			if w.Rows > 0 {
				from = x[i*w.OutputStep+c:]
			}
			k.call(dst[i*w.DstStride+c:], from, &piece)
		}
	}
}

func (k Kind) call(dst, x []float32, w *scalar.Windows) {
	switch {
	case k == Max && w.Stride > 0:
		maxSquares(dst, x, w)
	case k == Max:
		maxWindows(dst, x, w)
	case w.Stride > 0:
		sumSquares(dst, x, w)
	default:
		sumWindows(dst, x, w)
	}
}
