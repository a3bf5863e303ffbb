package quantized_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type attributes = graph.Attributes

var (
	operators = ops.Table().Operators
	of        = onnxtest.Inputs
	one       = tensor.Scalar[float32](1)
	half      = tensor.Scalar[float32](0.5)
	noOffset  = tensor.Scalar[uint8](0)
)

func matrix[T tensor.Element](rows int, values ...T) *tensor.Tensor {
	return tensor.Of(values, rows, len(values)/rows)
}

func floats(values ...float32) *tensor.Tensor { return tensor.Vector(values...) }

func run(t *testing.T, op string, a attributes, inputs ...*tensor.Tensor) *tensor.Tensor {
	t.Helper()
	return onnxtest.Node{Op: op, Attributes: a, Inputs: inputs}.Run(t, operators)[0]
}

func TestConversions(t *testing.T) {
	blocks, empty := attributes{"axis": int64(0), "block_size": int64(2)}, floats()
	onnxtest.Check(t, operators, []onnxtest.Case{
		{Op: "QuantizeLinear", Inputs: of(floats(0.5, 1.5, -1, 300), one), Want: tensor.Vector[uint8](0, 2, 0, 255)},
		{Op: "QuantizeLinear", Inputs: of(floats(-1e9, 1e9), one, tensor.Scalar[int16](5)), Want: tensor.Vector[int16](-32768, 32767)},
		{Op: "QuantizeLinear", Inputs: of(floats(2, 4, 8), floats(1, 4)), Attributes: blocks, Want: tensor.Vector[uint8](2, 4, 2)},
		{Op: "QuantizeLinear", Inputs: of(empty, empty), Attributes: blocks, Want: tensor.Vector[uint8]()},
		{Op: "QuantizeLinear", Inputs: of(floats(1, 2, 3), floats(1, 2, 3)), Attributes: blocks, Error: "broadcast"},
		{Op: "QuantizeLinear", Inputs: of(one, one, tensor.Scalar[int32](0)), Error: "codes of type int32"},
		{
			Op: "DequantizeLinear", Inputs: of(matrix[int8](1, -128, 3), floats(1, 2), tensor.Vector[int8](127, 1)),
			Want: matrix[float32](1, -255, 4),
		},
		{Op: "DequantizeLinear", Inputs: of(tensor.Vector[int32](1<<30, -2), half), Want: floats(1<<29, -1)},
		{Op: "DequantizeLinear", Inputs: of(tensor.Vector[int8](1, 2), floats(1, 2)), Error: "axis 1"},
	})
}

func TestARangeOfZero(t *testing.T) {
	got := onnxtest.Node{Op: "DynamicQuantizeLinear", Inputs: of(floats(0, 0)), Outputs: 3}.Run(t, operators)
	onnxtest.Same(t, "the outputs", got, of(tensor.Vector[uint8](0, 0), one, noOffset))
}

// One scale goes to the kernels, and the same one for each column goes the general way.
func TestTheKernelsConvertAsTheGeneralWay(t *testing.T) {
	random, inf := rand.New(rand.NewPCG(1, 1)), float32(math.Inf(1))
	for _, code := range tensor.Bytes {
		x := onnxtest.Random(random, tensor.Float32, 3, 40)
		copy(tensor.Data[float32](x), []float32{inf, -inf, 1.0 / 256, 3.0 / 256, -5.0 / 256, 3e38})
		scale, zero := tensor.Scalar[float32](1.0/128), onnxtest.Random(random, code)
		scales, zeros := scale.Expanded(40).Clone(), zero.Expanded(40).Clone()
		codes := run(t, "QuantizeLinear", nil, x, scale, zero)
		onnxtest.Near(t, codes, run(t, "QuantizeLinear", nil, x, scales, zeros), 0)
		onnxtest.Near(t, run(t, "DequantizeLinear", nil, codes, scale, zero), run(t, "DequantizeLinear", nil, codes, scales, zeros), 0)
	}
}

