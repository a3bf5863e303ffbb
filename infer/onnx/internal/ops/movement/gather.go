package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func gather(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	axis := n.Int("axis", 0)
	return func(c *engine.Call) {
		x := c.Strided(0)
		axis := tensor.Axis(axis, x.Rank())
		if !c.IsFixed(1) || tensor.Count(c.Shape(1)...) != 1 {
			c.Set(0, Gather(c, x, c.Strided(1), axis))
			return
		}
		place := placeOf(int64(c.Int(1, 0)), x.Shape[axis])
		c.Set(0, x.Sliced(axis, int(place), 1, 1).Reshaped(slices.Concat(x.Shape[:axis], c.Shape(1), x.Shape[axis+1:])...))
	}
}

// Gather returns x's slices at those indices along an axis.
func Gather(c *engine.Call, x, indices *tensor.Tensor, axis int) *tensor.Tensor {
	y := takeAlong(c, x, axis, axisPlaces(c, indices, x.Shape[axis]))
	return y.Reshaped(slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:])...)
}

// takeRowsOf is takeAlong on x as a matrix whose rows are its slices from an axis on.
func takeRowsOf(c *engine.Call, x *tensor.Tensor, rowAxis int, places *tensor.Tensor, shape ...int) *tensor.Tensor {
	return takeAlong(c, c.Contiguous(x).AsRows(rowAxis), 0, places).Reshaped(shape...)
}

func gatherElements(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	axis := n.Int("axis", 0)
	return func(c *engine.Call) {
		x, indices := c.Strided(0), c.Strided(1)
		c.Set(0, takeRowsOf(c, x, x.Rank(), elementPlaces(c, x, indices, axis), indices.Shape...))
	}
}

func gatherND(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	shared := n.Int("batch_dims", 0)
	return func(c *engine.Call) {
		x, indices := c.Strided(0), c.Strided(1)
		places, rowAxis := tuplePlaces(c, x, indices, shared)
		c.Set(0, takeRowsOf(c, x, rowAxis, places, slices.Concat(indices.Shape[:indices.Rank()-1], x.Shape[rowAxis:])...))
	}
}

func compress(n *engine.Node) engine.Plan {
	n.Accept(tensor.Bools, 1)
	flattens, axis := !n.HasAttribute("axis"), n.Int("axis", 0)
	return func(c *engine.Call) {
		x := c.Strided(0)
		if flattens {
			x = c.Reshaped(x, x.Len())
		}
		axis := tensor.Axis(axis, x.Rank())
		c.CheckRoom(tensor.Int64, c.Shape(1)...)
		var places []int64
		for i, keep := range tensor.Data[bool](c.Peek(1)) {
			if keep {
				places = append(places, placeOf(int64(i), x.Shape[axis]))
			}
		}
		c.Set(0, takeAlong(c, x, axis, tensor.Vector(places...)))
	}
}

func reverseSequence(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	batchAxis, timeAxis := n.Int("batch_axis", 1), n.Int("time_axis", 0)
	if min(batchAxis, timeAxis) != 0 || max(batchAxis, timeAxis) != 1 {
		n.Refuse("with batch_axis %d and time_axis %d", batchAxis, timeAxis)
	}
	return func(c *engine.Call) {
		x, lengths := c.Strided(0), c.Ints(1)
		if x.Rank() < 2 || len(lengths) != x.Shape[batchAxis] {
			tensor.Fail("it has %d lengths for %v", len(lengths), x)
		}
		for _, length := range lengths {
			if length < 0 || length > x.Shape[timeAxis] {
				tensor.Fail("the length %d is out of range for %d steps", length, x.Shape[timeAxis])
			}
		}
		places := placesBy(c, x.Shape[0]*x.Shape[1], func(i int) int {
			at := [2]int{i / x.Shape[1], i % x.Shape[1]}
			if length := lengths[at[batchAxis]]; at[timeAxis] < length {
				at[timeAxis] = length - 1 - at[timeAxis]
			}
			return at[0]*x.Shape[1] + at[1]
		})
		c.Set(0, takeRowsOf(c, x, 2, places, x.Shape...))
	}
}
