// Package retired has operators that ONNX once called experimental and then dropped. Old converters wrote them,
// those from Caffe, Core ML and Keras above all, and ONNX Runtime still runs them.
package retired

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Affine", Since: 1, Signature: "X -> Y", Expand: affine},
	{Name: "Crop", Since: 1, Signature: "input -> output", Expand: crop},
	{Name: "DynamicSlice", Since: 1, Signature: "data starts ends axes? -> output", Expand: dynamicSlice},
	{Name: "ImageScaler", Since: 1, Signature: "input -> output", Expand: imageScaler},
	{Name: "ParametricSoftplus", Since: 1, Signature: "X -> Y", Expand: scaledTwice("Softplus")},
	{Name: "Scale", Since: 1, Signature: "input -> output", Expand: scale},
	{Name: "ScaledTanh", Since: 1, Signature: "input -> output", Expand: scaledTwice("Tanh")},
}

type values = []*graph.Value

// times multiplies x by an attribute.
func times(n *engine.Node, b *graph.Builder, x *graph.Value, name string) *graph.Value {
	n.Accept(tensor.Set{tensor.Float32}, 0)
	return b.Op("Mul", x, tensor.Scalar(n.Float(name, 1)))
}

func scale(n *engine.Node, b *graph.Builder) values { return values{times(n, b, n.Input(0), "scale")} }

func affine(n *engine.Node, b *graph.Builder) values {
	return values{b.Op("Add", times(n, b, n.Input(0), "alpha"), tensor.Scalar(n.Float("beta", 0)))}
}

// scaledTwice is alpha * op(beta * x).
func scaledTwice(op string) func(*engine.Node, *graph.Builder) values {
	return func(n *engine.Node, b *graph.Builder) values {
		n.Require("alpha", "beta")
		return values{times(n, b, b.Op(op, times(n, b, n.Input(0), "beta")), "alpha")}
	}
}

func imageScaler(n *engine.Node, b *graph.Builder) values {
	bias := engine.Attribute(n, "bias", []float32{0})
	return values{b.Op("Add", times(n, b, n.Input(0), "scale"), tensor.Of(bias, len(bias), 1, 1))}
}

func dynamicSlice(n *engine.Node, b *graph.Builder) values {
	return values{b.Op("Slice", n.Input(0), n.Input(1), n.Input(2), n.Input(3))}
}

// crop has the borders on the left, top, right and bottom. Its scale, if any, is the height and the width that stay.
func crop(n *engine.Node, b *graph.Builder) values {
	border, size := engine.Attribute[[]int64](n, "border", nil), engine.Attribute[[]int64](n, "scale", nil)
	isWrong := len(border) != 4 || len(size) != 0 && len(size) != 2
	for _, pixels := range slices.Concat(border, size) {
		isWrong = isWrong || pixels < 0 || pixels > math.MaxInt32
	}
	if isWrong {
		tensor.Fail("border is not 4 numbers of pixels, or scale not 2")
	}
	starts, ends := []int64{border[1], border[0]}, make([]int64, 2)
	for i, after := range []int64{border[3], border[2]} {
		switch {
		case len(size) > 0:
			ends[i] = starts[i] + size[i]
		case after > 0:
			ends[i] = -after
		default:
			ends[i] = math.MaxInt64
		}
	}
	return values{b.Op("Slice", n.Input(0), tensor.Vector(starts...), tensor.Vector(ends...), tensor.Vector[int64](2, 3))}
}
