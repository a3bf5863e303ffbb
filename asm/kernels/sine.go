package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// angle is r = x + (phase-k)*pi, with the whole number k in the low bits of
// rounded. Then sin(x + phase*pi) is sin r, negated if k is odd.
type angle struct{ rounded, r isa.Vec }

func rounder(x isa.Vec) float64 {
	if x.Type == isa.F32 {
		return poly.Rounder
	}
	return poly.Rounder64
}

// multiple is k - phase.
func multiple(rounded isa.Vec, phase float64) isa.Vec {
	if phase == 0 {
		return rounded.Sub(rounder(rounded))
	}
	return rounded.Sub(rounder(rounded)).Sub(phase)
}

// reduceAngle subtracts pi in pieces, after Cody and Waite.
func reduceAngle[T float32 | float64](x isa.Vec, phase float64, pi []T) angle {
	a := angle{r: x}
	if phase == 0 {
		a.rounded = x.MulAdd(1/math.Pi, rounder(x))
	} else {
		a.rounded = x.MulAdd(1/math.Pi, phase).Add(rounder(x))
	}
	k := multiple(a.rounded, phase)
	for _, piece := range pi {
		a.r = k.NegMulAdd(float64(piece), a.r)
	}
	return a
}

// reduceHugeAngle takes off k steps, of which there are 2 or 4 in a turn. It is Payne and Hanek's reduction,
// with no table look-up: every partial product is exact, and so is dropping its whole turns. The first sum
// finds k. The second starts from -k, so that the terms which cancel do so exactly.
func reduceHugeAngle(x isa.Vec, phase, steps float64) angle {
	var fractions []isa.Vec
	for _, piece := range poly.TurnsPerRadian {
		turns := x.Mul(piece)
		fractions = append(fractions, turns.Sub(turns.Round(isa.Nearest)))
	}
	addFractions := func(sum isa.Vec) isa.Vec {
		for _, fraction := range fractions {
			sum = fraction.Add(sum)
		}
		return sum
	}
	rounded := addFractions(x.Const(0)).MulAdd(steps, phase).Add(poly.Rounder64)
	return angle{rounded, addFractions(multiple(rounded, phase).Mul(-1 / steps)).Mul(2 * math.Pi)}
}

// reduceAnyAngle is reduceHugeAngle for any one register of float64, and quicker if no lane is huge.
func reduceAnyAngle(x isa.Vec, phase, steps float64) angle {
	usual := func() []isa.Vec {
		a := reduceAngle(x.Mul(steps/2), phase, poly.Pi64)
		return []isa.Vec{a.rounded, a.r.Mul(2 / steps)}
	}
	isHuge := func() isa.Mask { return x.Abs().Gt(poly.HugeAngle) }
	both := eitherOfSeveral(x.Builder(), "huge", isHuge(), usual, func() []isa.Vec {
		huge, other, pick := reduceHugeAngle(x, phase, steps), usual(), isHuge()
		return []isa.Vec{pick.Select(huge.rounded, other[0]), pick.Select(huge.r, other[1])}
	})
	return angle{both[0], both[1]}
}

// sine takes one polynomial for half a turn. That is precise enough in float64, and for halves in float32.
func (a angle) sine() isa.Vec {
	z := a.r.Mul(a.r)
	signed := a.r.Xor(a.rounded.Unsigned().ShiftLeft(a.r.Type.Bits() - 1))
	return horner(z, poly.Sin).MulAdd(z, 1).Mul(signed)
}

func anySine(x isa.Vec, phase float64) isa.Vec {
	return x.Widen(isa.F64).ByParts(1, func(x isa.Vec) isa.Vec { return reduceAnyAngle(x, phase, 2).sine().Narrow(isa.F32) }).Dense()
}

// roughSine is good enough for halves. It stays in float32 within Float16's range.
func roughSine(phase float64) approximation {
	short := func(x isa.Vec) isa.Vec { return reduceAngle(x, phase, poly.Pi32).sine() }
	formula := func(x isa.Vec) isa.Vec {
		return either(x, beyond(x, poly.LargeRoughAngle), short, func(x isa.Vec) isa.Vec {
			large, small := anySine(x, phase), short(x)
			return x.Abs().Le(poly.LargeRoughAngle).Select(small, large)
		})
	}
	return approximation{formula, func(x float32) float32 { return scalar.RoughSine(x, float32(phase)) }}
}
