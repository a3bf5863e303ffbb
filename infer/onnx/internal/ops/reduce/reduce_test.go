package reduce_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/reduce"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type attributes = graph.Attributes

var (
	of     = onnxtest.Inputs
	ints   = tensor.Vector[int64]
	floats = tensor.Vector[float32]
)

func TestResultsAndErrors(t *testing.T) {
	nan, inf, minusZero := float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))
	onnxtest.Check(t, reduce.Operators, []onnxtest.Case{
		{Op: "ReduceMax", Inputs: of(floats(1, nan, 2)), Want: floats(nan)},
		{Op: "ReduceMax", Inputs: of(tensor.Vector[int8]()), Want: tensor.Vector[int8](-128)},
		{Op: "ReduceMin", Inputs: of(tensor.Vector[uint16]()), Want: tensor.Vector[uint16](65535)},
		{Op: "ReduceMean", Version: 7, Inputs: of(ints(-1, -2)), Attributes: attributes{"axes": []int64{0}}, Want: ints(-1)},
		{Op: "ReduceSum", Inputs: of(ints(1<<60, 1)), Want: ints(1<<60 + 1)},
		{Op: "ReduceL1", Inputs: of(floats(-1, 2)), Attributes: attributes{"noop_with_empty_axes": int64(1)}, Want: floats(1, 2)},
		{Op: "ReduceL2", Inputs: of(tensor.Vector[int32](3, 4)), Want: tensor.Vector[int32](5)},
		{Op: "ReduceLogSumExp", Inputs: of(floats(-inf, -inf)), Want: floats(-inf)},
		{Op: "ReduceLogSumExp", Inputs: of(floats(1000, -inf)), Want: floats(1000)},
		{Op: "ArgMin", Inputs: of(floats(0, nan, nan)), Want: ints(1)},
		{Op: "ArgMax", Inputs: of(floats(minusZero, 0)), Want: ints(0)},
		{Op: "TopK", Inputs: of(floats(1, nan, 2), ints(2)), Outputs: 2, Want: floats(nan, 2)},
		{
			Op: "TopK", Version: 9, Inputs: of(floats(minusZero, 0)), Attributes: attributes{"k": int64(1)}, Outputs: 2,
			Want: floats(minusZero),
		},
		{Op: "CumSum", Inputs: of(tensor.Vector[uint8](200, 100), ints(0)), Want: tensor.Vector[uint8](200, 44)},
		{Op: "NonZero", Inputs: of(floats(minusZero, nan, 0, 1)), Want: tensor.Of([]int64{1, 3}, 1, 2)},
		{Op: "Unique", Inputs: of(floats(nan, 1, nan, 1)), Want: floats(1, nan)},

		{Op: "ReduceSum", Inputs: of(floats(1), ints(1)), Error: "axis 1"},
		{Op: "ReduceSum", Inputs: of(tensor.Vector(true)), Error: "bool"},
		{Op: "ArgMax", Inputs: of(floats()), Error: "empty"},
		{Op: "TopK", Inputs: of(floats(1), ints(2)), Outputs: 2, Error: "k is 2"},
		{Op: "CumSum", Inputs: of(floats(1), ints(0, 0)), Error: "one value"},
	})
}

func TestSumsAlongAnyAxesInAnyLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		shape, axes := make([]int, 1+random.IntN(4)), []int64{}
		kept := make([]int, len(shape))
		for axis := range shape {
			shape[axis] = []int{1, 2, 3, 9, 17}[random.IntN(5)]
			kept[axis] = shape[axis]
			if random.IntN(2) == 0 || axis == len(shape)-1 && len(axes) == 0 {
				axes, kept[axis] = append(axes, int64(axis)), 1
			}
		}
		x, want := onnxtest.Random(random, tensor.Float32, shape...), tensor.Zeros(tensor.Float32, kept...)
		loop := tensor.NewLoop(x, want.Expanded(shape...))
		_, steps := loop.Run()
		loop.Each(0, x.Len(), func(at tensor.Places, n int) {
			for i := range n {
				tensor.Data[float32](want)[at[1]+i*steps[1]] += tensor.Data[float32](x)[at[0]+i]
			}
		})
		node := onnxtest.Node{Op: "ReduceSum", Inputs: of(x, ints(axes...))}
		onnxtest.Near(t, node.Run(t, reduce.Operators)[0], want, 1e-4)
	}
}
