package control

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func splitToSequence(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	axis, keepsAxis := n.Int("axis", 0), n.Bool("keepdims", true)
	n.Result(n.Type(0)|tensor.Sequence, 0)
	return func(c *engine.Call) {
		x, split := c.Now(0), c.Now(1)
		axis, start := tensor.Axis(axis, x.Rank()), 0
		sizes := partSizes(c, split, x.Shape[axis])
		// ONNX ignores keepdims if there is a split. ONNX Runtime obeys it for a split of 1, so files can depend on that.
		dropsAxis := !keepsAxis && (split == nil || split.Rank() == 0 && single(split, "split") == 1)
		items := make([]*tensor.Tensor, len(sizes))
		for i, size := range sizes {
			c.CheckContext()
			part := x.Sliced(axis, start, size, 1)
			if dropsAxis {
				part = row(part.Moved(axis, 0), 0)
			}
			items[i], start = newItem(c, part), start+size
		}
		setSequence(c, 0, x.Type, tensor.ListOf(items...))
	}
}

// partSizes reads split, which is a list of them, or one for all but the last, or nil for 1.
func partSizes(c *engine.Call, split *tensor.Tensor, total int) []int {
	if split != nil && split.Rank() > 0 {
		c.CheckRoom(tensor.Uint8, split.Len(), tensor.ItemOverhead)
		sizes, left := split.Ints(), total
		for _, size := range sizes {
			if size < 0 || size > left {
				tensor.Fail("split has the size %d, where %d of %d are left", size, left, total)
			}
			left -= size
		}
		if split.Rank() > 1 || left > 0 {
			tensor.Fail("split has the shape %v and the sum %d, where a list with the sum %d is needed", split.Shape, total-left, total)
		}
		return sizes
	}
	size := 1
	if split != nil {
		size = single(split, "split")
	}
	if size < 1 {
		tensor.Fail("split is %d, and must be positive", size)
	}
	c.CheckRoom(tensor.Uint8, total/size, tensor.ItemOverhead)
	sizes := slices.Repeat([]int{size}, total/size)
	if total%size > 0 {
		sizes = append(sizes, total%size)
	}
	return sizes
}

func concatFromSequence(n *engine.Node) engine.Plan {
	expectKinds(n, tensor.Sequence)
	n.Require("axis")
	axis, stacks := n.Int("axis", 0), n.Bool("new_axis", false)
	n.Result(n.Type(0).Element(), 0)
	return func(c *engine.Call) {
		parts := slices.Collect(c.Now(0).Items.All())
		if len(parts) == 0 {
			tensor.Fail("the sequence is empty")
		}
		if stacks {
			for i, part := range parts {
				parts[i] = part.Reshaped(slices.Insert(slices.Clone(part.Shape), tensor.Axis(axis, part.Rank()+1), 1)...)
			}
		}
		axis, start := tensor.Axis(axis, parts[0].Rank()), 0
		y := c.Zeros(parts[0].Type, movement.JoinedShape(parts, axis)...)
		for _, part := range parts {
			c.CheckContext()
			tensor.Copy(y.Sliced(axis, start, part.Shape[axis], 1), part)
			start += part.Shape[axis]
		}
		c.Give(0, y)
	}
}
