package quantized

import (
	"cmp"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type values = []*graph.Value

// dequantized reads codes, and the scale and the zero point that follow them.
func dequantized(n *engine.Node, b *graph.Builder, first int) *graph.Value {
	return b.Op("DequantizeLinear", n.Input(first), n.Input(first+1), n.Input(first+2))
}

// requantized gives y the type t, unless the zero point after the scale has another.
func requantized(n *engine.Node, b *graph.Builder, y *graph.Value, scale int, t tensor.Type) values {
	t = cmp.Or(n.Type(scale+1), t)
	return values{b.Op("QuantizeLinear", y, asFloat(b, n.Input(scale)), n.Input(scale+1), graph.Attributes{"output_dtype": int64(t)})}
}

func asFloat(b *graph.Builder, x *graph.Value) *graph.Value {
	return b.Op("Cast", x, graph.Attributes{"to": int64(tensor.Float32)})
}

// inFloats is for inputs that are each operand with its scale and zero point, and then those of the result.
func inFloats(op string, operands int, attributes ...string) func(*engine.Node, *graph.Builder) values {
	return func(n *engine.Node, b *graph.Builder) values {
		arguments := []any{n.Pass(attributes...)}
		for i := range operands {
			arguments = append(arguments, dequantized(n, b, 3*i))
		}
		return requantized(n, b, b.Op(op, arguments...), 3*operands, n.Type(0))
	}
}

func pooled(op string, attributes ...string) func(*engine.Node, *graph.Builder) values {
	return func(n *engine.Node, b *graph.Builder) values {
		if !n.Bool("channels_last", false) {
			return inFloats(op, 1, attributes...)(n, b)
		}
		x := b.Op("hilo.MoveAxis", dequantized(n, b, 0), graph.Attributes{"from": int64(-1), "to": int64(1)})
		y := b.Op(op, x, n.Pass(attributes...))
		return requantized(n, b, b.Op("hilo.MoveAxis", y, graph.Attributes{"from": int64(1), "to": int64(-1)}), 3, n.Type(0))
	}
}

// moveAxis is a Transpose that needn't know the rank.
func moveAxis(n *engine.Node) engine.Plan {
	from, to := n.Int("from", 0), n.Int("to", 0)
	return func(c *engine.Call) { c.Set(0, c.Strided(0).Moved(from, to)) }
}

func qLinearSoftmax(n *engine.Node, b *graph.Builder) values {
	softmax := b.Node("Softmax", 1, dequantized(n, b, 0), graph.Attributes{"axis": int64(n.Int("axis", -1))})
	softmax.Version = n.Int("opset", graph.NewestOpset)
	return requantized(n, b, softmax.Outputs[0], 3, n.Type(0))
}

func qLinearConcat(n *engine.Node, b *graph.Builder) values {
	arguments := []any{n.Pass("axis")}
	for first := 2; first < n.Inputs(); first += 3 {
		arguments = append(arguments, dequantized(n, b, first))
	}
	return requantized(n, b, b.Op("Concat", arguments...), 0, n.Type(2))
}

func qLinearWhere(n *engine.Node, b *graph.Builder) values {
	return requantized(n, b, b.Op("Where", n.Input(0), dequantized(n, b, 1), dequantized(n, b, 4)), 7, n.Type(1))
}

// layerOf is for inputs that start with x and the weights, each with its scale and zero point. The bias is in units of their sums.
func layerOf(n *engine.Node, b *graph.Builder, op string, x, bias *graph.Value, attributes graph.Attributes) *graph.Value {
	xScale, wScale := asFloat(b, n.Input(1)), asFloat(b, n.Input(4))
	if bias != nil {
		bias = b.Op("Mul", asFloat(b, bias), b.Op("Mul", xScale, wScale))
	}
	return b.Op(op, x, n.Input(3), xScale, wScale, n.Input(2), n.Input(5), bias, nil, attributes)
}

func qLinearMatMul(n *engine.Node, b *graph.Builder) values {
	return requantized(n, b, layerOf(n, b, "hilo.LinearBytes", n.Input(0), nil, nil), 6, n.Type(0))
}

func qLinearConv(n *engine.Node, b *graph.Builder) values {
	attributes := n.Pass("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
	return requantized(n, b, layerOf(n, b, "hilo.ConvBytes", n.Input(0), n.Input(8), attributes), 6, n.Type(0))
}

func qGemm(n *engine.Node, b *graph.Builder) values {
	a := n.Input(0)
	if n.Bool("transA", false) {
		a = b.Op("Transpose", a)
	}
	y := layerOf(n, b, "hilo.LinearBytes", a, n.Input(6), n.Pass("transB"))
	if alpha := n.Float("alpha", 1); alpha != 1 {
		y = b.Op("Mul", y, tensor.Scalar(alpha))
	}
	if !n.Has(7) {
		return values{y}
	}
	return requantized(n, b, y, 7, n.Type(0))
}

// integerToFloat spells out its steps, since its scales may have any shapes that broadcast. A rewrite joins them if they are the usual.
func integerToFloat(n *engine.Node, b *graph.Builder) values {
	x, w, xScale, wScale, xZero, wZero, bias := n.Input(0), n.Input(1), n.Input(2), n.Input(3), n.Input(4), n.Input(5), n.Input(6)
	sums := b.Op("MatMulInteger", x, w, xZero, wZero)
	y := b.Op("Mul", asFloat(b, sums), b.Op("Mul", xScale, wScale))
	if bias != nil {
		y = b.Op("Add", y, bias)
	}
	return values{y}
}

func dynamicMatMul(n *engine.Node, b *graph.Builder) values {
	a := b.Node("DynamicQuantizeLinear", 3, n.Input(0)).Outputs
	return values{b.Op("hilo.LinearBytes", a[0], n.Input(1), a[1], n.Input(2), a[2], n.Input(3), n.Input(4), nil)}
}

// dynamicLSTM computes in float32, and so leaves out the rounding of x and the state that its name stands for.
func dynamicLSTM(n *engine.Node, b *graph.Builder) values {
	w := lstmWeights(b, n.Input(1), n.Input(8), n.Input(9))
	r := lstmWeights(b, n.Input(2), n.Input(10), n.Input(11))
	attributes := n.Pass("activations", "activation_alpha", "activation_beta", "clip", "direction", "hidden_size", "input_forget")
	return b.Node("LSTM", 3, n.Input(0), w, r, n.Input(3), n.Input(4), n.Input(5), n.Input(6), n.Input(7), attributes).Outputs
}

// lstmWeights takes codes of [directions, in, out], with a scale and a zero point for each direction or each output.
func lstmWeights(b *graph.Builder, codes, scale, zero *graph.Value) *graph.Value {
	directions := b.Op("Shape", codes, graph.Attributes{"end": int64(1)})
	shape := b.Op("Concat", directions, tensor.Vector[int64](1, -1), graph.Attributes{"axis": int64(0)})
	steps := b.Op("Sub", asFloat(b, codes), b.Op("Reshape", asFloat(b, zero), shape))
	weights := b.Op("Mul", steps, b.Op("Reshape", scale, shape))
	return b.Op("Transpose", weights, graph.Attributes{"perm": []int64{0, 2, 1}})
}
