package rewrite

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// findPhase gives the phase of a spectrum as torch does. It is the one rule that changes a result by more than rounding.
//
// torch's exporter spells out atan2(y, x) in a way that is wrong where y is 0: it gives -π for π, and NaN if x is 0 too. The first and
// last bins of a real signal have just that y. ONNX Runtime's transform leaves a rounding error there, which hides the fault, and
// ours doesn't. Kokoro's voice depends on those bins.
var findPhase = rule{
	name:    "phase",
	pattern: "Where(Less(x, 0), Where(Greater(y, 0), angle:Atan(y / x) + 3.141592653589793, angle - 3.141592653589793), angle)",
	replace: func(m *match) *graph.Value {
		if y := m.value("y"); y.Type == tensor.Float32 && m.editor.isPartOfSpectrum(y) {
			return m.Op("hilo.Phase", y, m.value("x"))
		}
		return nil
	},
}

func (e *editor) isPartOfSpectrum(v *graph.Value) bool {
	const mostMoves = 8
	moves := []string{"Gather", "Slice", "Split", "Transpose", "Reshape", "Squeeze", "Unsqueeze"}
	for range mostMoves {
		n := e.producers[v]
		if n == nil || !slices.Contains(moves, n.Op) {
			return n != nil && (n.Op == "STFT" || n.Op == "DFT")
		}
		v = n.Inputs[0]
	}
	return false
}
