package winograd

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// The transforms do little with each byte, and would wait for memory. So the products prefetch what the transforms will need.

// A lookahead is a queue of memory to prefetch, as scalar.PlaneProducts wants it. Parts of the images
// join at the back, if they fit. The next block of weights is needed sooner, so it goes to the front.
type lookahead struct {
	entries     []int // an address and a step each
	front, back int
	images      int // The entries before this one are weights.
}

const (
	weightEntries = scalar.WinogradTaps * scalar.WinogradTaps * width * width * 4 / (layout.CacheLine * scalar.PiecesAhead)
	mostEntries   = 512
	lookaheadSize = mostEntries * 4 // in float32s
)

func (l *lookahead) reset() { l.front, l.images, l.back = weightEntries, weightEntries, weightEntries }

// push lists so many pieces of an image, so many float32s apart.
func (l *lookahead) push(first []float32, step, pieces int) {
	address := addressOf(first)
	for ; pieces > 0 && l.back < mostEntries; pieces -= scalar.PiecesAhead {
		l.entries[2*l.back], l.entries[2*l.back+1] = address, 4*step
		address += scalar.PiecesAhead * 4 * step
		l.back++
	}
}

func addressOf[T any](s []T) int { return int(uintptr(format.Address(s))) }

// take returns up to so many entries.
func (l *lookahead) take(n int) []int {
	first := l.front
	l.front = min(first+n, l.back)
	return l.entries[2*first : 2*l.front]
}

// lookAheadToWeights replaces the weights in the queue. Their pieces overlap by half, which spreads the reading over more time.
func (t *task[W]) lookAheadToWeights(taps *blockTaps) {
	const entryBytes = layout.CacheLine * scalar.PiecesAhead
	l, bytes := &t.ahead, taps.depth*layout.Panel*int(unsafe.Sizeof(W(0)))
	l.images = max(l.images, l.front)
	l.front = l.images - taps.panels*taps.rows*taps.cols*layout.CeilDiv(bytes, entryBytes)
	entries := l.entries[2*l.front:]
	for panel := range taps.panels {
		for i := range taps.rows {
			for _, start := range taps.starts[i*scalar.WinogradTaps:][:taps.cols] {
				first := addressOf(t.Weights.Data[start+panel*t.Weights.PanelStride:])
				for at := 0; at < bytes; at += entryBytes {
					entries[0], entries[1], entries = first+at, layout.CacheLine, entries[2:]
				}
			}
		}
	}
}

// lookAheadToResults lists two panels of the band's results, and of their residual.
func (t *task[W]) lookAheadToResults(col int) {
	t.ahead.reset()
	for _, r := range t.runs[:t.runCount] {
		row, rowStep, pixelStep := t.resultsOf(r)
		for range r.y.outputs {
			t.ahead.push(t.Dst.Data[row*t.Dst.Stride+col:], pixelStep*t.Dst.Stride, r.x.outputs)
			if t.Residual != nil {
				t.ahead.push(t.Residual[row*t.ResidualStride+col:], pixelStep*t.ResidualStride, r.x.outputs)
			}
			row += rowStep
		}
	}
}

// lookAheadToPixels lists the pixels of a band too.
func (t *task[W]) lookAheadToPixels(band int) {
	for runs := t.walk(band); runs.next(); {
		r := runs.run
		top, rows := t.y.under(r.y)
		left, cols := t.x.under(r.x)
		firstRow, endRow := window.Inside(top, t.y.Dilation, rows, t.y.Size)
		first, end := window.Inside(left, t.x.Dilation, cols, t.x.Size)
		for row := firstRow; row < endRow && first < end; row++ {
			pixel := t.Src.Data[t.pixelAt(r.image, top+row*t.y.Dilation, left+first*t.x.Dilation):]
			for channel := 0; channel < t.Weights.In && t.ahead.back < mostEntries; channel += width {
				t.ahead.push(pixel[channel:], t.x.Dilation*t.Src.Stride, end-first)
			}
		}
	}
}
