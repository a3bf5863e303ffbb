package kernels

import (
	"fmt"
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
)

// x^y is factor * 2^(y * log2|x|), computed in float64. The factor is 1 unless the case is special: then it brings
// a sign, a NaN or the whole result. So special cases only lengthen the start. internal/scalar/pow.go takes the same steps.

// A shortcut is an exponent that models use much, and that has a quick formula. PowScalar has a kernel for each.
// On float32, Pow takes those formulas too, for the same bits. On halves both ways are correctly rounded.
type shortcut struct {
	name     string
	exponent float64
	formula  func(toFloat32 func(isa.Vec) isa.Vec, x isa.Vec) isa.Vec
}

var shortcuts = []shortcut{
	{"Square", 2, func(_ func(isa.Vec) isa.Vec, x isa.Vec) isa.Vec { return x.Mul(x) }},
	{"Cube", 3, func(toFloat32 func(isa.Vec) isa.Vec, x isa.Vec) isa.Vec {
		wide := x.Widen(isa.F64)
		return toFloat32(wide.Mul(wide).Mul(wide))
	}},
	{"Root", 0.5, func(_ func(isa.Vec) isa.Vec, x isa.Vec) isa.Vec {
		return x.Eq(math.Inf(-1)).Select(x.Const(math.Inf(1)), x.Add(0)).Sqrt() // -Inf and -0 lose their signs.
	}},
}

func hasShortcut(y isa.Vec) isa.Mask {
	found := y.Eq(shortcuts[0].exponent)
	for _, s := range shortcuts[1:] {
		found = found.Or(y.Eq(s.exponent))
	}
	return found
}

// pow holds what the steps of one kernel share.
type pow struct {
	series       *poly.PowSeries
	toFloat32    func(isa.Vec) isa.Vec
	useShortcuts bool
}

// finiteExponent keeps y within poly.LargestExponent. A NaN becomes that too.
func finiteExponent(y isa.Vec) isa.Vec {
	highest, lowest := y.Const(poly.LargestExponent), y.Const(-poly.LargestExponent)
	return y.Signed().Min(highest.Signed()).Unsigned().Min(lowest.Unsigned()).As(isa.F32)
}

// signOfPower is 1 or -1, or NaN where there is no power.
func signOfPower(x, y, finite isa.Vec) isa.Vec {
	whole := finite.ToInt32()
	isWhole := whole.ToFloat32().Eq(finite).Lanes()
	sign := x.And(whole.ShiftLeft(31).And(isWhole)).Or(1)
	negativeAndFinite := x.Signed().Sub(1).Lt(x.Bits(uint64(math.Float32bits(-math.MaxFloat32)))).Lanes()
	invalid := negativeAndFinite.AndNot(isWhole).Or(y.IsNaN().Lanes().AndNot(x.Eq(1).Lanes()))
	return sign.Or(invalid.And(x.Const(math.NaN())))
}

// splitAnyBase is splitAt for any x that isn't negative. For zero, Inf and NaN, e is their logarithm.
func splitAnyBase(x isa.Vec) (e, m isa.Vec) {
	// Read as an integer, a subnormal number is 2^149 times itself.
	normalized := x.Signed().ToFloat32().Signed().Sub(149 << isa.F32.Fraction).As(isa.F32)
	e, m = splitAt(x.Lt(0x1p-126).Select(normalized, x), poly.PowStartBits)
	return x.Eq(0).Select(x.Const(math.Inf(-1)), x.Lt(math.Inf(1)).Select(e, x)), m
}

// prepareAny returns e, m and the factor, for any operands.
func (p pow) prepareAny(x, y, finite isa.Vec) []isa.Vec {
	one := x.Const(1)
	factor := signOfPower(x, y, finite)
	base := y.Eq(0).Select(one, x.Abs())
	if p.useShortcuts {
		both := eitherOfSeveral(x.Builder(), "shortcut", hasShortcut(y),
			func() []isa.Vec { return []isa.Vec{base, factor} },
			func() []isa.Vec {
				chosen := inStep(1, func(v ...isa.Vec) isa.Vec {
					x, y, result := v[0], v[1], v[2]
					for _, s := range shortcuts {
						result = y.Eq(s.exponent).Select(s.formula(p.toFloat32, x), result)
					}
					return result
				}, x, y, factor)
				return []isa.Vec{hasShortcut(y).Select(one, base), chosen}
			})
		base, factor = both[0], both[1]
	}
	e, m := splitAnyBase(base)
	return []isa.Vec{e, m, factor}
}

