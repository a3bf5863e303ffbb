package wire

import (
	"cmp"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type functionName struct{ domain, name, overload string }

type functionProto struct {
	name            functionName
	inputs, outputs []string
	defaults        []*attributeProto
	opsets          map[string]int
	body            graphProto // only nodes
}

func readFunction(m message) *functionProto {
	f := &functionProto{opsets: map[string]int{}}
	m.budget.spend(4 * itemCost)
	for m.next() {
		switch m.number {
		case 1:
			f.name.name = m.string()
		case 4:
			f.inputs = append(f.inputs, f.readParameter(&m))
		case 5:
			f.outputs = append(f.outputs, f.readParameter(&m))
		case 7:
			f.body.addNode(m.inner())
		case 9:
			readOpset(m.inner(), f.opsets)
		case 10:
			f.name.domain = m.domain()
		case 11:
			f.defaults = appendAttribute(f.defaults, m.inner())
		case 13:
			f.name.overload = m.string()
		default:
			m.skip()
		}
	}
	return f
}

func (f *functionProto) readParameter(m *message) string {
	name := m.string()
	f.body.cost += itemCost + int64(len(name))
	return name
}

// A call is one use of a function. Outside any function it is nil.
type call struct {
	node     *nodeProto
	function *functionProto
	caller   *call
	visible  int // counts the attributes that a reference may have to search

	// The census needs neither of these.
	site   *scope // where the node is
	prefix string // of the names of the function's nodes and values
}

func (c *call) enter(n *nodeProto, f *functionProto) *call {
	visible := len(n.attributes) + len(f.defaults)
	if c != nil {
		visible += c.visible
	}
	for outer := c; outer != nil; outer = outer.caller {
		if outer.function == f {
			tensor.Fail("the function %.200q calls itself, through %v", f.name.name, n)
		}
	}
	return &call{node: n, function: f, caller: c, visible: visible}
}

// resolve follows references to an attribute that has a value, or to nil if the caller left it out.
// It also returns the call that the attribute was written in.
func (c *call) resolve(a *attributeProto) (*attributeProto, *call) {
	if a.reference == "" {
		return a, c
	}
	if c == nil {
		tensor.Fail("the attribute %.100q refers to %.100q outside any function", a.name, a.reference)
	}
	if given := attributeNamed(c.node.attributes, a.reference); given != nil {
		if given, origin := c.caller.resolve(given); given != nil {
			return given, origin
		}
	}
	if given := attributeNamed(c.function.defaults, a.reference); given != nil && given.reference == "" {
		return given, c
	}
	return nil, nil
}

func attributeNamed(attributes []*attributeProto, name string) *attributeProto {
	for _, a := range attributes {
		if a.name == name {
			return a
		}
	}
	return nil
}

// inline adds a function's nodes in place of the one that calls it. They see no names but the function's own.
func (s *scope) inline(n *nodeProto, f *functionProto, inputs, outputs []*graph.Value) {
	if len(inputs) > len(f.inputs) || len(outputs) > len(f.outputs) {
		const format = "%v has %d inputs and %d outputs, and its function has %d and %d"
		tensor.Fail(format, n, len(inputs), len(outputs), len(f.inputs), len(f.outputs))
	}
	c := s.call.enter(n, f)
	c.site, c.prefix = s, s.qualify(cmp.Or(n.name, f.name.name))+"/"
	const longestPrefix = 150
	c.prefix = c.prefix[max(len(c.prefix)-longestPrefix, 0):]

	inner := &scope{builder: s.builder, call: c, names: map[string]definition{}, steps: s.steps}
	for i, name := range f.inputs {
		var v *graph.Value
		if i < len(inputs) {
			v = inputs[i]
		}
		inner.define(name, definition{value: v, maker: given}, n)
	}
	results := map[string]*graph.Value{}
	for i, v := range outputs {
		if v != nil {
			results[f.outputs[i]] = v
		}
	}
	inner.addNodes(f.body.nodes, results)

	// A function may return an input, or one value twice.
	for i, v := range outputs {
		if v == nil {
			continue
		}
		if result := inner.find(f.outputs[i], n); result != v {
			identity := &graph.Node{Name: s.qualify(n.name), Op: "Identity", Version: inner.version(graph.Default, c)}
			identity.Inputs, identity.Outputs = []*graph.Value{result}, []*graph.Value{v}
			*s.steps = append(*s.steps, step{node: identity})
		}
	}
}
