package rewrite

import (
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// findLinear makes a product with constant weights a hilo.Linear, which can take in what follows.
var findLinear = rule{
	name:    "linear",
	pattern: "MatMul(x, w) | Gemm(x, w, bias?)",
	replace: func(m *match) *graph.Value {
		w, n := m.constant("w"), m.root
		if w == nil || len(w.Shape) != 2 || w.Type.Wide() != tensor.Float32 {
			return nil
		}
		transB := attribute[int64](n, "transB", 0)
		attributes := graph.Attributes{"transB": transB}
		if n.Op == "Gemm" {
			outputs := w.Shape[1]
			if transB != 0 {
				outputs = w.Shape[0]
			}
			bias := m.constant("bias")
			isForOutputs := bias != nil && (slices.Equal(bias.Shape, []int{outputs}) || slices.Equal(bias.Shape, []int{1, outputs}))
			if !isPlainGemm(n) || m.value("bias") != nil && !isForOutputs {
				return nil
			}
			if n.Version < 29 {
				attributes["rank"] = int64(2)
			}
		}
		return m.Op("hilo.Linear", m.value("x"), m.value("w"), m.value("bias"), nil, attributes)
	},
}

// takeInTransposition packs weights from where they lie. Folding would hold a tied table of words twice more.
var takeInTransposition = rule{
	name:    "transposed weights",
	pattern: "MatMul(x, turn:Transpose(w))",
	replace: func(m *match) *graph.Value {
		w, order := m.constant("w"), attribute(m.node("turn"), "perm", []int64{1, 0})
		if w == nil || len(w.Shape) != 2 || w.Type.Wide() != tensor.Float32 || !slices.Equal(order, []int64{1, 0}) {
			return nil
		}
		return m.Op("hilo.Linear", m.value("x"), m.value("w"), nil, nil, graph.Attributes{"transB": int64(1)})
	},
}

func isPlainGemm(n *graph.Node) bool {
	return attribute[int64](n, "transA", 0) == 0 && attribute[float32](n, "alpha", 1) == 1 && attribute[float32](n, "beta", 1) == 1
}

// layers are the fused operators that have the kernels' epilogue. The last two of their inputs are the bias and
// the residual, which broadcast as in Add but for a convolution's bias. Their attribute "activation" is an nn.LinearOptions.
var layers = []string{"Linear", "LinearBytes", "Conv", "ConvTranspose", "ConvBytes"}

// takeInEnding gives a layer the Add or the activation that alone uses its result.
var takeInEnding = rule{name: "ending", visit: func(e *editor) func(*graph.Node) {
	openLayer := func(v *graph.Value) *graph.Node {
		n := e.producers[v]
		if n == nil || n.Domain != graph.Fused || !slices.Contains(layers, n.Op) || e.uses[v] != 1 || n.Attributes["activation"] != nil {
			return nil
		}
		return n
	}
	extend := func(layer, n *graph.Node) *graph.Node {
		longer := *layer
		longer.Inputs, longer.Attributes = slices.Clone(layer.Inputs), graph.Attributes{}
		maps.Copy(longer.Attributes, layer.Attributes)
		longer.Outputs = []*graph.Value{{Name: n.Outputs[0].Name}}
		return &longer
	}
	return func(n *graph.Node) {
		if activation, ok := activationOf(n); ok && openLayer(n.Inputs[0]) != nil {
			layer := extend(openLayer(n.Inputs[0]), n)
			layer.Attributes["activation"] = activation
			e.replace(n, []*graph.Node{layer}, layer.Outputs...)
			return
		}
		for i := 0; i < 2 && n.Op == "Add" && n.Domain == graph.Default; i++ {
			layer, addend := openLayer(n.Inputs[i]), n.Inputs[1-i]
			if layer == nil || layer.Inputs[len(layer.Inputs)-1] != nil {
				continue
			}
			layer = extend(layer, n)
			place := len(layer.Inputs) - 1
			if layer.Inputs[place-1] == nil && addend.Constant != nil && isRow(addend.Constant) && strings.HasPrefix(layer.Op, "Linear") {
				place--
			}
			layer.Inputs[place] = addend
			e.replace(n, []*graph.Node{layer}, layer.Outputs...)
			return
		}
	}
}}

// isRow reports whether only a constant's last axis has more than one element.
func isRow(c *graph.Constant) bool { return len(c.Shape) > 0 && c.Len() == c.Shape[len(c.Shape)-1] }
