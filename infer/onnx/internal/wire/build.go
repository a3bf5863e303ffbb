package wire

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A builder turns a file's names into values.
type builder struct {
	model     *modelProto
	constants *constants
	budget    budget // the census's, to which it adds the values that graphs capture
}

// A scope is the names of one graph, or of one call of a function.
type scope struct {
	*builder
	outer   *scope
	call    *call
	names   map[string]definition
	current int     // the node that is being added
	steps   *[]step // of the graph that the nodes go to
}

type definition struct {
	value *graph.Value // nil for a function's input that is left out
	maker int          // the node's place in the file, or given
}

// given is the maker of inputs and initializers.
const given = -1

// graph also returns the outer values that the graph uses.
func (b *builder) graph(p *graphProto, outer *scope, within *call) (g *graph.Graph, captured []*graph.Value) {
	s := &scope{builder: b, outer: outer, call: within, names: make(map[string]definition, len(p.nodes)), steps: &[]step{}}
	g = &graph.Graph{}
	for _, t := range p.initializers { // Of two with one name the last counts, as in ONNX Runtime.
		s.names[t.name] = definition{graph.NewConstant(s.qualify(t.name), b.constants.of(t)), given}
	}
	for _, input := range p.inputs {
		if d, ok := s.names[input.name]; ok && d.value.Constant != nil {
			continue
		}
		v := &graph.Value{Name: s.qualify(input.name), Type: input.t, Dims: input.dims}
		s.define(input.name, definition{v, given}, theInputs)
		g.Inputs = append(g.Inputs, v)
	}
	s.addNodes(p.nodes, nil)
	for _, info := range slices.Concat(p.others, p.outputs) {
		if d, ok := s.names[info.name]; ok && d.maker != given && d.value.Constant == nil && info.t != tensor.Undefined {
			d.value.Type, d.value.Dims = info.t, info.dims
		}
	}
	for _, output := range p.outputs {
		v := s.find(output.name, theOutputs)
		if v == nil {
			tensor.Fail("a graph's output %.200q is an input that is left out", output.name)
		}
		g.Outputs = append(g.Outputs, v)
	}
	captured = arrange(g, *s.steps)
	b.budget.spend(itemCost * int64(len(captured)))
	return g, captured
}

// A place is where a name is defined or used, if not in a node.
type place string

const (
	theInputs  place = "a graph's list of inputs"
	theOutputs place = "a graph's list of outputs"
)

func (p place) String() string { return string(p) }

// qualify tells apart what different calls of a function make.
func (s *scope) qualify(name string) string {
	if s.call == nil || name == "" {
		return name
	}
	return s.call.prefix + name
}

func (s *scope) define(name string, d definition, where fmt.Stringer) {
	if _, ok := s.names[name]; ok {
		tensor.Fail("the value %.200q is defined twice, the second time by %v", name, where)
	}
	s.names[name] = d
}

// find returns the innermost value of that name that comes before the user. With none, the nodes
// are out of order, and it returns the innermost that comes later.
func (s *scope) find(name string, user fmt.Stringer) *graph.Value {
	var later *graph.Value
	for ; s != nil; s = s.outer {
		d, ok := s.names[name]
		if ok && d.maker < s.current {
			return d.value
		}
		if ok && later == nil {
			later = d.value
		}
	}
	if later == nil {
		tensor.Fail("%v uses the value %.200q, which nothing defines", user, name)
	}
	return later
}

// addNodes makes a value for each of their outputs, except for those that results has already.
func (s *scope) addNodes(nodes []*nodeProto, results map[string]*graph.Value) {
	for i, n := range nodes {
		for _, name := range n.outputs {
			if name == "" {
				continue
			}
			v := results[name]
			if v == nil {
				v = &graph.Value{Name: s.qualify(name)}
			}
			s.define(name, definition{v, i}, n)
		}
	}
	for _, n := range nodes {
		s.addNode(n)
		s.current++
	}
}

// values leaves out those at the end that have no name, or no value.
func values(names []string, find func(name string) *graph.Value) []*graph.Value {
	all, count := make([]*graph.Value, len(names)), 0
	for i, name := range names {
		if name != "" {
			all[i] = find(name)
		}
		if all[i] != nil {
			count = i + 1
		}
	}
	return all[:count:count]
}

func (s *scope) addNode(p *nodeProto) {
	inputs := values(p.inputs, func(name string) *graph.Value { return s.find(name, p) })
	outputs := values(p.outputs, func(name string) *graph.Value { return s.names[name].value })
	if f := s.model.functions[p.operator]; f != nil {
		s.inline(p, f, inputs, outputs)
		return
	}
	s.constants.widenCodes(p.operator, inputs)
	domain := p.operator.domain
	if domain == graph.Fused {
		tensor.Fail("%v has the domain %q, which is reserved", p, domain)
	}
	if p.operator == (functionName{name: "Split"}) { // which makes a part for each output, named or not
		outputs = append(outputs, make([]*graph.Value, len(p.outputs)-len(outputs))...)
	}
	n := &graph.Node{
		Name: s.qualify(p.name), Domain: domain, Op: p.operator.name, Version: s.version(domain, s.call), Inputs: inputs, Outputs: outputs,
	}
	captured := s.addAttributes(n, p)
	if p.operator == (functionName{name: "Constant"}) {
		if c := constantOf(n); c != nil {
			outputs[0].Type, outputs[0].Constant = c.Type, c
			return
		}
	}
	*s.steps = append(*s.steps, step{n, captured})
}

// version is that of the function's own operator set, or else of the model's.
func (b *builder) version(domain string, within *call) int {
	if within != nil && within.function.opsets[domain] != 0 {
		return within.function.opsets[domain]
	}
	if version, ok := b.model.Opsets[domain]; ok {
		return version
	}
	if domain == graph.Default {
		tensor.Fail("the model names no opset for ONNX's own operators")
	}
	return 1
}

// addAttributes returns the values that the node's graphs capture.
func (s *scope) addAttributes(n *graph.Node, p *nodeProto) (captured []*graph.Value) {
	if len(p.attributes) > 0 {
		n.Attributes = make(graph.Attributes, len(p.attributes))
	}
	for _, written := range p.attributes {
		a, origin := s.call.resolve(written)
		if a == nil {
			continue
		}
		if _, ok := n.Attributes[written.name]; ok {
			tensor.Fail("%v has the attribute %.100q twice", n, written.name)
		}
		switch value := a.value.(type) {
		case *tensorProto:
			if value.name == "" && len(p.outputs) > 0 {
				value.name = p.outputs[0] // for messages
			}
			n.Attributes[written.name] = s.constants.of(value)
		case *graphProto:
			g, uses := s.graph(value, s.siteOf(origin), origin)
			n.Attributes[written.name], captured = g, append(captured, uses...)
		default:
			n.Attributes[written.name] = value
		}
	}
	return captured
}

// siteOf returns the scope around a graph that was written in that call, and perhaps passed on to a function.
func (s *scope) siteOf(origin *call) *scope {
	for s.call != origin {
		s = s.call.site
	}
	return s
}
