package elementwise

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// These are the formulas that other operators' Plans need most.

// Binary sets dst to a and b combined, and returns it. dst may be either of them, or nil for a New tensor.
func Binary(c *engine.Call, op Operation, dst, a, b *tensor.Tensor) *tensor.Tensor {
	return Of(a).combine(op, Of(b)).intoOrNew(c, dst)
}

// Activate sets dst to the options' Activation of x, and returns it. dst may be x, or nil for a New tensor.
// With nothing to apply and no dst, the result is x.
func Activate(c *engine.Call, dst, x *tensor.Tensor, o nn.LinearOptions) *tensor.Tensor {
	return Of(x).Activate(o).intoOrNew(c, dst)
}

// Cast returns x itself if it has that type, and otherwise a New tensor in x's layout.
func Cast(c *engine.Call, x *tensor.Tensor, to tensor.Type) *tensor.Tensor {
	return Of(x).Cast(to).Compute(c)
}

func (x *Term) intoOrNew(c *engine.Call, dst *tensor.Tensor) *tensor.Tensor {
	if dst == nil {
		return x.Compute(c)
	}
	if dst != x.tensor {
		x.Into(c, dst)
	}
	return dst
}
