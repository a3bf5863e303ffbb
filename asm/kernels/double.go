package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/poly"
)

// The float64 elementary functions, in the manner of elementary.go. internal/scalar/double.go takes the same steps.
// They find unusual lanes by their high words, since AVX2 and NEON have no maximum of 64-bit integers.

// reduceExp64 returns n + Rounder64 and exp(r), where exp(x) is 2^n * exp(r).
func reduceExp64(x isa.Vec) (n exponent, power isa.Vec) {
	n = exponent{x.MulAdd(math.Log2E, poly.Rounder64)}
	whole := n.Sub(poly.Rounder64)
	r := whole.NegMulAdd(poly.Ln2Low64, whole.NegMulAdd(poly.Ln2High64, x))
	return n, horner(r, poly.Exp64).MulAdd(r, 1).MulAdd(r, 1)
}

func exp64(x isa.Vec) isa.Vec {
	largest := x.Signed().Abs().Regroup(isa.I32).FoldParts(extreme(isa.High)).Regroup(isa.I64)
	return either(x, largest.Gt(x.Const(poly.ExpOrdinary64)),
		func(x isa.Vec) isa.Vec {
			n, power := reduceExp64(x)
			return n.addTo(power)
		},
		func(x isa.Vec) isa.Vec {
			n, power := reduceExp64(limit(x, -poly.ExpLimit64, poly.ExpLimit64))
			first, one := n.Sub(poly.Rounder64).MulAdd(0.5, poly.Rounder64), x.Const(1)
			return power.Mul(exponent{first}.addTo(one)).Mul(exponent{n.Signed().Sub(first)}.addTo(one))
		})
}

// logOfNormal64 is log(x / 2^lift).
func logOfNormal64(x, lift isa.Vec) isa.Vec {
	const fraction, bias = 52, 1023
	offset := x.Unsigned().Add(x.Bits(bias<<fraction - poly.LogStartBits64))
	e := offset.ShiftRight(fraction).As(isa.F64).Or(integerGrid).Sub(lift)
	f := offset.And(x.Bits(1<<fraction - 1)).Add(x.Bits(poly.LogStartBits64)).As(isa.F64).Sub(1)
	return logOfParts64(e, f)
}

// logOfParts64 is logOfParts in float64. With s = f/(2+f), log(1+f) is 2s + s*R(s^2), and 2s is f - s*f.
func logOfParts64(e, f isa.Vec, corrections ...isa.Vec) isa.Vec {
	s := f.Div(f.Add(2))
	z := s.Mul(s)
	sum := e.MulAdd(poly.Ln2High64, f)
	lost := e.MulAdd(poly.Ln2Low64, f.Sub(e.NegMulAdd(poly.Ln2High64, sum)))
	for _, c := range corrections {
		lost = lost.Add(c)
	}
	return sum.Add(s.NegMulAdd(horner(z, poly.Log64).NegMulAdd(z, f), lost))
}

// notPositiveNormal64 is notPositiveNormal in float64.
func notPositiveNormal64(x isa.Vec) isa.Mask {
	const smallestNormal = 1 << 20 // Adding it to a high word carries Inf and NaN into the sign.
	lowest := x.Regroup(isa.I32).Add(smallestNormal).FoldParts(extreme(isa.Low)).Regroup(isa.I64)
	return lowest.Lt(lowest.Bits(2 * smallestNormal << 32))
}

func log64(x isa.Vec) isa.Vec {
	const unlifted = integerGrid + 1023
	return either(x, notPositiveNormal64(x),
		func(x isa.Vec) isa.Vec { return logOfNormal64(x, x.Const(unlifted)) },
		func(x isa.Vec) isa.Vec {
			subnormal := x.Lt(0x1p-1022)
			y := logOfNormal64(subnormal.Select(x.Mul(0x1p54), x), subnormal.Select(x.Const(unlifted+54), x.Const(unlifted)))
			return withEdges(x, y, x.Const(math.Inf(-1)), x)
		})
}
