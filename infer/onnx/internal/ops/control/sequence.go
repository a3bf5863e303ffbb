package control

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func setSequence(c *engine.Call, output int, element tensor.Type, items *tensor.List) {
	c.Set(output, &tensor.Tensor{Type: element | tensor.Sequence, Items: items})
}

// newItem returns x as a sequence can keep it.
func newItem(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	item := c.Keep(x)
	c.Retain(item.Footprint())
	return item
}

// position returns an input that counts from the end if it is negative. It may be at most last, which is its default.
func position(c *engine.Call, input int, items *tensor.List, last int) int {
	at, count := last, items.Len()
	if c.Has(input) {
		at = single(c.Now(input), "the position")
	}
	if at < -count || at > last {
		tensor.Fail("the position %d is out of range for a sequence of %d", at, count)
	}
	if at < 0 {
		return at + count
	}
	return at
}

func sequenceEmpty(n *engine.Node) engine.Plan {
	t := n.ElementType("dtype", tensor.Float32)
	if t == tensor.Undefined {
		n.Refuse("with a dtype of 0")
	}
	n.Result(t|tensor.Sequence, 0)
	return func(c *engine.Call) { setSequence(c, 0, t, nil) }
}

func sequenceConstruct(n *engine.Node) engine.Plan {
	n.Same()
	t := n.Type(0)
	n.Result(t|tensor.Sequence, 0)
	return func(c *engine.Call) {
		items := inputsFrom(c, 0)
		for i, x := range items {
			items[i] = newItem(c, x)
		}
		setSequence(c, 0, t, tensor.ListOf(items...))
	}
}

func sequenceLength(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence)
	n.Result(tensor.Int64, 0)
	return func(c *engine.Call) { c.Give(0, tensor.Scalar(int64(c.Now(0).Items.Len()))) }
}

func sequenceAt(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence, 0)
	n.Accept(tensor.Indices, 1)
	n.Result(n.Type(0).Element(), 0)
	return func(c *engine.Call) {
		items := c.Now(0).Items
		c.Set(0, items.At(position(c, 1, items, items.Len()-1)))
	}
}

func sequenceInsert(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence, 0, 0)
	n.Accept(tensor.Indices, 2)
	t := n.Type(0).Element()
	if t != tensor.Undefined {
		n.Accept(tensor.Set{t}, 1)
	}
	return func(c *engine.Call) {
		items := c.Now(0).Items
		setSequence(c, 0, t, items.Insert(position(c, 2, items, items.Len()), newItem(c, c.Now(1))))
	}
}

func sequenceErase(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence, 0)
	n.Accept(tensor.Indices, 1)
	t := n.Type(0).Element()
	return func(c *engine.Call) {
		items := c.Now(0).Items
		setSequence(c, 0, t, items.Delete(position(c, 1, items, items.Len()-1)))
	}
}

// sequenceMap gives its body an item of each input that is a sequence, and any other input whole.
func sequenceMap(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence)
	types := inputTypes(n, 0)
	for i, t := range types {
		if t&tensor.Optional != 0 {
			n.Refuse("with an input of type %v", t)
		}
		types[i] = t.Element()
	}
	b := readBody(n, "body", 0, types...)
	if b == nil {
		return unknownResults(n)
	}
	b.expectTensors(n, 0)
	for i, t := range b.program.Results {
		n.Result(t|tensor.Sequence, i)
	}
	return func(c *engine.Call) {
		inputs, arguments := inputsFrom(c, 0), inputsFrom(c, 0)
		count := inputs[0].Items.Len()
		for _, x := range inputs {
			if x.Type.IsContainer() && x.Items.Len() != count {
				tensor.Fail("the sequences differ in length: %d and %d", count, x.Items.Len())
			}
		}
		results := make([][]*tensor.Tensor, c.Outputs())
		for item := range count {
			for i, x := range inputs {
				if x.Type.IsContainer() {
					arguments[i] = x.Items.At(item)
				}
			}
			for i, y := range c.Execute(b.program, arguments...)[:len(results)] {
				results[i] = append(results[i], newItem(c, y))
			}
		}
		for i, items := range results {
			setSequence(c, i, b.program.Results[i], tensor.ListOf(items...))
		}
	}
}
