package ops_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A node is one use of an operator. An input may be nil.
type node struct {
	op               string
	version, outputs int
	inputs           []*tensor.Tensor
	firstConstant    int // The inputs before it are variables.
	attributes       graph.Attributes
	// A graph can't take or return a sequence, so other nodes make it from the first input, or join it.
	takesSequence, makesSequence bool
}

func (n node) graph() (g *graph.Graph, variables []*tensor.Tensor) {
	b := graph.Builder{Version: n.version}
	arguments := []any{n.attributes}
	for i, x := range n.inputs {
		switch {
		case x == nil:
			arguments = append(arguments, nil)
		case i >= n.firstConstant:
			arguments = append(arguments, x)
		default:
			arguments, variables = append(arguments, b.Input("x", x.Type)), append(variables, x)
		}
	}
	if n.takesSequence {
		arguments[1] = b.Op("SequenceConstruct", arguments[1], arguments[1])
	}
	outputs := b.Node(n.op, n.outputs, arguments...).Outputs
	if n.makesSequence {
		return b.Finish(b.Op("ConcatFromSequence", outputs[0], graph.Attributes{"axis": int64(0)})), variables
	}
	return b.Finish(outputs...), variables
}

func (n node) String() string {
	text := fmt.Sprintf("%s of opset %d, %d outputs, %v, constants from %d:", n.op, n.version, n.outputs, n.attributes, n.firstConstant)
	for _, x := range n.inputs {
		text += fmt.Sprint(" ", x)
		if x != nil && x.Len() <= 8 {
			text += fmt.Sprint("=", x.Floats())
		}
	}
	return text
}

const mostElements = 4096 // in an input

var (
	allTypes    = append(slices.Clone(tensor.Numbers), tensor.Bool)
	usualTypes  = []tensor.Type{tensor.Float32, tensor.Int64, tensor.Int32, tensor.Uint8}
	usualInts   = []int64{0, 1, 1, 1, 2, 2, 3, -1}
	oddInts     = []int64{-2, -5, 4, 7, 16, 32, 1000, 1 << 16, 1 << 24, 1<<31 - 1, -1 << 31, 1 << 32, 1 << 40, 1 << 62, 1<<63 - 1, -1 << 63}
	usualFloats = []float64{0, 0.5, 1, 1, 2, -1}
	oddFloats   = []float64{1e-40, 1e-9, 1e4, 1e9, -1e9, 3e38, -3e38, math.Inf(1), math.Inf(-1), math.NaN()}
)

// A mutator makes random nodes of one operator.
type mutator struct {
	*rand.Rand
	vocabulary
	operator        *engine.Operator
	inputs, outputs []string
	attributes      []attribute
}

func newMutator(random *rand.Rand, o *engine.Operator, v vocabulary) *mutator {
	inputs, outputs, _ := strings.Cut(o.Signature, "->")
	m := &mutator{Rand: random, vocabulary: v, operator: o, inputs: strings.Fields(inputs), outputs: strings.Fields(outputs)}
	m.attributes = v.attributesOf(m.fresh())
	return m
}

func pick[T any](m *mutator, values ...T) T { return values[m.IntN(len(values))] }

func (m *mutator) oneIn(n int) bool { return m.IntN(n) == 0 }

func (m *mutator) isVariadic() bool { return strings.Contains(strings.Join(m.inputs, " "), "...") }

func (m *mutator) newestVersion() int { return cmp.Or(m.operator.Until, graph.NewestOpset) }

// fresh returns a node whose inputs are all alike, as most operators need.
func (m *mutator) fresh() node {
	n := node{op: qualified(m.operator.Domain, m.operator.Name), version: m.newestVersion(), outputs: 1, firstConstant: 1}
	n.attributes = graph.Attributes{}
	n.takesSequence, n.makesSequence = slices.Contains(m.inputs, "input_sequence"), slices.Contains(m.outputs, "output_sequence")
	t, shape := pick(m, tensor.Float32, tensor.Float32, pick(m, allTypes...)), m.plainShape()
	for _, name := range m.inputs {
		if !strings.Contains(name, "?") {
			n.inputs = append(n.inputs, m.tensor(t, shape, false))
		} else if !m.isVariadic() {
			n.inputs = append(n.inputs, nil)
		}
	}
	return n
}

// next changes a node from one of the lists, most often from the first that has any.
func (m *mutator) next(lists ...[]node) node {
	for _, list := range lists {
		if len(list) == 0 || m.oneIn(8) {
			continue
		}
		n := pick(m, list...)
		n.inputs, n.attributes = slices.Clone(n.inputs), maps.Clone(n.attributes)
		for len(n.inputs) < len(m.inputs) && strings.HasSuffix(m.inputs[len(n.inputs)], "?") && !m.isVariadic() {
			n.inputs = append(n.inputs, nil)
		}
		for range 1 + m.IntN(2) {
			m.change(&n)
		}
		return n
	}
	return m.fresh()
}

func (m *mutator) change(n *node) {
	switch kind := m.IntN(12); {
	case kind < 3 && len(m.attributes) > 0:
		a := pick(m, m.attributes...)
		n.attributes[a.name] = m.value(a)
		if m.oneIn(6) {
			delete(n.attributes, a.name)
		}
	case kind == 0 && m.isVariadic() && len(n.inputs) > 0:
		n.inputs = append(n.inputs, pick(m, n.inputs...))
	case kind == 3 || len(n.inputs) == 0:
		oldest := max(m.operator.Since, 7)
		n.version = pick(m, n.version, oldest+m.IntN(m.newestVersion()-oldest+1))
		n.outputs, n.firstConstant = 1+m.IntN(len(m.outputs)), pick(m, 0, 1, len(n.inputs))
	case kind == 4:
		m.retype(n.inputs)
	case kind == 5:
		m.resizeAxis(n.inputs)
	case kind < 8:
		m.replaceSize(n.inputs)
	default:
		i := m.IntN(len(n.inputs))
		n.inputs[i] = m.changed(n.inputs[i], strings.Contains(m.inputs[min(i, len(m.inputs)-1)], "?"))
	}
}

