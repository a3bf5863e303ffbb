package attention_test

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/attention"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The node tests hold the steps to ONNX's reference. This holds the kernel to the steps, which a fourth output asks for.
func TestTheKernelAgreesWithTheSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		size := func() int { return 1 + random.IntN(4) }
		some := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
		batch, kvHeads, queries, keys, past, width := size(), size(), size(), size(), size()-1, size()
		heads := kvHeads * size()
		node := onnxtest.Node{Op: "Attention", Attributes: graph.Attributes{
			"is_causal": random.Int64N(2), "left_window_size": random.Int64N(3) - 1, "softcap": float32(random.IntN(2)),
		}}
		k, v := some(batch, kvHeads, keys, width), some(batch, kvHeads, keys, 2)
		node.Inputs = onnxtest.Inputs(some(batch, heads, queries, width), k, v, nil)
		if shape := []int{batch, heads, queries, past + keys}[random.IntN(5):]; len(shape) > 0 {
			node.Inputs[3] = onnxtest.Random(random, []tensor.Type{tensor.Float32, tensor.Bool}[random.IntN(2)], shape...)
		}
		if past > 0 {
			node.Inputs = append(node.Inputs, some(batch, kvHeads, past, width), some(batch, kvHeads, past, 2))
		}
		got := node.Run(t, attention.Operators)[0]
		node.Outputs = 4
		onnxtest.Near(t, got, node.Run(t, attention.Operators)[0], 1e-5)
	}
}

func TestErrors(t *testing.T) {
	zeros := func(shape ...int) *tensor.Tensor { return tensor.Zeros(tensor.Float32, shape...) }
	x, of := zeros(1, 2, 3, 4), onnxtest.Inputs
	onnxtest.Check(t, attention.Operators, []onnxtest.Case{
		{Op: "Attention", Inputs: of(x, zeros(1, 2, 3, 5), x), Error: "don't fit"},
		{Op: "Attention", Inputs: of(zeros(1, 3, 4), zeros(1, 3, 4), zeros(1, 3, 4)), Error: "0 heads"},
		{Op: "Attention", Inputs: of(x, x, x, zeros(3, 4)), Error: "broadcast"},
		{Op: "Attention", Inputs: of(x, x, x, nil, nil, nil, tensor.Vector[int64](4)), Error: "length 4"},
	})
}
