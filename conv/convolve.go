package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/nn"
)

// Options are the steps after the sums: a bias for each output channel, a residual, an activation, and the sum with the old result.
type Options = nn.LinearOptions

// Convolve slides the filter over each image in x, as PyTorch's conv1d and conv2d and ONNX's Conv do, and takes the sums
// through the options to dst. An image takes w.Y.Size * w.X.Size rows of x, and w.Y.Outputs() * w.X.Outputs() rows of dst.
//
// An output is one chain of fused multiply-adds from +0, tap by tap and channel by channel, so a 1 x 1 layer has the bits of
// [nn.Linear]. But where it is faster, a layer of one group whose channels are multiples of 16 takes Winograd's method. That
// choice never depends on the CPU, the pool or the batch. Its rounding errors are a few times those of the chain, and in practice
// under 1e-5 of the sum of the products' magnitudes.
//
// Padding is zeros, so a weight that is Inf or NaN gives NaN where it lies on the padding.
// An Inf or a NaN in x reaches only the outputs of its group whose window holds it.
//
// It panics if the window's kernel is not the filter's, the matrices don't have the filter's channels or the same
// number of whole images, dst overlaps x, or the options don't suit dst as [nn.Linear] describes.
func Convolve(p *nn.Pool, dst, x hilo.Matrix[float32], f *Filter, w Window, o Options) {
	const function = "conv.Convolve"
	if f == nil || f.method == nil {
		panic(check.Message(function, "f is nil, or not from Pack"))
	}
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x))
	checkChannels(function, dst.Cols, x.Cols, f.out, f.in)
	c := call{dst: dst, x: x, Geometry: w.check(function, dst.Rows, x.Rows)}
	check.Shape(function, "the window's kernel", c.Y.Kernel, c.X.Kernel, f.ky, f.kx)
	c.Epilogue = product.CheckOptions(function, dst, o)
	workers := (*pool.Pool)(p).Check(function)
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	f.method.convolve(workers, c)
	for _, s := range f.spoilers {
		s.spoil(&c)
	}
}

func checkChannels(function string, dstCols, xCols, out, in int) {
	check.Columns(function, "x", xCols, in, "of f's input channels, since a row is a pixel")
	check.Columns(function, "dst", dstCols, out, "of f's output channels, since a row is a pixel")
}
