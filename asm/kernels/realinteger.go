package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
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
	if convertsToInt32(b, to, x.Type) {
		return wholeToInt32(eachMode(x, mode, x.Round))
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

// convertsToInt32 reports whether one instruction does the conversion, at least for numbers in range.
func convertsToInt32(b *isa.Builder, to, from isa.Type) bool {
	return to == isa.I32 && (from == isa.F32 || from == isa.F64 && b.Has(isa.NarrowToInt32, isa.F64))
}

// bareInt32 truncates. For a NaN or a number out of range, x86 gives the lowest integer.
func bareInt32(x isa.Vec) isa.Vec {
	if x.Type == isa.F32 {
		return x.ToInt32()
	}
	return x.NarrowToInt32().Dense()
}

// suspect is set somewhere if any of bareInt32's results may be wrong.
func suspect(bare isa.Vec) isa.Mask { return bare.FoldParts(extreme(isa.Low)).Eq(math.MinInt32) }

// saturatedInt32 truncates any values.
func saturatedInt32(x isa.Vec) isa.Vec {
	switch {
	case x.Type == isa.F64: // What is too low converts to the lowest integer anyway.
		return bareInt32(x.And(x.Eq(x).Lanes()).Quick(isa.Low, x.Const(math.MaxInt32)))
	case x.Builder().Has(isa.SaturateToInt32, isa.F32):
		return x.SaturateToInt32()
	}
	return x.ToInt32().Xor(x.Ge(0x1p31).Lanes()).And(x.Eq(x).Lanes())
}

// wholeToInt32 converts first, and looks afterwards.
func wholeToInt32(x isa.Vec) isa.Vec {
	b := x.Builder()
	if b.Has(isa.SaturateToInt32, x.Type) {
		return saturatedInt32(x)
	}
	bare := bareInt32(x)
	return b.Either("beyond", suspect(bare), func() isa.Vec { return bare }, func() isa.Vec { return saturatedInt32(x) })
}

// truncateToInt32 is the loop for Go's own conversion, the commonest. It stores what the bare instruction gives, and looks for
// a suspect result only after a long run, which rules out working in place. If there is one, more may
// follow. So that run again, and the rest, take the longer formula, which has no branch.
func truncateToInt32(b *isa.Builder) {
	dst, src, n := b.Arg("dst"), b.Arg("src"), b.Arg("n")
	if !b.Has(isa.SaturateToInt32, src.Elem) {
		const chains, longestRun = 4, 512
		rest, one := b.Label("any_values"), b.Whole(src.Elem, 1)
		step, lowest := chains*b.Lanes(isa.I32), b.Const(isa.I32, 0).Repeat(chains)
		b.JumpIf(dst.Eq(src), rest)
		b.While("runs", n.Ge(step), func() {
			run := n.And(-step)
			b.If("long", run.Gt(longestRun), func() { run.Set(b.Int(longestRun)) })
			to, from, end := dst.Copy(), src.Copy(), dst.AddElements(run)
			b.HotWhile("in_range", to.Lt(end), func() {
				for i := range step / one.Lanes {
					bare, chain := bareInt32(from.Load(i*one.Lanes, one)), lowest.Part(i%chains)
					to.Store(i*one.Lanes, one, bare)
					chain.Set(chain.OnFirst(one.Lanes, isa.Min, bare))
				}
				to.IncElements(step)
				from.IncElements(step)
			})
			b.JumpIfAny(suspect(lowest), rest)
			dst.Set(to)
			src.Set(from)
			n.Set(n.Sub(run))
		})
		b.Mark(rest)
	}
	shape.Sweep(b, n, b.Whole(src.Elem, 4), []isa.Int{dst, src}, func(s isa.Span) { dst.Store(0, s, saturatedInt32(src.Load(0, s))) })
}

// withTruncation puts truncateToInt32 before the general loop of ToInt.
func withTruncation(f shape.Function) shape.Function {
	general := f.Body
	f.Body = func(b *isa.Builder) {
		if convertsToInt32(b, b.TypeOf("dst"), b.TypeOf("src")) {
			b.If("truncate", b.Arg("mode").Eq(int(isa.TowardZero)), func() {
				truncateToInt32(b)
				b.Return()
			})
		}
		general(b)
	}
	return f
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
