package rewrite

import (
	"context"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// foldConstants computes the nodes whose inputs are all constants. It leaves quantized weights for the rules that keep them so.
var foldConstants = rule{name: "constants", visit: func(e *editor) func(*graph.Node) {
	return func(n *graph.Node) {
		if n.Op != "DequantizeLinear" {
			e.fold(n)
		}
	}
}}

// foldDequantization takes what those rules have left.
var foldDequantization = rule{name: "dequantization", visit: func(e *editor) func(*graph.Node) { return e.fold }}

const (
	// A result of at most this size, from inputs of that size, is computed at once. Any other waits until it is needed.
	smallConstant = 64 << 10
	// mostGrowth bounds a result by its inputs. A large table of zeros is better made by each run than kept.
	mostGrowth = 8
	// mostEvaluations bounds the nodes that run to get one waiting constant, since nothing between them is kept.
	mostEvaluations = 16
	// leastAllowance is how many bytes folding may make in all, besides a multiple of the file's constants that it reads.
	leastAllowance = 64 << 20
)

// folding keeps what the folding of a model costs in step with its file.
type folding struct {
	evaluations map[*graph.Constant]int // of each that has been read or made: 0 for those of the file
	read, made  int64
}

// fold leaves a node that fails. It may be in a branch that never runs.
func (e *editor) fold(n *graph.Node) {
	isVariable := func(v *graph.Value) bool { return v != nil && v.Constant == nil }
	isContainer := func(v *graph.Value) bool { return v != nil && v.Type.IsContainer() }
	if n.Random || slices.ContainsFunc(n.Inputs, isVariable) || slices.ContainsFunc(n.Outputs, isContainer) || len(n.Graphs()) > 0 {
		return
	}
	f := newFormula(n, e.Options)
	bytes, evaluations := e.note(n)
	if evaluations > mostEvaluations || !e.hasRoom() {
		return
	}
	constants, err := f.constants(int(min(max(mostGrowth*bytes, smallConstant), int64(e.MemoryLimit))))
	if err != nil {
		return
	}
	values := make([]*graph.Value, len(n.Outputs))
	for i, v := range n.Outputs {
		if v != nil {
			values[i], constants = graph.NewConstant(v.Name, constants[0]), constants[1:]
			e.made += int64(values[i].Constant.Size())
			e.evaluations[values[i].Constant] = evaluations * min(len(f.large), 1)
		}
	}
	e.replace(n, nil, values...)
}

// note returns the size of a node's constants, and how many nodes must run to get its result.
func (f *folding) note(n *graph.Node) (bytes int64, evaluations int) {
	if f.evaluations == nil {
		f.evaluations = map[*graph.Constant]int{}
	}
	for _, v := range n.Inputs {
		if v == nil {
			continue
		}
		count, known := f.evaluations[v.Constant]
		if !known {
			f.evaluations[v.Constant] = 0
			f.read += int64(v.Constant.Size())
		}
		bytes, evaluations = bytes+int64(v.Constant.Size()), evaluations+count
	}
	return bytes, evaluations + 1
}

// A formula is one node, with its large constants as the inputs of a graph.
type formula struct {
	node    *graph.Node
	large   []*graph.Constant
	options engine.Options
}

func newFormula(n *graph.Node, o engine.Options) *formula {
	f := &formula{node: n, options: o}
	for _, v := range n.Inputs {
		if isLarge(v) {
			f.large = append(f.large, v.Constant)
		}
	}
	return f
}

func isLarge(v *graph.Value) bool { return v != nil && v.Constant.Size() > smallConstant }

// compile works on a copy of the node, since the engine writes to it and constants are filled in on several goroutines.
func (f *formula) compile(memoryLimit int) (*engine.Runner, error) {
	var g graph.Graph
	n := copyNode(f.node, map[*graph.Value]*graph.Value{}, func(v *graph.Value) *graph.Value {
		if !isLarge(v) {
			return v
		}
		g.Inputs = append(g.Inputs, &graph.Value{Name: v.Name, Type: v.Type})
		return g.Inputs[len(g.Inputs)-1]
	})
	g.Nodes = []*graph.Node{n}
	g.Outputs = slices.DeleteFunc(slices.Clone(n.Outputs), func(v *graph.Value) bool { return v == nil })
	return engine.Compile(&g, engine.Options{Table: f.options.Table, Pool: f.options.Pool, MemoryLimit: memoryLimit})
}

// constants returns the node's outputs, but for those that are left out. It fails if one has more than so many bytes.
func (f *formula) constants(most int) (constants []*graph.Constant, err error) {
	r, err := f.compile(most)
	if err != nil {
		return nil, err
	}
	if len(f.large) == 0 {
		outputs, err := r.Run(context.Background(), nil)
		for _, t := range outputs {
			constants = append(constants, graph.Known(t))
		}
		return constants, err
	}
	var inputs []*tensor.Tensor
	for _, c := range f.large {
		inputs = append(inputs, tensor.Describe(nil, c.Type, c.Shape...))
	}
	outputs, err := r.Describe(inputs)
	for i, t := range outputs {
		constants = append(constants, graph.Lazy(t.Type, t.Shape, func(dst *tensor.Tensor) error { return f.fill(dst, i) }))
	}
	return constants, err
}

func (f *formula) fill(dst *tensor.Tensor, output int) error {
	r, err := f.compile(f.options.MemoryLimit)
	if err != nil {
		return err
	}
	return graph.BorrowAll(f.large, func(inputs []*tensor.Tensor) error { return r.Fill(dst, output, inputs) })
}

// mayDerive reports whether one more changed copy of c is within the bounds of folding.
func (f *folding) mayDerive(c *graph.Constant) bool {
	_, evaluations := f.note(&graph.Node{Inputs: []*graph.Value{{Constant: c}}})
	return evaluations <= mostEvaluations && f.hasRoom()
}

func (f *folding) hasRoom() bool { return f.made <= leastAllowance+4*mostGrowth*f.read }

// derive returns a constant that is c after a change in place.
func (f *folding) derive(c *graph.Constant, change func(*tensor.Tensor)) *graph.Constant {
	derived := graph.Lazy(c.Type, c.Shape, func(dst *tensor.Tensor) error {
		err := c.ReadInto(dst)
		if err == nil {
			change(dst)
		}
		return err
	})
	f.evaluations[derived], f.made = f.evaluations[c]+1, f.made+int64(c.Size())
	return derived
}
