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

// reduceHugeAngle is Payne and Hanek's reduction, with no table look-up: every
// partial product is exact, and so is dropping its whole turns. The first sum
// finds k. The second starts from -k, so that the terms which cancel do so exactly.
func reduceHugeAngle(x isa.Vec, phase float64) angle {
	addTurns := func(sum isa.Vec) isa.Vec {
		for _, piece := range poly.TurnsPerRadian {
			turns := x.Mul(piece)
			sum = turns.Sub(turns.Round(isa.Nearest)).Add(sum)
		}
		return sum
	}
	rounded := addTurns(x.Const(0)).MulAdd(2, phase).Add(poly.Rounder64)
	return angle{rounded, addTurns(multiple(rounded, phase).Mul(-0.5)).Mul(2 * math.Pi)}
}

func (a angle) sine() isa.Vec {
	z := a.r.Mul(a.r)
	signed := a.r.Xor(a.rounded.Unsigned().ShiftLeft(a.r.Type.Bits() - 1))
	return horner(z, poly.Sin).MulAdd(z, 1).Mul(signed)
}

func anySine(x isa.Vec, phase float64) isa.Vec {
	return x.Widen(isa.F64).ByParts(1, func(x isa.Vec) isa.Vec {
		huge := reduceHugeAngle(x, phase).sine()
		usual := reduceAngle(x, phase, poly.Pi64).sine()
		return x.Abs().Le(poly.HugeAngle).Select(usual, huge).Narrow(isa.F32)
	}).Dense()
}

// sine returns sin(x + phase*pi). It works in float64, where one polynomial
// covers half a turn, and no step needs a correction term.
func sine(phase float64) func(isa.Vec) isa.Vec {
	short := func(x isa.Vec) isa.Vec {
		return reduceAngle(x.Widen(isa.F64), phase, poly.Pi64).sine().Narrow(isa.F32).Dense()
	}
	return func(x isa.Vec) isa.Vec {
		return either(x, beyond(x, poly.HugeAngle),
			func(x isa.Vec) isa.Vec { return x.ByParts(2, short) },
			func(x isa.Vec) isa.Vec { return anySine(x, phase) })
	}
}

// roughSine is good enough for halves. It stays in float32 within Float16's range.
func roughSine(phase float64) approximation {
	short := func(x isa.Vec) isa.Vec { return reduceAngle(x, phase, poly.Pi32).sine() }
	formula := func(x isa.Vec) isa.Vec {
		return either(x, beyond(x, poly.LargeAngle), short, func(x isa.Vec) isa.Vec {
			large, small := anySine(x, phase), short(x)
			return x.Abs().Le(poly.LargeAngle).Select(small, large)
		})
	}
	return approximation{formula, func(x float32) float32 { return scalar.RoughSine(x, float32(phase)) }}
}
