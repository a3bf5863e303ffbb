package rewrite

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The steps of attention, as exporters write them. Each choice tries its longest form first.
const (
	keyProducts  = `MatMul(q * qFactor | q / qDivisor | q, k * kFactor | k)`
	scaledScores = `(` + keyProducts + ` * factor | ` + keyProducts + ` / divisor | ` + keyProducts + `)`
	maskedScores = `(` + scaledScores + ` + mask + secondMask | ` + scaledScores + ` + mask |
		Where(hidden, fill, ` + scaledScores + `) | Where(shown, ` + scaledScores + `, fill) | ` + scaledScores + `)`
	weights = `softmax:Softmax(` + maskedScores + `)`
)

// findAttention gives zeros for a query whose keys are all -Inf, where the steps give NaN unless they replace it.
var findAttention = rule{
	name:    "attention",
	pattern: `MatMul(Where(IsNaN(softmax) | Equal(top:ReduceMax(mask, _?), lowest), 0, ` + weights + `) | ` + weights + `, v)`,
	replace: func(m *match) *graph.Value {
		if m.value("v").Type.Wide() != tensor.Float32 || m.value("top") != nil && !findsHiddenRows(m) {
			return nil
		}
		divisor := m.value("divisor")
		if v := m.value("qDivisor"); v != nil {
			if divisor != nil || v.Constant == nil || v.Constant.Len() != 1 || len(v.Constant.Shape) > 1 {
				return nil
			}
			divisor = v
		}
		mask := m.value("mask")
		if fill := m.value("fill"); fill != nil {
			// Adding the fill is the same as putting it there only if it swallows any score.
			if value, ok := m.scalar("fill"); !ok || !(value <= -1e30) {
				return nil
			}
			zero := tensor.Zeros(fill.Type)
			if m.value("hidden") != nil {
				mask = m.Op("Where", m.value("hidden"), fill, zero)
			} else {
				mask = m.Op("Where", m.value("shown"), zero, fill)
			}
			mask.Type = fill.Type
		}
		softmax, axis := m.node("softmax"), int64(-1)
		if softmax.Version < 13 {
			axis = 1
		}
		return m.fuse("hilo.Attention", m.value("q"), m.value("k"), m.value("v"), mask, m.value("secondMask"),
			m.value("qFactor"), m.value("kFactor"), m.value("factor"), divisor, graph.Attributes{"axis": attribute(softmax, "axis", axis)})
	},
}

// findsHiddenRows reports whether the match compares the largest of each row of the scores' mask with -Inf.
func findsHiddenRows(m *match) bool {
	axis, isKept := keptAxis(m.node("top"))
	lowest, isNumber := m.scalar("lowest")
	sum := m.editor.producers[m.node("softmax").Inputs[0]]
	return isKept && axis == -1 && isNumber && math.IsInf(lowest, -1) && sum.Op == "Add" && slices.Contains(sum.Inputs, m.value("mask"))
}
