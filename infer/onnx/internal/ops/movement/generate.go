package movement

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func shapeOf(n *engine.Node) engine.Plan {
	n.Result(tensor.Int64, 0)
	start, end := n.Int("start", 0), n.Int("end", tensor.MaxRank)
	return func(c *engine.Call) {
		shape := c.Shape(0)
		within := func(axis int) int {
			if axis < 0 {
				axis += len(shape)
			}
			return min(max(axis, 0), len(shape))
		}
		sizes := make([]int64, 0, len(shape))
		for axis := within(start); axis < within(end); axis++ {
			sizes = append(sizes, int64(shape[axis]))
		}
		c.Set(0, tensor.Vector(sizes...))
	}
}

func sizeOf(n *engine.Node) engine.Plan {
	n.Result(tensor.Int64, 0)
	return func(c *engine.Call) { c.Set(0, tensor.Scalar(int64(tensor.Count(c.Shape(0)...)))) }
}

// constantOfShape takes no memory: its result is a view of the one value.
func constantOfShape(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 0)
	constant := engine.Attribute(n, "value", graph.Known(tensor.Scalar[float32](0)))
	n.Result(constant.Type, 0)
	if constant.Type.Size() == 0 {
		return nil // The engine refuses the type.
	}
	if constant.Len() != 1 {
		tensor.Fail("the value has the shape %v", constant.Shape)
	}
	value, err := constant.Load()
	if err != nil {
		tensor.Fail("%v", err)
	}
	return func(c *engine.Call) { c.Set(0, value.Reshaped().Expanded(c.Ints(0)...)) }
}

func rangeOf(n *engine.Node) engine.Plan {
	n.Accept(slices.Concat(tensor.Floats, tensor.Signed), 0)
	n.Same()
	t := n.Type(0)
	inner := t.Wide()
	if stash := n.ElementType("stash_type", tensor.Float32); t.IsHalf() && stash == tensor.Float64 {
		inner = stash
	} else if t.IsHalf() && stash != tensor.Float32 {
		n.Refuse("with stash_type %v", stash)
	}
	plan := tensor.ForWide(inner, floatRange[float32], floatRange[float64], integerRange, nil)
	return func(c *engine.Call) { c.Set(0, elementwise.Cast(c, plan(c), t)) }
}

func floatRange[T tensor.Real](c *engine.Call) *tensor.Tensor {
	start, limit, delta := c.Float(0, 0), c.Float(1, 0), c.Float(2, 0)
	count := max(math.Ceil(float64(T(limit-start))/delta), 0)
	if delta == 0 || !(count < math.MaxInt/16) {
		tensor.Fail("a range from %v to %v by %v has no end within the memory limit", start, limit, delta)
	}
	return steps(c, int(count), T(start), T(delta))
}

func integerRange(c *engine.Call) *tensor.Tensor {
	var bounds [3]int64 // An int may be too narrow for these.
	for i := range bounds {
		bounds[i] = int64(c.Int(i, 0))
		if t := c.Peek(i); t.Type == tensor.Int64 {
			bounds[i] = tensor.Data[int64](t)[0]
		}
	}
	start, limit, delta := bounds[0], bounds[1], bounds[2]
	var count uint64
	switch {
	case delta == 0:
		tensor.Fail("a range has a delta of 0")
	case delta > 0 && limit > start:
		count = (uint64(limit-start)-1)/uint64(delta) + 1
	case delta < 0 && limit < start:
		count = (uint64(start-limit)-1)/uint64(-delta) + 1
	}
	return steps(c, tensor.Int(count), start, delta)
}

func steps[T tensor.Number](c *engine.Call, count int, start, delta T) *tensor.Tensor {
	y := c.New(tensor.TypeOf[T](), count)
	c.For(count, 1, func(lo, hi int) {
		data := tensor.Data[T](y)
		for i := lo; i < hi; i++ {
			data[i] = start + T(T(i)*delta)
		}
	})
	return y
}

func eyeLike(n *engine.Node) engine.Plan {
	t, diagonal := n.ElementType("dtype", n.Type(0)), n.Int("k", 0)
	n.Result(t, 0)
	return func(c *engine.Call) {
		shape := c.Shape(0)
		if len(shape) != 2 {
			tensor.Fail("the shape %v is not that of a matrix", shape)
		}
		eye := c.New(tensor.Bool, shape...)
		c.For(shape[0], shape[1], func(lo, hi int) {
			data := tensor.Data[bool](eye)
			for row := lo; row < hi; row++ {
				for col := range shape[1] {
					data[row*shape[1]+col] = col-row == diagonal
				}
			}
		})
		c.Set(0, elementwise.Cast(c, eye, t))
	}
}

func oneHot(n *engine.Node) engine.Plan {
	n.Accept(tensor.Numbers, 0, 1)
	n.Result(n.Type(2), 0)
	axis, wraps := n.Int("axis", -1), n.Version() >= 11
	return func(c *engine.Call) {
		indices, depth, values := wideIndices(c, c.Strided(0)), c.Float(1, 0), c.In(2)
		if !(depth >= 1 && depth <= math.MaxInt32) || values.Len() != 2 {
			tensor.Fail("it has a depth of %v, and %d values", depth, values.Len())
		}
		classes, size := int(depth), values.Type.Size()
		y := c.New(values.Type, append(slices.Clone(indices.Shape), classes)...)
		c.Copy(y, values.Reshaped(2).Sliced(0, 0, 1, 1).Expanded(y.Shape...))
		c.Run(func() {
			data, on := y.Raw(), values.Raw()[size:]
			for i, class := range tensor.Data[int64](indices) {
				if class < 0 && wraps {
					class += int64(classes)
				}
				if class >= 0 && class < int64(classes) {
					copy(data[(i*classes+int(class))*size:], on)
				}
			}
		})
		c.Set(0, y.Moved(-1, axis))
	}
}
