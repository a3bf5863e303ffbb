// Package engine compiles a graph, plans it for the shapes at hand, and runs it.
//
// An operator is one function with three stages, each a closure that the one before returns:
//
//	func softmax(n *engine.Node) engine.Plan {
//		axis := n.Int("axis", -1) // Once, when the model is opened: attributes, types and packed weights.
//		return func(c *engine.Call) {
//			x := c.In(0) // Once for each set of shapes: outputs, views and scratch.
//			y := c.Out(0, x.Type, x.Shape...)
//			c.Run(func() { ... tensor.Data[float32](x) ... }) // On each run.
//		}
//	}
//
// The engine learns what it needs from what an operator asks for. An attribute that nobody reads is refused. A node that
// reads only shapes and constants runs once for each plan. One that looks at an input's values is planned again if they change.
//
// Tensors have strides, so a transposition or a slice is only a view, and each operator asks for the layout that it needs.
// That is how images stay channels-last from one convolution to the next, and how attention finds its heads where they lie.
package engine

import (
	"strings"
	"sync"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// An Operator is a row in the table of those that run.
type Operator struct {
	Domain, Name string
	// Since is the first operator set that has it. Until, unless 0, is the last.
	Since, Until int
	// Signature names the inputs and outputs, as in "x min? max? -> y" and "inputs... -> y". With "inputs?...", there may be none.
	Signature string
	// Build reads a node. It is called once to check the model and once more after the rewrites, so it leaves slow work to Pack.
	Build func(n *Node) Plan
	// Expand, in place of Build, writes a node as others, and returns what stands for its outputs. The rewrites then see those.
	Expand func(n *Node, b *graph.Builder) []*graph.Value
}

// A Plan sets a call's outputs, and says what computes them. Several goroutines may use it at once, each with its own Call.
type Plan func(c *Call)

// A Table is the operators, and the versions of each domain that they cover.
type Table struct {
	Operators []Operator
	Versions  map[string][2]int // the oldest and the newest

	once   sync.Once
	byName map[[2]string][]*Operator
}

// named returns an operator's rows, one for each range of versions.
func (t *Table) named(domain, name string) []*Operator {
	t.once.Do(func() {
		t.byName = make(map[[2]string][]*Operator, len(t.Operators))
		for i := range t.Operators {
			key := [2]string{t.Operators[i].Domain, t.Operators[i].Name}
			t.byName[key] = append(t.byName[key], &t.Operators[i])
		}
	})
	return t.byName[[2]string{domain, name}]
}

// parameters is one side of a signature.
type parameters []string

func (o *Operator) parameters() (inputs, outputs parameters) {
	in, out, _ := strings.Cut(o.Signature, "->")
	return strings.Fields(in), strings.Fields(out)
}

func (p parameters) isVariadic() bool { return len(p) > 0 && strings.HasSuffix(p[len(p)-1], "...") }

// at returns the name of parameter i, and whether it may be left out.
func (p parameters) at(i int) (name string, optional bool) {
	word := p[min(i, len(p)-1)]
	return strings.TrimRight(word, "?."), strings.Contains(word, "?")
}
