package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func identity(n *engine.Node) engine.Plan {
	n.AcceptContainers()
	return func(c *engine.Call) { c.Set(0, c.Strided(0)) }
}

func transpose(n *engine.Node) engine.Plan {
	perm := n.Ints("perm")
	return func(c *engine.Call) {
		x, order := c.Strided(0), perm
		if order == nil {
			order = tensor.Axes(x.Rank())
			slices.Reverse(order)
		}
		c.Set(0, x.Transposed(order...))
	}
}

func reshape(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	allowZero := n.Bool("allowzero", false)
	return func(c *engine.Call) {
		x, shape := c.Strided(0), c.Ints(1)
		for axis, size := range shape {
			if size == 0 && !allowZero {
				shape[axis] = x.Shape[tensor.Axis(axis, x.Rank())]
			}
		}
		if free := slices.Index(shape, -1); free >= 0 {
			shape[free] = 1
			others := tensor.Count(shape...)
			if others == 0 || x.Len()%others != 0 {
				shape[free] = -1
				tensor.Fail("%v can't take the shape %v", x, shape)
			}
			shape[free] = x.Len() / others
		}
		c.Set(0, c.Reshaped(x, shape...))
	}
}

func flatten(n *engine.Node) engine.Plan {
	axis := n.Int("axis", 1)
	return func(c *engine.Call) {
		x, first := c.Strided(0), axis
		if axis != x.Rank() {
			first = tensor.Axis(axis, x.Rank())
		}
		c.Set(0, c.Reshaped(x, tensor.Count(x.Shape[:first]...), tensor.Count(x.Shape[first:]...)))
	}
}

func squeeze(n *engine.Node) engine.Plan {
	axesOf := IntsOf(n, "axes", 1, 13)
	return func(c *engine.Call) {
		x, axes := c.Strided(0), axesOf(c)
		named, shape := tensor.AxisSet(axes, x.Rank()), make([]int, 0, x.Rank())
		for axis, size := range x.Shape {
			if named[axis] && size != 1 {
				tensor.Fail("axis %d of %v has more or less than one element", axis, x)
			}
			if size != 1 || len(axes) > 0 && !named[axis] {
				shape = append(shape, size)
			}
		}
		c.Set(0, x.Reshaped(shape...))
	}
}

func unsqueeze(n *engine.Node) engine.Plan {
	if n.Version() < 13 {
		n.Require("axes")
	}
	axesOf := IntsOf(n, "axes", 1, 13)
	return func(c *engine.Call) {
		x, axes := c.Strided(0), axesOf(c)
		shape := slices.Clone(x.Shape)
		for axis, isNew := range tensor.AxisSet(axes, x.Rank()+len(axes)) {
			if isNew {
				shape = slices.Insert(shape, axis, 1)
			}
		}
		c.Set(0, x.Reshaped(shape...))
	}
}

func expand(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	return func(c *engine.Call) {
		x, shape := c.Strided(0), c.Ints(1)
		tensor.Count(shape...)
		c.Set(0, x.Expanded(tensor.Broadcast(x.Shape, shape)...))
	}
}
