package integer

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/window"
)

// Filter is the weights of a convolution, for the depthwise kernel or else for a Product.
type Filter struct {
	depthwise *depthwiseWeights
	weights   Weights
}

// PackFilter packs w, which is [out, channels * taps] and has a quantization for the tensor or for each output. It panics as Pack does.
func PackFilter(function string, w Codes, taps, groups int) Filter {
	if w.Rows == groups && w.Cols == taps && taps <= mostDepthwiseTaps {
		return Filter{depthwise: packDepthwise(&w)}
	}
	joined := joinedGroups(w.Rows/groups, groups)
	w.Matrix = tapsFirst(&w, taps, w.Rows/groups, joined)
	return Filter{weights: Pack(function, nil, Right{w, product.ByColumns}, groups/joined)}
}

// joinedGroups is how many groups of so many outputs to treat as one. Alone, each would take a whole panel.
func joinedGroups(outputs, groups int) int {
	joined := max(layout.Panel/max(outputs, 1), 1)
	for groups%joined != 0 {
		joined--
	}
	return joined
}

// tapsFirst orders each output's weights as gather does: by tap, and then by channel. The channels
// are those of all the groups that are joined, and an output's weight for another group's is its zero point.
func tapsFirst(w *Codes, taps, outputs, joined int) hilo.Matrix[byte] {
	channels, cols := w.Cols/taps, joined*w.Cols
	ordered := hilo.Matrix[byte]{Rows: w.Rows, Cols: cols, Stride: cols, Data: make([]byte, w.Rows*cols)}
	for o := 0; o < w.Rows && cols > 0; o++ {
		row := ordered.Row(o)
		if joined > 1 {
			fill(row, w.zero(o))
		}
		own := hilo.Matrix[byte]{Rows: taps, Cols: channels, Stride: joined * channels, Data: row[o/outputs%joined*channels:]}
		hilo.Transpose(own, hilo.Matrix[byte]{Rows: channels, Cols: taps, Data: w.Row(o)})
	}
	return ordered
}

// Convolve takes checked arguments. x has a quantization for the tensor.
func (f *Filter) Convolve(p *pool.Pool, r Result, x Codes, g window.Geometry) {
	if f.depthwise != nil {
		job := depthwise{Result: r, x: x, w: f.depthwise, window: g}
		job.compute(p)
		return
	}
	job := Product{Result: r, X: x, W: f.weights, window: g, gathers: !isPointwise(&g.Y) || !isPointwise(&g.X)}
	job.Compute(p)
}

// isPointwise reports whether each output along an axis has the pixel of its own number under its one tap.
func isPointwise(a *window.Axis) bool {
	return a.Kernel == 1 && a.Stride == 1 && a.Before == 0 && a.Outputs == a.Size
}
