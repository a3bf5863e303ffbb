package control

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Loop's body takes the iteration's number, the condition and the states. It returns the condition, the states and the scan outputs.
//
// The body's condition ends the loop even if the node has none as an input, as in ONNX Runtime.
func loop(n *engine.Node) engine.Plan {
	expectKinds(n, 0, 0)
	n.Accept(tensor.Set{tensor.Int64}, 0)
	n.Accept(tensor.Bools, 1)
	types := inputTypes(n, 2)
	b := readBody(n, "body", 1, slices.Concat([]tensor.Type{tensor.Int64, tensor.Bool}, types)...)
	if b == nil || !b.expectStates(n, 1, types) {
		return unknownResults(n)
	}
	b.expect(n, 0, tensor.Bool)

	return func(c *engine.Call) {
		trips, goesOn := math.MaxInt, true
		if count := c.Now(0); count != nil {
			trips = single(count, "the trip count")
		}
		if condition := c.Now(1); condition != nil {
			goesOn = single(condition, "the condition") != 0
		}
		iteration := []int64{0}
		inputs := []*tensor.Tensor{tensor.Of(iteration, b.shapeOfSingle(0)...), tensor.Of([]bool{true}, b.shapeOfSingle(1)...)}
		inputs = append(inputs, inputsFrom(c, 2)...)
		states, piles := inputs[2:], b.pilesFor(c, len(types), 1, trips)
		for i := 0; i < trips && goesOn; i++ {
			iteration[0] = int64(i)
			outputs := b.iterate(c, inputs)
			goesOn = single(convert(c, outputs[0], tensor.Bool), "the body's condition") != 0
			for j := range states {
				states[j] = convert(c, outputs[1+j], types[j])
			}
			for _, p := range piles {
				p.add(c, outputs[1+p.output])
			}
		}
		for i, state := range states {
			if c.Wants(i) {
				give(c, i, convert(c, state, b.program.Results[1+i]))
			}
		}
		for _, p := range piles {
			c.Give(p.output, p.take(c))
		}
	}
}

// expectStates reports whether the outputs have the states, from the first on. After those come only tensors.
func (b *body) expectStates(n *engine.Node, first int, types []tensor.Type) bool {
	if count := len(b.program.Results); count < first+len(types) {
		n.Refuse("with a body that has %d outputs, and needs %d", count, first+len(types))
		return false
	}
	for i, t := range types {
		b.expect(n, first+i, t)
	}
	b.expectTensors(n, first+len(types))
	return true
}

// shapeOfSingle is a scalar's, unless the body declares that input as a vector, as some exporters do.
func (b *body) shapeOfSingle(input int) []int {
	if len(b.inputs[input]) == 1 {
		return []int{1}
	}
	return nil
}

// iterate runs the body, with the last iteration's states counted against the memory limit.
func (b *body) iterate(c *engine.Call, inputs []*tensor.Tensor) []*tensor.Tensor {
	held := footprint(inputs)
	c.Charge(held)
	defer c.Charge(-held)
	return c.Execute(b.program, inputs...)
}
