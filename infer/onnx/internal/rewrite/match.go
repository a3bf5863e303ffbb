package rewrite

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A match is a pattern that has been found. Its Builder builds the replacement.
type match struct {
	graph.Builder
	editor *editor
	root   *graph.Node

	bindings []binding
	nodes    []*graph.Node
	// leastRank is the most axes of a constant that stood for a number. Broadcasting gave the result at least as many.
	leastRank int
}

type binding struct {
	name  string
	value *graph.Value
}

// value returns what a name stands for, or nil if it is left out or in another alternative.
func (m *match) value(name string) *graph.Value {
	for _, b := range m.bindings {
		if b.name == name {
			return b.value
		}
	}
	return nil
}

// node returns the node that makes a named value, or nil if none in this graph does.
func (m *match) node(name string) *graph.Node { return m.editor.producers[m.value(name)] }

// constant returns a named value if it is one, and otherwise nil.
func (m *match) constant(name string) *graph.Constant {
	if v := m.value(name); v != nil {
		return v.Constant
	}
	return nil
}

// scalar returns a named value, if it is a constant of one element that the pattern broadcasts.
func (m *match) scalar(name string) (float64, bool) { return m.scalarOf(m.value(name)) }

func (m *match) scalarOf(v *graph.Value) (float64, bool) {
	if v == nil || v.Constant == nil || v.Constant.Len() != 1 {
		return 0, false
	}
	m.leastRank = max(m.leastRank, len(v.Constant.Shape))
	return load(v.Constant).Floats()[0], true
}

// load is for small constants. A rule passes on large ones with graph.Lazy and Borrow, so that they are not all in memory at once.
func load(c *graph.Constant) *tensor.Tensor {
	t, err := c.Load()
	if err != nil {
		tensor.Fail("%v", err)
	}
	return t
}

// attribute returns one of a node's, or the default.
func attribute[T any](n *graph.Node, name string, otherwise T) T {
	if value, ok := n.Attributes[name].(T); ok {
		return value
	}
	return otherwise
}

// fuse is Op for an operator that calls engine.Call.Fallback on inputs that don't suit it. Its output must be the pattern's result.
func (m *match) fuse(op string, arguments ...any) *graph.Value {
	// The fallback has copies of the nodes, with values of its own, since the originals may stay in the graph or be rewritten.
	var inner graph.Graph
	copies := map[*graph.Value]*graph.Value{}
	var copyOf func(v *graph.Value) *graph.Value
	copyOf = func(v *graph.Value) *graph.Value {
		source := m.editor.producers[v]
		if !slices.Contains(m.nodes, source) {
			return v
		}
		if copies[v] == nil {
			n := copyNode(source, copies, copyOf)
			inner.Nodes = append(inner.Nodes, n)
		}
		return copies[v]
	}
	inner.Outputs = []*graph.Value{copyOf(m.root.Outputs[0])}
	n := m.Node(op, 1, arguments...)
	n.Fallback = &inner
	return n.Outputs[0]
}

// copyNode notes the copy's outputs in copies, and has inputOf say what its inputs become.
func copyNode(n *graph.Node, copies map[*graph.Value]*graph.Value, inputOf func(*graph.Value) *graph.Value) *graph.Node {
	c := *n
	c.Inputs, c.Outputs = slices.Clone(n.Inputs), slices.Clone(n.Outputs)
	for i, v := range c.Inputs {
		c.Inputs[i] = inputOf(v)
	}
	if n.Fallback != nil {
		c.Fallback = &graph.Graph{}
		own := map[*graph.Value]*graph.Value{}
		innerInput := func(v *graph.Value) *graph.Value {
			if own[v] != nil {
				return own[v]
			}
			return inputOf(v)
		}
		for _, inner := range n.Fallback.Nodes {
			c.Fallback.Nodes = append(c.Fallback.Nodes, copyNode(inner, own, innerInput))
		}
		for _, v := range n.Fallback.Outputs {
			c.Fallback.Outputs = append(c.Fallback.Outputs, innerInput(v))
		}
	}
	for i, v := range c.Outputs {
		if v != nil {
			c.Outputs[i] = &graph.Value{Name: v.Name, Type: v.Type}
			copies[v] = c.Outputs[i]
		}
	}
	return &c
}

// tryPattern offers the rule each way in which its pattern ends at n, until it takes one.
func (e *editor) tryPattern(n *graph.Node) {
	t := e.rule.term()
	if !t.mayMatch(n) || len(n.Outputs) == 0 || slices.ContainsFunc(n.Outputs[1:], e.isUsed) {
		return
	}
	m := &match{editor: e, root: n}
	m.match(t, n.Outputs[0], m.offer)
}

