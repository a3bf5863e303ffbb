package engine

import (
	"cmp"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// expand returns the nodes that an operator's Expand writes, or nil after a refusal.
func (s *scope) expand(node *graph.Node, operator *Operator) []*graph.Node {
	n, b := &Node{node: node, scope: s, read: map[string]bool{}}, &graph.Builder{Version: graph.NewestOpset}
	built := n.build(operator, func() {
		results := operator.Expand(n, b)
		for i, v := range node.Outputs {
			if v != nil {
				b.Node("Identity", 0, results[i]).Outputs = []*graph.Value{v}
			}
		}
	})
	if !built {
		return nil
	}
	for _, inner := range b.Nodes { // Messages and profiles should name what the file has.
		inner.Name = cmp.Or(node.Name, node.String())
	}
	return b.Nodes
}
