package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Node is what an operator's Build reads. It is emptied afterwards, so that no Plan keeps the graph alive.
//
// Its methods note what is unsupported and go on, so that one error can list it all.
type Node struct {
	node    *graph.Node
	scope   *scope
	step    *instruction
	names   parameters // of the inputs
	read    map[string]bool
	packed  map[int]bool // the inputs whose data the Plan doesn't need
	results []tensor.Type

	takesContainers bool
}

// Version is that of the node's operator set.
func (n *Node) Version() int { return n.node.Version }

// Inputs counts them, with any that are left out in the middle.
func (n *Node) Inputs() int { return len(n.node.Inputs) }

// Outputs counts them, with any that are left out in the middle.
func (n *Node) Outputs() int { return len(n.node.Outputs) }

// Has reports whether the node has that input.
func (n *Node) Has(input int) bool { return input < n.Inputs() && n.node.Inputs[input] != nil }

// Wants reports whether the node has that output.
func (n *Node) Wants(output int) bool { return output < n.Outputs() && n.node.Outputs[output] != nil }

// Type returns an input's type, or Undefined if it is left out.
func (n *Node) Type(input int) tensor.Type {
	if !n.Has(input) {
		return tensor.Undefined
	}
	return n.node.Inputs[input].Type
}

// Constant returns an input if it is one, and otherwise nil. Build may load a small one.
func (n *Node) Constant(input int) *graph.Constant {
	if !n.Has(input) {
		return nil
	}
	return n.node.Inputs[input].Constant
}

// Input returns one for an operator's Expand, or nil if it is left out.
func (n *Node) Input(input int) *graph.Value {
	if !n.Has(input) {
		return nil
	}
	return n.node.Inputs[input]
}

// Pass returns those of the named attributes that the node has, for a node that it expands to.
func (n *Node) Pass(names ...string) graph.Attributes {
	n.Ignore(names...)
	passed := graph.Attributes{}
	for _, name := range names {
		if n.HasAttribute(name) {
			passed[name] = n.node.Attributes[name]
		}
	}
	return passed
}

// Without refuses a node that has one of those inputs.
func (n *Node) Without(inputs ...int) {
	for _, i := range inputs {
		if name, _ := n.names.at(i); n.Has(i) {
			n.Refuse("with the input %s", name)
		}
	}
}

// Off refuses those attributes unless they are 0.
func (n *Node) Off(names ...string) {
	for _, name := range names {
		if value := n.Int(name, 0); value != 0 {
			n.Refuse("with %s %d", name, value)
		}
	}
}

// Refuse notes something that doesn't run. It is worded to follow the operator's name: "with a negative size".
func (n *Node) Refuse(format string, args ...any) {
	n.scope.refuse(n.node, nameOf(n.node)+" "+fmt.Sprintf(format, args...))
}

// Accept refuses those inputs unless their types are in the set.
func (n *Node) Accept(types tensor.Set, inputs ...int) {
	for _, i := range inputs {
		if t := n.Type(i); t.Size() > 0 && !types.Has(t) {
			name, _ := n.names.at(i)
			n.Refuse("with %s of type %v", name, t)
		}
	}
}

// Same refuses those inputs unless they have one type. With none named, it takes them all.
func (n *Node) Same(inputs ...int) {
	if len(inputs) == 0 {
		inputs = tensor.Axes(n.Inputs())
	}
	first := tensor.Undefined
	for _, i := range inputs {
		if t := n.Type(i); first == tensor.Undefined {
			first = t
		} else if t != tensor.Undefined && t != first {
			n.Refuse("with inputs of both %v and %v", first, t)
		}
	}
}

// AcceptContainers lets the inputs be sequences and optionals.
func (n *Node) AcceptContainers() { n.takesContainers = true }

// Widen has the Plan see its half inputs as float32. It returns the type that it sees of the first input.
// Whether or not this is called, a float32 tensor that is set as a half output gets rounded.
func (n *Node) Widen() tensor.Type {
	n.step.widens = true
	if n.Type(0).IsHalf() {
		return tensor.Float32
	}
	return n.Type(0)
}

// Result gives outputs their type. Otherwise they have that of the first input.
func (n *Node) Result(t tensor.Type, outputs ...int) {
	for _, i := range outputs {
		if i < len(n.results) {
			n.results[i] = t
		}
	}
}

// Random says that the outputs don't follow from the inputs, so that they are computed on every run.
func (n *Node) Random() { n.step.random, n.node.Random = true, true }

