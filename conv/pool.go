package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/pooling"
	"github.com/hilo/hilo/nn"
)

// MaxPool sets each pixel of dst to the largest of each channel in its window. A NaN wins, and -0 < +0.
// Padding takes no part, so a window that holds nothing else gives -Inf.
//
// It panics if w is unsound, x and dst don't hold the same number of whole images or have different channels, or they overlap.
func MaxPool(p *nn.Pool, dst, x hilo.Matrix[float32], w Window) {
	poolWindows("conv.MaxPool", p, dst, x, w, pooling.Max)
}

// MeanPoolOptions are the choices of [MeanPool].
type MeanPoolOptions struct {
	// CountPadding counts the taps on Before and After as zeros, but not those that Ceil puts past After.
	// It is count_include_pad, which PyTorch turns on by default and ONNX doesn't.
	CountPadding bool
}

// MeanPool sets each pixel of dst to the mean of each channel in its window. A window in which no tap counts gives NaN.
// For global pooling, give each axis a Kernel of its Size. It panics as [MaxPool] does.
//
// The sum, which may overflow, is taken in an order that only the window and the number of channels decide, and then divided.
// A mean of n taps is within (n+1) * 2^-24 times the mean of their magnitudes, and a global one within 70 * 2^-24 times that.
func MeanPool(p *nn.Pool, dst, x hilo.Matrix[float32], w Window, o MeanPoolOptions) {
	kind := pooling.Mean
	if o.CountPadding {
		kind = pooling.PaddedMean
	}
	poolWindows("conv.MeanPool", p, dst, x, w, kind)
}

func poolWindows(function string, p *nn.Pool, dst, x hilo.Matrix[float32], w Window, kind pooling.Kind) {
	workers := (*pool.Pool)(p).Check(function)
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x))
	check.Shape(function, "dst", dst.Rows, dst.Cols, dst.Rows, x.Cols)
	job := pooling.Pooling{Dst: dst, Src: x, Kind: kind, Geometry: w.check(function, dst.Rows, x.Rows)}
	if dst.Rows > 0 && dst.Cols > 0 {
		job.Compute(workers)
	}
}
