package rewrite

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func randomElementwiseGraph(seed int) *graph.Graph {
	random, b := rand.New(rand.NewPCG(uint64(seed), 1)), graph.Builder{Version: 24}
	values := []*graph.Value{b.Input("a", tensor.Float32), b.Input("b", tensor.Float32), b.Input("c", tensor.Float32)}
	pick := func() *graph.Value {
		if random.IntN(3) == 0 {
			return values[random.IntN(len(values))]
		}
		return values[len(values)-1]
	}
	oneOf := func(ops ...string) string { return ops[random.IntN(len(ops))] }
	for range 2 + random.IntN(30) {
		var v *graph.Value
		switch number := tensor.Scalar(float32(random.IntN(8)) / 2); random.IntN(9) {
		case 0, 1:
			v = b.Op(oneOf("Sin", "Tanh", "Sigmoid", "Abs", "Neg", "Relu", "Erf", "Gelu", "Mish", "Softsign", "Asinh", "Sign"), pick())
		case 2:
			v = b.Op(oneOf("LeakyRelu", "Elu", "HardSigmoid", "Swish"), pick(), graph.Attributes{"alpha": random.Float32()})
		case 3:
			v = b.Op(oneOf("Pow", "Clip", "Sub", "PRelu"), pick(), number)
		case 4:
			v = b.Op("Where", b.Op("Not", b.Op(oneOf("Less", "GreaterOrEqual"), pick(), pick())), pick(), pick())
		case 5:
			v = b.Op("Mul", pick(), b.Op("Cast", b.Op("Greater", pick(), number), graph.Attributes{"to": int64(tensor.Float32)}))
		default:
			v = b.Op(oneOf("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum"), pick(), pick())
		}
		values = append(values, v)
	}
	return b.Finish(values[len(values)-1], values[random.IntN(len(values))])
}

func TestChainsHaveTheBitsOfTheirNodes(t *testing.T) {
	random, total := rand.New(rand.NewPCG(1, 1)), 0
	for seed := range 150 {
		channels, length := []int{3, 64, 130}[random.IntN(3)], []int{1, 9, 70}[random.IntN(3)]
		choices := []*tensor.Tensor{
			widerFloats(random, 2, length, channels).Moved(-1, 1), widerFloats(random, 2, channels, length),
			widerFloats(random, channels, 1), widerFloats(random, 2, 1, length), widerFloats(random, 1).Expanded(length),
		}
		inputs := []*tensor.Tensor{choices[random.IntN(5)], choices[random.IntN(5)], choices[random.IntN(5)]}
		plain, _ := rewritten(t, randomElementwiseGraph(seed), nil)
		chained, applied := rewritten(t, randomElementwiseGraph(seed), []*rule{&chainElementwise})
		total += applied[chainElementwise.name]
		onnxtest.Same(t, fmt.Sprint("seed ", seed), onnxtest.Run(t, chained, inputs...), onnxtest.Run(t, plain, inputs...))
	}
	if total < 150 {
		t.Errorf("there were only %d chains", total)
	}
}

func TestWhereChainsEnd(t *testing.T) {
	s := speller{
		Builder:    graph.Builder{Version: 14},
		inputs:     map[string]*tensor.Tensor{"x": tensor.Vector[float32](1, 2), "a": tensor.Vector[float32](3, 4)},
		attributes: map[string]graph.Attributes{"float": {"to": int64(tensor.Float32)}},
	}
	for formula, want := range map[string][]string{
		"x + Pow(Sin(a * x), 2) / a":             {"Chain"},
		"Softmax(Tanh(x * a)) + Tanh(x * a)":     {"Chain", "Softmax", "Add"},
		"x * a + Sin(Sqrt(float:Cast(Size(x))))": {"Size", "Cast", "Chain", "Chain"},
	} {
		build, _ := s.spelled(formula, 0)
		if got := operatorsOf(t, build()); !slices.Equal(got, want) {
			t.Errorf("%s gave %v, want %v", formula, got, want)
		}
	}
}
