package elementwise

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// Activate returns the activation that the options name. On float32 it has the bits that nn.Linear gives it.
func (x *Term) Activate(o nn.LinearOptions) *Term {
	switch o.Activation {
	case nn.WithReLU:
		return x.relu()
	case nn.WithGELU:
		return x.gelu()
	case nn.WithGELUTanh:
		return x.geluTanh()
	case nn.WithSiLU:
		return x.swish(1)
	case nn.WithReLU6:
		return x.clamp(x.Constant(0), x.Constant(6))
	case nn.WithLeakyReLU:
		return x.leaky(x.Constant(float64(o.Slope)))
	case nn.WithHardSwish:
		return x.hardSwish()
	case nn.WithHardSigmoid:
		if o.Slope == 0 && o.Offset == 0 {
			return x.hardSigmoid(1.0/6, 0.5)
		}
		return x.hardSigmoid(float64(o.Slope), float64(o.Offset))
	case nn.WithSigmoid:
		return x.Sigmoid()
	case nn.WithClamp:
		return x.clamp(x.Constant(float64(o.Min)), x.Constant(float64(o.Max)))
	}
	return x
}

// Sigmoid returns 1 / (1 + exp(-x)).
func (x *Term) Sigmoid() *Term { return x.function(nn.Sigmoid, exact.Sigmoid) }

func (x *Term) relu() *Term {
	if x.Type == tensor.Float32 {
		return x.vectorized(0, nn.ReLU, nil)
	}
	return x.Max(x.Constant(0))
}

// belowZero returns y where x is negative, and x elsewhere.
func (x *Term) belowZero(y *Term) *Term { return x.Less(x.Constant(0)).Where(y, x) }

func (x *Term) leaky(slope *Term) *Term {
	if x.Type != tensor.Float32 || slope.count() != 1 {
		return x.belowZero(x.Mul(slope))
	}
	return apply(kernel{withScalars: func(dst, x, slope, _ []byte) {
		nn.LeakyReLU(as[float32](dst), as[float32](x), as[float32](slope)[0])
	}}, x.Type, x, slope)
}

func (x *Term) elu(alpha float64) *Term { return x.belowZero(x.expm1().times(alpha)) }

func (x *Term) celu(alpha float64) *Term {
	return x.belowZero(x.Div(x.Constant(alpha)).expm1().times(alpha))
}

func (x *Term) thresholded(alpha float64) *Term {
	return x.Constant(alpha).Less(x).Where(x, x.Constant(0))
}

func (x *Term) shrink(lambda, bias float64) *Term {
	if tensor.Integers.Has(x.Type) {
		return x.Cast(tensor.Float64).shrink(lambda, bias).Cast(x.Type)
	}
	above := x.Constant(lambda).Less(x).Where(x.plus(-bias), x.Constant(0))
	return x.Less(x.Constant(-lambda)).Where(x.plus(bias), above)
}

func (x *Term) hardSigmoid(slope, offset float64) *Term {
	if x.Type == tensor.Float32 {
		return x.vectorized(0, func(dst, x []float32) { nn.HardSigmoid(dst, x, float32(slope), float32(offset)) }, nil)
	}
	return x.times(slope).plus(offset).clamp(x.Constant(0), x.Constant(1))
}

func (x *Term) hardSwish() *Term {
	if x.Type == tensor.Float32 {
		return x.vectorized(0, nn.HardSwish, nil)
	}
	return x.Mul(x.hardSigmoid(1.0/6, 0.5))
}

func (x *Term) softplus() *Term { return x.function(vmath.Softplus, exact.Softplus) }
func (x *Term) softsign() *Term { return x.Div(x.Abs().plus(1)) }

// mish is x * tanh(softplus(x)). With e = exp(x), that tanh is n / (n + 2) where n = e (e + 2), which needs only one function.
func (x *Term) mish() *Term {
	const saturated = 20 // The tanh is 1 from here on.
	e := x.Min(x.Constant(saturated)).Exp()
	n := e.Mul(e.plus(2))
	return x.Mul(n.Div(n.plus(2)))
}

func (x *Term) swish(alpha float64) *Term {
	if alpha == 1 && x.Type == tensor.Float32 {
		return x.function(nn.SiLU, nil)
	}
	return x.Mul(x.times(alpha).Sigmoid())
}

func (x *Term) gelu() *Term {
	return x.function(nn.GELU, func(x float64) float64 { return x / 2 * exact.Erfc(-x/math.Sqrt2) })
}

func (x *Term) geluTanh() *Term {
	return x.function(nn.GELUTanh, func(x float64) float64 {
		return x * exact.Sigmoid(2*math.Sqrt2/math.SqrtPi*(x+float64(0.044715*x*x*x)))
	})
}
