package engine

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file is for nodes that learn their outputs' shapes only by computing them, such as NonZero and Loop.
// Their Plan does the work itself, on the heap.

// Eager has the node planned again on every run.
func (c *Call) Eager() { c.eager = true }

// Now returns an input as it lies, with its data, or nil if it is left out. It makes the node Eager.
func (c *Call) Now(input int) *tensor.Tensor {
	c.Eager()
	if !c.Has(input) {
		return nil
	}
	return c.slot(input).tensor
}

// Zeros returns a tensor on the heap, within the memory limit.
func (c *Call) Zeros(t tensor.Type, shape ...int) *tensor.Tensor {
	c.run.checkRoom(c.CheckRoom(t, shape...))
	return tensor.Zeros(t, shape...)
}

// Keep returns t in row-major order in memory that outlasts the node, as a container's items need.
func (c *Call) Keep(t *tensor.Tensor) *tensor.Tensor {
	if t.Type.IsContainer() || t.Storage.Owner == nil && t.IsContiguous() {
		return t
	}
	kept := c.Zeros(t.Type, t.Shape...)
	tensor.Copy(kept, t)
	return kept
}

// Charge counts bytes that a Plan piles up on the heap against the memory limit. A negative number gives them back, as the Plan must.
func (c *Call) Charge(bytes int) { c.run.reserve(bytes) }

// Retain is Charge for the new items of a container that is an output. They count until the node's graph is done.
func (c *Call) Retain(bytes int) {
	c.run.reserve(bytes)
	c.frame.retained += bytes
}

// Give is Set for a tensor on the heap that nothing else refers to. It can then leave the model without a copy.
func (c *Call) Give(output int, t *tensor.Tensor) {
	c.Set(output, t)
	if c.Wants(output) && t.Storage != nil && t.Storage.Owner == nil && c.outputs[output].Type == t.Type {
		bufferOf(c.outputs[output]).unique = true
	}
}

// Execute runs one of the node's graphs now. The inputs have their data, and the outputs are on the heap and the node's own.
func (c *Call) Execute(p *Program, inputs ...*tensor.Tensor) []*tensor.Tensor {
	c.Eager()
	inputs = slices.Clip(inputs)
	for i := range len(p.inputs) - len(inputs) {
		inputs = append(inputs, c.slot(p.firstCaptured+i).tensor)
	}
	if c.inner == nil {
		c.inner = map[*Program]*frame{}
	}
	if c.inner[p] == nil {
		c.inner[p] = newFrame(p)
	}
	outputs, err := c.inner[p].execute(c.run, inputs)
	if err != nil {
		panic(passed{err})
	}
	return outputs
}

// Fallback sets the outputs by running the nodes that a rewrite has replaced with this one. Nothing may have been planned yet
// that the outputs need. It is for rare shapes: it copies its outputs.
func (c *Call) Fallback() {
	c.actions, c.buffers = nil, c.buffers[:0]
	for i, t := range c.Execute(c.step.fallback) {
		c.Give(i, t)
	}
}
