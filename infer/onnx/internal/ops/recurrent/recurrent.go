// Package recurrent has RNN, GRU and LSTM.
package recurrent

import (
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "RNN", Since: 7, Signature: "X W R B? sequence_lens? initial_h? -> Y? Y_h?", Build: layerOf(rnn)},
	{Name: "GRU", Since: 7, Signature: "X W R B? sequence_lens? initial_h? -> Y? Y_h?", Build: layerOf(gru)},
	{Name: "LSTM", Since: 7, Signature: "X W R B? sequence_lens? initial_h? initial_c? P? -> Y? Y_h? Y_c?", Build: layerOf(lstm)},
}

// The inputs.
const (
	sequences = iota
	inputWeights
	stateWeights
	biases
	lengths
	firstHidden
	firstCell
	peepholes
)

type matrix = hilo.Matrix[float32]

// A kind is a type of cell.
type kind struct {
	name        string
	gates       []int    // ONNX's blocks of weights, in the order that the kernels have them
	activations []string // the usual ones, which the kernels have
	step        func(s *state)
}

// A layer is a node's attributes.
type layer struct {
	kind
	directions    int
	reverse       bool
	batchFirst    bool
	activations   []activation // for each direction in turn
	isUsual       bool         // The kernels' gates can do the whole step.
	clip          float64
	coupled       bool // An LSTM forgets as much as it takes in.
	resetsProduct bool // A GRU resets after its product with the state.
}

func layerOf(k kind) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, sequences)
		n.Accept(tensor.Indices, lengths)
		n.Same(sequences, inputWeights, stateWeights, biases, firstHidden, firstCell, peepholes)
		n.Widen()
		l := &layer{kind: k, directions: 1, batchFirst: n.Bool("layout", false), clip: float64(n.Float("clip", math.MaxFloat32))}
		switch n.Choice("direction", "forward", "reverse", "bidirectional") {
		case "reverse":
			l.reverse = true
		case "bidirectional":
			l.directions = 2
		}
		l.coupled = k.name == "LSTM" && n.Bool("input_forget", false)
		l.resetsProduct = k.name == "GRU" && n.Bool("linear_before_reset", false)
		l.readActivations(n)
		l.isUsual = l.isUsual && !l.coupled && !n.HasAttribute("clip") && !n.Has(peepholes)
		width := n.Int("hidden_size", 0)
		key := fmt.Sprint(k.name, l.directions, l.resetsProduct)
		packed := engine.Pack(n, key, l.pack, inputWeights, stateWeights, biases)
		return func(c *engine.Call) { l.plan(c, packed, width) }
	}
}

// weights are one direction's. Only a GRU has lateState, if it resets before that product, and a stateBias.
type weights struct {
	input, state, lateState *nn.Packed
	inputBias, stateBias    []float32
}

// sizes checks the shapes of W, R and B, and returns the numbers of inputs and of hidden units.
func (l *layer) sizes(w, r, b []int) (in, width int) {
	if len(w) == 3 && len(r) == 3 {
		in, width = w[2], r[2]
	}
	rows := len(l.gates) * width
	if width == 0 || !slices.Equal(w, []int{l.directions, rows, in}) || !slices.Equal(r, []int{l.directions, rows, width}) ||
		b != nil && !slices.Equal(b, []int{l.directions, 2 * rows}) {
		tensor.Fail("W %v, R %v and B %v are not those of %d directions with %d gates", w, r, b, l.directions, len(l.gates))
	}
	return in, width
}

func (l *layer) pack(pool *nn.Pool, inputs []*tensor.Tensor) []weights {
	var biasShape []int
	if inputs[2] != nil {
		biasShape = inputs[2].Shape
	}
	_, width := l.sizes(inputs[0].Shape, inputs[1].Shape, biasShape)
	rows := len(l.gates) * width
	w, r, b := tensor.Widened(inputs[0]), tensor.Widened(inputs[1]), tensor.Widened(inputs[2])
	if b == nil {
		b = tensor.Zeros(tensor.Float32, l.directions, 2*rows)
	}
	all := make([]weights, l.directions)
	for d := range all {
		p := &all[d]
		var inputBlocks, stateBlocks []matrix
		for _, gate := range l.gates {
			block := func(t *tensor.Tensor) matrix {
				return tensor.Matrix[float32](t.AsRows(2).Sliced(0, d*rows+gate*width, width, 1))
			}
			inputBlocks = append(inputBlocks, block(w))
			stateBlocks = append(stateBlocks, block(r))
			bias := tensor.Matrix[float32](b).Row(d)[gate*width:]
			p.inputBias = append(p.inputBias, bias[:width]...)
			p.stateBias = append(p.stateBias, bias[rows:][:width]...)
		}
		if !l.resetsProduct {
			vmath.Add(p.inputBias, p.inputBias, p.stateBias)
			p.stateBias = nil
		}
		if l.name == "GRU" && !l.resetsProduct {
			p.lateState, stateBlocks = nn.PackOn(pool, stateBlocks[2]), stateBlocks[:2]
		}
		p.input, p.state = nn.PackOn(pool, inputBlocks...), nn.PackOn(pool, stateBlocks...)
	}
	return all
}

// swapped turns a tensor between the layouts with the batch first and second.
func (l *layer) swapped(t *tensor.Tensor) *tensor.Tensor {
	if l.batchFirst {
		return t.Moved(0, 1)
	}
	return t
}

