package linear

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// Weights are an input on the right of a product. A constant matrix of float32 or halves is packed when the model is opened.
type Weights struct {
	input      int
	transposed bool // They are [out, in].
	packed     **nn.Packed
}

// PackWeights returns an input as Weights. The node must Widen.
func PackWeights(n *engine.Node, input int, transposed bool) Weights {
	w := Weights{input: input, transposed: transposed}
	constant := n.Constant(input)
	if constant == nil || len(constant.Shape) != 2 || constant.Len() == 0 || constant.Type.Wide() != tensor.Float32 {
		return w
	}
	w.packed = engine.Pack(n, fmt.Sprint("transposed ", transposed), func(pool *nn.Pool, inputs []*tensor.Tensor) *nn.Packed {
		switch matrix := inputs[0]; matrix.Type {
		case tensor.Float16:
			return pack[hilo.Float16](pool, matrix, transposed)
		case tensor.BFloat16:
			return pack[hilo.BFloat16](pool, matrix, transposed)
		default:
			return pack[float32](pool, matrix, transposed)
		}
	}, input)
	return w
}

func pack[W nn.Weight](pool *nn.Pool, w *tensor.Tensor, transposed bool) *nn.Packed {
	if transposed {
		return nn.PackOn(pool, tensor.Matrix[W](w))
	}
	return nn.PackTransposed(pool, tensor.Matrix[W](w))
}

// An Ending is what follows a product, in this order. The tensors may be nil, and broadcast as in Add.
type Ending struct {
	Bias, Residual *tensor.Tensor
	Activation     nn.LinearOptions // only the fields that describe one
}

// Apply takes the steps one by one.
func (e Ending) Apply(c *engine.Call, y *tensor.Tensor) *tensor.Tensor {
	term := elementwise.Of(y)
	for _, addend := range []*tensor.Tensor{e.Bias, e.Residual} {
		if addend != nil {
			term = term.Add(elementwise.Of(addend))
		}
	}
	if e.Activation.Activation != nn.NoActivation {
		term = term.Activate(e.Activation)
	}
	return term.Compute(c)
}

// Times returns x times the weights, as MatMul does, taken through the ending.
func (w Weights) Times(c *engine.Call, x *tensor.Tensor, e Ending) *tensor.Tensor {
	if w.packed == nil {
		right := c.Strided(w.input)
		if w.transposed {
			right = right.Moved(-1, -2)
		}
		return e.Apply(c, MatMul(c, x, right))
	}
	packed := *w.packed
	out, in := packed.Dims()
	layer := NewLayer(c, x, in, out, e)
	c.Run(func() {
		nn.Linear(c.Pool, tensor.Matrix[float32](layer.Dst), tensor.Matrix[float32](layer.X), packed, layer.Options())
	})
	return layer.Finish(c)
}

// A Layer is the matrices for a kernel that takes x's last axis to float32 outputs, and has the kernels' epilogue.
// A Plan makes one, adds the action that calls the kernel, and ends with Finish.
type Layer struct {
	X, Dst *tensor.Tensor

	result      *tensor.Tensor
	fused, left Ending // what the kernel does, and what it can't
}

// NewLayer takes the rows in the order in which they lie, and gives the result that order too.
func NewLayer(c *engine.Call, x *tensor.Tensor, in, out int, e Ending) *Layer {
	last := x.Rank() - 1
	if last < 0 || x.Shape[last] != in {
		tensor.Fail("%v can't be multiplied by a matrix of %d x %d", x, in, out)
	}
	order := append(slices.DeleteFunc(x.Order(), func(axis int) bool { return axis == last }), last)
	l := &Layer{result: c.NewInOrder(order, tensor.Float32, append(slices.Clone(x.Shape[:last]), out)...), left: e}
	l.X, l.Dst = c.Rows(x.Transposed(order...), last), l.result.Transposed(order...).AsRows(last)

	if e.Bias != nil {
		if e.Bias.Rank() == 0 || e.Bias.Rank() > x.Rank() || e.Bias.Len() != out || e.Bias.Shape[e.Bias.Rank()-1] != out {
			return l
		}
		l.fused.Bias, l.left.Bias = c.Contiguous(e.Bias), nil
	}
	if e.Residual != nil {
		if !slices.Equal(e.Residual.Shape, l.result.Shape) {
			return l
		}
		l.fused.Residual, l.left.Residual = c.Rows(e.Residual.Transposed(order...), last), nil
		c.Overwrite(l.result, e.Residual)
	}
	l.fused.Activation, l.left.Activation = e.Activation, nn.LinearOptions{}
	return l
}

// Options is for the action.
func (l *Layer) Options() nn.LinearOptions {
	o := l.fused.Activation
	if l.fused.Bias != nil {
		o.Bias = tensor.Data[float32](l.fused.Bias)
	}
	if l.fused.Residual != nil {
		o.Residual = tensor.Matrix[float32](l.fused.Residual)
	}
	return o
}

// Finish returns the result.
func (l *Layer) Finish(c *engine.Call) *tensor.Tensor { return l.left.Apply(c, l.result) }
