package conv

import "github.com/hilo/hilo/internal/window"

// Axis says how a kernel slides along the height or the width of an image.
// Tap k of output i lies on pixel i*Stride + k*Dilation - Before.
//
// The zero Axis is one pixel under one tap. In any other, Kernel must be positive.
type Axis struct {
	Size     int // pixels of the input
	Kernel   int // taps
	Stride   int // pixels from one output to the next; 0 means 1
	Dilation int // pixels from one tap to the next; 0 means 1
	Before   int // padding before the first pixel
	After    int // padding after the last

	// Ceil is the ceil_mode of PyTorch and ONNX: it rounds the number of outputs up, so the last window may reach
	// past the padding. That window is left out if it would start after the last pixel.
	Ceil bool
}

// Outputs returns the size of the result along a. It is 0 if the kernel is wider than the padded image.
// It panics if a field is negative, there is no kernel, or the sizes overflow an int.
func (a Axis) Outputs() int { return window.Spec(a).Check("conv.Axis.Outputs", "the axis").Outputs }

// Window says how a kernel slides over an image of Y.Size rows of X.Size pixels.
// For a signal in one dimension, leave Y zero.
type Window struct{ Y, X Axis }

// check panics unless w is sound, and a source and a destination with so many rows hold the same number of whole images.
func (w Window) check(function string, dstRows, xRows int) window.Geometry {
	return window.Check(function, window.Spec(w.Y), window.Spec(w.X), dstRows, xRows)
}
