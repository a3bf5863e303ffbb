package image_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/image"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type attributes = graph.Attributes

var (
	of     = onnxtest.Inputs
	ints   = tensor.Vector[int64]
	floats = tensor.Vector[float32]
)

func signal(values ...float32) *tensor.Tensor { return tensor.Of(values, 1, 1, len(values)) }
func zeros(shape ...int) *tensor.Tensor       { return tensor.Zeros(tensor.Float32, shape...) }

func TestResults(t *testing.T) {
	x, nan := signal(1, 2, 3), float32(math.NaN())
	pairs := attributes{"kernel_shape": []int64{2}, "strides": []int64{2}, "pads": []int64{1, 1}}
	onnxtest.Check(t, image.Operators, []onnxtest.Case{
		{Op: "Conv", Inputs: of(x, signal(1, 10)), Attributes: attributes{"auto_pad": "SAME_LOWER"}, Want: signal(10, 21, 32)},
		{Op: "Conv", Inputs: of(zeros(0, 1, 3), x), Want: zeros(0, 1, 1)},
		{Op: "ConvTranspose", Inputs: of(tensor.Of([]float32{1, 2}, 1, 2, 1), tensor.Of([]float32{1, 2, 3, 4}, 2, 1, 2), floats(10, 20)),
			Attributes: attributes{"group": int64(2)}, Want: tensor.Of([]float32{11, 12, 26, 28}, 1, 2, 2)},
		{Op: "MaxPool", Inputs: of(signal(-1, -2, -3)), Attributes: pairs, Want: signal(-1, -2)},
		{Op: "MaxPool", Inputs: of(signal(1, nan, 2)), Attributes: pairs, Outputs: 2, Want: signal(1, nan)},
		{Op: "MaxPool", Inputs: of(tensor.Of([]int8{-1, -2, -3}, 1, 1, 3)), Attributes: pairs, Want: tensor.Of([]int8{-1, -2}, 1, 1, 2)},
		{Op: "AveragePool", Inputs: of(x), Attributes: pairs, Want: signal(1, 2.5)},
		{Op: "Upsample", Version: 7, Inputs: of(x), Attributes: attributes{"scales": []float32{1, 1, 2}, "mode": "linear"},
			Want: signal(1, 1.5, 2, 2.5, 3, 3)},
		{Op: "Resize", Version: 10, Inputs: of(x, floats(1, 1, 0.7)), Want: signal(1, 3)},
		{
			Op: "Resize", Version: 11, Inputs: of(tensor.Vector(true, false), floats(), floats(), ints(3)),
			Want: tensor.Vector(true, true, false),
		},
		{Op: "GridSample", Inputs: of(x, tensor.Of([]float32{0, nan, 1e30}, 1, 3, 1)), Want: signal(2, 0, 0)},
	})
}

func TestErrors(t *testing.T) {
	x, picture := signal(1, 2, 3), zeros(1, 1, 2, 2)
	onnxtest.Check(t, image.Operators, []onnxtest.Case{
		{Op: "Conv", Inputs: of(x, zeros(1, 2, 1)), Error: "2 channels"},
		{Op: "Conv", Inputs: of(x, x, floats(1, 2)), Error: "bias"},
		{Op: "Conv", Inputs: of(x, x), Attributes: attributes{"strides": []int64{0}}, Error: "strides"},
		{Op: "Conv", Inputs: of(x, x), Attributes: attributes{"pads": []int64{1}}, Error: "pads"},
		{Op: "ConvTranspose", Inputs: of(x, x), Attributes: attributes{"output_shape": []int64{1 << 40}}, Error: "memory limit"},
		{Op: "MaxPool", Inputs: of(x), Attributes: attributes{"kernel_shape": []int64{1, 1}}, Error: "kernel"},
		{
			Op: "MaxUnpool", Inputs: of(x, tensor.Of([]int64{0, 1, 3}, 1, 1, 3)), Attributes: attributes{"kernel_shape": []int64{1}},
			Error: "index 3",
		},
		{Op: "Resize", Inputs: of(x, nil, floats(1, 1, -1)), Error: "scale"},
		{Op: "Resize", Inputs: of(x, nil, nil, ints(1<<20, 1<<20, 3)), Error: "memory limit"},
		{Op: "RoiAlign", Inputs: of(picture, zeros(1, 4), ints(1)), Error: "index 1"},
		{Op: "RoiAlign", Inputs: of(picture, tensor.Of([]float32{0, 0, 1e30, 1}, 1, 4), ints(0)), Error: "samples"},
		{Op: "NonMaxSuppression", Inputs: of(zeros(1, 2, 4), x), Error: "boxes"},
	})
}

// In float64 the operators follow their definitions, and in float32 they run on the kernels.
func TestKernelsAgreeWithTheDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		rank, groups := 1+random.IntN(3), 1+random.IntN(2)
		some := func(count, least, most int) (values []int64) {
			for range count {
				values = append(values, int64(least+random.IntN(most-least+1)))
			}
			return values
		}
		kernel, sizes, width := some(rank, 2, 3), ints(some(rank, 5, 7)...).Ints(), 1+random.IntN(3)
		node := onnxtest.Node{
			Op:     []string{"Conv", "ConvTranspose", "MaxPool", "AveragePool", "Resize"}[trial%5],
			Inputs: of(onnxtest.Random(random, tensor.Float32, append([]int{2, groups * width}, sizes...)...)),
			Attributes: attributes{
				"kernel_shape": kernel, "strides": some(rank, 1, 2), "dilations": some(rank, 1, 2), "pads": some(2*rank, 0, 1),
			},
		}
		switch node.Op {
		case "Conv", "ConvTranspose":
			w := onnxtest.Random(random, tensor.Float32, append([]int{groups * width, width}, ints(kernel...).Ints()...)...)
			node.Attributes["group"] = int64(groups)
			node.Inputs = append(node.Inputs, w, onnxtest.Random(random, tensor.Float32, groups*width))
		case "Resize":
			node.Inputs = append(node.Inputs, nil, nil, ints(append([]int64{2, int64(groups * width)}, some(rank, 1, 14)...)...))
			node.Attributes = attributes{"mode": []string{"linear", "nearest"}[random.IntN(2)]}
		}
		got := node.Run(t, image.Operators)[0]
		for i, x := range node.Inputs {
			if x != nil && x.Type == tensor.Float32 {
				node.Inputs[i] = tensor.Of(x.Floats(), x.Shape...)
			}
		}
		onnxtest.Near(t, tensor.Of(got.Floats(), got.Shape...), node.Run(t, image.Operators)[0], 1e-5)
	}
}
