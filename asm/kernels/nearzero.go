package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/poly"
)

// The functions that keep their digits near zero, where exp(x) - 1 and log(1 + x) would lose them.
// internal/scalar/nearzero.go takes the same steps.

// expm1 is 2^(n-1) * (2 - 2^(1-n) + 2*(exp(r) - 1)). With the factor of 2, no power of two leaves the type's range.
// The terms may cancel, so what each large one loses to rounding is added back.
func expm1[T float32 | float64](p *poly.PowerLessOne[T]) func(isa.Vec) isa.Vec {
	return func(x isa.Vec) isa.Vec {
		t, low := x.Type, float64(p.Low)
		x = limit(x, float64(p.Lowest), float64(p.Highest))
		biased := rounder(x) + float64(t.Bias()-1)
		n := x.MulAdd(math.Log2E, biased)
		whole := n.Sub(biased)
		rest := whole.NegMulAdd(float64(p.High), x) // exact
		r := whole.NegMulAdd(low, rest)
		lostFromR := whole.NegMulAdd(low, rest.Sub(r))
		lost := lostFromR.MulAdd(r, lostFromR) // times the slope of exp, roughly

		scale := n.Signed().ShiftLeft(t.Fraction)
		inverse := scale.Bits(uint64(2*t.Bias()) << t.Fraction).Sub(scale).As(t)
		head := x.Const(2).Sub(inverse)
		lost = x.Const(2).Sub(head).Sub(inverse).MulAdd(0.5, lost)
		sum := r.MulAdd(2, head)
		lost = head.Sub(sum).MulAdd(0.5, r).Add(lost)

		tail := horner(r, p.Series).MulAdd(r.Add(float64(p.Floor)).Mul(r), lost)
		return tail.MulAdd(2, sum).Mul(scale.As(t)).Or(x.Sign()) // The sign is for -0.
	}
}

// log1p takes e from the rounded sum 1 + x = 2^e * (1+f), and f from x itself: x/2^e + (1/2^e - 1).
func log1p(x isa.Vec) isa.Vec {
	t, start, isUnusual := x.Type, uint64(poly.LogStartBits), notPositiveNormal
	if t == isa.F64 {
		start, isUnusual = poly.LogStartBits64, notPositiveNormal64
	}
	bitsOf := func(exponent int) uint64 { return uint64(t.Bias()+exponent) << t.Fraction }
	twoToE := x.Add(1).Unsigned().Add(x.Bits(bitsOf(0) - start)).And(x.Bits(t.InfBits()))
	scaled := x.Unsigned().Add(x.Bits(bitsOf(0))).Sub(twoToE).As(t)
	fourInverses := twoToE.Bits(bitsOf(0) + bitsOf(2)).Sub(twoToE).As(t) // One inverse might be subnormal.
	offset := fourInverses.MulAdd(0.25, -1)
	f := scaled.Add(offset)
	lost := scaled.Sub(f.Sub(offset))
	correction := lost.NegMulAdd(f, lost) // times the slope of log, roughly

	grid := math.Ldexp(1, t.Fraction)
	e := twoToE.ShiftRight(t.Fraction).As(t).Or(grid).Sub(grid + float64(t.Bias()))
	var y isa.Vec
	if t == isa.F64 {
		y = logOfParts64(e, f, correction)
	} else {
		y = logOfParts(&poly.LogE, e, f, f.MulAdd(poly.SquareFloor, correction))
	}
	y = y.Or(x.Sign()) // for -0

	sum := x.Add(1)
	return x.Builder().Either("unusual", isUnusual(sum),
		func() isa.Vec { return y },
		func() isa.Vec {
			return inStep(1, func(v ...isa.Vec) isa.Vec { return withEdges(v[0], v[1], x.Const(math.Inf(-1)), v[0]) }, sum, y)
		})
}

// softplus is max(x, 0) + log(1 + t), with t = exp(-|x|). That is at most 1, so the logarithm needs no reduction.
func softplus(x isa.Vec) isa.Vec {
	const lift = 64 // It lets a subnormal t be rounded by one product.
	capped := x.Signed().Min(x.Const(poly.SoftplusLinear).Signed()).As(isa.F32)
	t := liftedExp(capped.Or(x.Bits(x.Type.SignBit())), poly.SoftplusLimit, lift).Mul(math.Ldexp(1, -lift))
	return horner(t, poly.Softplus).Mul(t).MulAdd(t, t).Add(x.Const(0).Quick(isa.High, x))
}
