// Package activated has the layers into which ONNX Runtime's optimizer has put an activation.
// They expand to their parts, and the rewrites join what the kernels can do in one pass.
package activated

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Domain: graph.Microsoft, Name: "FusedConv", Since: 1, Signature: "X W B? Z? -> Y", Expand: convolution},
	{Domain: graph.Microsoft, Name: "FusedGemm", Since: 1, Signature: "A B C? -> Y", Expand: gemm},
}

// parameterNames are in the order of FusedConv's activation_params.
var parameterNames = map[string][]string{"LeakyRelu": {"alpha"}, "HardSigmoid": {"alpha", "beta"}, "Clip": {"min", "max"}}

func convolution(n *engine.Node, b *graph.Builder) []*graph.Value {
	y := b.Op("Conv", n.Input(0), n.Input(1), n.Input(2), n.Pass("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"))
	if n.Has(3) {
		y = b.Op("Add", y, n.Input(3))
	}
	activation := n.Choice("activation", "", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "HardSwish", "Clip")
	parameters, names := engine.Attribute[[]float32](n, "activation_params", nil), parameterNames[activation]
	if len(parameters) < len(names) {
		tensor.Fail("%s has %d parameters, and needs %d", activation, len(parameters), len(names))
	}
	switch activation {
	case "":
	case "Clip":
		bound := func(value float32) *graph.Value {
			return b.Op("Cast", tensor.Scalar(value), graph.Attributes{"to": int64(n.Type(0))})
		}
		y = b.Op("Clip", y, bound(parameters[0]), bound(parameters[1]))
	default:
		attributes := graph.Attributes{}
		for i, name := range names {
			attributes[name] = parameters[i]
		}
		y = b.Op(activation, y, attributes)
	}
	return []*graph.Value{y}
}

func gemm(n *engine.Node, b *graph.Builder) []*graph.Value {
	y := b.Op("Gemm", n.Input(0), n.Input(1), n.Input(2), n.Pass("alpha", "beta", "transA", "transB"))
	activation := n.Choice("activation",
		"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu")
	if activation == "" {
		return []*graph.Value{y}
	}
	attributes := graph.Attributes{}
	for _, name := range []string{"alpha", "beta", "gamma"} {
		if n.HasAttribute("activation_" + name) {
			attributes[name] = n.Float("activation_"+name, 0)
		}
	}
	return []*graph.Value{b.Op(activation, y, attributes)}
}
