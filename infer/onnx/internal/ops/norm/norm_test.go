package norm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type with = graph.Attributes

var (
	of      = onnxtest.Inputs
	singles = tensor.Vector[float32]
	doubles = tensor.Vector[float64]
)

func shaped(x *tensor.Tensor, shape ...int) *tensor.Tensor { return x.Reshaped(shape...) }

func TestResultsAndErrors(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	cube, empty := tensor.Zeros(tensor.Float32, 1, 2, 2), tensor.Zeros(tensor.Float32, 1<<27, 0)
	pair, exactly := singles(1, 1), with{"epsilon": float32(0)}
	image, table := shaped(singles(1, 3, 10, 26), 1, 2, 2), shaped(singles(0, 2, 4, 0), 2, 2)
	ids := func(values ...int32) *tensor.Tensor { return tensor.Of(values, 1, len(values)) }
	onnxtest.Check(t, Operators, []onnxtest.Case{
		{Op: "Softmax", Inputs: of(singles(-inf, -inf)), Want: singles(nan, nan)},
		{Op: "Softmax", Inputs: of(singles(-inf, 5, -inf)), Want: singles(0, 1, 0)},
		{Op: "LogSoftmax", Inputs: of(singles(-inf, -inf)), Want: singles(nan, nan)},
		{Op: "LogSoftmax", Inputs: of(doubles(math.Inf(-1), 3)), Want: doubles(math.Inf(-1), 0)},
		{Op: "Softmax", Version: 12, Inputs: of(cube), Want: shaped(singles(0.25, 0.25, 0.25, 0.25), 1, 2, 2)},
		{Op: "Softmax", Inputs: of(cube), Attributes: with{"axis": int64(1)}, Want: shaped(singles(0.5, 0.5, 0.5, 0.5), 1, 2, 2)},
		{Op: "Hardmax", Inputs: of(singles(nan, 2, 2)), Want: singles(0, 1, 0)},
		{Op: "LpNormalization", Inputs: of(doubles(0x3p1000, 0x4p1000)), Want: doubles(0.6, 0.8)},
		{Op: "LpNormalization", Inputs: of(singles(0, 0)), Attributes: with{"p": int64(1)}, Want: singles(0, 0)},
		{Op: "InstanceNormalization", Inputs: of(image, pair, pair), Attributes: exactly, Want: shaped(singles(0, 2, 0, 2), 1, 2, 2)},
		{Op: "LayerNormalization", Version: 12, Inputs: of(singles(1, 3), pair), Attributes: exactly, Outputs: 3, Want: singles(-1, 1)},
		{Op: "SimplifiedLayerNormalization", Inputs: of(singles(-2, 2), doubles(3)), Attributes: exactly, Outputs: 2, Want: doubles(-3, 3)},
		{
			Op: "BatchNormalization", Version: 7, Inputs: of(image, table, table, table, shaped(singles(1, 1, 4, 4), 2, 2)),
			Attributes: with{"spatial": int64(0), "epsilon": float32(0)}, Want: shaped(singles(0, 4, 16, 0), 1, 2, 2),
		},
		{
			Op: "com.microsoft.EmbedLayerNormalization", Inputs: of(ids(0, 1), nil, table, table, nil, pair, pair, ids(1, 0)),
			Attributes: exactly, Outputs: 3, Want: shaped(singles(0, 2, 2, 0), 1, 2, 2),
		},

		{Op: "Softmax", Inputs: of(tensor.Scalar[float32](1)), Error: "axis"},
		{Op: "LayerNormalization", Inputs: of(pair, singles(1, 2, 3)), Error: "broadcast"},
		{Op: "InstanceNormalization", Inputs: of(pair, pair, pair), Error: "channels"},
		{Op: "InstanceNormalization", Inputs: of(image, pair, pair), Attributes: with{"epsilon": float32(-1)}, Error: "epsilon"},
		{Op: "GroupNormalization", Inputs: of(image, pair, pair), Attributes: with{"num_groups": int64(3)}, Error: "divide"},
		{Op: "GroupNormalization", Inputs: of(image, pair, pair), Attributes: with{"num_groups": int64(0)}, Error: "0 groups"},
		{Op: "BatchNormalization", Inputs: of(image, pair, pair, singles(1), pair), Error: "2 channels"},
		{Op: "BatchNormalization", Inputs: of(image, pair, pair, pair, pair), Outputs: 3, Error: "training_mode"},
		{Op: "NegativeLogLikelihoodLoss", Inputs: of(table, tensor.Vector[int64](0, 2)), Error: "target 2"},
		{Op: "SoftmaxCrossEntropyLoss", Inputs: of(table, tensor.Vector[int64](0)), Error: "targets"},
		{Op: "com.microsoft.EmbedLayerNormalization", Inputs: of(ids(2), nil, table, table, nil, pair, pair), Error: "id 2"},
		{Op: "com.microsoft.EmbedLayerNormalization", Inputs: of(ids(0, 0, 0), nil, table, table, nil, pair, pair), Error: "positions"},
		{Op: "com.microsoft.SkipLayerNormalization", Inputs: of(pair, table, pair), Error: "broadcast"},
	})
	for _, op := range []string{"Softmax", "LogSoftmax", "Hardmax", "LpNormalization"} {
		b := graph.Builder{Version: 22}
		r := onnxtest.Compile(t, Operators, nil, b.Finish(b.Op(op, b.Input("x", tensor.Float32))))
		onnxtest.Same(t, op, onnxtest.Run(t, r, empty), of(empty))
	}
}

