package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/integer"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// ByteFilter is linearly quantized weights in the order that [ConvolveBytes] reads them. It never changes, so goroutines can share it.
type ByteFilter struct {
	out, in, ky, kx int
	inner           integer.Filter
}

// Dims returns the numbers of output and input channels.
func (f *ByteFilter) Dims() (out, in int) { return f.out, f.in }

// PackBytes is [Pack] for linearly quantized weights. q is for the tensor or for each output channel.
// It panics as Pack does, or if q's lengths don't match.
func PackBytes[W quant.Byte](w hilo.Matrix[W], q quant.Affine[W], ky, kx, groups int) *ByteFilter {
	const function = "conv.PackBytes"
	dense.Source(function, "w", &w)
	sizes := newFilter(function, w.Rows, w.Cols, ky, kx, groups)
	check.Affine(function, check.Region{}, "q", q.Scales, q.ZeroPoints, "w.Rows", w.Rows)
	inner := integer.PackFilter(function, integer.NewCodes(w, q.Scales, q.ZeroPoints), ky*kx, groups)
	return &ByteFilter{sizes.out, sizes.in, ky, kx, inner}
}

// ConvolveBytes is [Convolve] for linearly quantized images and weights, each less its zero point. q is for all of x,
// and padding counts as its zero point. The sums and the results are those of [nn.LinearBytes]: a dst of int32
// gets the exact sums, as from ONNX's ConvInteger, and one of float32 gets them scaled and taken through the options.
//
// It panics as Convolve does, if q has several scales or zero points, if dst overlaps q, or if a dst of int32 has options.
func ConvolveBytes[D int32 | float32, X quant.Byte](
	p *nn.Pool, dst hilo.Matrix[D], x hilo.Matrix[X], q quant.Affine[X], f *ByteFilter, w Window, o Options,
) {
	const function = "conv.ConvolveBytes"
	if f == nil || f.ky == 0 {
		panic(check.Message(function, "f is nil, or not from PackBytes"))
	}
	written := dense.Destination(function, &dst)
	written.Apart(function, dense.Source(function, "x", &x))
	if len(q.Scales) > 1 || len(q.ZeroPoints) > 1 {
		panic(check.Message(function, "q has ", len(q.Scales), " scales and ", len(q.ZeroPoints), " zero points, but x takes one of each"))
	}
	check.Affine(function, written, "q", q.Scales, q.ZeroPoints, "", 1)
	checkChannels(function, dst.Cols, x.Cols, f.out, f.in)
	g := w.check(function, dst.Rows, x.Rows)
	check.Shape(function, "the window's kernel", g.Y.Kernel, g.X.Kernel, f.ky, f.kx)
	result := integer.CheckResult(function, dst, o)
	f.inner.Convolve((*pool.Pool)(p).Check(function), result, integer.NewCodes(x, q.Scales, q.ZeroPoints), g)
}
