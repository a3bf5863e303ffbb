package conv

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/window"
	"github.com/hilo/hilo/nn"
)

// TransposedFilter is a transposed convolution's weights in the order that [ConvolveTransposed] reads them.
// It never changes, so goroutines can share it.
type TransposedFilter struct {
	out, in int // channels of all the groups
	y, x    window.Spec
	method  method
}

// Dims returns the numbers of output and input channels.
func (f *TransposedFilter) Dims() (out, in int) { return f.out, f.in }

// PackTransposed copies weights for [ConvolveTransposed]. Halves stay halves. Their order depends on each axis's Kernel, Stride and
// Dilation, so calls must have the same. The window's other fields may differ from call to call.
//
// weights has a row for each input channel, in the order of PyTorch and ONNX: [in, out/groups * ky * kx]. Groups are as in [Pack].
//
// It panics unless the window is sound, groups is positive and divides the rows, and ky*kx divides the columns.
func PackTransposed[W nn.Weight](weights hilo.Matrix[W], w TransposedWindow, groups int) *TransposedFilter {
	const function = "conv.PackTransposed"
	dense.Source(function, "weights", &weights)
	f := &TransposedFilter{y: w.Y.check(function, "Y").Spec, x: w.X.check(function, "X").Spec}
	// These are the weights of the convolution that goes the other way.
	reverse := newFilter(function, weights.Rows, weights.Cols, f.y.Kernel, f.x.Kernel, groups)
	f.out, f.in = reverse.in, reverse.out
	if f.out > math.MaxInt/(4*layout.Panel)/max(f.in/groups, 1) {
		panic(check.Message(function, f.out, " output channels overflow an int"))
	}
	f.method = packPhases(weights, f, groups)
	return f
}

// ConvolveTransposed spreads each pixel of each image in x over the outputs that its taps reach, as PyTorch's conv_transpose1d and
// conv_transpose2d and ONNX's ConvTranspose do, and takes the sums through the options to dst. An output that no tap reaches has a
// sum of 0. An image takes w.Y.Size * w.X.Size rows of x, and w.Y.Outputs() * w.X.Outputs() rows of dst.
//
// An Inf or a NaN, in x or among the weights, reaches only the outputs that it is spread to. Rounding is as in [Convolve].
//
// It panics if the window's kernel, strides or dilations are not the filter's, and otherwise as [Convolve] does.
func ConvolveTransposed(p *nn.Pool, dst, x hilo.Matrix[float32], f *TransposedFilter, w TransposedWindow, o Options) {
	const function = "conv.ConvolveTransposed"
	if f == nil || f.method == nil {
		panic(check.Message(function, "f is nil, or not from PackTransposed"))
	}
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x))
	checkChannels(function, dst.Cols, x.Cols, f.out, f.in)
	c := call{dst: dst, x: x, Geometry: window.Geometry{Y: w.Y.check(function, "Y"), X: w.X.check(function, "X")}}
	check.Shape(function, "the window's kernel", c.Y.Kernel, c.X.Kernel, f.y.Kernel, f.x.Kernel)
	check.Shape(function, "the window's stride", c.Y.Stride, c.X.Stride, f.y.Stride, f.x.Stride)
	check.Shape(function, "the window's dilation", c.Y.Dilation, c.X.Dilation, f.y.Dilation, f.x.Dilation)
	c.Images = window.CountImages(function,
		window.Images{Rows: dst.Rows, Height: c.Y.Outputs, Width: c.X.Outputs},
		window.Images{Rows: x.Rows, Height: c.Y.Size, Width: c.X.Size})
	c.Epilogue = product.CheckOptions(function, dst, o)
	workers := (*pool.Pool)(p).Check(function)
	if dst.Rows > 0 && dst.Cols > 0 {
		f.method.convolve(workers, c)
	}
}
