package rewrite

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// someScales returns positive ones, at which bytes stand for about 1.
func someScales(random *rand.Rand, shape ...int) *tensor.Tensor {
	scales := tensor.Zeros(tensor.Float32, shape...)
	for i := range scales.Len() {
		tensor.Data[float32](scales)[i] = float32(1+random.IntN(10)) / 1000
	}
	return scales
}

func TestIntegerSumsTakeInTheirScales(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		in, out, code := 1+random.IntN(9), 2+random.IntN(5), tensor.Bytes[random.IntN(2)]
		op, xShape, wShape := "MatMulInteger", []int{2, out, in}, []int{in, out}
		if random.IntN(2) == 0 {
			op, xShape, wShape = "ConvInteger", []int{2, in, 3, out + 1}, []int{out, in, 2, 2}
		}
		// A vector of scales is for the last axis, which is no convolution's channels.
		scaleShape := [][]int{{}, {out}, {out, 1}}[random.IntN(3)]
		if op == "ConvInteger" && len(scaleShape) == 2 {
			scaleShape = []int{out, 1, 1}
		}
		w, wZero, wScale := onnxtest.Random(random, code, wShape...), onnxtest.Random(random, code), someScales(random, scaleShape...)
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 20}
			x := b.Node("DynamicQuantizeLinear", 3, b.Input("x", tensor.Float32)).Outputs
			sums := b.Op("Cast", b.Op(op, x[0], w, x[2], wZero), graph.Attributes{"to": int64(tensor.Float32)})
			return b.Finish(b.Op("Relu", b.Op("Mul", sums, b.Op("Mul", x[1], wScale))))
		}
		applied := holds(t, &findScaledSums, 0, build, onnxtest.Random(random, tensor.Float32, xShape...))
		if want := len(scaleShape) == 0 || len(scaleShape) == 1 && op == "MatMulInteger"; (applied == 1) != want {
			t.Errorf("%s with scales of %v: applied %d times", op, scaleShape, applied)
		}
	}
}

func TestLayersTakeTheirCodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		// The weights are square, so that scales along the wrong axis would fit too.
		size, op := 2+random.IntN(6), []string{"MatMul", "Gemm", "Conv"}[random.IntN(3)]
		xShape, wShape, outputAxis, attributes := []int{3, size}, []int{size, size}, 1, graph.Attributes{}
		if op == "Conv" {
			xShape, wShape, outputAxis = []int{2, size, 4, 3}, []int{size, size, 2, 2}, 0
			attributes["pads"] = []int64{1, 0, 0, 1}
		} else if op == "Gemm" && random.IntN(2) == 0 {
			attributes["transB"], outputAxis = int64(1), 0
		}
		axis, scaleShape := random.IntN(2), [][]int{{}, {size}}[random.IntN(2)]
		givenAxis := int64(axis - random.IntN(2)*len(wShape))
		x := onnxtest.Random(random, tensor.Bytes[random.IntN(2)], xShape...)
		w := onnxtest.Random(random, tensor.Bytes[random.IntN(2)], wShape...)
		xScale, xZero := someScales(random), onnxtest.Random(random, x.Type)
		wScale, wZero := someScales(random, scaleShape...), onnxtest.Random(random, w.Type, scaleShape...)
		bias := onnxtest.Random(random, tensor.Float32, size)
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 20}
			arguments := []any{
				attributes,
				b.Op("DequantizeLinear", b.Input("x", x.Type), xScale, xZero),
				b.Op("DequantizeLinear", w, wScale, wZero, graph.Attributes{"axis": givenAxis}),
			}
			if op != "MatMul" {
				arguments = append(arguments, bias)
			}
			return b.Finish(b.Op(op, arguments...))
		}
		applied := holds(t, &findQuantizedLayer, 1e-5, build, x)
		if want := len(scaleShape) == 0 || axis == outputAxis; (applied == 1) != want {
			t.Errorf("%s with scales of %v along axis %d: applied %d times", op, scaleShape, givenAxis, applied)
		}
	}
}