func (m *match) offer() bool {
	e, rank := m.editor, m.leastRank
	if !e.rule.shared && m.hasOtherUses() {
		return false
	}
	m.Builder = graph.Builder{Version: graph.NewestOpset}
	result := e.rule.replace(m)
	if result == nil {
		m.leastRank = rank
		return false
	}
	for _, n := range m.Nodes { // Messages and profiles should name what the file has.
		if n.Name == "" {
			n.Name = m.root.Name
		}
		if slices.Contains(n.Outputs, result) {
			result.Name, result.Type = m.root.Outputs[0].Name, m.root.Outputs[0].Type
		}
	}
	if m.leastRank > 0 {
		result = m.Op("Expand", result, tensor.Vector(slices.Repeat([]int64{1}, m.leastRank)...))
	}
	e.replace(m.root, m.Nodes, result)
	return true
}

// hasOtherUses reports whether a node outside the match needs a value from inside it.
func (m *match) hasOtherUses() bool {
	inside := map[*graph.Value]int{}
	for _, n := range m.nodes {
		eachUse(n, func(place **graph.Value) { inside[*place]++ })
	}
	for _, n := range m.nodes {
		for _, v := range n.Outputs {
			if n != m.root && v != nil && m.editor.uses[v] > inside[v] {
				return true
			}
		}
	}
	return false
}

// match tries each way in which v fits t, and calls then on it. It undoes a way that then turns down.
func (m *match) match(t *term, v *graph.Value, then func() bool) bool {
	bindings, nodes, rank := len(m.bindings), len(m.nodes), m.leastRank
	if m.fits(t, v, then) {
		return true
	}
	m.bindings, m.nodes, m.leastRank = m.bindings[:bindings], m.nodes[:nodes], rank
	return false
}

func (m *match) fits(t *term, v *graph.Value, then func() bool) bool {
	if v == nil {
		return t.optional && then()
	}
	if !m.bind(t.name, v) {
		return false
	}
	n := m.editor.producers[v]
	switch t.kind {
	case aNumber:
		value, ok := m.scalarOf(v)
		return ok && isAbout(value, t.number, v.Type) && then()
	case anOutput:
		return n != nil && t.output < len(n.Outputs) && n.Outputs[t.output] == v && m.bind(t.op, n.Outputs[0]) && then()
	case either:
		return slices.ContainsFunc(t.operands, func(choice *term) bool { return m.match(choice, v, then) })
	case aNode:
		return n != nil && t.mayMatch(n) && n.Outputs[0] == v && m.fitsNode(t, n, then)
	}
	return then()
}

func (m *match) bind(name string, v *graph.Value) bool {
	if old := m.value(name); old != nil || name == "" {
		return old == v || name == ""
	}
	m.bindings = append(m.bindings, binding{name, v})
	return true
}

func (m *match) fitsNode(t *term, n *graph.Node, then func() bool) bool {
	if len(n.Inputs) > len(t.operands) && !t.open {
		return false
	}
	if !slices.Contains(m.nodes, n) {
		m.nodes = append(m.nodes, n)
	}
	if m.matchAll(t.operands, n.Inputs, then) {
		return true
	}
	commutes := n.Domain == graph.Default && (n.Op == "Add" || n.Op == "Mul") && n.Inputs[0] != n.Inputs[1]
	return commutes && m.matchAll(t.operands, []*graph.Value{n.Inputs[1], n.Inputs[0]}, then)
}

func (m *match) matchAll(terms []*term, values []*graph.Value, then func() bool) bool {
	if len(terms) == 0 {
		return then()
	}
	if len(values) == 0 {
		values = []*graph.Value{nil}
	}
	return m.match(terms[0], values[0], func() bool { return m.matchAll(terms[1:], values[1:], then) })
}

// isAbout allows for the rounding of a number such as sqrt(2), to the constant's type or to a few digits in a model's code.
func isAbout(value, number float64, t tensor.Type) bool {
	tolerance := 0.0
	switch {
	case number*4 == math.Trunc(number*4): // Every type has these exactly.
	case t == tensor.BFloat16:
		tolerance = 0x1p-8
	case t == tensor.Float16:
		tolerance = 0x1p-11
	case t == tensor.Float32:
		tolerance = 2e-6
	case t == tensor.Float64:
		tolerance = 1e-15
	}
	return math.Abs(value-number) <= tolerance*math.Abs(number)
}
