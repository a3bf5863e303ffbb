// Package linear has the matrix products of floats and wide integers.
package linear

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "MatMul", Since: 1, Signature: "A B -> Y", Build: matMul},
	{Name: "Gemm", Since: 7, Signature: "A B C? -> Y", Build: gemm},
	{Name: "GroupedMatMul", Since: 29, Signature: "input weights group_indices bias? -> output", Build: groupedMatMul},
	{Name: "Einsum", Since: 12, Signature: "Inputs... -> Output", Build: einsum},
	{Name: "Det", Since: 11, Signature: "X -> Y", Build: det},
	{Domain: graph.Microsoft, Name: "FusedMatMul", Since: 1, Signature: "A B -> Y", Build: fusedMatMul},
	{Domain: graph.Microsoft, Name: "GemmFastGelu", Since: 1, Signature: "X W bias? -> Y", Expand: gemmFastGELU},
	{Domain: graph.Fused, Name: "Linear", Since: 1, Signature: "x weights bias? residual? -> y", Build: fusedLinear},
}

func acceptNumbers(n *engine.Node) {
	n.Accept(tensor.Numbers, 0)
	n.Same()
	n.Widen()
}

func matMul(n *engine.Node) engine.Plan {
	acceptNumbers(n)
	w := PackWeights(n, 1, false)
	return func(c *engine.Call) { c.Set(0, w.Times(c, c.Strided(0), Ending{})) }
}

// fusedLinear is a product with constant weights and what the rewrites have found after it.
func fusedLinear(n *engine.Node) engine.Plan {
	acceptNumbers(n)
	w, activation := PackWeights(n, 1, n.Bool("transB", false)), engine.Attribute(n, "activation", nn.LinearOptions{})
	rankOfX := n.Int("rank", 0) // Gemm's, if it must have one
	return func(c *engine.Call) {
		x := c.Strided(0)
		if rankOfX > 0 && x.Rank() != rankOfX {
			tensor.Fail("%v is not a matrix", x)
		}
		c.Set(0, w.Times(c, x, Ending{c.Strided(2), c.Strided(3), activation}))
	}
}

func gemm(n *engine.Node) engine.Plan {
	acceptNumbers(n)
	transA, alpha, beta := n.Bool("transA", false), n.Float("alpha", 1), n.Float("beta", 1)
	w, anyRank := PackWeights(n, 1, n.Bool("transB", false)), n.Version() >= 29
	return func(c *engine.Call) {
		a := c.Strided(0)
		if len(c.Shape(1)) != 2 || a.Rank() != 2 && !anyRank {
			tensor.Fail("the shapes %v and %v are not both those of matrices", a.Shape, c.Shape(1))
		}
		if transA && a.Rank() > 1 {
			a = a.Moved(-1, -2)
		}
		product := w.Times(c, a, Ending{})
		y := scaled(elementwise.Of(product), alpha)
		if c.Has(2) && beta != 0 {
			addend := scaled(elementwise.Of(c.Strided(2).Expanded(product.Shape...)), beta)
			if addend.Type != y.Type {
				y, addend = y.Cast(tensor.Float64), addend.Cast(tensor.Float64)
			}
			y = y.Add(addend)
		}
		c.Set(0, y.Cast(product.Type).Compute(c))
	}
}

// scaled takes integers to float64 if the factor has a fraction.
func scaled(x *elementwise.Term, factor float32) *elementwise.Term {
	if factor == 1 {
		return x
	}
	if !tensor.Floats.Has(x.Type) && float64(factor) != math.Trunc(float64(factor)) {
		x = x.Cast(tensor.Float64)
	}
	return x.Mul(x.Constant(float64(factor)))
}

func fusedMatMul(n *engine.Node) engine.Plan {
	acceptNumbers(n)
	alpha := n.Float("alpha", 1)
	turner := func(name string) func(*tensor.Tensor) *tensor.Tensor {
		batch, matrix := n.Bool("transBatch"+name, false), n.Bool("trans"+name, false)
		return func(x *tensor.Tensor) *tensor.Tensor {
			if batch {
				x = x.Moved(0, -2)
			}
			if matrix && x.Rank() > 1 {
				x = x.Moved(-1, -2)
			}
			return x
		}
	}
	turnA, turnB := turner("A"), turner("B")
	return func(c *engine.Call) {
		y := MatMul(c, turnA(c.Strided(0)), turnB(c.Strided(1)))
		c.Set(0, scaled(elementwise.Of(y), alpha).Cast(y.Type).Compute(c))
	}
}

func gemmFastGELU(n *engine.Node, b *graph.Builder) []*graph.Value {
	activation := graph.Attributes{"activation": nn.LinearOptions{Activation: nn.WithGELUTanh}}
	return []*graph.Value{b.Op("hilo.Linear", n.Input(0), n.Input(1), n.Input(2), nil, activation)}
}
