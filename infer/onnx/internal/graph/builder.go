package graph

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Attributes are those of a Node.
type Attributes = map[string]any

// A Builder writes a graph in Go, as rewrites and tests do.
type Builder struct {
	Version int // of the default domain
	Graph
}

// Input adds one.
func (b *Builder) Input(name string, t tensor.Type) *Value {
	v := &Value{Name: name, Type: t}
	b.Inputs = append(b.Inputs, v)
	return v
}

// Node adds one with that many outputs. The operator's name may start with its domain and a dot. An argument
// is a *Value, a *tensor.Tensor for a constant, nil for an input that is left out, or the Attributes.
func (b *Builder) Node(op string, outputs int, arguments ...any) *Node {
	n := &Node{Op: op, Version: b.Version}
	if dot := strings.LastIndex(op, "."); dot >= 0 {
		n.Domain, n.Op, n.Version = op[:dot], op[dot+1:], 1
	}
	name := fmt.Sprint(n.Op, "_", len(b.Nodes))
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case Attributes:
			n.Attributes = argument
		case *tensor.Tensor:
			n.Inputs = append(n.Inputs, NewConstant(fmt.Sprint(name, "_input_", len(n.Inputs)), Known(argument)))
		case nil:
			n.Inputs = append(n.Inputs, nil)
		default:
			n.Inputs = append(n.Inputs, argument.(*Value))
		}
	}
	for i := range outputs {
		n.Outputs = append(n.Outputs, &Value{Name: fmt.Sprint(name, "_", i)})
	}
	b.Nodes = append(b.Nodes, n)
	return n
}

// Op is Node with one output, which it returns.
func (b *Builder) Op(op string, arguments ...any) *Value {
	return b.Node(op, 1, arguments...).Outputs[0]
}

// Finish returns the graph, with those outputs.
func (b *Builder) Finish(outputs ...*Value) *Graph {
	return &Graph{Inputs: b.Inputs, Nodes: b.Nodes, Outputs: outputs}
}
