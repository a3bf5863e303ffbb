package movement

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func identity(n *engine.Node) engine.Plan {
	n.AcceptContainers()
	return func(c *engine.Call) { c.Set(0, c.Strided(0)) }
}

func transpose(n *engine.Node) engine.Plan {
	perm := n.Ints("perm")
	return func(c *engine.Call) {
		x, order := c.Strided(0), perm
		if order == nil {
			order = tensor.Axes(x.Rank())
			slices.Reverse(order)
		}
		c.Set(0, x.Transposed(order...))
	}
}
