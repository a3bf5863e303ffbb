package rewrite

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// findPhase is the one rule that changes a result by more than rounding, and it does so to follow ONNX Runtime.
//
// torch's exporter spells out atan2(y, x) in a way that gives -π where y is exactly 0, and NaN if x is 0 too. The first bin of a real
// signal has just that y. Unless the length is a power of two, ONNX Runtime's transform leaves a rounding error there, which nearly
// always gives π, as torch does. Ours leaves none. Kokoro's voice depends on that bin.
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

// isPartOfSpectrum reports whether v has bins of a transform whose length is known, and is not a power of two.
func (e *editor) isPartOfSpectrum(v *graph.Value) bool {
	const mostMoves = 8
	moves := []string{"Gather", "Slice", "Split", "Transpose", "Reshape", "Squeeze", "Unsqueeze"}
	n := e.producers[v]
	for i := 0; i < mostMoves && n != nil && slices.Contains(moves, n.Op); i++ {
		n = e.producers[n.Inputs[0]]
	}
	length := transformLength(n)
	return length&(length-1) != 0
}

// transformLength returns 0 unless the node is a DFT or an STFT, and a constant gives its length.
func transformLength(n *graph.Node) int {
	const window, dftLength, frameLength = 2, 1, 3
	constant := func(input int) *graph.Constant {
		if input >= len(n.Inputs) || n.Inputs[input] == nil {
			return nil
		}
		return n.Inputs[input].Constant
	}
	var length *graph.Constant
	switch {
	case n == nil:
	case n.Op == "STFT" && constant(window) != nil:
		return constant(window).Len()
	case n.Op == "STFT":
		length = constant(frameLength)
	case n.Op == "DFT":
		length = constant(dftLength)
	}
	if length == nil || length.Len() != 1 {
		return 0
	}
	return load(length).Ints()[0]
}
