// Package movement has the operators that rearrange or generate elements, with no arithmetic on them. Many are only views.
package movement

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Identity", Since: 1, Signature: "input -> output", Build: identity},
	{Name: "Transpose", Since: 1, Signature: "data -> transposed", Build: transpose},
	{Name: "Reshape", Since: 5, Signature: "data shape -> reshaped", Build: reshape},
	{Name: "Flatten", Since: 1, Signature: "input -> output", Build: flatten},
	{Name: "Squeeze", Since: 1, Until: 12, Signature: "data -> squeezed", Build: squeeze},
	{Name: "Squeeze", Since: 13, Signature: "data axes? -> squeezed", Build: squeeze},
	{Name: "Unsqueeze", Since: 1, Until: 12, Signature: "data -> expanded", Build: unsqueeze},
	{Name: "Unsqueeze", Since: 13, Signature: "data axes -> expanded", Build: unsqueeze},
	{Name: "Expand", Since: 8, Signature: "input shape -> output", Build: expand},

	{Name: "Slice", Since: 1, Until: 9, Signature: "data -> output", Build: slice},
	{Name: "Slice", Since: 10, Signature: "data starts ends axes? steps? -> output", Build: slice},
	{Name: "Split", Since: 2, Until: 12, Signature: "input -> outputs...", Build: split},
	{Name: "Split", Since: 13, Signature: "input split? -> outputs...", Build: split},

	{Name: "Concat", Since: 4, Signature: "inputs... -> concat_result", Build: concat},
	{Name: "Tile", Since: 6, Signature: "input repeats -> output", Build: tile},
	{Name: "DepthToSpace", Since: 1, Signature: "input -> output", Build: depthToSpace},
	{Name: "SpaceToDepth", Since: 1, Signature: "input -> output", Build: spaceToDepth},
	{Name: "Trilu", Since: 14, Signature: "input k? -> output", Build: trilu},
	{Domain: graph.Microsoft, Name: "Trilu", Since: 1, Signature: "X k? -> Y", Build: trilu},

	{Name: "Pad", Since: 2, Until: 10, Signature: "data -> output", Build: pad},
	{Name: "Pad", Since: 11, Signature: "data pads constant_value? axes? -> output", Build: pad},
	{Name: "CenterCropPad", Since: 18, Signature: "input_data shape -> output_data", Build: centerCropPad},

	{Name: "Gather", Since: 1, Signature: "data indices -> output", Build: gather},
	{Name: "GatherElements", Since: 11, Signature: "data indices -> output", Build: gatherElements},
	{Name: "GatherND", Since: 11, Signature: "data indices -> output", Build: gatherND},
	{Name: "Compress", Since: 9, Signature: "input condition -> output", Build: compress},
	{Name: "ReverseSequence", Since: 10, Signature: "input sequence_lens -> Y", Build: reverseSequence},

	{Name: "Scatter", Since: 9, Signature: "data indices updates -> output", Build: scatterElements},
	{Name: "ScatterElements", Since: 11, Signature: "data indices updates -> output", Build: scatterElements},
	{Name: "ScatterND", Since: 11, Signature: "data indices updates -> output", Build: scatterND},
	{Name: "TensorScatter", Since: 24, Signature: "past_cache update write_indices? -> present_cache", Build: tensorScatter},

	{Name: "Shape", Since: 1, Signature: "data -> shape", Build: shapeOf},
	{Name: "Size", Since: 1, Signature: "data -> size", Build: sizeOf},
	{Name: "ConstantOfShape", Since: 9, Signature: "input -> output", Build: constantOfShape},
	{Name: "Range", Since: 11, Signature: "start limit delta -> output", Build: rangeOf},
	{Name: "EyeLike", Since: 9, Signature: "input -> output", Build: eyeLike},
	{Name: "OneHot", Since: 9, Signature: "indices depth values -> output", Build: oneHot},

	{Name: "Pack", Since: 29, Signature: "X -> Y", Build: pack},
	{Name: "Unpack", Since: 29, Signature: "X count -> Y", Build: unpack},
}

// IntsOf returns what reads a list that is an attribute in old operator sets, and an input from that version on.
func IntsOf(n *engine.Node, name string, input, since int) func(*engine.Call) []int {
	if n.Version() >= since {
		n.Accept(tensor.Indices, input)
		return func(c *engine.Call) []int { return c.Ints(input) }
	}
	values := n.Ints(name)
	return func(*engine.Call) []int { return values }
}
