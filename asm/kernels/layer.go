package kernels

import (
	"math"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
)

// step is a float32 map that hilo calls on checked arguments. Its twin has its name in package scalar.
func step(name, arguments string, formula any) shape.Map {
	return shape.Map{Name: name, Signature: "(" + arguments + ")", Twin: "scalar." + strings.ToUpper(name[:1]) + name[1:], Formula: formula}
}

func lifted(x isa.Vec) isa.Vec             { return liftedExp(x, poly.LiftedLimit, poly.Lift) }
func expShifted(x, center isa.Vec) isa.Vec { return lifted(x.Sub(center)) }
func scaleBy(x, scale isa.Vec) isa.Vec     { return x.Mul(scale) }

// scaleDown is scalar.ScaleDown, with no subnormal arithmetic. Halfway between a
// result and the smallest normal number, a float has that subnormal's bits as its fraction.
func scaleDown(x, scale isa.Vec) isa.Vec {
	y := x.Mul(scale)
	halfway := y.MulAdd(0.5, math.Ldexp(0.5, poly.Lift-126))
	return y.Quick(isa.High, halfway).Signed().Sub(poly.Lift << isa.F32.Fraction).As(isa.F32)
}

func standardize(x, center, scale, shift isa.Vec) isa.Vec { return x.Sub(center).MulAdd(scale, shift) }

// rotation returns the kernel that turns len(cos) pairs in each of the heads.
func rotation(name, twin string, pair isa.Type, turn func(dst, x isa.Int, s isa.Span, cos, sin isa.Vec)) shape.Function {
	return shape.Function{
		Name: name, Signature: "(cos, sin, dst, x []float32, heads, headDim, distance int)", Twin: twin,
		Body: func(b *isa.Builder) {
			cos, sin, dst, x := b.Arg("cos"), b.Arg("sin"), b.Arg("dst").To(pair), b.Arg("x").To(pair)
			headBytes := b.Arg("headDim").Mul(isa.F32.Size)
			shape.Sweep(b, b.Arg("n"), b.Whole(pair, 1), []isa.Int{cos, sin, dst, x}, func(s isa.Span) {
				c, si, to, from, left := cos.Load(0, s), sin.Load(0, s), dst.Copy(), x.Copy(), b.Arg("heads")
				b.DoWhile("heads", left.Ne(0), func() {
					turn(to, from, s, c, si)
					to.Inc(headBytes)
					from.Inc(headBytes)
					left.Inc(-1)
				})
			})
		},
	}
}

func turnHalves(dst, x isa.Int, s isa.Span, cos, sin isa.Vec) {
	distance := cos.Builder().Arg("distance")
	a, b := x.Load(0, s), x.AddElements(distance).Load(0, s)
	dst.Store(0, s, a.MulAdd(cos, b.Mul(sin).Neg()))
	dst.AddElements(distance).Store(0, s, b.MulAdd(cos, a.Mul(sin)))
}

// turnNeighbours takes a pair as one 64-bit lane.
func turnNeighbours(dst, x isa.Int, s isa.Span, cos, sin isa.Vec) {
	pair := func(first, second isa.Vec) isa.Vec {
		return first.Unsigned().Widen(isa.U64).Or(second.Unsigned().Widen(isa.U64).ShiftLeft(32)).Regroup(isa.F32)
	}
	v := x.Load(0, s)
	swapped := v.ShiftLeft(32).Or(v.ShiftRight(32)).Regroup(isa.F32)
	dst.Store(0, s, v.Regroup(isa.F32).MulAdd(pair(cos, cos), swapped.Mul(pair(sin.Neg(), sin))).Regroup(isa.U64))
}

// layerSteps lists the passes that softmax, the norms and RoPE are made of.
func layerSteps() []shape.Function {
	const moments = " []float32, center, scale, shift float32"
	type vec = isa.Vec
	return append(functions(
		step("ExpShifted", "dst, x []float32, center float32", expShifted),
		step("ExpScaled", "dst, x []float32, center, scale float32", func(x, center, scale vec) vec { return lifted(x.Sub(center).Mul(scale)) }),
		step("ScaleBy", "dst, x []float32, scale float32", scaleBy),
		step("ScaleDown", "dst, x []float32, scale float32", scaleDown),
		step("DivideBy", "dst, x []float32, divisor float32", func(x, divisor vec) vec { return x.Div(divisor) }),
		step("ScaleWithGain", "dst, x, gain []float32, scale float32", func(x, gain, scale vec) vec { return x.Mul(scale).Mul(gain) }),
		step("Standardize", "dst, x"+moments, standardize),
		step("StandardizeWithGain", "dst, x, gain"+moments, func(x, gain, center, scale, shift vec) vec {
			return standardize(x, center, scale, shift).Mul(gain)
		}),
		step("StandardizeWithBias", "dst, x, bias"+moments, func(x, bias, center, scale, shift vec) vec {
			return standardize(x, center, scale, shift).Add(bias)
		}),
		step("StandardizeWithBoth", "dst, x, gain, bias"+moments, func(x, gain, bias, center, scale, shift vec) vec {
			return standardize(x, center, scale, shift).MulAdd(gain, bias)
		})),
		shape.MapRows("ExpShiftedRows", "scalar.ExpShiftedRows", expShifted),
		shape.MapRows("ScaleDownRows", "scalar.ScaleDownRows", scaleDown),
		rotation("RotateHalves", "scalar.Rotate(cos, sin, dst, x, heads, headDim, 1, distance)", isa.F32, turnHalves),
		rotation("RotateNeighbours", "scalar.Rotate(cos, sin, dst, x, heads, headDim, 2, distance)", isa.U64, turnNeighbours),
	)
}
