package linear_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var of = onnxtest.Inputs

func matrix[T tensor.Element](rows int, values ...T) *tensor.Tensor {
	return tensor.Of(values, rows, len(values)/rows)
}

func equation(text string) graph.Attributes { return graph.Attributes{"equation": text} }

func TestResultsAndErrors(t *testing.T) {
	x, square, row := matrix[float32](2, 1, 2, 3, 4, 5, 6), matrix[float32](2, 1, 2, 3, 4), tensor.Vector[float32](1, 0, -1)
	big, zeros := matrix[uint64](1, 1<<63+1), func(shape ...int) *tensor.Tensor { return tensor.Zeros(tensor.Float32, shape...) }
	onnxtest.Check(t, linear.Operators, []onnxtest.Case{
		{Op: "MatMul", Inputs: of(row, row), Want: tensor.Scalar[float32](2)},
		{Op: "MatMul", Inputs: of(big, matrix[uint64](1, 3)), Want: matrix[uint64](1, 1<<63+3)},
		{Op: "MatMul", Inputs: of(zeros(2, 2, 0), zeros(2, 0, 3)), Want: zeros(2, 2, 3)},
		{Op: "MatMul", Inputs: of(zeros(0, 2), square), Want: zeros(0, 2)},
		{
			Op: "Gemm", Inputs: of(matrix[int32](1, 3), matrix[int32](1, 3)), Attributes: graph.Attributes{"alpha": float32(0.5)},
			Want: matrix[int32](1, 4),
		},
		{Op: "com.microsoft.FusedMatMul", Inputs: of(x, x), Attributes: graph.Attributes{"transB": int64(1), "alpha": float32(2)},
			Want: matrix[float32](2, 28, 64, 64, 154)},
		{Op: "Einsum", Inputs: of(square), Attributes: equation("ii"), Want: tensor.Scalar[float32](5)},
		{Op: "Einsum", Inputs: of(x), Attributes: equation("aB"), Want: matrix[float32](3, 1, 4, 2, 5, 3, 6)},
		{
			Op: "Einsum", Inputs: of(square, x, row), Attributes: equation("ij, j..., ... -> i..."),
			Want: matrix[float32](2, 9, 0, -15, 19, 0, -33),
		},
		{Op: "Einsum", Inputs: of(x, square), Attributes: equation("ij,kl->"), Want: tensor.Scalar[float32](210)},
		{Op: "Det", Inputs: of(matrix[float32](2, 0, 2, 3, 4)), Want: tensor.Scalar[float32](-6)},
		{Op: "Det", Inputs: of(zeros(0, 0)), Want: tensor.Scalar[float32](1)},

		{Op: "MatMul", Inputs: of(x, x), Error: "can't be multiplied"},
		{Op: "Gemm", Version: 13, Inputs: of(row, x), Error: "matrices"},
		{Op: "Gemm", Inputs: of(square, x, square), Error: "broadcast"},
		{Op: "Einsum", Inputs: of(x), Attributes: equation("ii"), Error: "differ"},
		{Op: "Einsum", Inputs: of(x), Attributes: equation("ij->k"), Error: "no input"},
		{Op: "Einsum", Inputs: of(x), Attributes: equation("i.j"), Error: "equation"},
		{Op: "GroupedMatMul", Inputs: of(square, zeros(1, 2, 2), matrix[int64](2, 0, -1)), Error: "index -1"},
	})
}

func TestBatchesBroadcast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		rows, depth, cols := 1+random.IntN(9), 1+random.IntN(9), 1+random.IntN(20)
		leading := func() []int { return [][]int{{}, {1}, {3}, {2, 1}, {2, 3}}[random.IntN(5)] }
		first, second, element := leading(), leading(), tensor.Floats[random.IntN(len(tensor.Floats))]
		a := onnxtest.Random(random, element, append(first, rows, depth)...)
		b := onnxtest.Random(random, element, append(second, depth, cols)...)
		got := onnxtest.Node{Op: "MatMul", Inputs: of(a, b)}.Run(t, linear.Operators)[0]

		common := slices.Clip(tensor.Broadcast(first, second))
		left, right := a.Expanded(append(common, rows, depth)...).Floats(), b.Expanded(append(common, depth, cols)...).Floats()
		want := make([]float64, tensor.Count(common...)*rows*cols)
		for i := range want {
			for k := range depth {
				want[i] += left[i/cols*depth+k] * right[(i/cols/rows*depth+k)*cols+i%cols]
			}
		}
		tolerance := map[tensor.Type]float64{
			tensor.Float32: 1e-6, tensor.Float64: 1e-14, tensor.Float16: 1e-3, tensor.BFloat16: 1e-2,
		}[element]
		onnxtest.Near(t, tensor.Of(got.Floats(), got.Shape...), tensor.Of(want, append(common, rows, cols)...), tolerance)
	}
}
