package activated_test

import (
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestLayersWithActivations(t *testing.T) {
	const conv, gemm = "com.microsoft.FusedConv", "com.microsoft.FusedGemm"
	image := func(values ...float32) *tensor.Tensor { return tensor.Of(values, 1, 1, len(values)) }
	column := func(values ...float32) *tensor.Tensor { return tensor.Of(values, len(values), 1) }
	with := func(activation string, parameters ...float32) graph.Attributes {
		return graph.Attributes{"activation": activation, "activation_params": parameters}
	}
	of, x, w := onnxtest.Inputs, image(-2, 1, 4), image(2)
	onnxtest.Check(t, ops.Table().Operators, []onnxtest.Case{
		{Op: conv, Inputs: of(x, w, tensor.Vector[float32](1), x), Attributes: with("Relu"), Want: image(0, 4, 13)},
		{Op: conv, Inputs: of(x, w), Attributes: with("Clip", -1, 6), Want: image(-1, 2, 6)},
		{Op: conv, Inputs: of(x, w), Attributes: with("HardSigmoid", 0.125, 0.25), Want: image(0, 0.5, 1)},
		{Op: conv, Inputs: of(x, w), Attributes: with("Clip", 0), Error: "needs 2"},
		{Op: conv, Inputs: of(x, w), Attributes: with("Sqrt"), Error: "Sqrt"},
		{
			Op: gemm, Inputs: of(column(-2, 1), column(2)), Want: column(-3, 6),
			Attributes: graph.Attributes{"alpha": float32(3), "activation": "LeakyRelu", "activation_alpha": float32(0.25)},
		},
	})
}
