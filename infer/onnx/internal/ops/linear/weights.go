package linear

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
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

// Times returns x times the weights, as MatMul does, taken through the ending.
func (w Weights) Times(c *engine.Call, x *tensor.Tensor, e Ending) *tensor.Tensor {
	if w.packed == nil {
		right := c.Strided(w.input)
		if w.transposed {
			right = right.Moved(-1, -2)
		}
		return e.Apply(c, MatMul(c, x, right))
	}
	return Times(c, x, *w.packed, e)
}

// Times is the method of that name, for weights that are packed.
func Times(c *engine.Call, x *tensor.Tensor, packed *nn.Packed, e Ending) *tensor.Tensor {
	out, in := packed.Dims()
	layer := NewLayer(c, x, tensor.Float32, in, out, e)
	c.Run(func() {
		nn.Linear(c.Pool, tensor.Matrix[float32](layer.Dst), tensor.Matrix[float32](layer.X), packed, layer.Options())
	})
	return layer.Finish(c, layer.Result)
}

// A Layer is the matrices for a kernel that takes x's last axis to its outputs, and has the kernels' epilogue.
// A Plan makes one, adds the action that calls the kernel, and ends with Finish.
type Layer struct {
	X, Dst, Result *tensor.Tensor
	*Steps
}

// NewLayer takes the rows in the order in which they lie, and gives the result that order too.
func NewLayer(c *engine.Call, x *tensor.Tensor, result tensor.Type, in, out int, e Ending) *Layer {
	last := x.Rank() - 1
	if last < 0 || x.Shape[last] != in {
		tensor.Fail("%v can't be multiplied by a matrix of %d x %d", x, in, out)
	}
	order := append(slices.DeleteFunc(x.Order(), func(axis int) bool { return axis == last }), last)
	y := c.NewInOrder(order, result, append(slices.Clone(x.Shape[:last]), out)...)
	biasFits := e.Bias == nil ||
		e.Bias.Rank() > 0 && e.Bias.Rank() <= x.Rank() && e.Bias.Len() == out && e.Bias.Shape[e.Bias.Rank()-1] == out
	return &Layer{c.Rows(x.Transposed(order...), last), y.Transposed(order...).AsRows(last), y, NewSteps(c, y, order, e, biasFits)}
}
