package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// Halves are computed in float32 and rounded again. For one operation that is
// as good as rounding once, since 24 bits are at least twice a half's, plus two.

func unary(f func(x isa.Vec) isa.Vec) shape.Map {
	return mapInFloat32(func(x isa.Vec) isa.Vec {
		return inFloat32(func(x ...isa.Vec) isa.Vec { return f(x[0]) }, x)
	})
}

func binary(f func(isa.Vec, any) isa.Vec, finish func(isa.Vec) isa.Vec) shape.Map {
	return mapInFloat32(func(a, b isa.Vec) isa.Vec {
		return inFloat32(func(x ...isa.Vec) isa.Vec { return finish(f(x[0], x[1])) }, a, b)
	})
}

// fused is a*b + c. It is two operations, so for halves it rounds to odd first.
func fused(a, b, c isa.Vec, finish func(isa.Vec) isa.Vec) isa.Vec {
	if a.Type.Native() {
		return a.MulAdd(b, c)
	}
	return inFloat32(func(x ...isa.Vec) isa.Vec { return finish(mulAddToOdd(x[0], x[1], x[2])) }, a, b, c)
}

// mulAddToOdd finds what rounding lost by Dekker's two-sum: taking the sum from
// the larger term is exact. The product of two halves is exact too, and stays
// inside an fma, where it can't overflow or underflow.
func mulAddToOdd(a, b, c isa.Vec) isa.Vec {
	sum := a.MulAdd(b, c)
	lost := c.Abs().Lt(a.Mul(b).Abs()).Select(a.MulAdd(b, sum.Neg()).Add(c), a.MulAdd(b, c.Sub(sum)))
	inexact := lost.Abs().Gt(0).Lanes()
	return sum.Signed().Add(lost.Xor(sum).SignMask().And(inexact)).Or(inexact.And(1)).As(isa.F32)
}

func ternary(finish func(isa.Vec) isa.Vec) shape.Map {
	return mapInFloat32(func(a, b, c isa.Vec) isa.Vec { return fused(a, b, c, finish) })
}

func asIs(x isa.Vec) isa.Vec     { return x }
func saturate(x isa.Vec) isa.Vec { return x.Quick(isa.Low, x.Const(1)).And(x.Gt(0).Lanes()) }
func rectify(x isa.Vec) isa.Vec  { return x.AndNot(x.Le(0).Lanes()) }

func rounding(mode isa.Rounding) shape.Map {
	return unary(func(x isa.Vec) isa.Vec { return x.Round(mode) })
}

func arithmetic() []shape.Function {
	const (
		one, two, three        = "[T Float](dst, x []T)", "[T Float](dst, a, b []T)", "[T Float](dst, a, b, c []T)"
		withScalar             = "[T Float](dst, a []T, s float64)"
		twoHalves, threeHalves = "[H Half](dst, a, b []H)", "[H Half](dst, a, b, c []H)"
	)
	return functions(
		exported("vmath.Add", two, binary(isa.Vec.Add, asIs)),
		exported("vmath.Sub", two, binary(isa.Vec.Sub, asIs)),
		exported("vmath.Mul", two, binary(isa.Vec.Mul, asIs)),
		exported("vmath.Div", two, binary(isa.Vec.Div, asIs)),
		exported("vmath.AddScalar", withScalar, binary(isa.Vec.Add, asIs)),
		exported("vmath.SubScalar", withScalar, binary(isa.Vec.Sub, asIs)),
		exported("vmath.DivScalar", withScalar, binary(isa.Vec.Div, asIs)),
		exported("vmath.MulScalar", withScalar, binary(isa.Vec.Mul, asIs)),
		exported("vmath.FMA", three, ternary(asIs)),
		exported("vmath.AddScaled", "[T Float](dst, a, b []T, s float64)",
			mapInFloat32(func(a, b, s isa.Vec) isa.Vec { return fused(b, s, a, asIs) })),

		exported("vmath.AddSat", twoHalves, binary(isa.Vec.Add, saturate)),
		exported("vmath.SubSat", twoHalves, binary(isa.Vec.Sub, saturate)),
		exported("vmath.MulSat", twoHalves, binary(isa.Vec.Mul, saturate)),
		exported("vmath.FMASat", threeHalves, ternary(saturate)),
		exported("vmath.FMAReLU", threeHalves, ternary(rectify)),

		exported("vmath.Neg", one, shape.Map{Formula: isa.Vec.Neg}),
		exported("vmath.Abs", one, shape.Map{Formula: isa.Vec.Abs}),
		exported("vmath.Sqrt", one, unary(isa.Vec.Sqrt)),
		exported("vmath.Rcp", one, unary(func(x isa.Vec) isa.Vec { return x.Const(1).Div(x) })),
		exported("vmath.Ceil", one, rounding(isa.Up)),
		exported("vmath.Floor", one, rounding(isa.Down)),
		exported("vmath.Trunc", one, rounding(isa.TowardZero)),
		exported("vmath.RoundToEven", one, rounding(isa.Nearest)),
	)
}
