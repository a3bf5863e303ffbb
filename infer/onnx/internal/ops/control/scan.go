package control

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A scanner is a Scan's body, which takes the states and a slice of each scan input. It returns the states and the scan outputs.
type scanner struct {
	*body
	states, scanned int    // inputs of each kind
	backward        []bool // for each that is scanned
}

// readScanner returns nil after refusing the node. Its states are its inputs from the first on.
func readScanner(n *engine.Node, first int, directions string) *scanner {
	n.Require("num_scan_inputs")
	n.Ignore(directions)
	types := inputTypes(n, first)
	s := &scanner{body: readBody(n, "body", 0, types...), scanned: n.Int("num_scan_inputs", 1)}
	if s.scanned < 1 || s.scanned > len(types) {
		n.Refuse("with num_scan_inputs %d, of %d inputs", s.scanned, len(types))
		return nil
	}
	s.states, s.backward = len(types)-s.scanned, readDirections(n, directions, s.scanned)
	if s.body == nil || !s.expectStates(n, 0, types[:s.states]) {
		return nil
	}
	s.expectTensors(n, 0)
	return s
}

// readList returns an attribute that has count values, which are 0 by default.
func readList(n *engine.Node, name string, count int) []int {
	values := n.Ints(name)
	if len(values) == count {
		return values
	}
	if len(values) > 0 {
		n.Refuse("with %d %s, where %d are needed", len(values), name, count)
	}
	return make([]int, count)
}

func readDirections(n *engine.Node, name string, count int) (backward []bool) {
	for _, direction := range readList(n, name, count) {
		if direction != 0 && direction != 1 {
			n.Refuse("with %d among its %s", direction, name)
		}
		backward = append(backward, direction == 1)
	}
	return backward
}

// run scans the first steps along the inputs' first axes, and returns the last states.
func (s *scanner) run(c *engine.Call, inputs []*tensor.Tensor, steps int) (states []*tensor.Tensor, piles []*pile) {
	arguments, piles := slices.Clone(inputs), s.pilesFor(c, s.states, 0, steps)
	for step := range steps {
		for i, x := range inputs[s.states:] {
			at := step
			if s.backward[i] {
				at = steps - 1 - step
			}
			arguments[s.states+i] = row(x, at)
		}
		outputs := s.iterate(c, arguments)
		copy(arguments[:s.states], outputs)
		for _, p := range piles {
			p.add(c, outputs[p.output])
		}
	}
	return arguments[:s.states], piles
}

// row returns the view at an index of the first axis, without that axis.
func row(x *tensor.Tensor, i int) *tensor.Tensor {
	return &tensor.Tensor{Type: x.Type, Shape: x.Shape[1:], Strides: x.Strides[1:], Offset: x.Offset + i*x.Strides[0], Storage: x.Storage}
}

// commonSize returns that of an axis, which all the tensors must have.
func commonSize(tensors []*tensor.Tensor, axis int, what string) int {
	for _, x := range tensors {
		if x.Rank() <= axis {
			tensor.Fail("an input of the shape %v has no axis for the %s", x.Shape, what)
		}
		if x.Shape[axis] != tensors[0].Shape[axis] {
			tensor.Fail("the inputs differ in their %s: %d and %d", what, tensors[0].Shape[axis], x.Shape[axis])
		}
	}
	return tensors[0].Shape[axis]
}

func scan(n *engine.Node) engine.Plan {
	n.Ignore("scan_input_axes", "scan_output_axes", "scan_output_directions")
	s := readScanner(n, 0, "scan_input_directions")
	if s == nil {
		return unknownResults(n)
	}
	piled := len(s.program.Results) - s.states
	inputAxes, outputAxes := readList(n, "scan_input_axes", s.scanned), readList(n, "scan_output_axes", piled)
	prepends := readDirections(n, "scan_output_directions", piled)

	return func(c *engine.Call) {
		inputs := inputsFrom(c, 0)
		scanned := inputs[s.states:]
		for i, x := range scanned {
			scanned[i] = x.Moved(inputAxes[i], 0)
		}
		states, piles := s.run(c, inputs, commonSize(scanned, 0, "sequence length"))
		for i, state := range states {
			c.Give(i, state)
		}
		for _, p := range piles {
			if prepends[p.output-s.states] {
				p.reverse()
			}
			y := p.take(c)
			if p.count > 0 || p.declared != nil { // Otherwise not even the rank is known.
				y = y.Moved(0, outputAxes[p.output-s.states])
			}
			c.Give(p.output, y)
		}
	}
}

// batchedScan is the Scan of opset 8. Each input has a batch on its first axis, whose sequences may end early.
// The scan outputs have zeros after that.
func batchedScan(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Int64}, 0)
	s := readScanner(n, 1, "directions")
	if s == nil {
		return unknownResults(n)
	}
	return func(c *engine.Call) {
		inputs := inputsFrom(c, 1)
		batch, longest := commonSize(inputs, 0, "batch size"), commonSize(inputs[s.states:], 1, "sequence length")
		lengths := c.Ints(0)
		if c.Has(0) && len(lengths) != batch {
			tensor.Fail("sequence_lens has %d values, for a batch of %d", len(lengths), batch)
		}
		outputs := make([]*tensor.Tensor, max(c.Outputs(), s.states))
		for i, state := range inputs[:s.states] {
			outputs[i] = charged(c, state.Type, state.Shape...)
		}
		for member := range batch {
			c.CheckContext()
			length := longest
			if c.Has(0) {
				length = lengths[member]
			}
			if length < 0 || length > longest {
				tensor.Fail("sequence_lens has %d, which is not from 0 to %d", length, longest)
			}
			s.runMember(c, outputs, inputs, member, length)
		}
		for _, p := range s.pilesFor(c, s.states, 0, 0) {
			if outputs[p.output] == nil { // as no step has run
				outputs[p.output] = paddedLike(c, p.take(c), batch, longest)
			}
		}
		for i, y := range outputs {
			if y != nil {
				c.Charge(-len(y.Raw()))
				c.Give(i, y)
			}
		}
	}
}

// runMember scans one member of the batch into the outputs. It makes a scan output once that has a shape.
func (s *scanner) runMember(c *engine.Call, outputs, inputs []*tensor.Tensor, member, length int) {
	rows := make([]*tensor.Tensor, len(inputs))
	for i, x := range inputs {
		rows[i] = row(x, member)
	}
	states, piles := s.run(c, rows, length)
	for i, state := range states {
		tensor.Copy(row(outputs[i], member), state)
	}
	if length == 0 {
		return
	}
	for _, p := range piles {
		steps := p.take(c)
		if outputs[p.output] == nil {
			outputs[p.output] = paddedLike(c, steps, inputs[0].Shape[0], inputs[s.states].Shape[1])
		}
		tensor.Copy(row(outputs[p.output], member).Sliced(0, 0, length, 1), steps)
	}
}

func paddedLike(c *engine.Call, steps *tensor.Tensor, batch, longest int) *tensor.Tensor {
	return charged(c, steps.Type, append([]int{batch, longest}, steps.Shape[1:]...)...)
}

// charged returns zeros that count against the memory limit.
func charged(c *engine.Call, t tensor.Type, shape ...int) *tensor.Tensor {
	c.Charge(c.CheckRoom(t, shape...))
	return tensor.Zeros(t, shape...)
}
