package rewrite

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// findScaledSums is for what dynamic quantization writes. The kernels scale their sums in the same steps.
var findScaledSums = rule{
	name: "scaled sums",
	pattern: "Cast(sums:(MatMulInteger(x, w, xZero?, wZero?) | ConvInteger(x, w, xZero?, wZero?))) * " +
		"(xScale:x.1 * wScale)",
	replace: func(m *match) *graph.Value {
		sums, w, wScale := m.node("sums"), m.constant("w"), m.constant("wScale")
		if m.node("x").Op != "DynamicQuantizeLinear" || w == nil || wScale == nil || len(wScale.Shape) > 1 {
			return nil
		}
		switch {
		case sums.Op == "ConvInteger" && wScale.Len() == 1:
			return byteLayer(m, "hilo.ConvBytes", nil, sums.Attributes)
		case sums.Op == "MatMulInteger" && len(w.Shape) == 2 && (wScale.Len() == 1 || wScale.Len() == w.Shape[1]):
			return byteLayer(m, "hilo.LinearBytes", nil, sums.Attributes)
		}
		return nil
	},
}

func byteLayer(m *match, op string, bias *graph.Value, attributes graph.Attributes) *graph.Value {
	return m.Op(op, m.value("x"), m.value("w"), m.value("xScale"), m.value("wScale"), m.value("xZero"), m.value("wZero"),
		bias, nil, attributes)
}

const dequantizedOperands = "DequantizeLinear(x, xScale, xZero?), weights:DequantizeLinear(w, wScale, wZero?)"

// findQuantizedLayer multiplies the codes themselves, where a graph has only said what they stand for.
var findQuantizedLayer = rule{
	name:    "quantized layer",
	pattern: "MatMul(" + dequantizedOperands + ") | Gemm(" + dequantizedOperands + ", bias?) | Conv(" + dequantizedOperands + ", bias?)",
	shared:  true,
	replace: func(m *match) *graph.Value {
		if !hasBytesAndConstantScales(m) {
			return nil
		}
		n, rank := m.root, len(m.constant("w").Shape)
		if n.Op == "Conv" {
			if rank != 3 && rank != 4 || !weightsSuitKernels(m, 0) {
				return nil
			}
			return byteLayer(m, "hilo.ConvBytes", m.value("bias"), n.Attributes)
		}
		transB, outputAxis := attribute[int64](n, "transB", 0), 1
		if transB != 0 {
			outputAxis = 0
		}
		if rank != 2 || !isPlainGemm(n) || !weightsSuitKernels(m, outputAxis) {
			return nil
		}
		return byteLayer(m, "hilo.LinearBytes", m.value("bias"), graph.Attributes{"transB": transB})
	},
}

func hasBytesAndConstantScales(m *match) bool {
	w, xScale, wScale := m.constant("w"), m.constant("xScale"), m.constant("wScale")
	if w == nil || xScale == nil || wScale == nil || xScale.Len() != 1 {
		return false
	}
	areFloat32 := xScale.Type == tensor.Float32 && wScale.Type == tensor.Float32 && m.root.Outputs[0].Type == tensor.Float32
	return areFloat32 && tensor.Bytes.Has(w.Type) && tensor.Bytes.Has(m.value("x").Type)
}

// weightsSuitKernels wants one scale for all outputs or for each, and sums that can't pass the range of an int32.
func weightsSuitKernels(m *match, outputAxis int) bool {
	const mostTerms = 33025
	w, scale, node := m.constant("w"), m.constant("wScale"), m.node("weights")
	if w.Len() == 0 || w.Len()/w.Shape[outputAxis] > mostTerms || attribute[int64](node, "block_size", 0) != 0 {
		return false
	}
	axis := tensor.Int(attribute[int64](node, "axis", 1))
	return scale.Len() == 1 || len(scale.Shape) == 1 && (axis == outputAxis || axis == outputAxis-len(w.Shape))
}
