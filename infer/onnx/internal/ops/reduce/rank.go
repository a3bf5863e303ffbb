package reduce

import (
	"cmp"
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// compare orders as numpy sorts: a NaN is above every number, and the two zeros are equal.
func compare[T tensor.Number](a, b T) int {
	if a != a || b != b {
		return -cmp.Compare(a, b)
	}
	return cmp.Compare(a, b)
}

// A search is for the position of each row's largest or smallest value. A NaN wins both.
type search struct{ largest, last bool }

func argExtreme(largest bool) func(n *engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Numbers, 0)
		n.Result(tensor.Int64, 0)
		axis, keeps, s := n.Int("axis", 0), n.Bool("keepdims", true), search{largest, n.Bool("select_last_index", false)}
		plan := tensor.ForWide(n.Type(0).Wide(), searchRows[float32], searchRows[float64], searchRows[int64], searchRows[uint64])
		return func(c *engine.Call) {
			x, others := asRows(c, wide(c, 0), axis)
			if x.Shape[1] == 0 && x.Shape[0] > 0 {
				tensor.Fail("axis %d is empty", axis)
			}
			y := c.New(tensor.Int64, others...)
			plan(c, s, y, x)
			if keeps {
				y = y.Reshaped(append(others, 1)...).Moved(-1, axis)
			}
			c.Set(0, y)
		}
	}
}

// searchRows finds the value with a kernel, and then its position.
func searchRows[T tensor.Number](c *engine.Call, s search, y, x *tensor.Tensor) {
	extreme := folderOf[T](smallest)
	if s.largest {
		extreme = folderOf[T](largest)
	}
	c.For(x.Shape[0], 8+2*x.Shape[1], func(lo, hi int) {
		positions, rows := tensor.Data[int64](y), tensor.Matrix[T](x)
		for row := lo; row < hi; row++ {
			values := rows.Data[row*rows.Stride:][:rows.Cols]
			best, at, direction := extreme(values), 0, 1
			if s.last {
				at, direction = len(values)-1, -1
			}
			for values[at] != best && values[at] == values[at] {
				at += direction
			}
			positions[row] = int64(at)
		}
	})
}

func topK(n *engine.Node) engine.Plan {
	n.Accept(tensor.Numbers, 0)
	n.Accept(tensor.Indices, 1)
	n.Result(tensor.Int64, 1)
	n.Ignore("sorted") // They always are.
	oldK := 0
	if n.Version() < 10 {
		n.Require("k")
		oldK = n.Int("k", 0)
	}
	axis, descending, stored := n.Int("axis", -1), n.Bool("largest", true), n.Type(0)
	plan := tensor.ForWide(stored.Wide(), rankRows[float32], rankRows[float64], rankRows[int64], rankRows[uint64])
	return func(c *engine.Call) {
		x, others := asRows(c, wide(c, 0), axis)
		k := c.Int(1, oldK)
		if k < 0 || k > x.Shape[1] {
			tensor.Fail("k is %d, and axis %d has %d elements", k, axis, x.Shape[1])
		}
		values, positions := c.New(x.Type, append(others, k)...), c.New(tensor.Int64, append(others, k)...)
		plan(c, descending, values, positions, x)
		c.Set(0, elementwise.Cast(c, values, stored).Moved(-1, axis))
		c.Set(1, positions.Moved(-1, axis))
	}
}

func rankRows[T tensor.Number](c *engine.Call, descending bool, values, positions, x *tensor.Tensor) {
	rows, length, k := x.Shape[0], x.Shape[1], values.Shape[values.Rank()-1]
	lanes := c.Lanes(rows, 8*length)
	scratch := c.New(tensor.Int64, lanes, length)
	c.ForLanes(lanes, rows, func(lane, lo, hi int) {
		order := hilo.View[int](tensor.Data[int64](scratch)[lane*length:][:length])[:length]
		for row := lo; row < hi; row++ {
			c.CheckContext()
			from, to, at := tensor.Matrix[T](x).Row(row), tensor.Data[T](values)[row*k:], tensor.Data[int64](positions)[row*k:]
			if x.Type != tensor.Float32 || !rankFloats(order[:k], tensor.Matrix[float32](x).Row(row), descending) {
				sortPositions(order, from, descending)
			}
			for i, position := range order[:k] {
				to[i], at[i] = from[position], int64(position)
			}
		}
	})
}

// rankFloats uses the kernels. It reports false where their order could differ from compare's: with a NaN, or at a zero.
func rankFloats(order []int, values []float32, descending bool) bool {
	if top := hilo.ReduceMax(values); top != top {
		return false
	}
	if descending {
		nn.TopK(order, values)
	} else {
		nn.BottomK(order, values)
	}
	isZero := func(position int) bool { return values[position] == 0 }
	isMinusZero := func(value float32) bool { return math.Float32bits(value) == 1<<31 }
	return !slices.ContainsFunc(order, isZero) || !slices.ContainsFunc(values, isMinusZero)
}

func sortPositions[T tensor.Number](order []int, values []T, descending bool) {
	for i := range order {
		order[i] = i
	}
	sign := 1
	if descending {
		sign = -1
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(sign*compare(values[i], values[j]), i-j) })
}
