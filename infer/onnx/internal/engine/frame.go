package engine

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A frame is a program's plan: the shape of every value, and what each node does. One run uses it at a time.
//
// A node is planned just before it first runs, so its inputs' values are there if it needs them. After that it is planned
// again only if an input has changed in a way that it could see. So a frame can also follow shapes that depend on the data.
type frame struct {
	program *Program
	slots   []slot
	inputs  []*buffer
	calls   []Call
	pass    int // counts the runs
	holding int // bytes in held buffers

	// Containers last until the end of a pass.
	containers []int // their slots
	retained   int   // bytes of their items
}

type slot struct {
	tensor  *tensor.Tensor
	buffer  *buffer
	kind    bufferKind // of the buffer, when it was last planned
	changed int        // the last pass in which its description changed, or its held values
}

func newFrame(p *Program) *frame {
	f := &frame{program: p, slots: make([]slot, len(p.uses)), calls: make([]Call, len(p.instructions))}
	for i, t := range p.constants {
		f.slots[i] = slot{tensor: t, buffer: bufferOf(t)}
	}
	for range p.inputs {
		b := newBuffer()
		b.kind = borrowed
		f.inputs = append(f.inputs, b)
	}
	for i, step := range p.instructions {
		f.calls[i] = Call{step: step, frame: f}
	}
	return f
}

// fits reports whether the frame last ran on inputs of those shapes.
func (f *frame) fits(inputs []*tensor.Tensor) bool {
	for i, t := range inputs {
		if !slices.Equal(f.slots[f.program.inputs[i]].tensor.Shape, t.Shape) {
			return false
		}
	}
	return true
}

