package norm

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// rows is a tensor as a matrix, with some of its axes along each row, and a result for it.
type rows struct {
	x, y   *tensor.Tensor // as matrices, which may be the same memory
	result *tensor.Tensor // y in the tensor's shape
}

// rowsAlong takes the other axes as they lie in memory, so the channels of a channels-last image are rows without a copy.
func rowsAlong(c *engine.Call, x *tensor.Tensor, axes []int) rows {
	order := slices.DeleteFunc(x.Order(), func(axis int) bool { return slices.Contains(axes, axis) })
	outer := len(order)
	order = append(order, axes...)
	moved := x.Transposed(order...)
	y := c.New(x.Type, moved.Shape...)
	r := rows{x: moved.AsRows(outer), y: y.AsRows(outer), result: y.Transposed(tensor.Inverse(order)...)}
	if r.x == nil {
		c.Copy(y, moved)
		r.x = r.y
	}
	return r
}

// share has the pool call f on ranges of rows. cost is for each element.
func (r rows) share(c *engine.Call, cost int, f func(lo, hi int)) {
	if r.y.Len() > 0 {
		c.For(r.y.Shape[0], cost*r.y.Shape[1], f)
	}
}

func eachRow[T tensor.Real](c *engine.Call, r rows, cost int, f func(dst, x []T)) {
	r.share(c, cost, func(lo, hi int) {
		dst, x := tensor.Matrix[T](r.y), tensor.Matrix[T](r.x)
		for i := lo; i < hi; i++ {
			f(dst.Row(i), x.Row(i))
		}
	})
}

// axesFrom returns one axis and all that follow it.
func axesFrom(axis, rank int) []int { return tensor.Axes(rank)[tensor.Axis(axis, rank):] }

// sortedAxes counts them from 0, in order. With none, it gives all.
func sortedAxes(axes []int, rank int) []int {
	if len(axes) == 0 {
		return tensor.Axes(rank)
	}
	sorted := make([]int, len(axes))
	for i, axis := range axes {
		sorted[i] = tensor.Axis(axis, rank)
	}
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// moments returns the mean and the variance along some axes, in float64 and with 1 for those axes' sizes.
// Unless it is centered, the mean is taken to be 0.
func moments(c *engine.Call, x *tensor.Tensor, axes []int, centered bool) (mean, variance *elementwise.Term) {
	order := slices.DeleteFunc(tensor.Axes(x.Rank()), func(axis int) bool { return slices.Contains(axes, axis) })
	moved := x.Transposed(append(order, axes...)...)
	values := c.New(tensor.Float64, moved.Shape...)
	elementwise.Of(moved).Cast(tensor.Float64).Into(c, values)

	shape, length := slices.Clone(x.Shape), tensor.Count(moved.Shape[len(order):]...)
	for _, axis := range axes {
		shape[axis] = 1
	}
	means, variances := c.New(tensor.Float64, shape...), c.New(tensor.Float64, shape...)
	c.For(means.Len(), 4*length, func(lo, hi int) {
		all, means, variances := tensor.Data[float64](values), tensor.Data[float64](means), tensor.Data[float64](variances)
		for i := lo; i < hi; i++ {
			means[i], variances[i] = momentsOf(all[i*length:][:length], centered)
		}
	})
	return elementwise.Of(means), elementwise.Of(variances)
}

func momentsOf(values []float64, centered bool) (mean, variance float64) {
	if centered {
		for _, value := range values {
			mean += value
		}
		mean /= float64(len(values))
	}
	for _, value := range values {
		variance += float64((value - mean) * (value - mean))
	}
	return mean, variance / float64(len(values))
}

func inverseDeviation(variance *elementwise.Term, eps float32) *elementwise.Term {
	return variance.Add(variance.Constant(float64(eps))).Sqrt().Reciprocal()
}
