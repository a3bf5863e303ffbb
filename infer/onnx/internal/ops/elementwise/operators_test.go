package elementwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type with = graph.Attributes

var (
	of      = onnxtest.Inputs
	int8s   = tensor.Vector[int8]
	int32s  = tensor.Vector[int32]
	int64s  = tensor.Vector[int64]
	uint64s = tensor.Vector[uint64]
	singles = tensor.Vector[float32]
	doubles = tensor.Vector[float64]
	truths  = tensor.Vector[bool]

	nan, inf, minusZero = float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))
)

func halves(values ...float32) *tensor.Tensor {
	rounded := make([]hilo.Float16, len(values))
	hilo.Convert(rounded, values)
	return tensor.Vector(rounded...)
}

func to(t tensor.Type) with { return with{"to": int64(t)} }

func TestEdgesOfArithmetic(t *testing.T) {
	onnxtest.Check(t, Operators, []onnxtest.Case{
		{Op: "Div", Inputs: of(int8s(-128, 5, -11), int8s(-1, 0, 3)), Want: int8s(-128, 0, -3)},
		{Op: "Mod", Inputs: of(int8s(-128, 5, -11, 11), int8s(-1, 0, 3, -3)), Want: int8s(0, 0, 1, -1)},
		{Op: "Mod", Inputs: of(singles(0, -1, inf, 5), singles(-2, inf, 2, 0)), Want: singles(minusZero, inf, nan, nan)},
		{Op: "Mod", Inputs: of(int32s(-11), int32s(3)), Attributes: with{"fmod": int64(1)}, Want: int32s(-2)},
		{Op: "BitShift", Inputs: of(int8s(-8, -8, 8), int8s(1, -1, 9)), Attributes: with{"direction": "RIGHT"}, Want: int8s(-4, -1, 0)},
		{Op: "BitwiseNot", Inputs: of(uint64s(1)), Want: uint64s(math.MaxUint64 - 1)},
		{Op: "Abs", Inputs: of(int8s(-128, -3)), Want: int8s(-128, 3)},
		{Op: "Sign", Inputs: of(uint64s(0, math.MaxUint64)), Want: uint64s(0, 1)},
		{Op: "Pow", Inputs: of(int64s(3, -1, 2, 0), int8s(39, -3, -1, -1)), Want: int64s(4052555153018976267, -1, 0, 0)},
		{Op: "Pow", Inputs: of(int32s(10, 49), singles(9, 0.5)), Want: int32s(1e9, 7)},
		{Op: "Pow", Inputs: of(singles(-1, -1), int64s(1<<24+1)), Want: singles(-1, -1)},
		{Op: "Pow", Inputs: of(halves(-3), tensor.Scalar[int64](3)), Want: halves(-27)},
		{Op: "Max", Inputs: of(singles(nan, 1), singles(1, nan), singles(2)), Want: singles(nan, nan)},
		{Op: "Mean", Inputs: slices.Repeat(of(halves(60000), halves(1, 60000)), 10), Want: halves(30000.5, 60000)},
		{Op: "Clip", Version: 7, Inputs: of(singles(-inf, 5)), Attributes: with{"max": float32(2)}, Want: singles(-math.MaxFloat32, 2)},
		{Op: "Clip", Inputs: of(int64s(math.MinInt64, 5), nil, int64s(2)), Want: int64s(math.MinInt64, 2)},
		{Op: "Clip", Inputs: of(doubles(0, 9), doubles(3), doubles(1)), Want: doubles(1, 1)},
		{Op: "PRelu", Inputs: of(int32s(-2, 2), int32s(3)), Want: int32s(-6, 2)},
		{Op: "Mish", Inputs: of(singles(100, inf, -200)), Want: singles(100, inf, minusZero)},
		{Op: "Equal", Inputs: of(halves(nan, minusZero), halves(nan, 0)), Want: truths(false, true)},
		{Op: "Where", Inputs: of(truths(true, false), truths(false), truths(true)), Want: truths(false, true)},
		{Op: "Add", Inputs: of(tensor.Zeros(tensor.Float32, 0, 1), singles(1, 2)), Want: tensor.Zeros(tensor.Float32, 0, 2)},
		{Op: "Dropout", Version: 7, Inputs: of(singles(3)), Attributes: with{"ratio": float32(0.9)}, Outputs: 2, Want: singles(3)},
		{Op: "com.microsoft.BiasSplitGelu", Inputs: of(singles(1, 2, 19, -30), singles(1, 1, 1, 0)), Want: singles(40, minusZero)},

		{Op: "Add", Inputs: of(singles(1, 2), singles(1, 2, 3)), Error: "broadcast"},
		{Op: "Add", Inputs: of(singles(1), doubles(1)), Error: "both"},
		{Op: "Sin", Inputs: of(int32s(1)), Error: "int32"},
		{Op: "Clip", Inputs: of(singles(1, 2), singles(1, 2)), Error: "one value"},
		{Op: "BitShift", Inputs: of(int8s(1), int8s(1)), Error: "direction"},
		{Op: "Gelu", Inputs: of(singles(1)), Attributes: with{"approximate": "sigmoid"}, Error: "sigmoid"},
		{Op: "Dropout", Inputs: of(singles(1), singles(1), truths(true)), Error: "ratio"},
		{Op: "com.microsoft.BiasSplitGelu", Inputs: of(singles(1), singles(1)), Error: "even"},
		{Op: "RandomNormal", Attributes: with{"shape": []int64{1 << 20, 1 << 20}}, Error: "limit"},
		{Op: "RandomUniformLike", Inputs: of(int32s(1)), Error: "int32"},
		{Op: "Multinomial", Inputs: of(tensor.Zeros(tensor.Float32, 1, 0)), Error: "classes"},
	})
}

