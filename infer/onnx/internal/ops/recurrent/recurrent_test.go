package recurrent_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/recurrent"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var gatesOf = map[string]int{"RNN": 1, "GRU": 3, "LSTM": 4}

const steps, batch, in = 4, 3, 2

// eachLayer calls f on random layers of every kind, which have biases and first states.
func eachLayer(t *testing.T, f func(t *testing.T, n onnxtest.Node)) {
	random := rand.New(rand.NewPCG(1, 1))
	some := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
	for _, op := range []string{"RNN", "GRU", "LSTM"} {
		for i := range 6 {
			direction, directions := []string{"forward", "reverse", "bidirectional"}[i%3], 1+i%3/2
			width := 1 + random.IntN(9)
			rows := gatesOf[op] * width
			n := onnxtest.Node{Op: op, Outputs: 2, Attributes: graph.Attributes{"direction": direction}}
			n.Inputs = onnxtest.Inputs(some(steps, batch, in), some(directions, rows, in), some(directions, rows, width),
				some(directions, 2*rows), nil, some(directions, batch, width))
			switch op {
			case "GRU":
				n.Attributes["linear_before_reset"] = int64(i % 2)
			case "LSTM":
				n.Inputs, n.Outputs = append(n.Inputs, some(directions, batch, width)), 3
			}
			t.Run(op, func(t *testing.T) { f(t, n) })
		}
	}
}

// A clip that nothing reaches takes a layer off the kernels' gates.
func TestTheKernelsAgreeWithTheSteps(t *testing.T) {
	eachLayer(t, func(t *testing.T, n onnxtest.Node) {
		want := n.Run(t, recurrent.Operators)
		n.Attributes["clip"] = float32(1000)
		for i, got := range n.Run(t, recurrent.Operators) {
			onnxtest.Near(t, got, want[i], 1e-5)
		}
	})
}

func TestEachSequenceRunsAsIfAlone(t *testing.T) {
	eachLayer(t, func(t *testing.T, n onnxtest.Node) {
		lengths := [batch]int32{2, 0, steps}
		n.Inputs[4] = tensor.Vector(lengths[:]...)
		together := n.Run(t, recurrent.Operators)
		for i, length := range lengths {
			alone, length := n, int(length)
			alone.Inputs = onnxtest.Inputs(n.Inputs[0].Sliced(0, 0, length, 1).Sliced(1, i, 1, 1).Clone())
			alone.Inputs = append(alone.Inputs, n.Inputs[1], n.Inputs[2], n.Inputs[3], nil)
			for _, state := range n.Inputs[5:] {
				alone.Inputs = append(alone.Inputs, state.Sliced(1, i, 1, 1).Clone())
			}
			want := alone.Run(t, recurrent.Operators)
			y := together[0].Sliced(2, i, 1, 1)
			onnxtest.Near(t, y.Sliced(0, 0, length, 1), want[0], 0)
			rest := y.Sliced(0, length, steps-length, 1)
			onnxtest.Near(t, rest, tensor.Zeros(rest.Type, rest.Shape...), 0)
			for output := 1; output < n.Outputs; output++ {
				onnxtest.Near(t, together[output].Sliced(1, i, 1, 1), want[output], 0)
				if length == 0 {
					onnxtest.Near(t, want[output], tensor.Zeros(y.Type, want[output].Shape...), 0)
				}
			}
		}
	})
}

func TestTheBatchMayComeFirst(t *testing.T) {
	eachLayer(t, func(t *testing.T, n onnxtest.Node) {
		want := n.Run(t, recurrent.Operators)
		n.Attributes["layout"] = int64(1)
		for i := range n.Inputs {
			if i == 0 || i >= 5 {
				n.Inputs[i] = n.Inputs[i].Moved(0, 1).Clone()
			}
		}
		for i, got := range n.Run(t, recurrent.Operators) {
			onnxtest.Near(t, got, want[i].Moved(-2, 0), 0)
		}
	})
}

func TestActivations(t *testing.T) {
	x, w, r := tensor.Of([]float32{-1, 2}, 1, 2, 1), tensor.Of([]float32{1}, 1, 1, 1), tensor.Zeros(tensor.Float32, 1, 1, 1)
	for name, want := range map[string][2]float64{
		"Relu": {0, 2}, "LeakyRelu": {-0.5, 2}, "Affine": {-0.25, 1.25}, "HardSigmoid": {0, 1}, "ThresholdedRelu": {0, 2},
		"Softsign": {-0.5, 2.0 / 3}, "Elu": {math.Expm1(-1) / 2, 2}, "ScaledTanh": {math.Tanh(-0.25) / 2, math.Tanh(0.5) / 2},
		"Softplus": {math.Log1p(math.Exp(-1)), math.Log1p(math.Exp(2))},
	} {
		a := graph.Attributes{"activations": []string{name}, "activation_alpha": []float32{0.5}, "activation_beta": []float32{0.25}}
		got := onnxtest.Node{Op: "RNN", Inputs: onnxtest.Inputs(x, w, r), Attributes: a}.Run(t, recurrent.Operators)[0]
		onnxtest.Near(t, got, tensor.Of([]float32{float32(want[0]), float32(want[1])}, 1, 1, 2, 1), 1e-6)
	}
}

func TestErrors(t *testing.T) {
	zeros := func(shape ...int) *tensor.Tensor { return tensor.Zeros(tensor.Float32, shape...) }
	of, x, w := onnxtest.Inputs, zeros(2, 1, 3), zeros(1, 3, 3)
	onnxtest.Check(t, recurrent.Operators, []onnxtest.Case{
		{Op: "LSTM", Inputs: of(x, w, w), Error: "4 gates"},
		{Op: "RNN", Inputs: of(zeros(2, 1, 4), w, w), Error: "X is [2 1 4]"},
		{Op: "RNN", Inputs: of(x, w, w, nil, tensor.Vector[int32](3)), Error: "length 3"},
		{Op: "RNN", Inputs: of(x, w, w, nil, nil, zeros(1, 2, 3)), Error: "differ"},
		{Op: "RNN", Inputs: of(x, w, w), Attributes: graph.Attributes{"hidden_size": int64(2)}, Error: "hidden_size 2"},
		{Op: "RNN", Inputs: of(x, w, w), Attributes: graph.Attributes{"activations": []string{"Sqrt"}}, Error: "sqrt"},
		{Op: "GRU", Inputs: of(x, w, w), Attributes: graph.Attributes{"activations": []string{"Tanh"}}, Error: "2 are needed"},
	})
}
