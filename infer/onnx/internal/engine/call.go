package engine

import (
	"bytes"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A Call is one node in one plan. Its Plan asks for inputs in the layouts that it needs, makes the outputs, and lists the actions
// that compute them. The actions run in order on each run, or not at all if every output is empty. Only they may touch data,
// except through Peek. A Call is never used by two runs at once, so its actions may keep scratch of their own.
type Call struct {
	Pool *nn.Pool

	step  *instruction
	frame *frame
	run   *run
	inner map[*Program]*frame // of the graphs inside the node

	planned bool
	varies  bool // The actions read data that may differ from run to run.
	eager   bool // The node is planned again on every run.
	peeks   []peek
	buffers []*buffer
	holding int // bytes
	actions []func()

	// Only while it is planned.
	outputs     []*tensor.Tensor
	lastActions []func()
	widened     map[int]*tensor.Tensor
}

// A peek is values that a plan depends on.
type peek struct {
	tensor *tensor.Tensor
	seen   []byte
}

// Inputs counts them, with any that are left out in the middle.
func (c *Call) Inputs() int { return c.step.ownInputs }

// Outputs counts them, with any that are left out in the middle.
func (c *Call) Outputs() int { return len(c.step.outputs) }

// Has reports whether the node has that input.
func (c *Call) Has(input int) bool { return input < c.step.ownInputs && c.step.inputs[input] != absent }

// Wants reports whether the node has that output.
func (c *Call) Wants(output int) bool {
	return output < c.Outputs() && c.step.outputs[output] != absent
}

func (c *Call) slot(input int) *slot { return &c.frame.slots[c.step.inputs[input]] }

func (s *slot) isHeld() bool { return s.buffer != nil && s.buffer.kind == held }

// Shape returns an input's, without reading its data.
func (c *Call) Shape(input int) []int { return c.slot(input).tensor.Shape }

// IsFixed reports whether an input keeps its values for as long as this plan lasts. Then Peek costs the runs nothing.
func (c *Call) IsFixed(input int) bool { return c.slot(input).isHeld() }

// Stored is Strided that never widens a half.
func (c *Call) Stored(input int) *tensor.Tensor {
	if !c.Has(input) {
		return nil
	}
	c.varies = c.varies || !c.slot(input).isHeld()
	return c.slot(input).tensor
}

// Strided returns an input as it lies, or nil if it is left out.
func (c *Call) Strided(input int) *tensor.Tensor {
	x := c.Stored(input)
	if x == nil || !c.step.widens || !x.Type.IsHalf() {
		return x
	}
	if c.widened == nil {
		c.widened = map[int]*tensor.Tensor{}
	}
	if c.widened[input] == nil {
		c.widened[input] = c.NewLike(x, tensor.Float32)
		c.Do(tensor.PlanHalves(c.widened[input], x))
	}
	return c.widened[input]
}

// In returns an input in row-major order, or nil if it is left out.
func (c *Call) In(input int) *tensor.Tensor {
	if !c.Has(input) {
		return nil
	}
	return c.Contiguous(c.Strided(input))
}

// Peek returns an input in row-major order with its data, or nil if it is left out. The node is planned again if that changes.
// The result is only for the Plan itself to read, unless the input IsFixed.
func (c *Call) Peek(input int) *tensor.Tensor {
	if !c.Has(input) {
		return nil
	}
	s := c.slot(input)
	t := s.tensor
	const mostCompared = 1 << 10 // bytes
	switch {
	case t.Type.IsContainer():
		c.Eager()
		return t
	case s.isHeld():
	case len(t.Raw()) > mostCompared:
		c.Eager()
	default:
		c.peeks = append(c.peeks, peek{t, bytes.Clone(t.Raw())})
	}
	if !t.IsContiguous() {
		t = c.Keep(t)
	}
	if c.step.widens && t.Type.IsHalf() {
		c.run.checkRoom(c.CheckRoom(tensor.Float32, t.Shape...))
		return tensor.Widened(t)
	}
	return t
}

// Ints returns the values of Peek, or nil if the input is left out.
func (c *Call) Ints(input int) []int {
	if !c.Has(input) {
		return nil
	}
	return c.Peek(input).Ints()
}

// Floats returns the values of Peek, or nil if the input is left out.
func (c *Call) Floats(input int) []float64 {
	if !c.Has(input) {
		return nil
	}
	return c.Peek(input).Floats()
}

// Int returns the one value of Peek, or the default if the input is left out.
func (c *Call) Int(input, otherwise int) int { return single(c, input, c.Ints(input), otherwise) }

// Float returns the one value of Peek, or the default if the input is left out.
func (c *Call) Float(input int, otherwise float64) float64 {
	return single(c, input, c.Floats(input), otherwise)
}

func single[T any](c *Call, input int, values []T, otherwise T) T {
	if !c.Has(input) {
		return otherwise
	}
	if len(values) != 1 {
		tensor.Fail("input %d has the shape %v, where one value is needed", input, c.Shape(input))
	}
	return values[0]
}

// nextBuffer reuses the records of the last plan, in order.
func (c *Call) nextBuffer(kind bufferKind, size int) *buffer {
	count := len(c.buffers)
	if count < cap(c.buffers) && c.buffers[:count+1][count] != nil {
		c.buffers = c.buffers[:count+1]
	} else {
		c.buffers = append(c.buffers, newBuffer())
	}
	b := c.buffers[count]
	*b = buffer{storage: b.storage, kind: kind, size: size, escapes: b.escapes}
	b.storage.Bytes = nil
	return b
}

// CheckRoom fails if a tensor would be past the memory limit, and returns its bytes.
// A Plan calls it before it makes a table whose size comes from the model.
func (c *Call) CheckRoom(t tensor.Type, shape ...int) int {
	bytes := tensor.Count(shape...) * t.Size()
	if bytes > c.run.MemoryLimit {
		tensor.Fail("a tensor of %v%v needs %d bytes, past the memory limit of %d", t, shape, bytes, c.run.MemoryLimit)
	}
	return bytes
}

// New returns a contiguous tensor that has memory while the actions run. It starts with arbitrary values.
// It is scratch, unless it or a view of it is Set as an output.
func (c *Call) New(t tensor.Type, shape ...int) *tensor.Tensor {
	return tensor.Describe(c.nextBuffer(transient, c.CheckRoom(t, shape...)).storage, t, shape...)
}

// NewLike is New, with x's shape and with its axes in the same order in memory.
func (c *Call) NewLike(x *tensor.Tensor, t tensor.Type) *tensor.Tensor {
	if x.IsContiguous() {
		return c.New(t, x.Shape...)
	}
	return c.NewInOrder(x.Order(), t, x.Shape...)
}

// NewInOrder is New, with the axes in that order in memory, the slowest first.
func (c *Call) NewInOrder(order []int, t tensor.Type, shape ...int) *tensor.Tensor {
	if slices.IsSorted(order) {
		return c.New(t, shape...)
	}
	stored := make([]int, len(shape))
	for i, axis := range order {
		stored[i] = shape[axis]
	}
	return c.New(t, stored...).Transposed(tensor.Inverse(order)...)
}

// Out is New and Set.
func (c *Call) Out(output int, t tensor.Type, shape ...int) *tensor.Tensor {
	y := c.New(t, shape...)
	c.Set(output, y)
	return y
}

// Overwrite lets y, which is New, be the very memory of the input x on runs where no other node still needs that.
// It does nothing unless their layouts are the same.
func (c *Call) Overwrite(y, x *tensor.Tensor) {
	to, from := bufferOf(y), bufferOf(x)
	if to.donor == nil && y.SameLayout(x) && to.size == x.Span()*x.Type.Size() {
		to.donor = from
	}
}

// Set makes t an output, if the node wants that one. It is a view of an input, a tensor that is New, or one on the heap.
func (c *Call) Set(output int, t *tensor.Tensor) {
	if !c.Wants(output) {
		return
	}
	if t.Type.IsContainer() {
		c.Eager()
		c.outputs[output] = t
		return
	}
	c.CheckRoom(t.Type, t.Shape...)
	if t.Storage.Owner == nil {
		b, own := c.nextBuffer(borrowed, len(t.Storage.Bytes)), *t
		b.storage.Bytes, own.Storage = t.Storage.Bytes, b.storage
		t = &own
	}
	if want := c.step.results[output]; want.IsHalf() && t.Type == tensor.Float32 {
		narrow := c.NewLike(t, want)
		c.lastActions = append(c.lastActions, c.action(tensor.PlanHalves(narrow, t)))
		t = narrow
	}
	c.outputs[output] = t
}

// Contiguous returns t in row-major order, as a copy if need be.
func (c *Call) Contiguous(t *tensor.Tensor) *tensor.Tensor {
	if t.IsContiguous() {
		return t
	}
	y := c.New(t.Type, t.Shape...)
	c.Copy(y, t)
	return y
}

// Reshaped is t.Reshaped, as a copy if need be.
func (c *Call) Reshaped(t *tensor.Tensor, shape ...int) *tensor.Tensor {
	if view := t.Reshaped(shape...); view != nil {
		return view
	}
	return c.Contiguous(t).Reshaped(shape...)
}

// Rows is t.AsRows, as a copy if need be.
func (c *Call) Rows(t *tensor.Tensor, axis int) *tensor.Tensor {
	if view := t.AsRows(axis); view != nil {
		return view
	}
	return c.Contiguous(t).AsRows(axis)
}
