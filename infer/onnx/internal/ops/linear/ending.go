package linear

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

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

// Steps is an Ending, cut into what a kernel's epilogue can do and what is left.
type Steps struct{ fused, left Ending }

// NewSteps is for a result y that the kernel writes as a matrix, with its axes in that order and the last for the columns.
// biasFits says that the bias, if any, has a value for each column.
func NewSteps(c *engine.Call, y *tensor.Tensor, order []int, e Ending, biasFits bool) *Steps {
	s := &Steps{left: e}
	if !biasFits {
		return s
	}
	if e.Bias != nil {
		s.fused.Bias, s.left.Bias = c.Contiguous(e.Bias), nil
	}
	if e.Residual != nil {
		if !slices.Equal(e.Residual.Shape, y.Shape) {
			return s
		}
		s.fused.Residual, s.left.Residual = c.Rows(e.Residual.Transposed(order...), y.Rank()-1), nil
		c.Overwrite(y, e.Residual)
	}
	s.fused.Activation, s.left.Activation = e.Activation, nn.LinearOptions{}
	return s
}

// Options is for the action that calls the kernel.
func (s *Steps) Options() nn.LinearOptions {
	o := s.fused.Activation
	if s.fused.Bias != nil {
		o.Bias = tensor.Data[float32](s.fused.Bias)
	}
	if s.fused.Residual != nil {
		o.Residual = tensor.Matrix[float32](s.fused.Residual)
	}
	return o
}

// Finish takes y through the steps that are left.
func (s *Steps) Finish(c *engine.Call, y *tensor.Tensor) *tensor.Tensor { return s.left.Apply(c, y) }
