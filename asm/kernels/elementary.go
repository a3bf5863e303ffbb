package kernels

import (
	"math"
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/poly"
)

// The float32 elementary functions. Each has a short path for a vector of
// ordinary lanes, and a careful one that gives those lanes the same bits.
// internal/scalar/elementary.go takes the same steps.

func horner[T float32 | float64](x isa.Vec, coefficients []T) isa.Vec {
	sum := x.Const(float64(coefficients[len(coefficients)-1]))
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		sum = sum.MulAdd(x, float64(c))
	}
	return sum
}

// flooredSquare is x^2, for an odd polynomial. See [poly.SquareFloor].
func flooredSquare(x isa.Vec) isa.Vec { return x.MulAdd(x, poly.SquareFloor) }

// beyond is set somewhere if any lane of x is NaN, or above the bound in magnitude.
func beyond(x isa.Vec, bound float32) isa.Mask {
	return x.Signed().Abs().FoldParts(extreme(isa.High)).Gt(x.Const(float64(bound)))
}

// either picks the path for all of x. The careful one takes a register at a time.
func either(x isa.Vec, unusual isa.Mask, short, careful func(isa.Vec) isa.Vec) isa.Vec {
	return x.Builder().Either("unusual", unusual,
		func() isa.Vec { return short(x) },
		func() isa.Vec { return x.ByParts(1, careful) })
}

// eitherOfSeveral is Builder.Either for paths that give several vectors of one shape.
func eitherOfSeveral(b *isa.Builder, name string, unusual isa.Mask, usual, rare func() []isa.Vec) (results []isa.Vec) {
	var parts int
	joined := func(path func() []isa.Vec) func() isa.Vec {
		return func() isa.Vec {
			vectors := path()
			parts = vectors[0].Parts()
			return isa.Concat(vectors...)
		}
	}
	all := b.Either(name, unusual, joined(usual), joined(rare))
	for i := 0; i < all.Parts(); i += parts {
		results = append(results, all.Slice(i, i+parts))
	}
	return results
}

// inStep is Vec.ByParts for a function of several vectors. The first must not be uniform.
func inStep(parts int, f func(v ...isa.Vec) isa.Vec, operands ...isa.Vec) isa.Vec {
	var results []isa.Vec
	for i := 0; i < operands[0].Parts(); i += parts {
		some := slices.Clone(operands)
		for j, v := range some {
			if !v.Uniform() {
				some[j] = v.Slice(i, min(i+parts, v.Parts()))
			}
		}
		results = append(results, f(some...))
	}
	return isa.Concat(results...)
}

// exponent is a whole number n, held in the low bits of n + poly.Rounder.
type exponent struct{ isa.Vec }

// addTo returns x * 2^n, which must be a normal number.
func (n exponent) addTo(x isa.Vec) isa.Vec {
	return x.Signed().Add(n.Signed().ShiftLeft(x.Type.Fraction)).As(x.Type)
}

// scale returns x * 2^n for any result. The first of its two factors is exact.
func (n exponent) scale(x isa.Vec) isa.Vec {
	whole := n.Signed().Sub(n.Const(poly.Rounder))
	first, one := whole.ShiftRight(1), x.Const(1)
	return x.Mul(exponent{first}.addTo(one)).Mul(exponent{whole.Sub(first)}.addTo(one))
}

// reducePower returns the n and r of [poly.Power].
func reducePower(p *poly.Power, x isa.Vec) (exponent, isa.Vec) {
	if p == &poly.Power2 {
		n := x.Add(poly.Rounder)
		return exponent{n}, x.Sub(n.Sub(poly.Rounder))
	}
	n := x.MulAdd(float64(p.Log2), poly.Rounder)
	whole := n.Sub(poly.Rounder)
	r := whole.NegMulAdd(float64(p.High), x)
	if p.Scale != 1 {
		return exponent{n}, r.MulAdd(float64(p.Scale), whole.Mul(-float64(p.Low)))
	}
	return exponent{n}, whole.NegMulAdd(float64(p.Low), r)
}

func powerOfReduced(p *poly.Power, r isa.Vec) isa.Vec {
	series := horner(r, p.Series)
	if p.Lead != 0 {
		series = series.MulAdd(r, float64(p.Lead))
	}
	return series.MulAdd(r, 1)
}

// ordinaryPower is base^x for an x up to p.Ordinary in magnitude.
func ordinaryPower(p *poly.Power, x isa.Vec) isa.Vec {
	n, r := reducePower(p, x)
	return n.addTo(powerOfReduced(p, r))
}

func power(p *poly.Power) func(isa.Vec) isa.Vec {
	return func(x isa.Vec) isa.Vec {
		return either(x, beyond(x, p.Ordinary),
			func(x isa.Vec) isa.Vec { return ordinaryPower(p, x) },
			func(x isa.Vec) isa.Vec {
				n, r := reducePower(p, limit(x, -float64(p.Limit), float64(p.Limit)))
				return n.scale(powerOfReduced(p, r))
			})
	}
}

var exp = power(&poly.PowerE)

// liftedExp is 2^lift * exp(max(x, lowest)) for an x up to 0, which must be a normal number. It has no rare path.
func liftedExp(x isa.Vec, lowest float64, lift int) isa.Vec {
	return boundedExp(x.Const(lowest).Quick(isa.High, x), lift)
}

