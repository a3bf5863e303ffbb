package elementwise

import (
	"cmp"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

const (
	one = "X -> Y"
	two = "A B -> C"
)

var (
	floats, integers, numbers, bools = tensor.Floats, tensor.Integers, tensor.Numbers, tensor.Bools

	signed   = slices.Concat(floats, tensor.Signed)
	anything = slices.Concat(numbers, bools)
)

var rows = []row{
	{name: "Add", since: 7, signature: two, types: numbers, formula: ofTwo(Add)},
	{name: "Sub", since: 7, signature: two, types: numbers, formula: ofTwo(Sub)},
	{name: "Mul", since: 7, signature: two, types: numbers, formula: ofTwo(Mul)},
	{name: "Div", since: 7, signature: two, types: numbers, formula: ofTwo(Div)},
	{name: "Mod", since: 10, signature: two, types: numbers, formula: mod},
	{name: "Clip", since: 6, until: 10, signature: one, types: floats, formula: clipToAttributes},
	{name: "Clip", since: 11, signature: "input min? max? -> output", types: numbers, formula: fixed(clip)},

	{name: "Equal", since: 7, signature: two, types: anything, formula: ofTwo(equal), isTest: true},
	{name: "Less", since: 7, signature: two, types: numbers, formula: ofTwo(less), isTest: true},
	{name: "LessOrEqual", since: 12, signature: two, types: numbers, formula: ofTwo(lessOrEqual), isTest: true},
	{name: "Greater", since: 7, signature: two, types: numbers, formula: swapped(less), isTest: true},
	{name: "GreaterOrEqual", since: 12, signature: two, types: numbers, formula: swapped(lessOrEqual), isTest: true},
	{name: "IsNaN", since: 9, signature: one, types: floats, formula: ofOne((*Term).isNaN), isTest: true},
	{name: "IsInf", since: 10, signature: one, types: floats, formula: isInf, isTest: true},

	{name: "Not", since: 1, signature: one, types: bools, formula: ofOne((*Term).not)},
	{name: "And", since: 7, signature: two, types: bools, formula: ofTwo(and)},
	{name: "Or", since: 7, signature: two, types: bools, formula: ofTwo(or)},
	{name: "Xor", since: 7, signature: two, types: bools, formula: ofTwo(xor)},
	{name: "BitwiseNot", since: 18, signature: one, types: integers, formula: ofOne((*Term).complement)},
	{name: "BitwiseAnd", since: 18, signature: two, types: integers, formula: ofTwo(and)},
	{name: "BitwiseOr", since: 18, signature: two, types: integers, formula: ofTwo(or)},
	{name: "BitwiseXor", since: 18, signature: two, types: integers, formula: ofTwo(xor)},
	{name: "BitShift", since: 11, signature: "X Y -> Z", types: integers, formula: bitShift, requires: "direction"},

	{name: "Abs", since: 6, signature: one, types: numbers, formula: ofOne((*Term).Abs)},
	{name: "Neg", since: 6, signature: one, types: signed, formula: ofOne((*Term).Neg)},
	{name: "Sign", since: 9, signature: one, types: numbers, formula: ofOne((*Term).sign)},
	{name: "Ceil", since: 6, signature: one, types: floats, formula: ofOne((*Term).ceil)},
	{name: "Floor", since: 6, signature: one, types: floats, formula: ofOne((*Term).floor)},
	{name: "Round", since: 11, signature: one, types: floats, formula: ofOne((*Term).Round)},
	{name: "Reciprocal", since: 6, signature: one, types: floats, formula: ofOne((*Term).Reciprocal)},
	{name: "Sqrt", since: 6, signature: one, types: floats, formula: ofOne((*Term).Sqrt)},
	{name: "Exp", since: 6, signature: one, types: floats, formula: ofOne((*Term).Exp)},
	{name: "Expm1", since: 29, signature: one, types: floats, formula: ofOne((*Term).expm1)},
	{name: "Log", since: 6, signature: one, types: floats, formula: ofOne((*Term).Log)},
	{name: "Log1p", since: 29, signature: one, types: floats, formula: ofOne((*Term).log1p)},
	{name: "Erf", since: 9, signature: one, types: numbers, formula: ofOne((*Term).erf)},
	{name: "Sin", since: 7, signature: one, types: floats, formula: ofOne((*Term).sin)},
	{name: "Cos", since: 7, signature: one, types: floats, formula: ofOne((*Term).cos)},
	{name: "Tan", since: 7, signature: one, types: floats, formula: ofOne((*Term).tan)},
	{name: "Asin", since: 7, signature: one, types: floats, formula: ofOne((*Term).asin)},
	{name: "Acos", since: 7, signature: one, types: floats, formula: ofOne((*Term).acos)},
	{name: "Atan", since: 7, signature: one, types: floats, formula: ofOne((*Term).atan)},
	{name: "Sinh", since: 9, signature: one, types: floats, formula: ofOne((*Term).sinh)},
	{name: "Cosh", since: 9, signature: one, types: floats, formula: ofOne((*Term).cosh)},
	{name: "Tanh", since: 6, signature: one, types: floats, formula: ofOne((*Term).Tanh)},
	{name: "Asinh", since: 9, signature: one, types: floats, formula: ofOne((*Term).asinh)},
	{name: "Acosh", since: 9, signature: one, types: floats, formula: ofOne((*Term).acosh)},
	{name: "Atanh", since: 9, signature: one, types: floats, formula: ofOne((*Term).atanh)},

	{name: "Relu", since: 6, signature: one, types: signed, formula: ofOne((*Term).relu)},
	{name: "LeakyRelu", since: 6, signature: one, types: floats, formula: withAlpha(0.01, leakyRelu)},
	{name: "PRelu", since: 7, signature: "X slope -> Y", types: numbers, formula: fixed(pRelu)},
	{name: "ThresholdedRelu", since: 1, signature: one, types: floats, formula: withAlpha(1, (*Term).thresholded)},
	{name: "Elu", since: 6, signature: one, types: floats, formula: withAlpha(1, (*Term).elu)},
	{name: "Celu", since: 12, signature: one, types: floats, formula: withAlpha(1, (*Term).celu)},
	{name: "Selu", since: 6, signature: one, types: floats, formula: selu},
	{name: "Shrink", since: 9, signature: one, types: numbers, formula: shrink},
	{name: "Sigmoid", since: 6, signature: one, types: floats, formula: ofOne((*Term).Sigmoid)},
	{name: "HardSigmoid", since: 6, signature: one, types: floats, formula: hardSigmoid},
	{name: "HardSwish", since: 14, signature: one, types: floats, formula: ofOne((*Term).hardSwish)},
	{name: "Softplus", since: 1, signature: one, types: floats, formula: ofOne((*Term).softplus)},
	{name: "Softsign", since: 1, signature: one, types: floats, formula: ofOne((*Term).softsign)},
	{name: "Mish", since: 18, signature: one, types: floats, formula: ofOne((*Term).mish)},
	{name: "Gelu", since: 20, signature: one, types: floats, formula: gelu},
	{name: "Swish", since: 24, signature: one, types: floats, formula: swish},
	{name: "SwiGLU", since: 28, signature: "A B -> Y", types: floats, formula: gated(swish)},
	{name: "GeGLU", since: 29, signature: "A B -> Y", types: floats, formula: gated(gelu)},

	{domain: graph.Microsoft, name: "Gelu", since: 1, signature: one, types: floats, formula: ofOne((*Term).gelu)},
	{domain: graph.Microsoft, name: "BiasGelu", since: 1, signature: two, types: floats, formula: biased((*Term).gelu)},
	{domain: graph.Microsoft, name: "FastGelu", since: 1, signature: "X bias? -> Y", types: floats, formula: biased((*Term).geluTanh)},
	{domain: graph.Microsoft, name: "QuickGelu", since: 1, signature: one, types: floats, formula: withAlpha(1.702, (*Term).swish)},
	{domain: graph.Microsoft, name: "BiasAdd", since: 1, signature: "X bias skip -> Y", types: floats, formula: fixed(biasAdd)},

	{domain: graph.Fused, name: "Phase", since: 1, signature: "y x -> angle", types: tensor.Set{tensor.Float32}, formula: fixed(phase)},
}

func fixed(f formula) func(attributes) formula { return func(attributes) formula { return f } }

func ofOne(f func(*Term) *Term) func(attributes) formula {
	return fixed(func(x []*Term) *Term { return f(x[0]) })
}

func ofTwo(op Operation) func(attributes) formula {
	return fixed(func(x []*Term) *Term { return x[0].combine(op, x[1]) })
}

func swapped(op Operation) func(attributes) formula {
	return fixed(func(x []*Term) *Term { return x[1].combine(op, x[0]) })
}

func withAlpha(otherwise float32, f func(x *Term, alpha float64) *Term) func(attributes) formula {
	return func(a attributes) formula {
		alpha := float64(a.Float("alpha", otherwise))
		return func(x []*Term) *Term { return f(x[0], alpha) }
	}
}

// optional returns nil for an input that is left out.
func optional(x []*Term, i int) *Term {
	if i < len(x) {
		return x[i]
	}
	return nil
}

func biased(f func(*Term) *Term) func(attributes) formula {
	return fixed(func(x []*Term) *Term {
		if bias := optional(x, 1); bias != nil {
			return f(x[0].Add(bias))
		}
		return f(x[0])
	})
}

func gated(activation func(attributes) formula) func(attributes) formula {
	return func(a attributes) formula {
		gate := activation(a)
		return func(x []*Term) *Term { return gate(x).Mul(x[1]) }
	}
}

func biasAdd(x []*Term) *Term                { return x[0].Add(x[1]).Add(x[2]) }
func pRelu(x []*Term) *Term                  { return x[0].leaky(x[1]) }
func leakyRelu(x *Term, alpha float64) *Term { return x.leaky(x.Constant(alpha)) }
func swish(a attributes) formula             { return withAlpha(1, (*Term).swish)(a) }

func mod(a attributes) formula {
	if a.Bool("fmod", false) {
		return ofTwo(remainder)(a)
	}
	return ofTwo(modulo)(a)
}

func bitShift(a attributes) formula {
	if a.Choice("direction", "LEFT", "RIGHT") == "LEFT" {
		return ofTwo(shiftLeft)(a)
	}
	return ofTwo(shiftRight)(a)
}

func gelu(a attributes) formula {
	if a.Choice("approximate", "none", "tanh") == "tanh" {
		return ofOne((*Term).geluTanh)(a)
	}
	return ofOne((*Term).gelu)(a)
}

func isInf(a attributes) formula {
	negative, positive := a.Bool("detect_negative", true), a.Bool("detect_positive", true)
	return func(x []*Term) *Term { return x[0].isInf(negative, positive) }
}

func selu(a attributes) formula {
	alpha, gamma := a.Float("alpha", 1.6732631921768188), a.Float("gamma", 1.0507010221481323)
	return func(x []*Term) *Term { return x[0].elu(float64(alpha)).times(float64(gamma)) }
}

func shrink(a attributes) formula {
	lambda, bias := a.Float("lambd", 0.5), a.Float("bias", 0)
	return func(x []*Term) *Term { return x[0].shrink(float64(lambda), float64(bias)) }
}

func hardSigmoid(a attributes) formula {
	alpha, beta := a.Float("alpha", 0.2), a.Float("beta", 0.5)
	return func(x []*Term) *Term { return x[0].hardSigmoid(float64(alpha), float64(beta)) }
}

func clipToAttributes(a attributes) formula {
	lo, hi := a.Float("min", -math.MaxFloat32), a.Float("max", math.MaxFloat32)
	return func(x []*Term) *Term { return x[0].clamp(x[0].Constant(float64(lo)), x[0].Constant(float64(hi))) }
}

// clip's missing bound is the last finite value of the type that it computes in.
func clip(x []*Term) *Term {
	y, lo, hi := x[0], optional(x, 1), optional(x, 2)
	for _, bound := range x[1:] {
		if bound != nil && bound.count() != 1 {
			tensor.Fail("a bound has the shape %v, where one value is needed", bound.shape)
		}
	}
	if floats.Has(y.Type) && (lo == nil || hi == nil) {
		largest := math.MaxFloat64
		if y.Type == tensor.Float32 {
			largest = math.MaxFloat32
		}
		lo, hi = cmp.Or(lo, y.Constant(-largest)), cmp.Or(hi, y.Constant(largest))
	}
	switch {
	case lo != nil && hi != nil:
		return y.clamp(lo, hi)
	case lo != nil:
		return y.Max(lo)
	case hi != nil:
		return y.Min(hi)
	}
	return y
}
