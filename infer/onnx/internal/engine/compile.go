package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// Options say how graphs are compiled and run.
type Options struct {
	Table       *Table
	Pool        *nn.Pool
	MemoryLimit int // for the tensors that one run has at a time, in bytes
}

// A Program is a compiled graph. It never changes. Its values are numbered, and a frame has a slot for each.
type Program struct {
	// Results are the outputs' types.
	Results []tensor.Type

	inputs, outputs []int // slots. The graph's own inputs come first, and then the outer values that it uses.
	firstCaptured   int   // where those are among the inputs of the node that holds the graph
	constants       []*tensor.Tensor
	uses            []int
	instructions    []*instruction
}

// An instruction is a compiled node.
type instruction struct {
	name, op, label string
	plan            Plan
	inputs, outputs []int // slots, or absent. After the node's own inputs come those that its graphs capture.
	ownInputs       int
	results         []tensor.Type
	fallback        *Program
	widens, random  bool
}

const absent = -1

type compiler struct {
	Options

	problems []string            // in the order that they were met
	nodes    map[string][]string // that have each problem

	built     []*Node
	constants map[*graph.Constant]*tensor.Tensor
	packs     map[string]any
	chores    []chore
}

func newCompiler(o Options) *compiler {
	return &compiler{Options: o, nodes: map[string][]string{}, constants: map[*graph.Constant]*tensor.Tensor{}, packs: map[string]any{}}
}

// Check gives every value its type, and reads no weights. Its error lists everything in g that doesn't run.
func Check(g *graph.Graph, table *Table) error {
	_, err := newCompiler(Options{Table: table}).compileModel(g)
	return err
}

// Compile is Check, and then reads and packs the weights.
func Compile(g *graph.Graph, o Options) (*Runner, error) {
	c := newCompiler(o)
	p, err := c.compileModel(g)
	if err != nil {
		return nil, err
	}
	weights, err := c.doChores()
	if err != nil {
		return nil, err
	}
	for _, n := range c.built {
		*n = Node{}
	}
	return &Runner{WeightBytes: weights, program: p, options: o}, nil
}

func (c *compiler) compileModel(g *graph.Graph) (p *Program, err error) {
	err = Catch(func() error {
		s := c.compile(g)
		p = s.program
		for _, v := range s.captured {
			c.refuse(nil, fmt.Sprintf("the value %.200q, which is used before anything makes it", v.Name))
		}
		for _, v := range slices.Concat(g.Inputs, g.Outputs) {
			if v.Type.IsContainer() {
				c.refuse(nil, fmt.Sprintf("an input or output of type %v, such as %.200q", v.Type, v.Name))
			}
		}
		return c.refusal()
	})
	return p, err
}

// refuse notes a problem, of a node or of the whole model.
func (c *compiler) refuse(n *graph.Node, problem string) {
	nodes, known := c.nodes[problem]
	if !known {
		c.problems = append(c.problems, problem)
	}
	if n != nil && (len(nodes) == 0 || nodes[len(nodes)-1] != n.String()) {
		nodes = append(nodes, n.String())
	}
	c.nodes[problem] = nodes
}

// A Refusal lists what a model has that doesn't run.
type Refusal []string

func (r Refusal) Error() string { return "unsupported: " + strings.Join(r, "; ") }

func (c *compiler) refusal() error {
	if len(c.problems) == 0 {
		return nil
	}
	var r Refusal
	for _, problem := range c.problems {
		switch nodes := c.nodes[problem]; len(nodes) {
		case 0:
		case 1:
			problem += fmt.Sprintf(" (%s)", nodes[0])
		default:
			problem += fmt.Sprintf(" (%s, and %d more)", nodes[0], len(nodes)-1)
		}
		r = append(r, problem)
	}
	return r
}

// A scope compiles one graph.
type scope struct {
	*compiler
	program  *Program
	slots    map[*graph.Value]int
	captured []*graph.Value
}

func (c *compiler) compile(g *graph.Graph) *scope {
	s := &scope{compiler: c, program: &Program{}, slots: map[*graph.Value]int{}}
	p := s.program
	for _, v := range g.Inputs {
		p.inputs = append(p.inputs, s.define(v))
		c.checkType(nil, v)
	}
	g.Nodes = s.compileAll(make([]*graph.Node, 0, len(g.Nodes)), g.Nodes)
	for _, v := range g.Outputs {
		p.outputs, p.Results = append(p.outputs, s.use(v)), append(p.Results, v.Type)
		if v.Constant != nil {
			c.checkType(nil, v)
		}
	}
	return s
}

