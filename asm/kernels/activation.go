package kernels

import (
	"math"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
)

// logistic returns numerator(x) / (1 + exp(argument(x))).
func logistic(x isa.Vec, numerator, argument func(isa.Vec) isa.Vec) isa.Vec {
	z := argument(x)
	return x.Builder().Either("unusual", beyond(z, poly.PowerE.Ordinary),
		func() isa.Vec { return numerator(x).Div(ordinaryPower(&poly.PowerE, z).Add(1)) },
		func() isa.Vec {
			return x.ByParts(1, func(x isa.Vec) isa.Vec {
				z, ordinary := argument(x), float64(poly.PowerE.Ordinary)
				n, r := reducePower(&poly.PowerE, limit(z, -ordinary, poly.SigmoidLimit))
				p := powerOfReduced(&poly.PowerE, r)
				// Where exp(z) would overflow, the 1 counts for nothing. Dividing
				// by the power of two last keeps a tiny result.
				bounded := numerator(x.Const(-poly.SigmoidLimit).Quick(isa.High, x))
				tiny := exponent{x.Const(2 * poly.Rounder).Sub(n.Vec)}.scale(bounded.Div(p))
				return z.Le(ordinary).Select(bounded.Div(n.addTo(p).Add(1)), tiny)
			})
		})
}

func sigmoid(x isa.Vec) isa.Vec {
	return logistic(x, func(x isa.Vec) isa.Vec { return x.Const(1) }, isa.Vec.Neg)
}

func silu(x isa.Vec) isa.Vec { return logistic(x, asIs, isa.Vec.Neg) }

func geluTanh(x isa.Vec) isa.Vec {
	return logistic(x, asIs, func(x isa.Vec) isa.Vec { return x.Mul(x).MulAdd(-poly.GELUCubic, -poly.GELULinear).Mul(x) })
}

// gelu is max(x, 0) - a*Phi(-a), with a = |x|. That tail is a Gaussian times a
// smooth factor, which keeps its relative error small all the way to zero.
func gelu(x isa.Vec) isa.Vec {
	const lift = 64 // The Gaussian is 2^64 too large until the last step, so that it stays normal.
	a := x.Const(poly.GELULimit).Quick(isa.Low, x.Abs())
	s := a.Div(a.Add(poly.GELUShift))
	n := exponent{a.Mul(a).MulAdd(-math.Log2E/2, poly.Rounder+lift)}
	whole := n.Sub(poly.Rounder + lift)
	r := whole.MulAdd(2*poly.Ln2Low, a.MulAdd(a, whole.Mul(2*poly.Ln2High))) // a^2 is exact inside the fma.
	gaussian := n.addTo(horner(r, poly.HalfGaussian).MulAdd(r, 1))
	tail := horner(s, poly.NormalTail).MulAdd(s, 2).Mul(gaussian)
	positivePart := x.Unsigned().Min(x.Unsigned().Bits(x.Type.SignBit())).As(isa.F32) // -0 if x is negative
	return tail.Mul(s).NegMulAdd(math.Ldexp(1, -lift), positivePart)
}

// The formulas that an ending shares load their constants once, and return the rest.

func leakyReLU(slope isa.Vec) func(isa.Vec) isa.Vec {
	zero := slope.Const(0).InRegister()
	return func(x isa.Vec) isa.Vec { return x.Lt(zero).Select(x.Mul(slope), x) }
}

// hardSwish raises x to -3 first, so that -Inf doesn't meet a factor of 0.
func hardSwish(b *isa.Builder) func(isa.Vec) isa.Vec {
	constant := func(value float64) isa.Vec { return b.Const(isa.F32, value).InRegister() }
	lowest, sixth, one := constant(-3), constant(1.0/6), constant(1)
	return func(x isa.Vec) isa.Vec {
		x = lowest.Quick(isa.High, x)
		return x.Mul(one.Quick(isa.Low, x.Sub(lowest).Mul(sixth)))
	}
}

// hardSigmoid adds +0, since Quick may keep a -0.
func hardSigmoid(x, slope, offset isa.Vec) isa.Vec {
	return x.Const(1).Quick(isa.Low, x.Const(0).Quick(isa.High, x.MulAdd(slope, offset).Add(0)))
}

func activations() []shape.Function {
	const one = "(dst, x []float32)"
	list := functions(
		exported("nn.Sigmoid", one, shape.Map{Formula: sigmoid}),
		exported("nn.SiLU", one, shape.Map{Formula: silu}),
		exported("nn.GELU", one, shape.Map{Formula: gelu}),
		exported("nn.GELUTanh", one, shape.Map{Formula: geluTanh}),
		exported("nn.SwiGLU", "(dst, gate, up []float32)", shape.Map{Formula: func(gate, up isa.Vec) isa.Vec { return silu(gate).Mul(up) }}),
		exported("nn.HardSwish", one, shape.Map{Formula: func(x isa.Vec) isa.Vec { return hardSwish(x.Builder())(x) }}),
		exported("nn.HardSigmoid", "(dst, x []float32, slope, offset float32)", shape.Map{Formula: hardSigmoid}),
		exported("nn.LeakyReLU", "(dst, x []float32, slope float32)",
			shape.Map{Formula: func(x, slope isa.Vec) isa.Vec { return leakyReLU(slope)(x) }}),
	)
	for i := range list {
		list[i].Name = strings.TrimPrefix(list[i].Name, "map") // for nn to call
	}
	return list
}
