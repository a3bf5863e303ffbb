package rewrite

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
)

// mostLinks keeps a chain's buffers in the first cache.
const mostLinks = 16

// A chain is elementwise nodes whose results, but for the last one's, are used only within it.
type chain struct {
	nodes []*graph.Node // from the last to the first
	links []elementwise.Link
}

// chainElementwise makes one node of each chain, which passes through memory once and gives the same bits.
var chainElementwise = rule{name: "chains", visit: func(e *editor) func(*graph.Node) {
	chains := findChains(e)
	return func(n *graph.Node) {
		if c := chains[n]; c != nil && c.nodes[0] == n && len(c.nodes) > 1 {
			fused := c.node()
			e.replace(n, []*graph.Node{fused}, fused.Outputs...)
		}
	}
}}

// findChains goes from the outputs back, so that it meets a node after all that use it.
func findChains(e *editor) map[*graph.Node]*chain {
	chains, fixed := map[*graph.Node]*chain{}, fixedByShapes(e.graph)
	users := map[*graph.Value]*chain{} // one of each value's
	for _, n := range slices.Backward(e.graph.Nodes) {
		link, ok := elementwise.LinkOf(n)
		if !ok {
			continue
		}
		result := n.Outputs[0]
		c := users[result]
		// A plan computes what is fixed only once, unless a chain mixes that with data.
		if c == nil || len(c.nodes) == mostLinks || c.uses(result) != e.uses[result] || fixed[result] != fixed[c.nodes[0].Outputs[0]] {
			c = &chain{}
		}
		c.nodes, c.links, chains[n] = append(c.nodes, n), append(c.links, link), c
		for _, v := range n.Inputs {
			users[v] = c
		}
	}
	return chains
}

// fixedByShapes has the nodes' results that follow from constants and shapes alone.
func fixedByShapes(g *graph.Graph) map[*graph.Value]bool {
	fixed := map[*graph.Value]bool{}
	varies := func(v *graph.Value) bool { return v != nil && v.Constant == nil && !fixed[v] }
	for _, n := range g.Nodes {
		if n.Op == "Shape" || n.Op == "Size" || !n.Random && !slices.ContainsFunc(n.Inputs, varies) {
			for _, v := range n.Outputs {
				fixed[v] = true
			}
		}
	}
	return fixed
}

func (c *chain) uses(v *graph.Value) (count int) {
	for _, n := range c.nodes {
		for _, input := range n.Inputs {
			if input == v {
				count++
			}
		}
	}
	return count
}

func (c *chain) node() *graph.Node {
	last := c.nodes[0]
	var inputs, results []*graph.Value
	for _, n := range slices.Backward(c.nodes) {
		for _, v := range n.Inputs {
			if v != nil && !slices.Contains(results, v) && !slices.Contains(inputs, v) {
				inputs = append(inputs, v)
			}
		}
		results = append(results, n.Outputs[0])
	}
	values := slices.Concat(inputs, results)
	var links []elementwise.Link
	for i, n := range slices.Backward(c.nodes) {
		link := c.links[i]
		for _, v := range n.Inputs {
			link.Arguments = append(link.Arguments, slices.Index(values, v))
		}
		links = append(links, link)
	}
	result := last.Outputs[0]
	return &graph.Node{
		Name: last.Name, Domain: graph.Fused, Op: "Chain", Version: 1, Inputs: inputs,
		Outputs: []*graph.Value{{Name: result.Name, Type: result.Type}}, Attributes: graph.Attributes{"links": links, "type": result.Type},
	}
}