// TestFloat32AgreesWithFloat64 holds the kernels, in any layout, to the plain formulas.
func TestFloat32AgreesWithFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 6 {
		shape := []int{1 + random.IntN(3), 6, 3 + random.IntN(30), 5}[:3+random.IntN(2)]
		axis := random.IntN(len(shape))
		values := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
		x, row, last, channel := values(shape...), values(shape[axis:]...), values(shape[len(shape)-1]), values(6)
		along, variance := with{"axis": int64(axis)}, singles(1, 2, 3, 4, 5, 6)
		for _, n := range []onnxtest.Node{
			{Op: "Softmax", Inputs: of(x), Attributes: along},
			{Op: "LogSoftmax", Version: 11, Inputs: of(x), Attributes: along},
			{Op: "Hardmax", Inputs: of(x), Attributes: along},
			{Op: "LpNormalization", Inputs: of(x), Attributes: along},
			{Op: "LayerNormalization", Inputs: of(x, row, last), Attributes: along, Outputs: 3},
			{Op: "LayerNormalization", Inputs: of(x, x, last)},
			{Op: "RMSNormalization", Inputs: of(x, row), Attributes: along},
			{Op: "MeanVarianceNormalization", Inputs: of(x), Attributes: with{"axes": []int64{-1, 0}}},
			{Op: "InstanceNormalization", Inputs: of(x, channel, variance)},
			{Op: "GroupNormalization", Inputs: of(x, channel, variance), Attributes: with{"num_groups": int64(2)}},
			{Op: "GroupNormalization", Version: 18, Inputs: of(x, values(3), values(3)), Attributes: with{"num_groups": int64(3)}},
			{Op: "BatchNormalization", Version: 9, Inputs: of(x, channel, variance, channel, variance), Outputs: 1 + 4*random.IntN(2)},
			{Op: "com.microsoft.SkipLayerNormalization", Inputs: of(x, values(shape[1:]...), last, last, last), Outputs: 4},
		} {
			t.Run(n.Op, func(t *testing.T) {
				got := n.Run(t, Operators)
				n.Inputs = slices.Clone(n.Inputs)
				for i, input := range n.Inputs {
					n.Inputs[i] = widened(input)
				}
				for i, want := range n.Run(t, Operators) {
					onnxtest.Near(t, widened(got[i]), widened(want), 2e-5)
				}
			})
		}
	}
}

func widened(x *tensor.Tensor) *tensor.Tensor { return tensor.Of(x.Floats(), x.Shape...) }

func TestMicrosoftsGroupNormsAreTheStandardOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	x, gain, bias := onnxtest.Random(random, tensor.Float32, 2, 4, 3, 5), singles(1, 2, 3, 4), singles(0, 1, 0, -1)
	standard := onnxtest.Node{Op: "GroupNormalization", Inputs: of(x, gain, bias), Attributes: with{"num_groups": int64(2)}}
	want := standard.Run(t, Operators)[0]
	first := with{"groups": int64(2), "activation": int64(0), "channels_last": int64(0)}
	plain := onnxtest.Node{Op: "com.microsoft.GroupNorm", Inputs: of(x, gain, bias), Attributes: first}
	onnxtest.Near(t, plain.Run(t, Operators)[0], want, 0)

	// This skip and this bias add the same to all of a group, which changes nothing.
	inputs := of(x.Moved(1, -1).Clone(), gain, bias, shaped(singles(1, 0, 3, 3, 2, 1, 0, 0), 2, 4), singles(0, 1, 1, 1))
	last := with{"groups": int64(2), "activation": int64(1)}
	got := onnxtest.Node{Op: "com.microsoft.SkipGroupNorm", Inputs: inputs, Attributes: last, Outputs: 2}.Run(t, Operators)
	for i, value := range tensor.Data[float32](want) {
		tensor.Data[float32](want)[i] = value / float32(1+math.Exp(-float64(value)))
	}
	onnxtest.Near(t, got[0], want.Moved(1, -1), 1e-5)
}
