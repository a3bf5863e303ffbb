package onnxtest

import (
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Case is a node with its first output, or else with a word from its error.
type Case struct {
	Op         string // outside ONNX's own domain, such as "com.microsoft.MatMulNBits"
	Version    int
	Inputs     []*tensor.Tensor
	Attributes graph.Attributes
	Outputs    int
	Want       *tensor.Tensor
	Error      string
}

// Inputs lists them.
func Inputs(tensors ...*tensor.Tensor) []*tensor.Tensor { return tensors }

// Check runs each case as a subtest, and wants exact results.
func Check(t *testing.T, operators []engine.Operator, cases []Case) {
	for _, c := range cases {
		t.Run(c.Op, func(t *testing.T) {
			n := Node{Op: c.Op, Version: c.Version, Inputs: c.Inputs, Attributes: c.Attributes, Outputs: c.Outputs}
			if c.Want == nil {
				n.Fails(t, operators, c.Error)
				return
			}
			Same(t, "the result", n.Run(t, operators)[:1], Inputs(c.Want))
		})
	}
}
