package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func readReduction(n *engine.Node) string {
	n.Accept(tensor.Indices, 1)
	n.Same(0, 2)
	reduction := n.Choice("reduction", "none", "add", "mul", "max", "min", "mean")
	if reduction == "mean" {
		n.Accept(tensor.Numbers, 0)
	}
	return reduction
}

func scatterElements(n *engine.Node) engine.Plan {
	reduction, axis := readReduction(n), n.Int("axis", 0)
	return func(c *engine.Call) {
		x, indices, updates := c.Strided(0), c.Strided(1), c.Strided(2)
		if !slices.Equal(indices.Shape, updates.Shape) {
			tensor.Fail("the indices are %v, and the updates %v", indices.Shape, updates.Shape)
		}
		c.Set(0, scatter(c, x, updates, elementPlaces(c, x, indices, axis), 1, reduction))
	}
}

func scatterND(n *engine.Node) engine.Plan {
	reduction := readReduction(n)
	return func(c *engine.Call) {
		x, indices, updates := c.Strided(0), c.Strided(1), c.Strided(2)
		places, rowAxis := tuplePlaces(c, x, indices, 0)
		if want := slices.Concat(indices.Shape[:indices.Rank()-1], x.Shape[rowAxis:]); !slices.Equal(updates.Shape, want) {
			tensor.Fail("the updates are %v, where the indices need %v", updates.Shape, want)
		}
		c.Set(0, scatter(c, x, updates, places, tensor.Count(x.Shape[rowAxis:]...), reduction))
	}
}

func tensorScatter(n *engine.Node) engine.Plan {
	n.Same(0, 1)
	n.Accept(tensor.Indices, 2)
	axis, circular := n.Int("axis", -2), n.Choice("mode", "linear", "circular") == "circular"
	return func(c *engine.Call) {
		cache, update := c.Strided(0), c.Strided(1)
		axis := tensor.Axis(axis, cache.Rank())
		size := cache.Shape[axis]
		if axis == 0 || update.Rank() != cache.Rank() || update.Shape[axis] > size ||
			!slices.Equal(update.Shape, cache.Sliced(axis, 0, update.Shape[axis], 1).Shape) {
			tensor.Fail("the update %v doesn't fit the cache %v along axis %d", update, cache, axis)
		}
		starts := tensor.Zeros(tensor.Int64).Expanded(cache.Shape[0])
		if c.Has(2) {
			starts = c.Strided(2).Expanded(cache.Shape[0])
		}
		starts = wideIndices(c, starts)
		steps, perBatch := update.Shape[axis], tensor.Count(cache.Shape[1:axis]...)
		places := placesBy(c, tensor.Count(update.Shape[:axis+1]...), func(i int) int {
			sequence := i / steps
			start := tensor.Data[int64](starts)[sequence/perBatch]
			if start < 0 || !circular && start > int64(size-steps) {
				tensor.Fail("%d steps from the index %d are out of range for a cache of %d", steps, start, size)
			}
			return sequence*size + (int(start%int64(size))+i%steps)%size
		})
		c.Set(0, scatter(c, cache, update, places, tensor.Count(cache.Shape[axis+1:]...), "none"))
	}
}

// scatter returns x with rows of that length replaced or combined. It takes them in order, so the last of two for one place wins.
func scatter(c *engine.Call, x, updates, places *tensor.Tensor, length int, reduction string) *tensor.Tensor {
	stored := x.Type
	if reduction != "none" {
		x, updates = elementwise.Cast(c, x, stored.Wide()), elementwise.Cast(c, updates, stored.Wide())
	}
	y, updates := c.New(x.Type, x.Shape...), c.Contiguous(updates)
	c.Overwrite(y, x)
	c.Copy(y, x)
	if reduction == "none" {
		rowBytes := length * y.Type.Size()
		c.Run(func() {
			to, from := y.Raw(), updates.Raw()
			for i, place := range tensor.Data[int64](places) {
				copy(to[int(place)*rowBytes:][:rowBytes], from[i*rowBytes:])
			}
		})
		return y
	}
	s := scattering{y, updates, places, length, reduction}
	tensor.ForWide(y.Type, combine[float32], combine[float64], combine[int64], combine[uint64])(c, s)
	return elementwise.Cast(c, y, stored)
}

type scattering struct {
	y, updates, places *tensor.Tensor
	length             int
	reduction          string
}

func combine[T tensor.Number](c *engine.Call, s scattering) {
	f := func(a, b T) T { return a + b }
	switch s.reduction {
	case "mul":
		f = func(a, b T) T { return a * b }
	case "max":
		f = func(a, b T) T { return max(a, b) }
	case "min":
		f = func(a, b T) T { return min(a, b) }
	}
	c.Run(func() {
		to, from := tensor.Data[T](s.y), tensor.Data[T](s.updates)
		for i, place := range tensor.Data[int64](s.places) {
			row := to[int(place)*s.length:][:s.length]
			for k := range row {
				row[k] = f(row[k], from[i*s.length+k])
			}
		}
	})
	if s.reduction == "mean" {
		divideByCounts[T](c, s)
	}
}

// divideByCounts turns sums into means. Those of integers are rounded down.
func divideByCounts[T tensor.Number](c *engine.Call, s scattering) {
	counts, isInteger := c.New(tensor.Int64, s.y.Len()/max(s.length, 1)), !tensor.Floats.Has(s.y.Type)
	c.Clear(counts)
	c.Run(func() {
		sums, updated := tensor.Data[T](s.y), tensor.Data[int64](counts)
		for _, place := range tensor.Data[int64](s.places) {
			updated[place]++
		}
		for i, sum := range sums {
			count := T(updated[i/s.length] + 1)
			sums[i] = sum / count
			if isInteger && sums[i]*count > sum {
				sums[i]--
			}
		}
	})
}
