package conv

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/window"
)

// TransposedAxis says how a transposed convolution spreads pixels along the height or the width of an image.
// Tap k takes pixel i to output i*Stride + k*Dilation - Before.
//
// The zero TransposedAxis is one pixel under one tap. In any other, Kernel must be positive.
type TransposedAxis struct {
	Size     int // pixels of the input
	Kernel   int // taps
	Stride   int // outputs from one pixel to the next; 0 means 1
	Dilation int // outputs from one tap to the next; 0 means 1
	Before   int // outputs cut off at the start: PyTorch's padding, and ONNX's pads
	After    int // outputs cut off at the end
	Extra    int // outputs added at the end: their output_padding
}

// Outputs returns the size of the result along a: (Size-1)*Stride + (Kernel-1)*Dilation + 1 + Extra - Before - After.
// It is 0 if that is negative, or there are no pixels. It panics if a field is negative, there is no kernel, or the sizes overflow an int.
func (a TransposedAxis) Outputs() int {
	return a.check("conv.TransposedAxis.Outputs", "the axis").Outputs
}

// TransposedWindow says how a transposed convolution spreads an image of Y.Size rows of X.Size pixels.
// For a signal in one dimension, leave Y zero.
type TransposedWindow struct{ Y, X TransposedAxis }

// check fills in the defaults, and counts the outputs.
func (a TransposedAxis) check(function, name string) window.Axis {
	spec := window.Spec{Size: a.Size, Kernel: a.Kernel, Stride: a.Stride, Dilation: a.Dilation, Before: a.Before, After: a.After}
	if a.Extra < 0 || a.Extra > 0 && a.Kernel == 0 {
		panic(check.Message(function, name, " has a negative size, or no kernel: Kernel ", a.Kernel, ", Extra ", a.Extra))
	}
	checked := window.Axis{Spec: spec.Filled(function, name)}
	if checked.Size == 0 {
		return checked
	}
	spread, fits := window.Product(checked.Size-1, checked.Stride)
	if !fits || spread > math.MaxInt-checked.Span() || a.Extra > math.MaxInt-checked.Span()-spread {
		panic(check.Message(function, name, " overflows an int: Size ", a.Size, ", Kernel ", a.Kernel, ", Stride ", a.Stride,
			", Dilation ", a.Dilation, ", Extra ", a.Extra))
	}
	checked.Outputs = max(spread+checked.Span()+a.Extra-(a.Before+a.After), 0)
	return checked
}
