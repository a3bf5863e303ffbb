package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/resize"
	"github.com/hilo/hilo/internal/window"
	"github.com/hilo/hilo/nn"
)

// Scaling says how the height or the width of an image changes. The zero Scaling keeps one pixel.
type Scaling struct {
	From, To int // pixels, up to 2^30

	// Scale is PyTorch's scale_factor and ONNX's scales, from 2^-24 to 2^24; 0 means To/From. It places the
	// outputs and leaves their number to To. It stands for a simple fraction that rounds to it, so 0.6 is exactly 3/5.
	Scale float32
}

// Coordinates says where output i lies among the pixels. It is ONNX's coordinate_transformation_mode.
type Coordinates int

const (
	HalfPixel          Coordinates = iota // (i + 0.5)/Scale - 0.5, as in PyTorch without align_corners
	PyTorchHalfPixel                      // the same, but a single output lies at 0; PyTorch itself follows HalfPixel
	SymmetricHalfPixel                    // HalfPixel, moved so that the middle output lies on the middle pixel
	AlignCorners                          // i * (From - 1)/(To - 1), whatever the Scale, or 0 for a single output
	Asymmetric                            // i/Scale
)

// Interpolation says what an output takes from the pixels around its coordinate. It is ONNX's mode and nearest_mode.
type Interpolation int

const (
	Linear          Interpolation = iota // the two on each axis, weighted by their nearness
	NearestHalfDown                      // the nearest, or the earlier of two: ONNX's default
	NearestHalfUp                        // the nearest, or the later of two: with HalfPixel, PyTorch's "nearest-exact"
	NearestFloor                         // the one at or before it: with Asymmetric, PyTorch's "nearest"
	NearestCeil                          // the one at or after it
)

// Resizing describes a call of [Resize]. For a signal in one dimension, leave Y zero.
type Resizing struct {
	Y, X          Scaling
	Interpolation Interpolation
	Coordinates   Coordinates
}

// Resize resamples each image of x, of r.Y.From rows of r.X.From pixels, to one in dst of r.Y.To rows of r.X.To.
// A coordinate outside the image is moved to its edge. Shrinking does not smooth first.
//
// Coordinates are exact, while other libraries round theirs to float32 and may then take the other of two pixels.
// A linear output is within 6 * 2^-24 times the weighted sum of its pixels' magnitudes. A pixel whose
// weight is zero is never read, so its NaN or Inf doesn't spread, and an output that lies on a pixel is that pixel.
//
// It panics if a field of r is out of range, an axis goes from no pixels to some, x and dst don't hold
// the same number of whole images or have different channels, or they overlap.
func Resize(p *nn.Pool, dst, x hilo.Matrix[float32], r Resizing) {
	const function = "conv.Resize"
	workers := (*pool.Pool)(p).Check(function)
	if r.Interpolation < Linear || r.Interpolation > NearestCeil {
		panic(check.Message(function, "unknown Interpolation ", int(r.Interpolation)))
	}
	if r.Coordinates < HalfPixel || r.Coordinates > Asymmetric {
		panic(check.Message(function, "unknown Coordinates ", int(r.Coordinates)))
	}
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x))
	check.Shape(function, "dst", dst.Rows, dst.Cols, dst.Rows, x.Cols)
	job := resize.Resizing{Dst: dst, Src: x, Method: resize.Method(r.Interpolation)}
	job.Y = resize.Spec(r.Y).Check(function, "Y", resize.Coordinates(r.Coordinates))
	job.X = resize.Spec(r.X).Check(function, "X", resize.Coordinates(r.Coordinates))
	window.CountImages(function,
		window.Images{Rows: dst.Rows, Height: job.Y.To, Width: job.X.To},
		window.Images{Rows: x.Rows, Height: job.Y.From, Width: job.X.From})
	if dst.Rows > 0 && dst.Cols > 0 {
		job.Compute(workers)
	}
}