func TestProducts(t *testing.T) {
	x, xZero := matrix[uint8](1, 130, 125), tensor.Scalar[uint8](128)
	w, wZero := matrix[int8](2, 4, -2), tensor.Scalar[int8](1)
	image, kernel, bias := x.Reshaped(1, 1, 2), w.Reshaped(1, 1, 2), tensor.Vector[int32](1)
	onnxtest.Check(t, operators, []onnxtest.Case{
		{Op: "MatMulInteger", Inputs: of(x, w, xZero, wZero), Want: matrix[int32](1, 15)},
		{Op: "MatMulInteger", Inputs: of(matrix[uint8](1, 255, 255), matrix[int8](2, -128, -128)), Want: matrix[int32](1, -65280)},
		{Op: "MatMulInteger", Inputs: of(tensor.Zeros(tensor.Uint8, 1, 0), tensor.Zeros(tensor.Int8, 0, 1)), Want: matrix[int32](1, 0)},
		{Op: "MatMulInteger", Inputs: of(x, w, xZero, tensor.Vector[int8](1, 2)), Error: "broadcast"},
		{Op: "MatMulInteger", Inputs: of(x, w, wZero), Error: "both uint8 and int8"},
		{Op: "MatMulInteger", Inputs: of(x, x), Error: "can't be multiplied"},
		{Op: "ConvInteger", Inputs: of(image, kernel, xZero, wZero), Want: tensor.Of([]int32{15}, 1, 1, 1)},
		{Op: "ConvInteger", Inputs: of(x.Reshaped(1, 1, 1, 1, 2), w.Reshaped(1, 1, 1, 1, 2)), Error: "two dimensions"},
		{Op: "QLinearMatMul", Inputs: of(x, half, xZero, w, half, wZero, one, xZero), Want: matrix[uint8](1, 132)},
		{Op: "QLinearConv", Inputs: of(image, half, xZero, kernel, half, wZero, half, xZero, bias), Want: tensor.Of([]uint8{136}, 1, 1, 1)},
		{Op: "com.microsoft.MatMulIntegerToFloat", Inputs: of(x, w, half, half, xZero, wZero, floats(1)), Want: matrix[float32](1, 4.75)},
		{Op: "com.microsoft.DynamicQuantizeMatMul", Inputs: of(matrix[float32](1, 255, 5), w, half, wZero), Want: matrix[float32](1, 375)},
		{
			Op: "com.microsoft.QGemm", Inputs: of(x.Reshaped(2, 1), half, xZero, w.Reshaped(1, 2), half, wZero, bias),
			Attributes: attributes{"transA": int64(1), "transB": int64(1), "alpha": float32(3)}, Want: matrix[float32](1, 12),
		},
	})
}

func TestZeroPointsForRowsAndColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(shapes ...[]int) []int { return shapes[random.IntN(len(shapes))] }
	less := func(codes, zero *tensor.Tensor) *tensor.Tensor {
		wide := attributes{"to": int64(tensor.Int32)}
		return run(t, "Sub", nil, run(t, "Cast", wide, codes), run(t, "Cast", wide, zero))
	}
	for range 60 {
		left, right := pick(nil, []int{2}, []int{3, 1}), pick(nil, []int{1}, []int{2})
		rows, depth, columns := 1+random.IntN(3), 1+random.IntN(9), 1+random.IntN(3)
		a := onnxtest.Random(random, tensor.Bytes[random.IntN(2)], append(left, rows, depth)...)
		b := onnxtest.Random(random, tensor.Bytes[random.IntN(2)], append(right, depth, columns)...)
		aZero := onnxtest.Random(random, a.Type, pick(nil, []int{rows, 1}, slices.Concat(left, []int{rows, 1}))...)
		bZero := onnxtest.Random(random, b.Type, pick(nil, []int{columns}, slices.Concat(right, []int{1, columns}))...)
		onnxtest.Near(t, run(t, "MatMulInteger", nil, a, b, aZero, bZero), run(t, "MatMul", nil, less(a, aZero), less(b, bZero)), 0)
	}
}

