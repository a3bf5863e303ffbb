package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func pad(n *engine.Node) engine.Plan {
	mode, padsOf := n.Choice("mode", "constant", "reflect", "edge", "wrap"), IntsOf(n, "pads", 1, 11)
	n.Same(0, 2)
	n.Accept(tensor.Indices, 3)
	var oldValue float32
	if n.Version() < 11 {
		n.Require("pads")
		oldValue = n.Float("value", 0)
	}
	return func(c *engine.Call) {
		x, pads, axes := c.Strided(0), padsOf(c), c.Ints(3)
		if axes == nil {
			axes = tensor.Axes(x.Rank())
		}
		if len(pads) != 2*len(axes) {
			tensor.Fail("it has %d pads for %d axes", len(pads), len(axes))
		}
		tensor.AxisSet(axes, x.Rank())
		before, after := make([]int, x.Rank()), make([]int, x.Rank())
		for i, axis := range axes {
			axis = tensor.Axis(axis, x.Rank())
			before[axis], after[axis] = pads[i], pads[len(axes)+i]
		}
		if mode != "constant" {
			c.Set(0, extend(c, x, mode, before, after))
			return
		}
		value := c.Strided(2)
		if value == nil || value.Len() == 0 {
			value = elementwise.Cast(c, tensor.Scalar(oldValue), x.Type)
		}
		c.Set(0, Pad(c, x, value.Reshaped(), before, after))
	}
}

// crop takes off the negative pads, and returns the shape with the others.
func crop(x *tensor.Tensor, before, after []int) (*tensor.Tensor, []int) {
	shape := slices.Clone(x.Shape)
	for axis, size := range x.Shape {
		first, last := before[axis], after[axis]
		tensor.Count(max(first, last, 0))
		if max(first, last) < -size || min(first, last) < -size-max(first, last) {
			tensor.Fail("the pads %d and %d take more than axis %d has, %d", first, last, axis, size)
		}
		shape[axis] = size + first + last
		x = x.Sliced(axis, max(-first, 0), max(size+min(first, 0)+min(last, 0), 0), 1)
	}
	return x, shape
}

// Pad returns x with a scalar around it, in x's layout. A negative amount crops.
func Pad(c *engine.Call, x, value *tensor.Tensor, before, after []int) *tensor.Tensor {
	x, shape := crop(x, before, after)
	if slices.Equal(shape, x.Shape) {
		return x
	}
	y := c.NewInOrder(x.Order(), x.Type, shape...)
	if x.Len() == 0 {
		c.Copy(y, value.Expanded(shape...))
		return y
	}
	inside := y
	for _, axis := range y.Order() {
		first := max(before[axis], 0)
		end := first + x.Shape[axis]
		for _, border := range []*tensor.Tensor{inside.Sliced(axis, 0, first, 1), inside.Sliced(axis, end, shape[axis]-end, 1)} {
			if border.Len() > 0 {
				c.Copy(border, value.Expanded(border.Shape...))
			}
		}
		inside = inside.Sliced(axis, first, x.Shape[axis], 1)
	}
	c.Copy(inside, x)
	return y
}

// extend pads x with its own elements, an axis at a time.
func extend(c *engine.Call, x *tensor.Tensor, mode string, before, after []int) *tensor.Tensor {
	x, shape := crop(x, before, after)
	for axis, size := range x.Shape {
		if shape[axis] == size {
			continue
		}
		if size == 0 {
			tensor.Fail("axis %d is empty, so it has no elements to pad with", axis)
		}
		first := max(before[axis], 0)
		x = takeAlong(c, x, axis, placesBy(c, shape[axis], func(i int) int { return foldIn(mode, i-first, size) }))
	}
	return x
}

// foldIn returns the index whose element stands at i, which may be outside.
func foldIn(mode string, i, size int) int {
	switch {
	case mode == "edge" || size == 1 || i >= 0 && i < size:
		return min(max(i, 0), size-1)
	case mode == "wrap":
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = max(i, -i) % period
	return min(i, period-i)
}

func centerCropPad(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	named := n.Ints("axes")
	return func(c *engine.Call) {
		x, sizes, axes := c.Strided(0), c.Ints(1), named
		if axes == nil {
			axes = tensor.Axes(x.Rank())
		}
		if len(sizes) != len(axes) {
			tensor.Fail("it has %d sizes for %d axes", len(sizes), len(axes))
		}
		tensor.AxisSet(axes, x.Rank())
		before, after := make([]int, x.Rank()), make([]int, x.Rank())
		for i, axis := range axes {
			axis = tensor.Axis(axis, x.Rank())
			change := tensor.Count(sizes[i]) - x.Shape[axis]
			before[axis], after[axis] = change/2, change-change/2
		}
		c.Set(0, Pad(c, x, tensor.Zeros(x.Type), before, after))
	}
}