// compileAll appends the nodes to done as it compiles them, or what they expand to.
func (s *scope) compileAll(done, nodes []*graph.Node) []*graph.Node {
	for _, n := range nodes {
		operator := s.find(n)
		if operator != nil && operator.Expand != nil {
			if expansion := s.expand(n, operator); expansion != nil {
				done = s.compileAll(done, expansion)
				continue
			}
			operator = nil
		}
		s.program.instructions, done = append(s.program.instructions, s.compileNode(n, operator)), append(done, n)
	}
	return done
}

func (s *scope) define(v *graph.Value) int {
	p := s.program
	s.slots[v] = len(p.uses)
	p.uses, p.constants = append(p.uses, 0), append(p.constants, nil)
	return s.slots[v]
}

func (s *scope) use(v *graph.Value) int { return s.useAs(v, true) }

// useAs returns a value's slot. One that this graph hasn't made is a constant, or comes from an outer graph.
func (s *scope) useAs(v *graph.Value, needsData bool) int {
	if v == nil {
		return absent
	}
	p := s.program
	slot, known := s.slots[v]
	if !known {
		slot = s.define(v)
	}
	if v.Constant != nil {
		p.constants[slot] = s.load(v, needsData)
	} else if !known {
		s.captured, p.inputs = append(s.captured, v), append(p.inputs, slot)
	}
	p.uses[slot]++
	return slot
}

func (c *compiler) checkType(n *graph.Node, v *graph.Value) {
	if t := v.Type.Element(); t != tensor.Undefined && t.Size() == 0 {
		c.refuse(n, fmt.Sprintf("the type %v", t))
	}
}

// find returns a node's operator, or refuses it.
func (c *compiler) find(n *graph.Node) *Operator {
	versions, known := c.Table.Versions[n.Domain]
	candidates := c.Table.named(n.Domain, n.Op)
	if known && (n.Version < versions[0] || n.Version > versions[1]) {
		set := strings.TrimSpace(fmt.Sprintf("%s opset %d", n.Domain, n.Version))
		c.refuse(nil, fmt.Sprintf("%s, which is not from %d to %d", set, versions[0], versions[1]))
		if len(candidates) > 0 {
			return nil
		}
	}
	for _, o := range candidates {
		if n.Version >= o.Since && (o.Until == 0 || n.Version <= o.Until) {
			return o
		}
	}
	if len(candidates) == 0 {
		c.refuse(n, "the operator "+nameOf(n))
	} else {
		c.refuse(n, fmt.Sprintf("the operator %s in opset %d", nameOf(n), n.Version))
	}
	return nil
}

func (s *scope) compileNode(node *graph.Node, operator *Operator) *instruction {
	step := &instruction{name: node.Name, op: node.Op, label: node.String(), ownInputs: len(node.Inputs)}
	step.inputs = make([]int, len(node.Inputs))
	n := &Node{node: node, scope: s, step: step, read: map[string]bool{}, packed: map[int]bool{}}
	s.built = append(s.built, n)
	built := operator != nil && n.build(operator, func() { step.plan = operator.Build(n) })
	for i, v := range node.Inputs {
		step.inputs[i] = s.useAs(v, !n.packed[i])
		if v != nil && v.Constant != nil {
			s.checkType(node, v)
		}
	}
	for i, v := range node.Outputs {
		slot := absent
		if v != nil {
			slot = s.define(v)
			if built {
				v.Type = n.results[i]
			}
			if !slices.ContainsFunc(node.Inputs, func(input *graph.Value) bool { return input != nil && input.Type == v.Type }) {
				s.checkType(node, v)
			}
		}
		step.outputs = append(step.outputs, slot)
	}
	step.results = n.results
	return step
}

// build reports whether the operator has read the whole node.
func (n *Node) build(operator *Operator, read func()) bool {
	var outputs parameters
	n.names, outputs = operator.parameters()
	if !n.checkCounts(outputs) {
		return false
	}
	n.results = slices.Repeat([]tensor.Type{n.Type(0)}, n.Outputs())
	err := Catch(func() error {
		read()
		return nil
	})
	if err == nil {
		n.checkRest()
		for i, t := range n.results {
			if t == tensor.Undefined && n.Wants(i) && len(n.scope.problems) == 0 { // Otherwise it follows from one of those.
				n.Refuse("with an output of type %v", t)
			}
		}
		if n.node.Fallback != nil {
			n.step.fallback = n.compile(n.node.Fallback)
		}
		return true
	}
	// An input of no usable type comes from something that was refused already, and is the likely cause.
	isUnusable := func(v *graph.Value) bool { return v != nil && v.Type.Size() == 0 }
	if len(n.scope.problems) == 0 || !slices.ContainsFunc(n.node.Inputs, isUnusable) {
		n.Refuse("where %v", err)
	}
	return false
}