// retype changes all the inputs of one type.
func (m *mutator) retype(inputs []*tensor.Tensor) {
	from, to := pick(m, inputs...), pick(m, allTypes...)
	for i, x := range inputs {
		if x != nil && from != nil && x.Type == from.Type {
			inputs[i] = m.tensor(to, x.Shape, false)
		}
	}
}

// replaceSize changes one size wherever it comes.
func (m *mutator) replaceSize(inputs []*tensor.Tensor) {
	sample := pick(m, inputs...)
	if sample == nil || sample.Rank() == 0 {
		return
	}
	from, to := pick(m, sample.Shape...), m.size()
	for i, x := range inputs {
		if x == nil || !slices.Contains(x.Shape, from) || x.Rank() == 1 && m.oneIn(3) {
			continue
		}
		shape := slices.Clone(x.Shape)
		for axis, size := range shape {
			if size == from {
				shape[axis] = to
			}
		}
		inputs[i] = m.tensor(x.Type, shape, false)
	}
}

// resizeAxis changes one axis in all the inputs that have it, so that they may still fit together.
func (m *mutator) resizeAxis(inputs []*tensor.Tensor) {
	axis, size := m.IntN(4), m.size()
	for i, x := range inputs {
		if x != nil && axis < x.Rank() && (x.Type == tensor.Float32 || i == 0 || m.oneIn(2)) {
			shape := slices.Clone(x.Shape)
			shape[axis] = size
			inputs[i] = m.tensor(x.Type, shape, false)
		}
	}
}

func (m *mutator) changed(x *tensor.Tensor, optional bool) *tensor.Tensor {
	switch kind := m.IntN(7); {
	case x == nil:
		return m.tensor(pick(m, usualTypes...), m.plainShape(), false)
	case kind == 0 && optional:
		return nil
	case kind <= 1:
		return m.tensor(pick(m, usualTypes...), x.Shape, false)
	case kind <= 3:
		return m.tensor(x.Type, m.plainShape(), false)
	case kind == 4 && x.Rank() > 0:
		shape := slices.Clone(x.Shape)
		shape[m.IntN(len(shape))] = m.size()
		return m.tensor(x.Type, shape, false)
	}
	return m.tensor(x.Type, x.Shape, true)
}

func (m *mutator) plainShape() []int {
	rank := pick(m, 0, 1, 1, 2, 3, 3, 4, 4, 5)
	if rank == 1 {
		return []int{1 + m.IntN(4)}
	}
	return slices.Repeat([]int{1 + m.IntN(2)}, rank)
}

func (m *mutator) size() int {
	return pick(m, 0, 0, 0, 1, 2, 3, 4, 6, 17, 1000, 1<<24, math.MaxInt>>24)
}

// tensor empties a shape that is too large to fill, and shrinks one that is too large to describe.
func (m *mutator) tensor(t tensor.Type, shape []int, odd bool) *tensor.Tensor {
	shape = slices.Clone(shape)
	for engine.Catch(func() error { tensor.Count(shape...); return nil }) != nil {
		shape[m.IntN(len(shape))] = 1
	}
	for tensor.Count(shape...) > mostElements {
		shape[m.IntN(len(shape))] = 0
	}
	x := tensor.Zeros(t, shape...)
	for i := range x.Len() {
		m.set(x, i, odd && m.oneIn(2))
	}
	return x
}

func (m *mutator) set(x *tensor.Tensor, i int, odd bool) {
	switch {
	case x.Type == tensor.Float32:
		tensor.Data[float32](x)[i] = float32(m.float(odd))
	case x.Type == tensor.Float64:
		tensor.Data[float64](x)[i] = m.float(odd)
	case x.Type == tensor.Bool:
		tensor.Data[bool](x)[i] = m.oneIn(2)
	case x.Type.Size() == 8:
		tensor.Bits[int64](x)[i] = m.integer(odd)
	case x.Type.Size() == 4:
		tensor.Bits[int32](x)[i] = int32(m.integer(odd))
	case x.Type.Size() == 2:
		tensor.Bits[int16](x)[i] = int16(m.integer(odd))
	default:
		tensor.Bits[int8](x)[i] = int8(m.integer(odd))
	}
}

func (m *mutator) integer(odd bool) int64 {
	if odd {
		return pick(m, oddInts...)
	}
	return pick(m, usualInts...)
}

func (m *mutator) float(odd bool) float64 {
	if odd {
		return pick(m, oddFloats...)
	}
	return pick(m, usualFloats...)
}

func (m *mutator) value(a attribute) any {
	odd := m.oneIn(3)
	switch a.kind.(type) {
	case int64:
		return m.integer(odd)
	case float32:
		return float32(m.float(odd))
	case []int64:
		return tensor.Data[int64](m.tensor(tensor.Int64, []int{m.IntN(5)}, odd))
	case []float32:
		return tensor.Data[float32](m.tensor(tensor.Float32, []int{m.IntN(5)}, odd))
	}
	return pick(m, append(m.vocabulary[a.name], "other")...)
}
