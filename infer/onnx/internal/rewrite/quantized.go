package rewrite

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// findScaledSums is for what dynamic quantization writes. The kernels scale their sums in the same steps.
var findScaledSums = rule{
	name:    "scaled sums",
	pattern: "Cast(sums:(MatMulInteger(x, w, xZero?, wZero?) | ConvInteger(x, w, xZero?, wZero?))) * (xScale:x.1 * wScale)",
	replace: func(m *match) *graph.Value {
		sums, w, wScale := m.node("sums"), m.constant("w"), m.constant("wScale")
		if m.node("x").Op != "DynamicQuantizeLinear" || w == nil || wScale == nil || len(wScale.Shape) > 1 {
			return nil
		}
		op, fits := "hilo.ConvBytes", wScale.Len() == 1
		if sums.Op == "MatMulInteger" {
			op, fits = "hilo.LinearBytes", len(w.Shape) == 2 && (fits || wScale.Len() == w.Shape[1])
		}
		if !fits {
			return nil
		}
		return m.Op(op, m.value("x"), m.value("w"), m.value("xScale"), m.value("wScale"), m.value("xZero"), m.value("wZero"), nil, nil, sums.Attributes)
	},
}

const dequantizedOperands = "DequantizeLinear(x, xScale, xZero?), weights:DequantizeLinear(w, wScale, wZero?)"

// findQuantizedLayer multiplies the codes themselves, where a graph has only said what they stand for.
var findQuantizedLayer = rule{
	name:    "quantized layer",
	pattern: "MatMul(" + dequantizedOperands + ") | Gemm(" + dequantizedOperands + ", bias?) | Conv(" + dequantizedOperands + ", bias?)",
	shared:  true,
	replace: func(m *match) *graph.Value {
		n, w, xScale, wScale := m.root, m.constant("w"), m.constant("xScale"), m.constant("wScale")
		if w == nil || xScale == nil || wScale == nil || xScale.Len() != 1 || n.Outputs[0].Type != tensor.Float32 ||
			xScale.Type != tensor.Float32 || wScale.Type != tensor.Float32 || !tensor.Bytes.Has(w.Type) || !tensor.Bytes.Has(m.value("x").Type) {
			return nil
		}
		op, attributes, outputAxis, fits := "hilo.ConvBytes", n.Attributes, int64(0), len(w.Shape) == 3 || len(w.Shape) == 4
		if n.Op != "Conv" {
			transB := min(attribute[int64](n, "transB", 0), 1)
			op, attributes, outputAxis = "hilo.LinearBytes", graph.Attributes{"transB": transB}, 1-transB
			fits = len(w.Shape) == 2 && transB >= 0 && isPlainGemm(n)
		}
		weights := m.node("weights")
		axis := attribute[int64](weights, "axis", 1)
		isForOutputs := len(wScale.Shape) == 1 && (axis == outputAxis || axis+int64(len(w.Shape)) == outputAxis)
		// Sums of more terms could pass the range of an int32.
		const mostTerms = 33025
		if !fits || wScale.Len() != 1 && !isForOutputs || attribute[int64](weights, "block_size", 0) != 0 || w.Len() > mostTerms*w.Shape[outputAxis] {
			return nil
		}
		return m.Op(op, m.value("x"), m.value("w"), m.value("xScale"), m.value("wScale"), m.value("xZero"), m.value("wZero"),
			m.value("bias"), nil, attributes)
	},
}