// boundedExp is liftedExp for an x that is already within its bounds.
func boundedExp(x isa.Vec, lift int) isa.Vec {
	p, rounder := &poly.PowerE, poly.Rounder+float64(isa.F32.Bias()+lift)
	n := x.MulAdd(float64(p.Log2), rounder)
	whole := n.Sub(rounder)
	r := whole.NegMulAdd(float64(p.Low), whole.NegMulAdd(float64(p.High), x))
	return powerOfReduced(p, r).Mul(n.Signed().ShiftLeft(isa.F32.Fraction).As(isa.F32))
}

// notPositiveNormal is set somewhere if any lane is NaN, Inf, negative, zero or subnormal.
func notPositiveNormal(x isa.Vec) isa.Mask {
	const smallestNormal = 1 << 23 // Adding it carries Inf and NaN into the sign.
	return x.Signed().Add(smallestNormal).FoldParts(extreme(isa.Low)).Lt(2 * smallestNormal)
}

// withEdges replaces y where x is zero, +Inf, negative or NaN.
func withEdges(x, y isa.Vec, atZero, atInf isa.Vec) isa.Vec {
	y = x.Eq(0).Select(atZero, x.Eq(math.Inf(1)).Select(atInf, y))
	return x.Ge(0).Select(y, x.Const(math.NaN()))
}

// splitAt returns the e and m of a normal number 2^e * m, where m lies between the float32 with those bits and twice that.
func splitAt(x isa.Vec, startBits int) (e, m isa.Vec) {
	offset := x.Signed().Sub(startBits)
	return offset.ShiftRight(23).ToFloat32(), offset.And(1<<23 - 1).Add(startBits).As(isa.F32)
}

// logOfParts is the logarithm of 2^e * (1+f), plus any small corrections.
// The two large terms may nearly cancel, so what their sum loses is added back.
func logOfParts(l *poly.Logarithm, e, f isa.Vec, corrections ...isa.Vec) isa.Vec {
	var sum, lost isa.Vec
	head := e
	if l.High != 1 {
		head = e.Mul(float64(l.High))
	}
	if l.Slope == 1 {
		sum = f.Add(head)
		lost = f.Add(head.Sub(sum))
	} else {
		sum = f.MulAdd(float64(l.Slope), head)
		lost = f.MulAdd(float64(l.Slope), head.Sub(sum))
	}
	if l.Low != 0 {
		lost = e.MulAdd(float64(l.Low), lost)
	}
	for _, c := range corrections {
		lost = lost.Add(c)
	}
	return sum.Add(horner(f, l.Series).MulAdd(f, lost))
}

func logarithm(l *poly.Logarithm) func(isa.Vec) isa.Vec {
	split := func(x isa.Vec) (e, f isa.Vec) {
		e, m := splitAt(x, poly.LogStartBits)
		return e, m.Sub(1)
	}
	return func(x isa.Vec) isa.Vec {
		return either(x, notPositiveNormal(x),
			func(x isa.Vec) isa.Vec {
				e, f := split(x)
				return logOfParts(l, e, f)
			},
			func(x isa.Vec) isa.Vec {
				subnormal := x.Lt(0x1p-126)
				e, f := split(subnormal.Select(x.Mul(0x1p24), x))
				return withEdges(x, logOfParts(l, subnormal.Select(e.Sub(24), e), f), x.Const(math.Inf(-1)), x)
			})
	}
}

// tanh looks up a nearby center c, whose tanh t is a float32. With d = |x| - c, the addition formula gives
// t + (1 - t^2) * d / (1 + w), where 1 + w = d / tanh(d) + t*d. The quotient is taken as a small correction to d,
// so its rounding counts for little. A table of polynomials would need no division, but a dozen lookups, which only AVX-512 does quickly.
func tanh(x isa.Vec) isa.Vec {
	a := x.Const(poly.TanhLimit).Quick(isa.Low, x.Abs())
	entry := a.MulAdd(poly.TanhPlacesPerUnit, poly.Rounder).Entries()
	d, t := a.Sub(entry(poly.TanhCenters)), entry(poly.TanhAtCenters)
	w := horner(flooredSquare(d), poly.OverTanh).MulAdd(d, t).MulAdd(d, poly.SquareFloor)
	quotient := w.Div(w.Add(1)).NegMulAdd(d, d)
	return t.NegMulAdd(t, 1).MulAdd(quotient, t).WithSignOf(x)
}

// roughRsqrt is within 2^-17. It starts from a guess made of the bits, since the CPUs' own estimates differ.
func roughRsqrt(x isa.Vec) isa.Vec {
	y := x.Unsigned().Const(poly.RsqrtSeed).Sub(x.Unsigned().ShiftRight(1)).As(isa.F32)
	e := x.Mul(y).NegMulAdd(y, 1)
	return horner(e, poly.RsqrtSeries).MulAdd(y.Mul(e), y)
}

// refineRsqrt adds a step of Newton's method, whose residual is exact.
func refineRsqrt(x isa.Vec) isa.Vec {
	y := roughRsqrt(x)
	root := x.Mul(y)
	e := x.NegMulAdd(y, root).MulAdd(y, root.NegMulAdd(y, 1))
	return y.Mul(0.5).MulAdd(e, y)
}

// rsqrt extends a formula for positive normal numbers to all.
func rsqrt(normal func(isa.Vec) isa.Vec) func(isa.Vec) isa.Vec {
	return func(x isa.Vec) isa.Vec {
		return either(x, notPositiveNormal(x), normal, func(x isa.Vec) isa.Vec {
			subnormal := x.Lt(0x1p-126)
			y := normal(subnormal.Select(x.Mul(0x1p24), x))
			return withEdges(x, subnormal.Select(y.Mul(0x1p12), y), x.Or(math.Inf(1)), x.Const(0))
		})
	}
}
