package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func slice(n *engine.Node) engine.Plan {
	if n.Version() < 10 {
		n.Require("starts", "ends")
	}
	n.Accept(tensor.Indices, 4)
	startsOf, endsOf, axesOf := IntsOf(n, "starts", 1, 10), IntsOf(n, "ends", 2, 10), IntsOf(n, "axes", 3, 10)
	return func(c *engine.Call) {
		x, starts, ends, axes, steps := c.Strided(0), startsOf(c), endsOf(c), axesOf(c), c.Ints(4)
		if len(axes) == 0 {
			axes = tensor.Axes(len(starts))
		}
		if len(steps) == 0 {
			steps = slices.Repeat([]int{1}, len(starts))
		}
		if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) {
			tensor.Fail("it has %d starts, %d ends, %d axes and %d steps", len(starts), len(ends), len(axes), len(steps))
		}
		tensor.AxisSet(axes, x.Rank())
		for i, axis := range axes {
			x = sliceAxis(c, x, tensor.Axis(axis, x.Rank()), starts[i], ends[i], steps[i])
		}
		c.Set(0, x)
	}
}

// sliceAxis is x[start:end:step]. That is a view, unless it runs backwards.
func sliceAxis(c *engine.Call, x *tensor.Tensor, axis, start, end, step int) *tensor.Tensor {
	size := x.Shape[axis]
	within := func(index, lowest, highest int) int {
		if index < 0 {
			index += size
		}
		return min(max(index, lowest), highest)
	}
	step = min(max(step, -size-1), size+1) // which takes the same elements, and can't overflow
	switch {
	case step == 0:
		tensor.Fail("a step is 0")
	case step > 0:
		start, end = within(start, 0, size), within(end, 0, size)
		return x.Sliced(axis, start, (max(end-start, 0)+step-1)/step, step)
	}
	start, end = within(start, 0, size-1), within(end, -1, size-1)
	count := (max(start-end, 0) - step - 1) / -step
	return takeAlong(c, x, axis, placesBy(c, count, func(i int) int { return start + i*step }))
}

func split(n *engine.Node) engine.Plan {
	axis, sizesOf := n.Int("axis", 0), IntsOf(n, "split", 1, 13)
	uneven := n.HasAttribute("num_outputs")
	if parts := n.Int("num_outputs", n.Outputs()); parts != n.Outputs() || parts == 0 {
		n.Refuse("with num_outputs %d, and %d outputs", parts, n.Outputs())
	}
	return func(c *engine.Call) {
		x, sizes, parts := c.Strided(0), sizesOf(c), c.Outputs()
		axis := tensor.Axis(axis, x.Rank())
		total := x.Shape[axis]
		if len(sizes) == 0 {
			if total%parts != 0 && !uneven {
				tensor.Fail("axis %d of %v has no %d equal parts", axis, x, parts)
			}
			each := (total + parts - 1) / parts
			sizes = make([]int, parts)
			for i := range sizes {
				sizes[i] = min(each, max(total-i*each, 0))
			}
		}
		start := 0
		for i, size := range sizes {
			c.Set(i, x.Sliced(axis, start, size, 1))
			start += size
		}
		if len(sizes) != parts || start != total {
			tensor.Fail("the sizes %v don't split axis %d of %v in %d", sizes, axis, x, parts)
		}
	}
}
