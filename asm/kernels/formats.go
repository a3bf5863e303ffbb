package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// widen converts any narrow format to float32, exactly. It leaves F32 and F64 alone.
func widen(x isa.Vec) isa.Vec {
	switch x.Type {
	case isa.F16:
		return x.Widen(isa.F32)
	case isa.BF16:
		return x.Unsigned().WidenToTop().As(isa.F32)
	case isa.E5M2: // the top half of a Float16
		return widen(x.Unsigned().Widen(isa.U16).ShiftLeft(8).As(isa.F16))
	case isa.E4M3:
		// Moved under a Float16's top exponent bit, the value is 256 times too
		// small. Only a NaN carries into that bit when one is added.
		const top = 0x4000
		h := x.Signed().Widen(isa.I16).ShiftLeft(7).And(^top)
		return widen(h.Or(h.Add(1 << 7).And(top)).As(isa.F16)).Mul(256)
	}
	return x
}

// narrow rounds F32 or F64 to any format no wider, once. The 8-bit formats round only to nearest.
func narrow(x isa.Vec, to isa.Type, mode isa.Rounding) isa.Vec {
	switch {
	case x.Type == to:
		return x
	case x.Type.Size == 2*to.Size && to != isa.BF16:
		return narrowDirected(x, to, mode)
	case x.Type == isa.F64 && to != isa.BF16 && mode == isa.Nearest:
		// Outside float32's normal range, these formats are at zero or infinity anyway.
		return narrow(roundToOddAt(x, isa.F64.Fraction-isa.F32.Fraction).Narrow(isa.F32).Dense(), to, mode)
	case x.Type == isa.F64:
		return narrow(narrowToOdd(x), to, mode)
	case to == isa.BF16:
		return narrowToBF16(x, mode)
	}
	return narrowToFP8(x, to)
}

// roundToOddAt clears that many low bits, and sets the next one if any was set.
// A later rounding, two or more bits further up, then gives what one rounding would.
func roundToOddAt(x isa.Vec, bits int) isa.Vec {
	u, low := x.Unsigned(), x.Bits(1<<bits-1)
	return u.Or(u.And(low).Add(low)).And(x.Bits(^uint64(1<<bits - 1))).As(x.Type)
}

// narrowToOdd converts F64 to F32 with the same property, over the whole range.
func narrowToOdd(x isa.Vec) isa.Vec {
	near := x.Narrow(isa.F32)
	back := near.Widen(isa.F64)
	away, exact := back.Abs().Gt(x.Abs()).Lanes().Narrow(isa.I32), back.Eq(x).Lanes().Narrow(isa.I32)
	return near.Signed().Add(away).Or(exact.Add(1)).As(isa.F32)
}

// narrowDirected converts F64 to F32, or F32 to F16. Where no instruction has
// the direction, it rounds to nearest and steps back if that went the wrong way.
func narrowDirected(x isa.Vec, to isa.Type, mode isa.Rounding) isa.Vec {
	if result, ok := x.TryNarrow(mode); ok {
		return result
	}
	near := x.Narrow(to)
	back := near.Widen(x.Type)
	var step isa.Vec // in magnitude
	switch mode {
	case isa.TowardZero:
		step = back.Abs().Gt(x.Abs()).Lanes()
	case isa.Down:
		negative := x.SignMask()
		step = back.Gt(x).Lanes().Xor(negative).Sub(negative)
	case isa.Up:
		negative := x.SignMask()
		step = negative.Sub(back.Lt(x).Lanes().Xor(negative))
	}
	return near.Signed().Add(step.Narrow(near.Signed().Type)).As(to)
}

func narrowToBF16(x isa.Vec, mode isa.Rounding) isa.Vec {
	return roundToTopHalf(x, mode).Or(x.IsNaN().Lanes()).ShiftRight(16).Narrow(isa.BF16)
}

// roundToTopHalf adds whatever carries into the top half when the magnitude should grow.
func roundToTopHalf(x isa.Vec, mode isa.Rounding) isa.Vec {
	switch u := x.Unsigned(); mode {
	case isa.Nearest:
		return u.Add(u.ShiftRight(16).And(1)).Add(0x7fff)
	case isa.Down:
		return u.Add(x.SignMask().Unsigned().ShiftRight(16))
	case isa.Up:
		return u.Add(u.Const(0xffff).AndNot(x.SignMask()))
	}
	return x.Unsigned()
}

const topHalf = 0xffff0000

// splitBF16 widens the even or the odd elements, with one instruction and no shuffle.
func splitBF16(x isa.Vec, odd bool) isa.Vec {
	if odd {
		return x.Regroup(isa.U32).And(topHalf).As(isa.F32)
	}
	return x.Regroup(isa.U32).ShiftLeft(16).As(isa.F32)
}

// inFloat32 applies f to operands of one type, halves as float32, and rounds the result to that type.
//
// BFloat16 is split into its even and its odd elements.
// Its NaNs need no care: the low half of any that f can give is zero.
func inFloat32(f func(x ...isa.Vec) isa.Vec, operands ...isa.Vec) isa.Vec {
	t, wide := operands[0].Type, make([]isa.Vec, len(operands))
	for i, x := range operands {
		switch {
		case t != isa.BF16:
			wide[i] = widen(x)
		case x.Uniform():
			wide[i] = splitBF16(x, true)
		default:
			wide[i] = isa.Concat(splitBF16(x, false), splitBF16(x, true))
		}
	}
	if t != isa.BF16 {
		return narrow(f(wide...), t, isa.Nearest)
	}
	y := roundToTopHalf(f(wide...), isa.Nearest)
	even, odd := y.Slice(0, y.Parts()/2), y.Slice(y.Parts()/2, y.Parts())
	return even.ShiftRight(16).Or(odd.And(topHalf)).Regroup(t)
}

// mapInFloat32 is the map of a formula that uses inFloat32.
func mapInFloat32(formula any) shape.Map {
	return shape.Map{Formula: formula, Widens: true, SplitsBF16: true}
}

// narrowToFP8 lets the adder round: a float whose last place is the format's,
// added to the magnitude, counts those places in its low bits, subnormals included.
func narrowToFP8(x isa.Vec, to isa.Type) isa.Vec {
	dropped := isa.F32.Fraction - to.Fraction
	lowestExponent := isa.F32.Bias() + 1 - to.Bias()
	// One place above the largest value lies E4M3's NaN, and E5M2's Inf. Two more up is its NaN.
	place := math.Ldexp(1, math.Ilogb(to.Largest())-to.Fraction)
	magnitude, nan := x.Abs(), to.Largest()+place
	if to == isa.E5M2 {
		magnitude, nan = x.Const(nan).Quick(isa.Low, magnitude), 1.5*nan
	}
	magnitude = magnitude.Signed().Min(x.Const(nan).Signed()) // As integers, NaNs are the largest.
	exponent := magnitude.And(x.Bits(isa.F32.InfBits())).Max(lowestExponent << isa.F32.Fraction)
	rebias := -lowestExponent << to.Fraction & 0xff // even, so it leaves ties alone
	places := magnitude.As(isa.F32).Add(exponent.Add(dropped<<isa.F32.Fraction | rebias).As(isa.F32))
	code := places.Unsigned().Add(exponent.ShiftRight(dropped))
	return code.And(0x7f).Or(x.Unsigned().ShiftRight(24).And(0x80)).Narrow(to)
}

// limit keeps a native float within lo and hi. A NaN stays a NaN.
func limit(x isa.Vec, lo, hi float64) isa.Vec {
	return x.Const(hi).Quick(isa.Low, x.Const(lo).Quick(isa.High, x))
}
