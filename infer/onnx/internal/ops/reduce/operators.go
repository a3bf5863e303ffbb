// Package reduce has the operators that sum, rank or search along axes.
package reduce

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = slices.Concat(reductionOperators(), []engine.Operator{
	{Name: "ArgMax", Since: 1, Signature: "data -> reduced", Build: argExtreme(true)},
	{Name: "ArgMin", Since: 1, Signature: "data -> reduced", Build: argExtreme(false)},
	{Name: "TopK", Since: 1, Until: 9, Signature: "X -> Values Indices", Build: topK},
	{Name: "TopK", Since: 10, Signature: "X K -> Values Indices", Build: topK},
	{Name: "CumSum", Since: 11, Signature: "x axis -> y", Build: cumulative(sum)},
	{Name: "CumProd", Since: 26, Signature: "x axis -> y", Build: cumulative(product)},
	{Name: "LogCumSumExp", Since: 29, Signature: "X -> Y", Build: logCumSumExp},
	{Name: "NonZero", Since: 9, Signature: "X -> Y", Build: nonZero},
	{Name: "Unique", Since: 11, Signature: "X -> Y indices? inverse_indices? counts?", Build: unique},
})

// wide returns an input in the type that this package computes in.
func wide(c *engine.Call, input int) *tensor.Tensor {
	x := c.Strided(input)
	return elementwise.Cast(c, x, x.Type.Wide())
}

// asRows returns x as a matrix with that axis along its rows, and the sizes of the other axes.
func asRows(c *engine.Call, x *tensor.Tensor, axis int) (rows *tensor.Tensor, others []int) {
	x = x.Moved(axis, -1)
	last := x.Rank() - 1
	return c.Rows(x, last), slices.Clip(x.Shape[:last])
}