// execute returns outputs that are contiguous, on the heap, and the caller's. After an error the frame is of no further use.
func (f *frame) execute(r *run, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	if err := f.compute(r, inputs); err != nil {
		return nil, err
	}
	outputs := make([]*tensor.Tensor, len(f.program.outputs))
	err := Catch(func() error {
		for i, index := range f.program.outputs {
			outputs[i] = r.handOver(&f.slots[index])
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the outputs: %w", err)
	}
	for _, index := range f.program.outputs {
		r.finishReading(&f.slots[index])
	}
	for _, b := range f.inputs {
		r.release(b)
	}
	for _, index := range f.containers {
		f.slots[index] = slot{}
	}
	r.inUse -= f.retained
	f.containers, f.retained = f.containers[:0], 0
	return outputs, nil
}

// compute runs the nodes, and leaves the outputs in their slots.
func (f *frame) compute(r *run, inputs []*tensor.Tensor) (err error) {
	var current *Call
	defer func() {
		if failure := recover(); failure != nil {
			err = errorOf(failure)
			if current != nil && err != r.ctx.Err() {
				err = fmt.Errorf("%s: %w", current.step.label, err)
			}
		}
	}()
	f.pass++
	for i, t := range inputs {
		f.setInput(i, t)
	}
	for i := range f.calls {
		r.checkContext()
		current = &f.calls[i]
		if r.times == nil {
			current.execute(r)
			continue
		}
		start, inner := time.Now(), r.timed
		current.execute(r)
		r.record(current.step, time.Since(start)-(r.timed-inner))
	}
	return r.ctx.Err()
}

func (f *frame) setInput(i int, t *tensor.Tensor) {
	index := f.program.inputs[i]
	s := &f.slots[index]
	if t.Type.IsContainer() {
		*s, f.containers = slot{tensor: t, changed: f.pass}, append(f.containers, index)
		return
	}
	b := f.inputs[i]
	b.readers = f.program.uses[index]
	if t.Storage != nil {
		b.storage.Bytes = t.Raw()
	}
	if old := s.tensor; old == nil || old.Type != t.Type || !slices.Equal(old.Shape, t.Shape) || !slices.Equal(old.Strides, t.Strides) {
		own := &tensor.Tensor{Type: t.Type, Shape: slices.Clone(t.Shape), Strides: slices.Clone(t.Strides), Storage: b.storage}
		*s = slot{own, b, borrowed, f.pass}
	}
}

// handOver returns an output without a copy if it fills memory that was taken for the purpose. If it could have, the next will.
func (r *run) handOver(s *slot) *tensor.Tensor {
	t, b := s.tensor, s.buffer
	if t.Type.IsContainer() {
		return t
	}
	bytes := t.Len() * t.Type.Size()
	fills := b.kind != held && t.IsContiguous() && bytes == b.size
	if b.kind == transient {
		b.escapes = fills
	}
	if fills && b.unique {
		b.unique = false
		return tensor.Describe(&tensor.Storage{Bytes: t.Raw()}, t.Type, t.Shape...)
	}
	r.checkRoom(bytes)
	return t.Clone()
}

func (r *run) finishReading(s *slot) {
	if b := s.buffer; b != nil && b.kind != held { // Frames share the constants' buffers, and never write to them.
		b.readers--
		r.release(b)
	}
}

func (c *Call) execute(r *run) {
	f := c.frame
	c.run = r
	if c.isStale() {
		c.plan()
	}
	if len(c.actions) > 0 && !r.dry {
		for _, b := range c.buffers {
			if b.kind == transient {
				r.bind(b)
			}
		}
		for _, action := range c.actions {
			action()
		}
	}
	for _, index := range c.step.outputs {
		if index != absent && f.slots[index].buffer != nil && f.slots[index].buffer.kind != held {
			f.slots[index].buffer.readers += f.program.uses[index]
		}
	}
	for _, index := range c.step.inputs {
		if index != absent {
			r.finishReading(&f.slots[index])
		}
	}
	for _, b := range c.buffers {
		r.release(b)
	}
	c.run = nil
}

func (c *Call) isStale() bool {
	if !c.planned || c.eager {
		return true
	}
	for _, index := range c.step.inputs {
		if index != absent && c.frame.slots[index].changed == c.frame.pass {
			return true
		}
	}
	for _, p := range c.peeks {
		if !bytes.Equal(p.tensor.Raw(), p.seen) {
			return true
		}
	}
	return false
}

const (
	// What follows from shapes and constants alone is kept, unless it is large.
	mostHeldByNode  = 1 << 20
	mostHeldByFrame = 16 << 20
)

// plan calls the operator. Its buffers are the same records as last time, so that later nodes' plans stay valid if no shape changes.
func (c *Call) plan() {
	f := c.frame
	f.holding -= c.holding
	spare := c.buffers[:cap(c.buffers)]
	*c = Call{
		Pool: c.run.Pool, step: c.step, frame: f, run: c.run, inner: c.inner, planned: true, varies: c.step.random,
		buffers: spare[:0], outputs: make([]*tensor.Tensor, len(c.step.outputs)),
	}
	c.step.plan(c)
	c.actions = append(c.actions, c.lastActions...)
	if !slices.ContainsFunc(c.outputs, func(t *tensor.Tensor) bool { return t != nil && t.Len() > 0 }) {
		c.actions = nil
	}
	c.settle()

	for i, index := range c.step.outputs {
		if index == absent {
			continue
		}
		t, s := c.outputs[i], &f.slots[index]
		if t == nil {
			tensor.Fail("it has no output %d", i)
		}
		if t.Type != c.step.results[i] {
			tensor.Fail("output %d is %v, where %v was expected", i, t.Type, c.step.results[i])
		}
		if t.Type.IsContainer() {
			f.containers = append(f.containers, index)
		}
		b := bufferOf(t)
		// A view of held values is as new as they are.
		same := b != nil && b == s.buffer && b.kind != held && b.kind == s.kind && s.tensor.SameLayout(t)
		if !same {
			*s = slot{tensor: t, buffer: b, changed: f.pass}
		}
		if b != nil {
			s.kind = b.kind
		}
	}
	c.outputs, c.lastActions, c.widened = nil, nil, nil
}

// settle holds the node's results if they will be the same on every run. It computes them now, and leaves the runs nothing to do.
func (c *Call) settle() {
	bytes, made := 0, 0
	for _, b := range c.buffers {
		bytes += min(b.size, mostHeldByNode+1)
		if b.kind == borrowed {
			made += min(b.size, mostHeldByNode+1)
		}
	}
	fits := func(bytes int) bool { return bytes <= mostHeldByNode && c.frame.holding+bytes <= mostHeldByFrame }
	computes := !c.eager && !c.varies && fits(bytes)
	// What the plan made on the heap has to be held, or else made again for each run.
	c.eager = c.eager || made > 0 && (c.step.random || !fits(made))
	for _, b := range c.buffers {
		switch {
		case b.kind == transient && computes:
			b.storage.Bytes = tensor.Allocate(b.size)
		case b.kind == borrowed && !c.eager:
		case b.kind == borrowed:
			c.run.reserve(b.size)
			continue
		default:
			continue
		}
		b.kind, b.unique = held, false
		c.holding += b.size
	}
	c.frame.holding += c.holding
	if computes {
		for _, action := range c.actions {
			action()
		}
		c.actions = nil
	}
}
