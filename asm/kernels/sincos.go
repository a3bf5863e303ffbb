package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// The sine and cosine of float32. They share one reduction and two polynomials, so that both cost little more than one.
// internal/scalar/sincos.go takes the same steps.

// quarterTurns is the angle count*pi/2 + r - excess, where excess is what rounding added to r.
// Only the two lowest bits of count mean anything.
type quarterTurns struct{ count, r, excess isa.Vec }

// reduceSmallAngle takes an x up to poly.LargeAngle in magnitude.
func reduceSmallAngle(x isa.Vec) quarterTurns {
	first, second, third := float64(poly.HalfPi32[0]), float64(poly.HalfPi32[1]), float64(poly.HalfPi32[2])
	count := x.MulAdd(2/math.Pi, poly.Rounder)
	k := count.Sub(poly.Rounder)
	rest := k.NegMulAdd(first, x) // exact
	r := rest.Sub(k.Mul(second))
	return quarterTurns{count, r, k.MulAdd(third, k.MulAdd(second, r.Sub(rest)))}
}

// reduceLargeAngle takes any x, and works in float64.
func reduceLargeAngle(x isa.Vec) quarterTurns {
	var counts []isa.Vec
	wide := x.Widen(isa.F64).ByParts(1, func(x isa.Vec) isa.Vec {
		a := reduceAnyAngle(x, 0, 4)
		counts = append(counts, a.rounded.Signed().And(3))
		return a.r
	})
	r := wide.Narrow(isa.F32)
	excess := r.Widen(isa.F64).Sub(wide).Narrow(isa.F32)
	return quarterTurns{isa.Concat(counts...).Narrow(isa.I32).As(isa.F32), r.Dense(), excess.Dense()}
}

func reduceToQuarter(x isa.Vec) quarterTurns {
	fields := func(q quarterTurns) []isa.Vec { return []isa.Vec{q.count, q.r, q.excess} }
	reduced := eitherOfSeveral(x.Builder(), "unusual", x.Abs().Gt(poly.LargeAngle),
		func() []isa.Vec { return fields(reduceSmallAngle(x)) },
		func() (chosen []isa.Vec) {
			large, small := fields(reduceLargeAngle(x)), fields(reduceSmallAngle(x))
			isLarge := x.Abs().Gt(poly.LargeAngle)
			for i := range large {
				chosen = append(chosen, isLarge.Select(large[i], small[i]))
			}
			return chosen
		})
	return quarterTurns{reduced[0], reduced[1], reduced[2]}
}

// circlePoint is the sine and cosine of a reduced angle, and the count of quarter turns to add.
type circlePoint struct {
	sin, cos  isa.Vec
	odd, half isa.Vec // the count's two bits, each as a sign
	isOdd     isa.Mask
}

func pointAt(x isa.Vec) (p circlePoint) {
	q := reduceToQuarter(x)
	z := flooredSquare(q.r)
	cube := z.Mul(q.r)
	p.sin = q.r.Sub(cube.NegMulAdd(horner(z, poly.QuarterSin), q.excess))
	// As 1 + r*(-r/2 + ...), the cosine needs no rounded square in its largest term.
	p.cos = q.r.NegMulAdd(0.5, cube.MulAdd(horner(z, poly.QuarterCos), q.excess)).MulAdd(q.r, 1)
	p.odd, p.half = q.count.Signed().ShiftLeft(31), q.count.Signed().ShiftLeft(30).Sign()
	p.isOdd = p.odd.Lt(0)
	return p
}

func (p circlePoint) sine() isa.Vec   { return p.isOdd.Select(p.cos, p.sin).Xor(p.half) }
func (p circlePoint) cosine() isa.Vec { return p.isOdd.Select(p.sin, p.cos).Xor(p.half.Xor(p.odd)) }

func sinesAndCosines() []shape.Function {
	sine := approximation{func(x isa.Vec) isa.Vec { return pointAt(x).sine() }, scalar.Sin}
	cosine := approximation{func(x isa.Vec) isa.Vec { return pointAt(x).cosine() }, scalar.Cos}
	sin := elementaryFunction("Sin", half.Sin, half.Sin, sine, roughSine(0))
	cos := elementaryFunction("Cos", half.Cos, half.Cos, cosine, roughSine(0.5))

	both := exported("vmath.SinCos", "[T Single](sin, cos, x []T)", mapInFloat32(func(x isa.Vec) (isa.Vec, isa.Vec) {
		if x.Type != isa.F32 {
			return sin.Formula.(func(isa.Vec) isa.Vec)(x), cos.Formula.(func(isa.Vec) isa.Vec)(x)
		}
		p := pointAt(x)
		return p.sine(), p.cosine()
	}))
	both.TwoResults, both.Public = true, "" // vmath.SinCos checks its own slices.
	return functions(sin, cos, both)
}
