package rewrite

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// An editor changes one graph, and drops the nodes that nothing uses any more.
type editor struct {
	*shared
	graph     *graph.Graph
	producers map[*graph.Value]*graph.Node // of this graph alone
	uses      map[*graph.Value]int
	dead      map[*graph.Node]bool

	// Of the current sweep.
	rule     *rule
	swept    []*graph.Node
	replaced map[*graph.Value]*graph.Value
}

func newEditor(s *shared, g *graph.Graph) *editor {
	e := &editor{
		shared: s, graph: g, dead: map[*graph.Node]bool{},
		producers: make(map[*graph.Value]*graph.Node, len(g.Nodes)), uses: make(map[*graph.Value]int, 2*len(g.Nodes)),
	}
	for _, n := range g.Nodes {
		e.enter(n)
	}
	for _, v := range g.Outputs {
		e.uses[v]++
	}
	for _, n := range slices.Backward(g.Nodes) {
		e.dropIfUnused(n)
	}
	g.Nodes = slices.DeleteFunc(slices.Clone(g.Nodes), e.isDead)
	return e
}

// eachUse calls f on each place where n, or a graph inside it, refers to a value.
func eachUse(n *graph.Node, f func(place **graph.Value)) {
	for i, v := range n.Inputs {
		if v != nil {
			f(&n.Inputs[i])
		}
	}
	visit := func(g *graph.Graph) {
		for _, inner := range g.Nodes {
			eachUse(inner, f)
		}
		for i := range g.Outputs {
			f(&g.Outputs[i])
		}
	}
	for _, attribute := range n.Attributes {
		if g, ok := attribute.(*graph.Graph); ok {
			visit(g)
		}
	}
	if n.Fallback != nil {
		visit(n.Fallback)
	}
}

func (e *editor) enter(n *graph.Node) {
	eachUse(n, func(place **graph.Value) { e.uses[*place]++ })
	for _, v := range n.Outputs {
		if v != nil {
			e.producers[v] = n
		}
	}
}

func (e *editor) isUsed(v *graph.Value) bool { return v != nil && e.uses[v] > 0 }
func (e *editor) isDead(n *graph.Node) bool  { return e.dead[n] }

// dropIfUnused also drops the nodes that only n needed.
func (e *editor) dropIfUnused(n *graph.Node) {
	for pending := []*graph.Node{n}; len(pending) > 0; {
		n, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if n == nil || e.dead[n] || slices.ContainsFunc(n.Outputs, e.isUsed) {
			continue
		}
		e.dead[n] = true
		eachUse(n, func(place **graph.Value) {
			e.uses[*place]--
			if e.uses[*place] == 0 {
				pending = append(pending, e.producers[*place])
			}
		})
	}
}

// sweep offers each node to a rule.
func (e *editor) sweep(r *rule) {
	e.rule, e.replaced = r, map[*graph.Value]*graph.Value{}
	visit := e.tryPattern
	if r.visit != nil {
		visit = r.visit(e)
	} else if !slices.ContainsFunc(e.graph.Nodes, r.term().mayMatch) {
		return
	}
	e.swept = make([]*graph.Node, 0, len(e.graph.Nodes))
	for _, n := range e.graph.Nodes {
		if len(e.replaced) > 0 {
			eachUse(n, e.update)
		}
		visit(n)
		e.swept = append(e.swept, n)
	}
	e.graph.Outputs = slices.Clone(e.graph.Outputs)
	for i := range e.graph.Outputs {
		e.update(&e.graph.Outputs[i])
	}
	e.graph.Nodes = slices.DeleteFunc(e.swept, e.isDead)
}

func (e *editor) update(place **graph.Value) {
	if v, ok := e.replaced[*place]; ok {
		*place = v
	}
}

// replace has those values stand for the outputs of n, which is being visited. The nodes that compute them take its place.
func (e *editor) replace(n *graph.Node, added []*graph.Node, values ...*graph.Value) {
	e.applied[e.rule.name]++
	for i, v := range values {
		if old := n.Outputs[i]; e.isUsed(old) {
			v.Type = old.Type
			if v.Dims == nil {
				v.Dims = old.Dims
			}
			e.replaced[old] = v
			e.uses[v] += e.uses[old]
			e.uses[old] = 0
		}
	}
	e.dead[n] = true
	for _, node := range added {
		e.enter(node)
		for _, v := range node.Outputs {
			if v != nil && v.Type == tensor.Undefined && len(node.Inputs) > 0 && node.Inputs[0] != nil {
				v.Type = node.Inputs[0].Type // enough for later patterns, until the engine works it out
			}
		}
	}
	e.swept = append(e.swept, added...)
	eachUse(n, func(place **graph.Value) {
		e.uses[*place]--
		e.dropIfUnused(e.producers[*place])
	})
	for _, node := range slices.Backward(added) {
		e.dropIfUnused(node)
	}
}