// HasAttribute reports whether the node has it. That doesn't count as reading it.
func (n *Node) HasAttribute(name string) bool {
	_, ok := n.node.Attributes[name]
	return ok
}

// Ignore accepts attributes that can't change a result.
func (n *Node) Ignore(names ...string) {
	for _, name := range names {
		n.read[name] = true
	}
}

// Require refuses a node that lacks one of these attributes.
func (n *Node) Require(names ...string) {
	for _, name := range names {
		if !n.HasAttribute(name) {
			n.Refuse("without the attribute %s", name)
		}
	}
}

// Attribute returns one of the kinds that graph.Node lists, or the default if the node lacks it.
func Attribute[T any](n *Node, name string, otherwise T) T {
	n.read[name] = true
	stored, present := n.node.Attributes[name]
	value, ok := stored.(T)
	if ok {
		return value
	}
	if present {
		n.Refuse("with the attribute %s of the wrong kind", name)
	}
	return otherwise
}

// Int returns an attribute, or the default.
func (n *Node) Int(name string, otherwise int) int {
	return tensor.Int(Attribute(n, name, int64(otherwise)))
}

// Bool returns an attribute that is 0 or 1, or the default.
func (n *Node) Bool(name string, otherwise bool) bool {
	if !n.HasAttribute(name) {
		return otherwise
	}
	return n.Int(name, 0) != 0
}

// Float returns an attribute, or the default.
func (n *Node) Float(name string, otherwise float32) float32 { return Attribute(n, name, otherwise) }

// Ints returns an attribute, or nil.
func (n *Node) Ints(name string) []int {
	values := Attribute[[]int64](n, name, nil)
	if !n.HasAttribute(name) {
		return nil
	}
	return tensor.Vector(values...).Ints()
}

// Choice returns an attribute, and refuses it unless it is one of those. The first is the default.
func (n *Node) Choice(name string, choices ...string) string {
	choice := Attribute(n, name, choices[0])
	if !slices.Contains(choices, choice) {
		n.Refuse("with %s %.100q", name, choice)
		return choices[0]
	}
	return choice
}

// ElementType returns an attribute that is the number of a type, or the default.
func (n *Node) ElementType(name string, otherwise tensor.Type) tensor.Type {
	return tensor.TypeFor(Attribute(n, name, int64(otherwise)))
}

// Graph compiles an attribute, for inputs of those types. It returns nil after refusing one that is missing or has other inputs.
func (n *Node) Graph(name string, inputs ...tensor.Type) *Program {
	n.Require(name)
	g := Attribute[*graph.Graph](n, name, nil)
	if g == nil {
		return nil
	}
	if len(g.Inputs) != len(inputs) {
		n.Refuse("with a %s that takes %d inputs, and gets %d", name, len(g.Inputs), len(inputs))
		return nil
	}
	for i, v := range g.Inputs {
		v.Type = inputs[i]
	}
	return n.compile(g)
}

// compile adds the outer values that g uses to the node's inputs.
func (n *Node) compile(g *graph.Graph) *Program {
	inner := n.scope.compile(g)
	p := inner.program
	p.firstCaptured = len(n.step.inputs)
	for _, v := range inner.captured {
		n.step.inputs = append(n.step.inputs, n.scope.use(v))
	}
	return p
}

// checkCounts reports whether the node has the inputs and outputs that Build may count on.
func (n *Node) checkCounts(outputs parameters) bool {
	if n.Inputs() > len(n.names) && !n.names.isVariadic() {
		n.Refuse("with %d inputs", n.Inputs())
		return false
	}
	if n.Outputs() > len(outputs) && !outputs.isVariadic() {
		n.Refuse("with %d outputs", n.Outputs())
		return false
	}
	for i := range max(len(n.names), n.Inputs()) {
		if name, optional := n.names.at(i); !optional && !n.Has(i) {
			n.Refuse("without its input %s", name)
			return false
		}
	}
	return true
}

// checkRest refuses what Build has not dealt with.
func (n *Node) checkRest() {
	for _, name := range slices.Sorted(maps.Keys(n.node.Attributes)) {
		if !n.read[name] {
			n.Refuse("with the attribute %.100q", name)
		}
	}
	for i := range n.Inputs() {
		if t := n.Type(i); t.IsContainer() && !n.takesContainers {
			n.Refuse("with an input of type %v", t)
		}
	}
}

func nameOf(n *graph.Node) string {
	if n.Domain == graph.Default {
		return fmt.Sprintf("%.100s", n.Op)
	}
	return fmt.Sprintf("%.100s.%.100s", n.Domain, n.Op)
}
