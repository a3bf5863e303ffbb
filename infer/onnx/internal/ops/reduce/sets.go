package reduce

import (
	"cmp"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func nonZero(n *engine.Node) engine.Plan {
	n.Result(tensor.Int64, 0)
	return func(c *engine.Call) {
		x := c.Peek(0)
		c.CheckRoom(tensor.Int64, x.Shape...)
		var found []int
		if x.Type.Size() == 1 {
			found = nonZeroPositions(x.Raw())
		} else {
			found = nonZeroPositions(x.Floats())
		}
		y := c.Zeros(tensor.Int64, x.Rank(), len(found))
		coordinates := tensor.Data[int64](y)
		for i, position := range found {
			for axis, size := range slices.Backward(x.Shape) {
				coordinates[axis*len(found)+i] = int64(position % size)
				position /= size
			}
		}
		c.Give(0, y)
	}
}

func nonZeroPositions[T byte | float64](values []T) (positions []int) {
	for i, value := range values {
		if value != 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func unique(n *engine.Node) engine.Plan {
	n.Result(tensor.Int64, 1, 2, 3)
	flattens, axis, sorted := !n.HasAttribute("axis"), n.Int("axis", 0), n.Bool("sorted", true)
	return func(c *engine.Call) {
		x := c.Peek(0)
		if flattens {
			x = x.Reshaped(x.Len())
		}
		x = c.Keep(x.Moved(axis, 0))
		c.CheckRoom(tensor.Int64, 6, max(x.Len(), x.Shape[0]))
		groups := equalRows(x)
		if !sorted {
			slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
		}
		y := c.Zeros(x.Type, slices.Concat([]int{len(groups)}, x.Shape[1:])...)
		firsts, inverse, counts := make([]int64, len(groups)), make([]int64, x.Shape[0]), make([]int64, len(groups))
		rowBytes := tensor.Count(x.Shape[1:]...) * x.Type.Size()
		for i, group := range groups {
			copy(y.Raw()[i*rowBytes:][:rowBytes], x.Raw()[group[0]*rowBytes:])
			firsts[i], counts[i] = int64(group[0]), int64(len(group))
			for _, row := range group {
				inverse[row] = int64(i)
			}
		}
		c.Give(0, y.Moved(0, axis))
		c.Give(1, tensor.Vector(firsts...))
		c.Give(2, tensor.Vector(inverse...))
		c.Give(3, tensor.Vector(counts...))
	}
}

// equalRows sorts x's slices along its first axis, and returns the numbers of each group of equal ones.
func equalRows(x *tensor.Tensor) [][]int {
	switch x.Type {
	case tensor.Int64:
		return groupRows(tensor.Data[int64](x), x.Shape[0])
	case tensor.Uint64:
		return groupRows(tensor.Data[uint64](x), x.Shape[0])
	}
	return groupRows(x.Floats(), x.Shape[0])
}

func groupRows[T tensor.Number](values []T, rows int) (groups [][]int) {
	length, order := len(values)/max(rows, 1), tensor.Axes(rows)
	compareRows := func(i, j int) int {
		return slices.CompareFunc(values[i*length:][:length], values[j*length:][:length], compare[T])
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(compareRows(i, j), i-j) })
	for first, end := 0, 1; first < rows; end++ {
		if end == rows || compareRows(order[first], order[end]) != 0 {
			groups, first = append(groups, order[first:end]), end
		}
	}
	return groups
}