func (l *layer) plan(c *engine.Call, packed *[]weights, declaredWidth int) {
	var biasShape []int
	if c.Has(biases) {
		biasShape = c.Shape(biases)
	}
	in, width := l.sizes(c.Shape(inputWeights), c.Shape(stateWeights), biasShape)
	if shape := c.Shape(sequences); len(shape) != 3 || shape[2] != in || declaredWidth != 0 && declaredWidth != width {
		tensor.Fail("X is %v and hidden_size %d, for weights of %d inputs and %d hidden units", shape, declaredWidth, in, width)
	}
	if packed == nil {
		packed = new([]weights)
		variables := []*tensor.Tensor{c.In(inputWeights), c.In(stateWeights), c.In(biases)}
		c.Run(func() { *packed = l.pack(c.Pool, variables) })
	}
	x := l.swapped(c.Strided(sequences))
	steps, batch, gates := x.Shape[0], x.Shape[1], len(l.gates)*width
	r := &run{
		layer: l, c: c, weights: packed, steps: steps, batch: batch, width: width, x: c.Rows(x, 2),
		y:         c.New(tensor.Float32, steps, batch, l.directions, width), // so that the directions can be joined without a copy
		fromInput: c.New(tensor.Float32, l.directions, steps*batch, gates),
		scratch:   c.New(tensor.Float32, l.directions, batch, gates+width),
	}
	r.hidden, r.cell = l.startState(c, firstHidden, batch, width), l.startState(c, firstCell, batch, width)
	if c.Has(peepholes) {
		r.peepholes = c.Contiguous(c.Strided(peepholes).Expanded(l.directions, 3*width))
	}
	if c.Has(lengths) {
		r.lengths = c.Contiguous(elementwise.Cast(c, c.Strided(lengths), tensor.Int64).Expanded(batch))
		c.Clear(r.y)
	}
	cost := float64(steps) * float64(batch+4) * float64(gates) * float64(in+width) / 8
	c.For(l.directions, int(min(cost, 1<<30)), func(lo, hi int) {
		for direction := lo; direction < hi; direction++ {
			r.takeDirection(direction)
		}
	})
	if l.batchFirst {
		c.Set(0, r.y.Moved(0, 1))
	} else {
		c.Set(0, r.y.Moved(2, 1))
	}
	c.Set(1, l.swapped(r.hidden))
	c.Set(2, l.swapped(r.cell))
}

func (l *layer) startState(c *engine.Call, input, batch, width int) *tensor.Tensor {
	state := c.New(tensor.Float32, l.directions, batch, width)
	if !c.Has(input) {
		c.Clear(state)
	} else {
		c.Copy(l.swapped(state), c.Strided(input))
	}
	return state
}

// A run is a plan's tensors.
type run struct {
	*layer
	c                   *engine.Call
	weights             *[]weights
	steps, batch, width int

	x, y, hidden, cell, fromInput, scratch *tensor.Tensor
	lengths, peepholes                     *tensor.Tensor // may be nil
	states                                 [2]state
}

func (r *run) takeDirection(direction int) {
	w := &(*r.weights)[direction]
	nn.Linear(r.c.Pool, part(r.fromInput, direction), tensor.Matrix[float32](r.x), w.input, nn.LinearOptions{Bias: w.inputBias})
	if r.lengths == nil {
		r.takeSequences(direction, 0, r.batch, r.steps)
		return
	}
	// Neighbours of the same length go together.
	lengths := tensor.Data[int64](r.lengths)
	for first, end := 0, 1; first < r.batch; end++ {
		if end < r.batch && lengths[end] == lengths[first] {
			continue
		}
		if lengths[first] < 0 || lengths[first] > int64(r.steps) {
			tensor.Fail("the length %d is out of range for %d steps", lengths[first], r.steps)
		}
		r.takeSequences(direction, first, end, int(lengths[first]))
		first = end
	}
}

// part returns one direction's matrix.
func part(t *tensor.Tensor, direction int) matrix {
	return linear.MatrixAt[float32](t, direction*t.Strides[0])
}

// takeSequences runs those from first up to end, which all have so many steps.
func (r *run) takeSequences(direction, first, end, steps int) {
	gates, count := len(r.gates)*r.width, len(r.kind.activations)
	s := &r.states[direction]
	*s = state{layer: r.layer, pool: r.c.Pool, w: &(*r.weights)[direction], f: r.activations[direction*count:]}
	defer func() { *s = state{} }()
	s.hidden = part(r.hidden, direction).Slice(first, end, 0, r.width)
	s.cell = part(r.cell, direction).Slice(first, end, 0, r.width)
	if steps == 0 { // A sequence with no step ends in zeros, as in ONNX Runtime.
		for row := range s.hidden.Rows {
			clear(s.hidden.Row(row))
			clear(s.cell.Row(row))
		}
	}
	scratch := part(r.scratch, direction)
	s.fromState, s.spare = scratch.Slice(first, end, 0, gates), scratch.Slice(first, end, gates, scratch.Cols)
	if r.peepholes != nil {
		s.peepholes = tensor.Matrix[float32](r.peepholes).Row(direction)
	}
	fromInput, y := part(r.fromInput, direction), tensor.Data[float32](r.y)
	for i := range steps {
		r.c.CheckContext()
		t := i
		if r.reverse || direction == 1 {
			t = steps - 1 - i
		}
		s.fromInput = fromInput.Slice(t*r.batch+first, t*r.batch+end, 0, gates)
		r.step(s)
		for row := first; row < end; row++ {
			copy(y[((t*r.batch+row)*r.directions+direction)*r.width:], s.hidden.Row(row-first))
		}
	}
}
