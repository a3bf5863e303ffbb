package conv_test

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/nn"
)

// A ResNet's basic block, ReLU(x + conv(ReLU(conv(x)))), with its batch norms folded into the weights and the bias.
func ExampleConvolve() {
	const side, channels = 4, 8
	filled := func(rows, cols int, value float32) hilo.Matrix[float32] {
		return hilo.Matrix[float32]{Rows: rows, Cols: cols, Data: slices.Repeat([]float32{value}, rows*cols)}
	}
	first := conv.Pack(filled(channels, channels*3*3, 0.125), 3, 3, 1)
	second := conv.Pack(filled(channels, channels*3*3, 0.25), 3, 3, 1)
	bias := filled(1, channels, -4).Data
	axis := conv.Axis{Size: side, Kernel: 3, Before: 1, After: 1}
	window := conv.Window{Y: axis, X: axis}

	x, hidden := filled(side*side, channels, 1), filled(side*side, channels, 0)
	conv.Convolve(nil, hidden, x, first, window, conv.Options{Bias: bias, Activation: nn.WithReLU})
	conv.Convolve(nil, x, hidden, second, window, conv.Options{Bias: bias, Residual: x, Activation: nn.WithReLU})

	fmt.Println(x.Row(0)[0], x.Row(1)[0], x.Row(side + 1)[0]) // a corner, an edge, and the middle
	// Output: 15 29 53
}
