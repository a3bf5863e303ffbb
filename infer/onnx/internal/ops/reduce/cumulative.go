package reduce

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A scan is a running fold, strictly in order.
type scan struct {
	op                 operation
	exclusive, reverse bool
}

func cumulative(op operation) func(n *engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Numbers, 0)
		n.Accept(tensor.Indices, 1)
		s, stored := scan{op, n.Bool("exclusive", false), n.Bool("reverse", false)}, n.Type(0)
		plan := tensor.ForWide(stored.Wide(), scanRows[float32], scanRows[float64], scanRows[int64], scanRows[uint64])
		return func(c *engine.Call) {
			axis := c.Int(1, 0)
			x, others := asRows(c, wide(c, 0), axis)
			y := c.New(x.Type, append(others, x.Shape[1])...)
			plan(c, s, y, x)
			c.Set(0, elementwise.Cast(c, y, stored).Moved(-1, axis))
		}
	}
}

func scanRows[T tensor.Number](c *engine.Call, s scan, y, x *tensor.Tensor) {
	length, first, direction := x.Shape[1], 0, 1
	if s.reverse {
		first, direction = length-1, -1
	}
	var neutral T
	if s.op == product {
		neutral = 1
	}
	c.For(x.Shape[0], 4*length, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			to, from, total := tensor.Data[T](y)[row*length:], tensor.Matrix[T](x).Row(row), neutral
			for i := first; i >= 0 && i < length; i += direction {
				to[i] = total
				total = step(s.op, total, from[i])
				if !s.exclusive {
					to[i] = total
				}
			}
		}
	})
}

func logCumSumExp(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	axis, stored := n.Int("axis", 0), n.Type(0)
	return func(c *engine.Call) {
		x, others := asRows(c, elementwise.Cast(c, c.Strided(0), tensor.Float64), axis)
		length := x.Shape[1]
		y := c.New(x.Type, append(others, length)...)
		c.For(x.Shape[0], 200*length, func(lo, hi int) {
			for row := lo; row < hi; row++ {
				to, total := tensor.Data[float64](y)[row*length:], math.Inf(-1)
				for i, value := range tensor.Matrix[float64](x).Row(row) {
					total = logAddExp(total, value)
					to[i] = total
				}
			}
		})
		c.Set(0, elementwise.Cast(c, y, stored).Moved(-1, axis))
	}
}

func logAddExp(a, b float64) float64 {
	high, low := max(a, b), min(a, b)
	if math.IsInf(high, 0) {
		return high
	}
	return high + exact.Log1p(exact.Exp(low-high))
}
