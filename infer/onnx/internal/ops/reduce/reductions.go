package reduce

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type term = elementwise.Term

// A reduction is one of the Reduce operators, as a formula of folds along its axes.
type reduction struct {
	name     string
	inFloats bool // Integers are computed in float64.
	formula  func(r reducer, x *term) *term
}

var reductions = []reduction{
	{"Sum", false, func(r reducer, x *term) *term { return r.fold(sum, x) }},
	{"Prod", false, func(r reducer, x *term) *term { return r.fold(product, x) }},
	{"Max", false, func(r reducer, x *term) *term { return r.fold(largest, x) }},
	{"Min", false, func(r reducer, x *term) *term { return r.fold(smallest, x) }},
	{"Mean", false, func(r reducer, x *term) *term {
		return r.fold(sum, x).Div(x.Constant(float64(max(r.count, 1)))) // That of nothing is 0, as in ONNX Runtime.
	}},
	{"SumSquare", false, func(r reducer, x *term) *term { return r.fold(sum, x.Mul(x)) }},
	{"L1", false, func(r reducer, x *term) *term { return r.fold(sum, x.Abs()) }},
	{"L2", true, func(r reducer, x *term) *term { return r.fold(sum, x.Mul(x)).Sqrt() }},
	{"LogSum", true, func(r reducer, x *term) *term { return r.fold(sum, x).Log() }},
	{"LogSumExp", true, func(r reducer, x *term) *term {
		top, zero := r.fold(largest, x), x.Constant(0)
		shift := top.Sub(top).Equal(zero).Where(top, zero) // An infinite one would give NaN.
		return r.fold(sum, x.Sub(shift).Exp()).Log().Add(shift)
	}},
}

// axesSince is the operator set from which the axes are an input.
func (r reduction) axesSince() int {
	if r.name == "Sum" {
		return 13
	}
	return 18
}

func reductionOperators() (operators []engine.Operator) {
	for _, r := range reductions {
		operators = append(operators,
			engine.Operator{Name: "Reduce" + r.name, Since: 1, Until: r.axesSince() - 1, Signature: "data -> reduced", Build: r.build},
			engine.Operator{Name: "Reduce" + r.name, Since: r.axesSince(), Signature: "data axes? -> reduced", Build: r.build})
	}
	return operators
}

func (r reduction) build(n *engine.Node) engine.Plan {
	if r.name != "Max" && r.name != "Min" {
		n.Accept(tensor.Numbers, 0)
	}
	axesOf := movement.IntsOf(n, "axes", 1, r.axesSince())
	keeps, mayBeNone := n.Bool("keepdims", true), n.Bool("noop_with_empty_axes", false)
	stored := n.Type(0)
	inner := stored.Wide()
	if r.inFloats && !tensor.Floats.Has(stored) {
		inner = tensor.Float64
	}
	return func(c *engine.Call) {
		x, axes := elementwise.Cast(c, c.Strided(0), inner), axesOf(c)
		if len(axes) == 0 && !mayBeNone {
			axes = tensor.Axes(x.Rank())
		}
		along := newReducer(c, x.Shape, axes, stored)
		y := r.formula(along, elementwise.Of(x)).Cast(stored).Compute(c)
		if !keeps {
			y = y.Reshaped(along.sizesOf(along.kept)...)
		}
		c.Set(0, y)
	}
}
