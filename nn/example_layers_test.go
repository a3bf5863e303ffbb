package nn_test

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

// One image of two pixels and four channels, in two groups.
func ExampleGroupNorm() {
	x := nn.Matrix[float32]{Rows: 2, Cols: 4, Data: []float32{
		1, 1, 1000, 1004,
		3, 3, 1004, 1000,
	}}
	nn.GroupNorm(nil, x, x, 2, nn.GroupNormOptions{Gain: []float32{1, 1, 5, 5}, Activation: nn.WithReLU})
	fmt.Printf("%.2f\n", x.Data)
	// Output: [0.00 0.00 0.00 5.00 1.00 1.00 5.00 0.00]
}

// The usual preparation of a photograph: each of its colours, from 0 to 255, is moved to a range around zero.
func ExampleScaleShift() {
	pixels := nn.Matrix[float32]{Rows: 2, Cols: 3, Data: []float32{0, 128, 255, 64, 64, 64}}
	o := nn.ScaleShiftOptions{Scale: []float32{1. / 128, 1. / 128, 1. / 64}, Shift: []float32{-1, -1, -2}}
	nn.ScaleShift(nil, pixels, pixels, o)
	fmt.Println(pixels.Data)
	// Output: [-1 0 1.984375 -0.5 -0.5 -1]
}

// A whole LSTM over three steps, with one input and a state of one element.
func ExampleLSTMGates() {
	column := func(x ...float32) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: len(x), Cols: 1, Data: x} }
	inputWeights, stateWeights := nn.Pack(column(1, 0, 1, 0)), nn.Pack(column(0, 0, 0.5, 0)) // rows i, f, g and o
	bias := []float32{0, 2, 0, 2}                                                            // torch's two, added

	// The inputs' products don't wait for the state, so one call takes all the steps.
	inputs := column(1, 2, -1)
	gates := nn.Matrix[float32]{Rows: inputs.Rows, Cols: 4, Data: make([]float32, inputs.Rows*4)}
	nn.Linear(nil, gates, inputs, inputWeights, nn.LinearOptions{Bias: bias})

	hidden, cell := column(0), column(0)
	for t := range inputs.Rows {
		step := gates.Slice(t, t+1, 0, 4)
		nn.Linear(nil, step, hidden, stateWeights, nn.LinearOptions{Accumulate: true})
		nn.LSTMGates(nil, hidden, cell, step, cell)
		fmt.Printf("%.3f\n", hidden.Data)
	}
	// Output:
	// [0.445]
	// [0.770]
	// [0.686]
}

// A step of ONNX's GRU without linear_before_reset. With it, or for torch's, one product of all stateWeights and GRUGates do.
func ExampleGRUReset() {
	column := func(x ...float32) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: len(x), Cols: 1, Data: x} }
	row := func(n int) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: 1, Cols: n, Data: make([]float32, n)} }
	inputWeights, stateWeights := column(1, -1, 1), column(0, 0, 2) // rows r, z and n
	forInput := nn.Pack(inputWeights)
	forGates, forCandidate := nn.Pack(stateWeights.Slice(0, 2, 0, 1)), nn.Pack(stateWeights.Slice(2, 3, 0, 1))

	x, hidden := column(0), column(1)
	fromInput, fromState, resetState := row(3), row(3), row(1)
	nn.Linear(nil, fromInput, x, forInput, nn.LinearOptions{})
	nn.Linear(nil, fromState.Slice(0, 1, 0, 2), hidden, forGates, nn.LinearOptions{})
	nn.GRUReset(nil, resetState, fromInput, fromState, hidden)
	nn.Linear(nil, fromState.Slice(0, 1, 2, 3), resetState, forCandidate, nn.LinearOptions{})
	nn.GRUUpdate(nil, hidden, fromInput, fromState, hidden)
	fmt.Printf("%.3f\n", hidden.Data)
	// Output: [0.881]
}

func ExampleAttention_band() {
	column := func(x ...float32) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: len(x), Cols: 1, Data: x} }
	out, equal := column(0, 0, 0, 0), column(0, 0, 0, 0)
	// Each query averages its own value and one on each side.
	nn.Attention(nil, out, equal, equal, column(10, 20, 60, 100), nn.AttentionOptions{Heads: 1, Window: 2})
	fmt.Println(out.Data)
	// Output: [15 30 60 80]
}
