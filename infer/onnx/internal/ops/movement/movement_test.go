package movement_test

import (
	"math"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type attributes = graph.Attributes

var (
	of     = onnxtest.Inputs
	ints   = tensor.Vector[int64]
	floats = tensor.Vector[float32]
)

func matrix(rows int, values ...float32) *tensor.Tensor {
	return tensor.Of(values, rows, len(values)/rows)
}

func TestResults(t *testing.T) {
	x, row := matrix(2, 1, 2, 3, 4, 5, 6), floats(1, 2, 3)
	onnxtest.Check(t, movement.Operators, []onnxtest.Case{
		{Op: "Reshape", Inputs: of(x, ints(0, 1, -1)), Want: x.Reshaped(2, 1, 3)},
		{Op: "Flatten", Inputs: of(tensor.Scalar(true)), Attributes: attributes{"axis": int64(0)}, Want: tensor.Of([]bool{true}, 1, 1)},
		{Op: "Squeeze", Version: 11, Inputs: of(x.Reshaped(1, 6, 1)), Attributes: attributes{"axes": []int64{-1}}, Want: x.Reshaped(1, 6)},
		{Op: "Unsqueeze", Version: 9, Inputs: of(row), Attributes: attributes{"axes": []int64{2, 0}}, Want: row.Reshaped(1, 3, 1)},
		{
			Op: "Slice", Version: 9, Inputs: of(x), Attributes: attributes{"starts": []int64{1, -2}, "ends": []int64{9, 9}},
			Want: matrix(1, 5, 6),
		},
		{Op: "Slice", Inputs: of(x, ints(-1), ints(math.MinInt64), ints(1), ints(-2)), Want: matrix(2, 3, 1, 6, 4)},
		{Op: "Slice", Inputs: of(row, ints(math.MaxInt64), ints(math.MinInt64), nil, ints(math.MinInt64)), Want: floats(3)},
		{Op: "Slice", Inputs: of(floats(), ints(-1), ints(-9), nil, ints(-1)), Want: floats()},
		{Op: "Split", Version: 11, Inputs: of(row), Attributes: attributes{"split": []int64{2, 1}}, Outputs: 2, Want: floats(1, 2)},
		{
			Op: "Concat", Inputs: of(floats(), x, x), Attributes: attributes{"axis": int64(1)},
			Want: matrix(2, 1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6),
		},
		{Op: "Tile", Inputs: of(matrix(1, 1, 2), ints(2, 2)), Want: matrix(2, 1, 2, 1, 2, 1, 2, 1, 2)},
		{Op: "Trilu", Inputs: of(x, tensor.Scalar[int64](math.MinInt64)), Want: x},
		{
			Op: "Pad", Version: 9, Inputs: of(row), Attributes: attributes{"pads": []int64{-1, 1}, "value": float32(9)},
			Want: floats(2, 3, 9),
		},
		{Op: "Pad", Inputs: of(row, ints(5, 0)), Attributes: attributes{"mode": "reflect"}, Want: floats(2, 1, 2, 3, 2, 1, 2, 3)},
		{Op: "Pad", Inputs: of(floats(), ints(1, 1)), Want: floats(0, 0)},
		{Op: "Gather", Inputs: of(x, tensor.Scalar[int32](-1)), Attributes: attributes{"axis": int64(1)}, Want: floats(3, 6)},
		{Op: "Gather", Inputs: of(tensor.Of([]int16{1, 2, 3, 4}, 2, 2), ints(1, 0)), Want: tensor.Of([]int16{3, 4, 1, 2}, 2, 2)},
		{Op: "GatherElements", Inputs: of(x, tensor.Of([]int32{1, -2}, 1, 2)), Want: matrix(1, 4, 2)},
		{Op: "GatherND", Inputs: of(x, tensor.Of([]int64{2, 0}, 2, 1)), Attributes: attributes{"batch_dims": int64(1)}, Want: floats(3, 4)},
		{Op: "ScatterND", Inputs: of(x, tensor.Of([]int64{-1, 1}, 2, 1), x), Want: matrix(2, 1, 2, 3, 4, 5, 6)},
		{Op: "ScatterElements", Inputs: of(ints(-2, 7), ints(0), ints(-1)), Attributes: attributes{"reduction": "mean"}, Want: ints(-2, 7)},
		{
			Op: "Range", Inputs: of(ints(math.MinInt64), ints(math.MaxInt64), ints(math.MaxInt64)),
			Want: ints(math.MinInt64, -1, math.MaxInt64-1),
		},
		{Op: "OneHot", Version: 9, Inputs: of(ints(-1, 1), ints(2), floats(3, 4)), Want: matrix(2, 3, 3, 3, 4)},
		{Op: "ConstantOfShape", Inputs: of(ints()), Want: tensor.Scalar[float32](0)},
	})
}

func TestErrors(t *testing.T) {
	x, huge := matrix(2, 1, 2, 3, 4, 5, 6), int64(1)<<40
	onnxtest.Check(t, movement.Operators, []onnxtest.Case{
		{Op: "Transpose", Inputs: of(x), Attributes: attributes{"perm": []int64{0, 2}}, Error: "no order"},
		{Op: "Reshape", Inputs: of(x, ints(-1, -1)), Error: "negative"},
		{Op: "Reshape", Inputs: of(x, ints(4, -1)), Error: "[4 -1]"},
		{Op: "Squeeze", Inputs: of(x, ints(0)), Error: "axis 0"},
		{Op: "Unsqueeze", Inputs: of(x, ints(1, 1)), Error: "twice"},
		{Op: "Expand", Inputs: of(x, ints(huge, 1, 1)), Error: "memory limit"},
		{Op: "Slice", Inputs: of(x, ints(0), ints(1), ints(0), ints(0)), Error: "step"},
		{Op: "Split", Inputs: of(x, ints(1, 2)), Outputs: 2, Error: "axis 0"},
		{Op: "Concat", Inputs: of(x, floats(1)), Attributes: attributes{"axis": int64(0)}, Error: "joined"},
		{Op: "Tile", Inputs: of(x, ints(huge, huge)), Error: "memory limit"},
		{Op: "Pad", Inputs: of(x, ints(0, math.MaxInt64, 0, math.MaxInt64)), Error: "memory limit"},
		{Op: "Pad", Inputs: of(x, ints(0, -2, 0, -2)), Error: "pads"},
		{Op: "Gather", Inputs: of(x, ints(0, 2)), Error: "index 2"},
		{Op: "GatherElements", Inputs: of(x, tensor.Of([]int64{0, 0, 0, 0}, 1, 4)), Error: "don't fit"},
		{Op: "ScatterND", Inputs: of(x, tensor.Of([]int64{0, -4}, 1, 2), floats(1)), Error: "index -4"},
		{Op: "TensorScatter", Inputs: of(x, matrix(2, 1, 2), ints(0, 3)), Attributes: attributes{"axis": int64(1)}, Error: "index 3"},
		{Op: "ConstantOfShape", Inputs: of(ints(huge)), Error: "memory limit"},
		{Op: "Range", Inputs: of(floats(0), floats(1), floats(0)), Error: "no end"},
		{Op: "Pack", Inputs: of(tensor.Vector[uint8](8)), Attributes: attributes{"bits": int64(3)}, Error: "code 8"},
	})
}
