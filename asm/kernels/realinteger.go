package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
)

// This file converts float32 and float64 to integers and back.

// Added to a whole number below smallInteger in magnitude, signedGrid leaves that number in the sum's low bits.
const (
	signedGrid   = 1.5 * integerGrid
	smallInteger = integerGrid / 2
)

func smallToInt64(x isa.Vec) isa.Vec {
	return x.Add(signedGrid).Signed().Sub(x.Const(signedGrid).Signed())
}

func smallFromInt64(i isa.Vec) isa.Vec {
	grid := i.Builder().Const(isa.F64, signedGrid)
	return i.Add(grid.As(i.Type)).As(isa.F64).Sub(grid)
}

func realToInt(to isa.Type, x isa.Vec, mode isa.Int) isa.Vec {
	b := x.Builder()
	if to == isa.I32 && (x.Type == isa.F32 || b.Has(isa.NarrowToInt32, isa.F64)) {
		return realToInt32(x, mode)
	}
	if x = eachMode(x, mode, x.Round); to != isa.I64 {
		return wholeToInt(to, x)
	}
	// As integers, the magnitudes of NaNs are the largest.
	large := x.Abs().Signed().Gt(x.Const(smallInteger / 2).Signed())
	return b.Either("large", large,
		func() isa.Vec { return smallToInt64(x.Widen(isa.F64)) },
		func() isa.Vec { return x.ByParts(1, func(x isa.Vec) isa.Vec { return wholeToInt(to, x) }) })
}

// realToInt32 converts first, and looks afterwards. For a NaN or a number out of
// range, NEON's instruction gives what is wanted, and x86's the lowest integer.
func realToInt32(x isa.Vec, mode isa.Int) isa.Vec {
	b, x := x.Builder(), x.Copy()
	b.Seldom("round", mode.Ne(int(isa.TowardZero)), func() { x.Set(eachMode(x, mode, x.Round)) })
	var bare isa.Vec
	if x.Type == isa.F32 {
		bare = x.ToInt32()
	} else {
		bare = x.NarrowToInt32().Dense()
	}
	lowest := bare.FoldParts(func(lo, hi isa.Vec) isa.Vec { return lo.Min(hi) })
	return b.Either("beyond", lowest.Eq(math.MinInt32), func() isa.Vec { return bare }, func() isa.Vec {
		if x.Type == isa.F64 {
			return limit(x.And(x.Eq(x).Lanes()), math.MinInt32, math.MaxInt32).NarrowToInt32().Dense()
		}
		return x.Ge(0x1p31).Select(bare.Const(math.MaxInt32), bare).And(x.Eq(x).Lanes())
	})
}

// realFromInt rounds to nearest.
func realFromInt(to isa.Type, i isa.Vec) isa.Vec {
	b := i.Builder()
	if i.Type.Size < 4 {
		i = i.Widen(isa.Integer(i.Type.Kind, 4)).Signed()
	}
	switch {
	case i.Type == isa.I32 && to == isa.F32:
		return i.ToFloat32()
	case i.Type == isa.I32 && b.Has(isa.WidenFromInt32, isa.F64):
		return i.WidenToFloat64()
	case i.Type.Size == 4:
		return narrow(smallFromInt64(i.Widen(isa.Integer(i.Type.Kind, 8))), to, isa.Nearest).Dense()
	case to == isa.F64:
		return int64ToNearest(i)
	case i.Type == isa.U64:
		return int64ToOdd(i).Narrow(to).Dense()
	}
	shifted := i.Add(smallInteger).Unsigned().FoldParts(orLanes)
	return b.Either("large", shifted.ShiftRight(isa.F64.Fraction).Signed().Gt(0),
		func() isa.Vec { return smallFromInt64(i) },
		func() isa.Vec { return i.ByParts(1, int64ToOdd) }).Narrow(to).Dense()
}

// int64ToNearest makes each 32-bit half the fraction of a float64. Only the last addition rounds.
func int64ToNearest(i isa.Vec) isa.Vec {
	b, u, highGrid := i.Builder(), i.Unsigned(), 0x1p32*integerGrid
	if i.Type.Kind == isa.Signed {
		highGrid += 0x1p63 // Its bit flips the sign's, which adds as much to i.
	}
	high := u.ShiftRight(32).As(isa.F64).Xor(highGrid).Sub(highGrid + integerGrid)
	return high.Add(u.And(u.Bits(math.MaxUint32)).Or(b.Const(isa.F64, integerGrid)).As(isa.F64))
}
