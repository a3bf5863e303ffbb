package engine_test

import (
	"sync/atomic"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// toys are operators on vectors that count what the engine asks of them.
type toys struct{ plans, runs, packs, inPlace atomic.Int64 }

func (y *toys) operators() []engine.Operator {
	return []engine.Operator{
		{Name: "Add", Since: 7, Signature: "a b -> sum", Build: y.add},
		{Name: "Scale", Since: 7, Signature: "x factor -> y", Build: y.scale},
		{Name: "Length", Since: 7, Signature: "x -> length", Build: length},
		{Name: "Ones", Since: 7, Signature: "length -> y", Build: ones},
		{Name: "Head", Since: 7, Signature: "x length -> y", Build: head},
		{Name: "Positive", Since: 7, Signature: "x -> y", Build: positive},
		{Name: "Repeat", Since: 7, Signature: "x times -> y", Build: repeat},
		{Name: "Shy", Since: 7, Signature: "x -> y", Build: shy},
	}
}

func (y *toys) add(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16}, 0)
	n.Same()
	n.Widen()
	return func(c *engine.Call) {
		y.plans.Add(1)
		a, b := c.In(0), c.In(1)
		b = c.Contiguous(b.Expanded(a.Shape...))
		sum := c.Out(0, a.Type, a.Shape...)
		c.Overwrite(sum, a)
		c.Run(func() {
			y.runs.Add(1)
			if &sum.Raw()[0] == &a.Raw()[0] {
				y.inPlace.Add(1)
			}
		})
		c.For(a.Len(), 1, func(lo, hi int) {
			to, left, right := tensor.Data[float32](sum), tensor.Data[float32](a), tensor.Data[float32](b)
			for i := lo; i < hi; i++ {
				to[i] = left[i] + right[i]
			}
		})
	}
}

func (y *toys) scale(n *engine.Node) engine.Plan {
	factor := engine.Pack(n, "", func(_ *nn.Pool, w []*tensor.Tensor) float32 {
		y.packs.Add(1)
		return tensor.Data[float32](w[0])[0]
	}, 1)
	return func(c *engine.Call) {
		x := c.In(0)
		scaled := c.Out(0, x.Type, x.Shape...)
		c.Run(func() {
			for i, value := range tensor.Data[float32](x) {
				tensor.Data[float32](scaled)[i] = *factor * value
			}
		})
	}
}

func length(n *engine.Node) engine.Plan {
	n.Result(tensor.Int64, 0)
	return func(c *engine.Call) { c.Set(0, tensor.Scalar(int64(c.Shape(0)[0]))) }
}

func ones(n *engine.Node) engine.Plan {
	n.Result(tensor.Float32, 0)
	return func(c *engine.Call) { c.Set(0, c.Contiguous(tensor.Scalar[float32](1).Expanded(c.Int(0, 0)))) }
}

func head(*engine.Node) engine.Plan {
	return func(c *engine.Call) { c.Set(0, c.Strided(0).Sliced(0, 0, c.Int(1, 0), 1)) }
}

func positive(*engine.Node) engine.Plan {
	return func(c *engine.Call) {
		kept := []float32{}
		for _, value := range tensor.Data[float32](c.Peek(0)) {
			if value > 0 {
				kept = append(kept, value)
			}
		}
		c.Give(0, tensor.Vector(kept...))
	}
}

func repeat(n *engine.Node) engine.Plan {
	body := n.Graph("body", n.Type(0))
	return func(c *engine.Call) {
		x := c.Now(0)
		for range c.Int(1, 0) {
			x = c.Execute(body, x)[0]
		}
		c.Give(0, x)
	}
}

// shy passes on an even length, and leaves an odd one to its fallback.
func shy(*engine.Node) engine.Plan {
	return func(c *engine.Call) {
		if c.Shape(0)[0]%2 == 1 {
			c.Fallback()
			return
		}
		c.Set(0, c.Strided(0))
	}
}
