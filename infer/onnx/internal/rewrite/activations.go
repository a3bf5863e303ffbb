package rewrite

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// These rules find the activations that exporters spell out, so that each is one pass, or none after a product or a convolution.

// activation replaces a pattern in x with one node.
func activation(name, pattern, op string, attributes graph.Attributes) rule {
	return rule{name: name, pattern: pattern, replace: func(m *match) *graph.Value {
		if !tensor.Floats.Has(m.value("x").Type) || !hasUsualAttributes(m) {
			return nil
		}
		return m.Op(op, m.value("x"), attributes)
	}}
}

// hasUsualAttributes checks those that a pattern can't spell, on the nodes that have these names.
func hasUsualAttributes(m *match) bool {
	is := func(node, name string, otherwise float32, want float64) bool {
		return m.node(node) == nil || isAbout(float64(attribute(m.node(node), name, otherwise)), want, tensor.Float32)
	}
	return is("oldClip", "min", -1, 0) && is("oldClip", "max", 0, 6) &&
		is("hard", "alpha", 0.2, 1.0/6) && is("hard", "beta", 0.5, 0.5) && is("quick", "alpha", 1.702, 1)
}

// halfOfXTimes has each way to group x * factor / 2.
func halfOfXTimes(factor string) string {
	f := "(" + factor + ")"
	return "(x * " + f + ") * 0.5 | (x * " + f + ") / 2 | (x * 0.5 | x / 2) * " + f + " | x * (" + f + " * 0.5 | " + f + " / 2)"
}

func aSixthOf(x string) string { return x + " / 6 | " + x + " * 0.16666666666666666" }

const (
	erfOfX      = "Erf(x / 1.4142135623730951 | x * 0.7071067811865476)"
	erfOfMinusX = "Erf(Neg(x) / 1.4142135623730951 | Neg(x) * 0.7071067811865476)"

	cubicTerm   = "(Pow(x, 3) | x * (x * x)) * 0.044715 | ((x * 0.044715) * x) * x"
	tanhOfCubic = "Tanh((x + (" + cubicTerm + ")) * 0.7978845608028654" +
		" | (x * 0.7978845608028654) * (1 + ((x * 0.044715) * x | (x * x) * 0.044715)))"

	relu6OfXPlus3 = "(Clip(x + 3, 0, 6) | oldClip:Clip(x + 3))"
)

var (
	findGELU = activation("gelu",
		halfOfXTimes(erfOfX+" + 1 | 1 - "+erfOfMinusX)+" | x * ("+erfOfX+" * 0.5 + 0.5) | com.microsoft.Gelu(x)", "Gelu", nil)
	findGELUTanh = activation("gelu by tanh",
		halfOfXTimes(tanhOfCubic+" + 1")+" | com.microsoft.FastGelu(x)", "Gelu", graph.Attributes{"approximate": "tanh"})
	findSiLU = activation("silu",
		"x * Sigmoid(x | x * 1) | x / (1 + Exp(Neg(x))) | quick:com.microsoft.QuickGelu(x)", "Swish", nil)
	findMish = activation("mish",
		"x * Tanh(Softplus(x) | Log(Exp(x) + 1))", "Mish", nil)
	findHardSigmoid = activation("hard sigmoid",
		aSixthOf(relu6OfXPlus3), "HardSigmoid", graph.Attributes{"alpha": float32(1.0 / 6)})
	findHardSwish = activation("hard swish",
		"x * (hard:HardSigmoid(x) | "+aSixthOf(relu6OfXPlus3)+") | "+aSixthOf("(x * "+relu6OfXPlus3+")"), "HardSwish", nil)
)

// splitBiasGELU undoes a fusion of ONNX Runtime's, since the product before it can take in both the bias and the activation.
var splitBiasGELU = rule{
	name:    "bias and gelu",
	pattern: "com.microsoft.BiasGelu(x, bias) | com.microsoft.FastGelu(x, bias)",
	replace: func(m *match) *graph.Value {
		approximate := "none"
		if m.root.Op == "FastGelu" {
			approximate = "tanh"
		}
		return m.Op("Gelu", m.Op("Add", m.value("x"), m.value("bias")), graph.Attributes{"approximate": approximate})
	},
}

// anActivationOf is the pattern of the nodes that activationOf may accept.
func anActivationOf(x string) (pattern string) {
	for _, op := range []string{"Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Gelu", "Swish"} {
		pattern += op + "(" + x + ") | "
	}
	return pattern + "Clip(" + x + ", ...)"
}

// activationOf returns the options with which the kernels give a node's result from its first input, if there are any.
func activationOf(n *graph.Node) (o nn.LinearOptions, ok bool) {
	if n.Domain != graph.Default || len(n.Inputs) == 0 || n.Inputs[0] == nil {
		return o, false
	}
	if t := n.Inputs[0].Type; t != tensor.Float32 && !t.IsHalf() {
		return o, false
	}
	switch n.Op {
	case "Relu":
		o.Activation = nn.WithReLU
	case "LeakyRelu":
		o.Activation, o.Slope = nn.WithLeakyReLU, attribute[float32](n, "alpha", 0.01)
	case "Sigmoid":
		o.Activation = nn.WithSigmoid
	case "HardSigmoid":
		o.Activation, o.Slope, o.Offset = nn.WithHardSigmoid, attribute[float32](n, "alpha", 0.2), attribute[float32](n, "beta", 0.5)
		return o, o.Slope != 0 || o.Offset != 0 // Two zeros would mean the kernels' default.
	case "HardSwish":
		o.Activation = nn.WithHardSwish
	case "Gelu":
		o.Activation = nn.WithGELU
		if attribute(n, "approximate", "none") == "tanh" {
			o.Activation = nn.WithGELUTanh
		}
	case "Swish":
		o.Activation = nn.WithSiLU
		return o, attribute[float32](n, "alpha", 1) == 1
	case "Clip":
		return clampOf(n)
	}
	return o, o.Activation != nn.NoActivation
}

func clampOf(clip *graph.Node) (o nn.LinearOptions, ok bool) {
	bounds := [2]float32{attribute[float32](clip, "min", -math.MaxFloat32), attribute[float32](clip, "max", math.MaxFloat32)}
	for i, v := range clip.Inputs[1:] {
		if v == nil {
			continue
		}
		if v.Constant == nil || v.Constant.Len() != 1 || len(v.Constant.Shape) > 1 {
			return o, false
		}
		bounds[i] = float32(load(v.Constant).Floats()[0])
	}
	return nn.LinearOptions{Activation: nn.WithClamp, Min: bounds[0], Max: bounds[1]}, true
}