// exponentOfTwo is y * log2(2^e * m).
func (p pow) exponentOfTwo(e, m, y isa.Vec) isa.Vec {
	m = m.Widen(isa.F64)
	s := m.Sub(1).Div(m.Add(1))
	return horner(s.Mul(s), p.series.Log).MulAdd(s, e.Widen(isa.F64)).Mul(y.Widen(isa.F64))
}

// twoTo is 2^w, as a float32.
func (p pow) twoTo(w isa.Vec) isa.Vec {
	const biased = poly.Rounder64 + 1023
	w = limit(w, -poly.PowLimit, poly.PowLimit)
	n := w.Add(biased)
	r := w.Sub(n.Sub(biased))
	power := horner(r, p.series.Exp).MulAdd(r, 1)
	if p.series == &poly.FinePow {
		const unit = 1 << poly.NoisyBits
		power = power.Unsigned().Add(unit / 2).And(-unit).As(isa.F64)
	}
	return p.toFloat32(power.Mul(n.Signed().ShiftLeft(isa.F64.Fraction).As(isa.F64)))
}

func (p pow) of(x, y isa.Vec) isa.Vec {
	b, finite := x.Builder(), finiteExponent(y)
	unusualExponent := y.IsNaN()
	if p.useShortcuts {
		unusualExponent = unusualExponent.Or(hasShortcut(y))
	}
	anyPart := unusualExponent.Lanes().FoldParts(func(lo, hi isa.Vec) isa.Vec { return lo.Or(hi) })
	prepared := eitherOfSeveral(b, "unusual", notPositiveNormal(x).Or(anyPart.Lt(0)),
		func() []isa.Vec {
			e, m := splitAt(x, poly.PowStartBits)
			return []isa.Vec{e, m, x.Const(1).Repeat(x.Parts())}
		},
		func() []isa.Vec { return p.prepareAny(x, y, finite) })
	e, m, factor := prepared[0], prepared[1], prepared[2]
	w := inStep(b.Registers()/16, func(v ...isa.Vec) isa.Vec { return p.exponentOfTwo(v[0], v[1], v[2]) }, e, m, finite)
	return w.ByParts(4, p.twoTo).Mul(factor)
}

func anyPow(x, y isa.Vec) isa.Vec {
	p := pow{series: &poly.FinePow}
	if x.Type == isa.F32 { // PowScalar's y is uniform, and never has a shortcut.
		p = pow{series: &poly.Pow, useShortcuts: !y.Uniform()}
	}
	return roundingOnce(func(toFloat32 func(isa.Vec) isa.Vec, operands ...isa.Vec) isa.Vec {
		p.toFloat32 = toFloat32
		return p.of(operands[0], operands[1])
	}, x, y)
}

func pows() []shape.Function {
	general := withRareInLoop(mapInFloat32(anyPow))
	list := functions(
		exported("vmath.Pow", "[T Single](dst, x, y []T)", general),
		exported("vmath.PowScalar", "[T Single](dst, x []T, y float64)", general),
	)
	for _, s := range shortcuts {
		m := exported("vmath.PowScalar", "[T Single](dst, x []T)", mapInFloat32(func(x isa.Vec) isa.Vec {
			return roundingOnce(func(toFloat32 func(isa.Vec) isa.Vec, x ...isa.Vec) isa.Vec { return s.formula(toFloat32, x[0]) }, x)
		}))
		m.Name, m.Twin = "map"+s.name, fmt.Sprintf("fallback.PowScalar(dst, x, %v)", s.exponent)
		list = append(list, m.Function())
	}
	return list
}
