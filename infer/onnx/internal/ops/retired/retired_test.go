package retired_test

import (
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestRetiredOperators(t *testing.T) {
	type attributes = graph.Attributes
	image := func(channels, height int, values ...float32) *tensor.Tensor {
		return tensor.Of(values, 1, channels, height, len(values)/channels/height)
	}
	of, floats := onnxtest.Inputs, tensor.Vector[float32]
	x, factors := of(image(1, 3, 0, 1, 2, 3, 4, 5, 6, 7, 8)), attributes{"alpha": float32(2), "beta": float32(100)}
	cases := []onnxtest.Case{
		{Op: "Affine", Inputs: of(floats(1, -3)), Attributes: factors, Want: floats(102, 94)},
		{Op: "ScaledTanh", Inputs: of(floats(1, -3)), Attributes: factors, Want: floats(2, -2)},
		{Op: "ParametricSoftplus", Inputs: of(floats(1, -3)), Attributes: factors, Want: floats(200, 0)},
		{Op: "ScaledTanh", Inputs: x, Error: "alpha"},
		{Op: "Scale", Inputs: of(floats(1, -3)), Attributes: attributes{"scale": float32(2)}, Want: floats(2, -6)},
		{Op: "ThresholdedRelu", Inputs: of(floats(1, 3)), Want: floats(0, 3)},
		{
			Op: "ImageScaler", Inputs: of(image(2, 1, 1, 2, 3, 4)), Want: image(2, 1, 12, 14, 26, 28),
			Attributes: attributes{"scale": float32(2), "bias": []float32{10, 20}},
		},
		{Op: "DynamicSlice", Inputs: of(floats(1, 2, 3), tensor.Vector[int64](1), tensor.Vector[int64](9)), Want: floats(2, 3)},
		{Op: "Crop", Inputs: x, Attributes: attributes{"border": []int64{1, 0, 0, 1}}, Want: image(1, 2, 1, 2, 4, 5)},
		{Op: "Crop", Inputs: x, Attributes: attributes{"border": []int64{1, 0, 0, 1}, "scale": []int64{1, 2}}, Want: image(1, 1, 1, 2)},
		{Op: "Crop", Inputs: x, Attributes: attributes{"border": []int64{1, 0, 0, -1}}, Error: "border"},
	}
	for i := range cases {
		cases[i].Version = 7
	}
	onnxtest.Check(t, ops.Table().Operators, cases)
}
