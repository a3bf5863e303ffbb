package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// The arctangents have no rare path. internal/scalar/arctangent.go takes the same steps.

// atan turns the point (1, |x|) back by 0, 1 or 2 eighths of a turn, and ends with a polynomial of its slope there.
// The ranges are such that the slope is exact wherever its rounding would show.
func atan(x isa.Vec) isa.Vec {
	a := x.Const(poly.AtanLimit).Quick(isa.Low, x.Abs())
	one := x.Const(1)
	sin, cos := one.And(a.Gt(poly.AtanLow).Lanes()), one.And(a.Le(poly.AtanHigh).Lanes()) // of that turn, times some factor
	t := a.NegMulAdd(cos, sin).Div(a.MulAdd(sin, cos))                                    // the slope, negated
	eighths := sin.Sub(cos).Add(1)
	z := flooredSquare(t)
	rest := horner(z, poly.Atan).NegMulAdd(z.Mul(t), eighths.Mul(poly.QuarterPiLow)).Sub(t)
	return eighths.MulAdd(poly.QuarterPiHigh, rest).Or(x.Sign())
}

// atan2 takes the arctangent of the smaller magnitude over the larger, and adds whole quarter turns. It works in
// float64, where that ratio can't underflow and its rounding doesn't show.
func atan2(y, x isa.Vec) isa.Vec {
	series := poly.FineAtan2
	if x.Type == isa.F32 {
		series = poly.Atan2
	}
	return roundingOnce(func(toFloat32 func(isa.Vec) isa.Vec, operands ...isa.Vec) isa.Vec {
		y, x := operands[0], operands[1]
		one, height, width := x.Const(1), y.Signed().Abs(), x.Signed().Abs()
		steep := height.Gt(width)
		twoIfLeft := x.Sign().Unsigned().ShiftRight(1).As(isa.F32)
		quarters := steep.Select(one, twoIfLeft).Or(y.Sign())
		direction := x.Xor(y).Xor(steep.Lanes()).Sign()
		// As integers, NaNs are the largest. The ratio of two zeros must be 0, and that of two infinities 1.
		smaller, larger := height.Min(width).As(isa.F32), height.Max(width).Max(1).As(isa.F32)
		equal := smaller.Eq(larger)
		smaller, larger = equal.Select(one, smaller).Or(direction), equal.Select(one, larger)

		return inStep(2, func(v ...isa.Vec) isa.Vec {
			t := v[0].Widen(isa.F64).Div(v[1].Widen(isa.F64))
			z := flooredSquare(t) // The floor also decides a tie between two subnormal halves: atan t is nearer zero than t.
			angle := horner(z, series).MulAdd(z, 1).Mul(t)
			return toFloat32(v[2].Widen(isa.F64).MulAdd(math.Pi/2, angle))
		}, smaller, larger, quarters)
	}, y, x)
}

func arctangents() []shape.Function {
	return functions(
		definedBy("Atan", math.Atan, approximation{atan, scalar.Atan}),
		exported("vmath.Atan2", "[T Single](dst, y, x []T)", mapInFloat32(atan2)),
	)
}