func TestOperatorsThroughFloats(t *testing.T) {
	const ms = "com.microsoft."
	codes := tensor.Vector[uint8]
	x, four, sixteenth := codes(2, 8), tensor.Scalar[uint8](4), tensor.Scalar[float32](1.0/16)
	pixels, last := tensor.Of([]uint8{1, 10, 3, 30}, 1, 2, 2), attributes{"channels_last": int64(1)}
	unary := func(x *tensor.Tensor) []*tensor.Tensor { return of(x, one, noOffset, one, noOffset) }
	onnxtest.Check(t, operators, []onnxtest.Case{
		{Op: ms + "QLinearAdd", Inputs: of(x, half, four, x, one, nil, one, four), Want: codes(5, 14)},
		{Op: ms + "QLinearMul", Inputs: of(x, half, four, x, one, nil, half), Want: codes(0, 32)},
		{Op: ms + "QLinearSigmoid", Inputs: of(codes(4, 200), one, four, sixteenth), Want: codes(8, 16)},
		{Op: ms + "QLinearLeakyRelu", Inputs: of(x, one, four, one, four), Attributes: attributes{"alpha": float32(2)}, Want: codes(0, 8)},
		{Op: ms + "QLinearSoftmax", Inputs: of(codes(7, 7), one, nil, sixteenth, four), Want: codes(12, 12)},
		{Op: ms + "QLinearGlobalAveragePool", Inputs: unary(pixels), Want: tensor.Of([]uint8{6, 16}, 1, 2, 1)},
		{Op: ms + "QLinearGlobalAveragePool", Inputs: unary(pixels), Attributes: last, Want: tensor.Of([]uint8{2, 20}, 1, 1, 2)},
		{
			Op: ms + "QLinearConcat", Inputs: of(one, four, x, half, four, x, one, noOffset),
			Attributes: attributes{"axis": int64(0)}, Want: codes(3, 6, 6, 12),
		},
		{Op: ms + "QLinearConcat", Inputs: of(one, four, x), Attributes: attributes{"axis": int64(0)}, Error: "scale"},
		{Op: ms + "QLinearWhere", Inputs: of(tensor.Vector(true, false), x, half, four, x, one, noOffset, one, four), Want: codes(3, 12)},
	})
}

func TestDynamicQuantizeLSTM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	x, a := onnxtest.Random(random, tensor.Float32, 3, 2, 5), attributes{"hidden_size": int64(2)}
	w, r := onnxtest.Random(random, tensor.Int8, 1, 5, 8), onnxtest.Random(random, tensor.Int8, 1, 2, 8)
	scale, zero := floats(0.01), tensor.Vector[int8](3)
	plain := func(codes *tensor.Tensor) *tensor.Tensor {
		return run(t, "DequantizeLinear", nil, codes, scale, zero).Moved(1, 2).Clone()
	}
	got := run(t, "com.microsoft.DynamicQuantizeLSTM", a, x, w, r, nil, nil, nil, nil, nil, scale, zero, scale, zero)
	onnxtest.Near(t, got, run(t, "LSTM", a, x, plain(w), plain(r)), 0)
}

func TestQEmbedLayerNormalization(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	ids := matrix[int32](1, 2, 0)
	var codes, scales, zeros, plain []*tensor.Tensor
	for i, shape := range [][]int{{3, 4}, {2, 4}, {3, 4}, {4}, {4}} {
		codes = append(codes, onnxtest.Random(random, tensor.Uint8, shape...))
		scales = append(scales, tensor.Scalar(float32(i+1)/64))
		zeros = append(zeros, onnxtest.Random(random, tensor.Uint8))
		plain = append(plain, run(t, "DequantizeLinear", nil, codes[i], scales[i], zeros[i]))
	}
	got := run(t, "com.microsoft.QEmbedLayerNormalization", nil, slices.Concat(of(ids, ids), codes, of(nil), scales, zeros)...)
	onnxtest.Near(t, got, run(t, "com.microsoft.EmbedLayerNormalization", nil, append(of(ids, ids), plain...)...), 0)
}
