// Package graph is a model as its file describes it, and as rewrites change it. It lasts only until the model is open.
package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The domains of operators.
const (
	Default   = ""
	Microsoft = "com.microsoft"
	// Fused has the operators that rewrites make. No file may use it.
	Fused = "hilo"
)

// NewestOpset is that of the default domain. Nodes that the file doesn't have are written in it.
const NewestOpset = 29

// A Graph's nodes are in an order in which they can run. One inside a node may use any value that comes before that node.
type Graph struct {
	Inputs, Outputs []*Value
	Nodes           []*Node
}

// A Value is a graph's input, a constant, or one node's output.
type Value struct {
	Name string
	// Type is what the file declares, if anything, until the engine has worked it out.
	Type     tensor.Type
	Constant *Constant
	// Dims is the shape that the file declares, or nil. Only that of the model's inputs is enforced.
	Dims []Dim
}

// A Dim is a fixed Size, or else -1 and perhaps a Name.
type Dim struct {
	Size int
	Name string
}

// A Node is one use of an operator.
type Node struct {
	Name, Domain, Op string
	Version          int      // of the domain's operator set
	Inputs, Outputs  []*Value // nil where one is left out
	// An attribute is an int64, a float32, a string, a slice of one of those, a *Constant, a *Graph, a tensor.Type, or Unsupported.
	Attributes map[string]any
	// Fallback is the nodes that a rewrite has replaced with this one. They run on inputs that don't suit it.
	// It has no Inputs, and an output for each of the node's.
	Fallback *Graph
	// Random says that the outputs don't follow from the inputs. The engine sets it when it checks the node.
	Random bool
}

// Unsupported names a kind of attribute that no operator here takes.
type Unsupported string

// String names the node for a message. Many files name only the outputs.
func (n *Node) String() string {
	if n.Name == "" && len(n.Outputs) > 0 && n.Outputs[0] != nil {
		return fmt.Sprintf("the %.100s node that makes %.200q", n.Op, n.Outputs[0].Name)
	}
	return fmt.Sprintf("the %.100s node %.200q", n.Op, n.Name)
}

// Graphs returns those inside the node, the Fallback last.
func (n *Node) Graphs() (graphs []*Graph) {
	for _, name := range slices.Sorted(maps.Keys(n.Attributes)) {
		if g, ok := n.Attributes[name].(*Graph); ok {
			graphs = append(graphs, g)
		}
	}
	if n.Fallback != nil {
		graphs = append(graphs, n.Fallback)
	}
	return graphs
}

// NewConstant returns a value that is that constant.
func NewConstant(name string, c *Constant) *Value {
	return &Value{Name: name, Type: c.Type, Constant: c}
}
