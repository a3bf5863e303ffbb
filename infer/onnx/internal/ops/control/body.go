package control

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A body is a graph inside a node.
type body struct {
	program         *engine.Program
	name            string
	inputs, outputs [][]graph.Dim // as the file declares them
}

// readBody returns nil after refusing a graph that doesn't suit the node.
// The node's outputs are the graph's from the first one on, and get their types.
func readBody(n *engine.Node, name string, first int, inputs ...tensor.Type) *body {
	program := n.Graph(name, inputs...)
	if program == nil {
		return nil
	}
	if len(program.Results) < first+n.Outputs() {
		n.Refuse("with a %s that has %d outputs, and needs %d", name, len(program.Results), first+n.Outputs())
		return nil
	}
	for i, t := range program.Results[first:] {
		n.Result(t, i)
	}
	g := engine.Attribute[*graph.Graph](n, name, nil)
	return &body{program, name, declaredShapes(g.Inputs), declaredShapes(g.Outputs)}
}

func declaredShapes(values []*graph.Value) [][]graph.Dim {
	shapes := make([][]graph.Dim, len(values))
	for i, v := range values {
		if v.Constant == nil {
			shapes[i] = v.Dims
			continue
		}
		for _, size := range v.Constant.Shape {
			shapes[i] = append(shapes[i], graph.Dim{Size: size})
		}
	}
	return shapes
}

// unknownResults is for a node that is refused. Its users then see no type, rather than a wrong one.
func unknownResults(n *engine.Node) engine.Plan {
	n.Result(tensor.Undefined, tensor.Axes(n.Outputs())...)
	return nil
}

// expect refuses an output of another type. One that is Undefined comes from a node that was refused already.
func (b *body) expect(n *engine.Node, output int, want tensor.Type) {
	got := b.program.Results[output]
	if got&^tensor.Optional != want&^tensor.Optional && got.Element() != tensor.Undefined && want.Element() != tensor.Undefined {
		n.Refuse("with a %s whose output %d is %v, where %v is needed", b.name, output, got, want)
	}
}

// expectTensors refuses containers among the outputs from the first on.
func (b *body) expectTensors(n *engine.Node, first int) {
	for i, t := range b.program.Results[first:] {
		if t.IsContainer() {
			n.Refuse("with a %s whose output %d is %v, where a tensor is needed", b.name, first+i, t)
		}
	}
}

// inputTypes returns those of the node's inputs from the first on, and refuses one that is left out.
func inputTypes(n *engine.Node, first int) (types []tensor.Type) {
	for i := first; i < n.Inputs(); i++ {
		if !n.Has(i) {
			n.Refuse("without its input %d", i)
		}
		types = append(types, n.Type(i))
	}
	return types
}

// inputsFrom returns the inputs from the first on, with their data.
func inputsFrom(c *engine.Call, first int) (inputs []*tensor.Tensor) {
	for i := first; i < c.Inputs(); i++ {
		inputs = append(inputs, c.Now(i))
	}
	return inputs
}

// expectKinds refuses an input that isn't the kind of container given for it: a flag of tensor.Type, or 0 for a tensor.
func expectKinds(n *engine.Node, kinds ...tensor.Type) {
	n.AcceptContainers()
	for i, kind := range kinds {
		if t := n.Type(i); t.Element() != tensor.Undefined && t != t.Element()|kind {
			n.Refuse("with input %d of type %v, where %v is needed", i, t, t.Element()|kind)
		}
	}
}

// give sets an output to what a graph has returned, or to an input.
func give(c *engine.Call, output int, t *tensor.Tensor) {
	if t.Type.IsContainer() {
		c.Retain(t.Footprint())
	}
	c.Give(output, t)
}

// footprint returns the bytes of those that are on the heap, which the engine doesn't count.
func footprint(tensors []*tensor.Tensor) int {
	var bytes int64
	for _, t := range tensors {
		if t.Type.IsContainer() || t.Storage.Owner == nil {
			bytes += int64(t.Footprint())
		}
	}
	return tensor.Int(bytes)
}

// single returns the one element of a tensor of integers or booleans.
func single(t *tensor.Tensor, what string) int {
	if t.Len() != 1 {
		tensor.Fail("%s has the shape %v, where one value is needed", what, t.Shape)
	}
	return t.Ints()[0]
}
