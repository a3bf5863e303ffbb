package control

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// convert wraps a value in an optional, or unwraps it, if that gives it the type.
// Exporters mix the two between a loop's iterations, and between branches.
func convert(c *engine.Call, x *tensor.Tensor, t tensor.Type) *tensor.Tensor {
	switch {
	case x.Type == t:
		return x
	case t&tensor.Optional != 0:
		return &tensor.Tensor{Type: t, Items: tensor.ListOf(c.Keep(x))}
	case x.Items.Len() == 0:
		tensor.Fail("an %v is empty, where its element is needed", x.Type)
	}
	item := x.Items.At(0)
	if t.IsContainer() {
		return item
	}
	own := c.Zeros(t, item.Shape...) // since it may be given away, and the optional may have other users
	tensor.Copy(own, item)
	return own
}

func optional(n *engine.Node) engine.Plan {
	n.AcceptContainers()
	t := engine.Attribute(n, "type", tensor.Undefined)
	if n.Has(0) {
		t = n.Type(0)
	} else {
		n.Require("type")
	}
	if t&tensor.Optional != 0 {
		n.Refuse("of an %v", t)
	}
	t |= tensor.Optional
	n.Result(t, 0)
	return func(c *engine.Call) {
		if c.Has(0) {
			give(c, 0, convert(c, c.Now(0), t))
		} else {
			c.Set(0, &tensor.Tensor{Type: t})
		}
	}
}

func optionalGetElement(n *engine.Node) engine.Plan {
	n.AcceptContainers()
	t := n.Type(0) &^ tensor.Optional
	n.Result(t, 0)
	return func(c *engine.Call) { c.Give(0, convert(c, c.Now(0), t)) }
}

func optionalHasElement(n *engine.Node) engine.Plan {
	n.AcceptContainers()
	n.Result(tensor.Bool, 0)
	return func(c *engine.Call) {
		x := c.Now(0)
		c.Give(0, tensor.Scalar(x != nil && (x.Type&tensor.Optional == 0 || x.Items.Len() > 0)))
	}
}
