package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// A float64 at 2^52 has a last place of 1, so its low bits are an integer.
const integerGrid = 0x1p52

// eachMode branches on a rounding mode. That costs little, since the branch is the same at every step.
func eachMode(x isa.Vec, mode isa.Int, f func(isa.Rounding) isa.Vec) isa.Vec {
	return x.Builder().Choose("mode", mode, int(isa.Up), func(i int) isa.Vec { return f(isa.Rounding(i)) })
}

func toInt(to isa.Type, h isa.Vec, mode isa.Int) isa.Vec {
	if h.Type.Native() {
		return realToInt(to, h, mode)
	}
	x := widen(h)
	return wholeToInt(to, eachMode(x, mode, x.Round))
}

// wholeToInt converts any whole numbers, Infs and NaNs.
func wholeToInt(to isa.Type, x isa.Vec) isa.Vec {
	lowest, above := 0.0, math.Ldexp(1, to.Bits())
	if to.Kind == isa.Signed {
		lowest, above = -above/2, above/2
	}
	if to.Size == 8 {
		return toInt64(to, x.Widen(isa.F64), lowest, above)
	}
	x = x.And(x.Eq(x).Lanes()) // NaN gives 0.
	if x.Type == isa.F64 {
		return smallToInt64(limit(x, lowest, above-1)).As(isa.Integer(to.Kind, 8)).Narrow(to)
	}
	if to.Size < 4 {
		return limit(x, lowest, above-1).ToInt32().As(isa.Integer(to.Kind, 4)).Narrow(to)
	}
	x = x.Quick(isa.High, x.Const(lowest))
	wrapped := x
	if to == isa.U32 {
		wrapped = x.Ge(0x1p31).Select(x.Sub(0x1p32), x)
	}
	return x.Ge(above).Select(x.Builder().Const(to, above-1), wrapped.ToInt32().As(to))
}

// toInt64 goes by 32-bit halves, since AVX2 has no such conversion.
func toInt64(to isa.Type, x isa.Vec, lowest, above float64) isa.Vec {
	inRange := x.Quick(isa.High, x.Const(lowest))
	high := inRange.Mul(0x1p-32).Round(isa.Down)
	low := high.NegMulAdd(0x1p32, inRange)
	result := high.Add(1.5 * integerGrid).As(to).ShiftLeft(32).Or(low.Add(integerGrid).Xor(integerGrid))
	largest := map[isa.Type]uint64{isa.I64: math.MaxInt64, isa.U64: math.MaxUint64}[to]
	return x.IsNaN().Select(result.Bits(1<<63), x.Ge(above).Select(result.Bits(largest), result))
}

func fromInt(to isa.Type, i isa.Vec, mode isa.Int) isa.Vec {
	if to.Native() {
		return realFromInt(to, i)
	}
	var x isa.Vec // exact, or close enough that rounding it is rounding i
	switch {
	case i.Type.Size < 4:
		x = i.Widen(isa.Integer(i.Type.Kind, 4)).ToFloat32()
	case i.Type == isa.I32 && to == isa.F16: // Float16 overflows long before float32 rounds.
		x = i.ToFloat32()
	case i.Type == isa.U32 && to == isa.F16:
		x = i.Min(1 << 30).ToFloat32()
	default:
		// No integer is outside float32's normal range.
		wide := int64ToOdd(i.Widen(isa.Integer(i.Type.Kind, 8)))
		x = roundToOddAt(wide, isa.F64.Fraction-isa.F32.Fraction).Narrow(isa.F32).Dense()
	}
	return eachMode(x, mode, func(mode isa.Rounding) isa.Vec { return narrow(x, to, mode).Dense() })
}

// int64ToOdd converts to float64 by halves. A large value first loses its low
// bits by rounding to odd, so that the sum of the halves is exact.
func int64ToOdd(i isa.Vec) isa.Vec {
	u, offset := i.Unsigned(), 0.0
	if i.Type.Kind == isa.Signed {
		u, offset = u.Neg(), 0x1p31
	}
	grid := i.Builder().Const(isa.F64, integerGrid)
	high := u.ShiftRight(32).Or(grid).As(isa.F64).Sub(integerGrid + offset)
	low := u.And(u.Bits(math.MaxUint32))
	low = high.Abs().Ge(0x1p8).Select(roundToOddAt(low, 12), low)
	return high.MulAdd(0x1p32, low.Or(grid).As(isa.F64).Sub(grid))
}

func integerConversions() []shape.Function {
	to := exported("hilo.ToInt", "[I Integer, F Float](dst []I, src []F, mode half.Rounding)",
		shape.Map{Formula: toInt, Widens: true, RareInLoop: true})
	from := exported("hilo.FromInt", "[F Float, I Integer](dst []F, src []I, mode half.Rounding)",
		shape.Map{Formula: fromInt, Widens: true, RareInLoop: true})
	return []shape.Function{withTruncation(to.Function()), from.Function()}
}