func TestCastsOutOfRangeAreTheSameEverywhere(t *testing.T) {
	x := singles(nan, inf, -inf, -1.9, 300)
	onnxtest.Check(t, Operators, []onnxtest.Case{
		{Op: "Cast", Inputs: of(x), Attributes: to(tensor.Int32), Want: int32s(0, math.MaxInt32, math.MinInt32, -1, 300)},
		{Op: "Cast", Inputs: of(x), Attributes: to(tensor.Int64), Want: int64s(0, math.MaxInt64, math.MinInt64, -1, 300)},
		{Op: "Cast", Inputs: of(x), Attributes: to(tensor.Uint8), Want: tensor.Vector[uint8](0, 255, 0, 255, 44)},
		{Op: "Cast", Inputs: of(doubles(1<<63, 1e30)), Attributes: to(tensor.Uint64), Want: uint64s(1<<63, math.MaxUint64)},
		{Op: "Cast", Inputs: of(singles(nan, minusZero, 0.1)), Attributes: to(tensor.Bool), Want: truths(true, false, true)},
		{Op: "Cast", Inputs: of(int32s(256, 200)), Attributes: to(tensor.Int8), Want: int8s(0, -56)},
		{Op: "Cast", Inputs: of(int64s(1<<60 + 1<<36 + 1)), Attributes: to(tensor.Float32), Want: singles(1<<60 + 1<<37)},
		{Op: "CastLike", Inputs: of(int32s(70000, 2049), halves()), Want: halves(inf, 2048)},
		{Op: "BitCast", Inputs: of(singles(1)), Attributes: to(tensor.Int32), Want: int32s(0x3f800000)},
		{Op: "BitCast", Inputs: of(singles(1)), Attributes: to(tensor.Int8), Error: "size"},
		{Op: "Cast", Inputs: of(singles(1)), Attributes: to(8), Error: "string"},
		{Op: "Cast", Inputs: of(singles(1)), Attributes: to(tensor.Undefined), Error: "output of type undefined"},
	})
}

func TestCastsBetweenAllTypes(t *testing.T) {
	cast := func(x *tensor.Tensor, target tensor.Type) *tensor.Tensor {
		return onnxtest.Node{Op: "Cast", Inputs: of(x), Attributes: to(target)}.Run(t, Operators)[0]
	}
	for _, from := range anything {
		for _, target := range anything {
			want := []float64{0, 1, 100}
			if from == tensor.Bool || target == tensor.Bool {
				want[2] = 1
			}
			if got := cast(cast(doubles(0, 1, 100), from), target); got.Type != target || !slices.Equal(got.Floats(), want) {
				t.Errorf("from %v to %v: got %v", from, target, got.Floats())
			}
		}
	}
}

func TestFloat64AgreesWithFloat32(t *testing.T) {
	x := onnxtest.Random(rand.New(rand.NewPCG(1, 1)), tensor.Float32, 50)
	for i := range tensor.Data[float32](x) {
		tensor.Data[float32](x)[i] *= float32(i) / 8
	}
	for _, r := range rows {
		if r.signature != one || r.isTest || r.domain != "" || !r.types.Has(tensor.Float64) {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			single := onnxtest.Node{Op: r.name, Version: r.since, Inputs: of(x)}.Run(t, Operators)[0]
			double := onnxtest.Node{Op: r.name, Version: r.since, Inputs: of(doubles(x.Floats()...))}.Run(t, Operators)[0]
			onnxtest.Near(t, doubles(single.Floats()...), double, 1e-6)
		})
	}
}

func TestRepeatedInputsGiveAWholeResult(t *testing.T) {
	b := graph.Builder{Version: 14}
	r := onnxtest.Compile(t, Operators, nil, b.Finish(b.Op("Sub", b.Input("a", tensor.Float32), b.Input("b", tensor.Float32))))
	got := onnxtest.Run(t, r, singles(5, 6).Expanded(2, 2), singles(1).Expanded(2))
	onnxtest.Same(t, "the difference", got, of(tensor.Of([]float32{4, 5, 4, 5}, 2, 2)))
}
