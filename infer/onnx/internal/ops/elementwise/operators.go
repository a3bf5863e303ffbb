// Package elementwise has the operators whose each result comes from one element of each input, and the random ones.
//
// Most are a row of a table, whose formula is written in Terms. Other families' Plans use Terms too.
package elementwise

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = slices.Concat(operatorsOf(rows), []engine.Operator{
	{Name: "Cast", Since: 6, Signature: "input -> output", Build: cast},
	{Name: "CastLike", Since: 15, Signature: "input target_type -> output", Build: castLike},
	{Name: "BitCast", Since: 26, Signature: "input -> output", Build: bitCast},
	{Name: "Pow", Since: 7, Signature: "X Y -> Z", Build: pow},
	{Name: "Where", Since: 9, Signature: "condition X Y -> output", Build: where},
	{Name: "Max", Since: 6, Signature: "data... -> max", Build: variadic(Max, false)},
	{Name: "Min", Since: 6, Signature: "data... -> min", Build: variadic(Min, false)},
	{Name: "Sum", Since: 6, Signature: "data... -> sum", Build: variadic(Add, false)},
	{Name: "Mean", Since: 6, Signature: "data... -> mean", Build: variadic(Add, true)},
	{Name: "Dropout", Since: 7, Until: 11, Signature: "data -> output mask?", Build: dropout},
	{Name: "Dropout", Since: 12, Signature: "data ratio? training_mode? -> output mask?", Build: dropout},
	{Name: "RandomNormal", Since: 1, Signature: "-> output", Build: randomTensor(normal)},
	{Name: "RandomNormalLike", Since: 1, Signature: "input -> output", Build: randomTensor(normal)},
	{Name: "RandomUniform", Since: 1, Signature: "-> output", Build: randomTensor(uniform)},
	{Name: "RandomUniformLike", Since: 1, Signature: "input -> output", Build: randomTensor(uniform)},
	{Name: "Bernoulli", Since: 15, Signature: "input -> output", Build: bernoulli},
	{Name: "Multinomial", Since: 7, Signature: "input -> output", Build: multinomial},
	{Domain: graph.Microsoft, Name: "BiasSplitGelu", Since: 1, Signature: "X bias -> Y", Build: biasSplitGelu},
	{Domain: graph.Fused, Name: "Chain", Since: 1, Signature: "inputs... -> output", Build: chain},
})

// A formula gives a node's result. It gets nil for an input that is left out, and float32 for a half.
type formula func(x []*Term) *Term

// attributes are those of a node, or of a link in a chain.
type attributes interface {
	Float(name string, otherwise float32) float32
	Bool(name string, otherwise bool) bool
	Choice(name string, choices ...string) string
}

// A row is an operator whose inputs have one type.
type row struct {
	domain, name string
	since, until int
	signature    string
	types        tensor.Set
	formula      func(attributes) formula
	isTest       bool   // The result is a boolean.
	requires     string // an attribute
}

func operatorsOf(rows []row) []engine.Operator {
	operators := make([]engine.Operator, len(rows))
	for i := range rows {
		r := &rows[i]
		operators[i] = engine.Operator{
			Domain: r.domain, Name: r.name, Since: r.since, Until: r.until, Signature: r.signature, Build: r.build,
		}
	}
	return operators
}

func (r *row) build(n *engine.Node) engine.Plan {
	n.Accept(r.types, 0)
	n.Same()
	if r.requires != "" {
		n.Require(r.requires)
	}
	result, f := n.Type(0), r.formula(n)
	if r.isTest {
		result = tensor.Bool
	}
	n.Result(result, 0)
	return func(c *engine.Call) {
		x, shape := inputs(c)
		for i := range x {
			if x[i] != nil {
				x[i] = x[i].widened()
			}
		}
		setResult(c, f(x).Cast(result), shape)
	}
}

// inputs returns a node's, without their repeats, and the shape that they broadcast to.
func inputs(c *engine.Call) (x []*Term, shape []int) {
	x, shape = make([]*Term, c.Inputs()), c.Shape(0)
	for i := range x {
		t := c.Strided(i)
		if t == nil {
			continue
		}
		x[i] = Of(withoutRepeats(t))
		if t.Rank() > 0 && !slices.Equal(t.Shape, shape) {
			shape = tensor.Broadcast(shape, t.Shape)
		}
	}
	return x, shape
}

// withoutRepeats undoes an Expand, so that what follows one, as in the making of a mask, is computed only once.
func withoutRepeats(t *tensor.Tensor) *tensor.Tensor {
	for axis, size := range t.Shape {
		if size > 1 && t.Strides[axis] == 0 {
			t = t.Sliced(axis, 0, 1, 1)
		}
	}
	return t
}

// setResult makes y the output, repeated to fill the shape.
func setResult(c *engine.Call, y *Term, shape []int) {
	t := y.compute(c, true)
	if !slices.Equal(t.Shape, shape) {
		t = t.Expanded(shape...)
	}
	c.Set(0, t)
}

func where(n *engine.Node) engine.Plan {
	n.Accept(tensor.Bools, 0)
	n.Same(1, 2)
	n.Result(n.Type(1), 0)
	return func(c *engine.Call) {
		x, shape := inputs(c)
		setResult(c, x[0].Where(x[1], x[2]), shape)
	}
}

func pow(n *engine.Node) engine.Plan {
	n.Accept(slices.Concat(tensor.Floats, tensor.Indices), 0)
	n.Accept(tensor.Numbers, 1)
	return func(c *engine.Call) {
		x, shape := inputs(c)
		base, exponent := x[0].widened(), x[1].widened()
		if base.Type == tensor.Float32 && exponent.Type != base.Type && tensor.Count(c.Shape(1)...) == 1 {
			if value := c.Float(1, 0); float64(float32(value)) == value { // as in x ** 2, which then gets the kernel
				exponent = exponent.Cast(base.Type)
			}
		}
		setResult(c, base.pow(exponent).Cast(x[0].Type), shape)
	}
}

func variadic(op Operation, isMean bool) func(*engine.Node) engine.Plan {
	const mostAtOnce = 8 // inputs in one formula
	return func(n *engine.Node) engine.Plan {
		if op == Add {
			n.Accept(tensor.Floats, 0)
		} else {
			n.Accept(tensor.Numbers, 0)
		}
		n.Same()
		return func(c *engine.Call) {
			x, shape := inputs(c)
			y := x[0].widened()
			for i := 1; i < len(x); i++ {
				if i%mostAtOnce == 0 {
					y.Compute(c)
				}
				y = y.combine(op, x[i].widened())
			}
			if isMean {
				y = y.Div(y.Constant(float64(len(x))))
			}
			setResult(c, y.Cast(x[0].Type), shape)
		}
	}
}

func biasSplitGelu(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Same()
	n.Widen()
	return func(c *engine.Call) {
		x, bias := c.Strided(0), c.Strided(1)
		last := tensor.Axis(-1, x.Rank())
		if x.Shape[last]%2 != 0 || !slices.Equal(bias.Shape, x.Shape[last:]) {
			tensor.Fail("X is %v and bias %v, but they must end in one even size", x, bias)
		}
		width := x.Shape[last] / 2
		half := func(start int) *Term {
			return Of(x.Sliced(last, start, width, 1)).Add(Of(bias.Sliced(0, start, width, 1)))
		}
		c.Set(0, half(0).Mul(half(width).gelu()).Compute(c))
	}
}
