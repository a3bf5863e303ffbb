package isa

import "math/bits"

// This file counts in 32-bit lanes over whole registers of bytes. Only the total of all lanes means anything.

// MultipliesBytes reports whether [Factor.AddProducts] takes bytes of those two types.
func (b *Builder) MultipliesBytes(x, y Type) bool {
	switch {
	case b.Has(DotBytes, I32):
		return x != y
	case b.Has(MulLow, I16):
		return x == y
	}
	return true
}

// FlipSign returns unsigned bytes less 128 as signed ones, and signed bytes plus 128 as unsigned ones.
func (v Vec) FlipSign() Vec { return v.Neg().As(v.Type.OtherSign()) }

// OtherSign is the integer type of the same size and the other kind.
func (t Type) OtherSign() Type { return Integer(Signed+Unsigned-t.Kind, t.Size) }

// Distance returns |v - w| of bytes, unsigned.
func (v Vec) Distance(w Vec) Vec {
	if v.b.Has(Distance, v.Type) {
		return v.apply(Distance, w).Unsigned()
	}
	return v.Max(w).Sub(v.Min(w)).Unsigned()
}

// A Factor is bytes, with whatever all their products can share.
type Factor struct{ bytes, even, odd Vec }

func (v Vec) Factor() Factor {
	f := Factor{bytes: v}
	if v.b.Has(DotBytes, I32) || v.b.Has(MulLow, I16) {
		return f
	}
	pairs := v.Regroup(Integer(v.Type.Kind, 2))
	if f.odd = pairs.ShiftRight(8); v.Type.Kind == Unsigned {
		f.even = pairs.And(0xff)
	} else {
		f.even = pairs.Const(1).applyTo(I16, MulPairs, pairs)
	}
	return f
}

// AddProducts adds the exact products of f and g to a sum of I32.
func (f Factor) AddProducts(g Factor, sum Vec) Vec {
	b, kind, x, y := sum.b, f.bytes.Type.Kind, f.bytes.Regroup(I32), g.bytes.Regroup(I32)
	switch {
	case !b.MultipliesBytes(f.bytes.Type, g.bytes.Type):
		panic("no products of " + f.bytes.Type.Name + " and " + g.bytes.Type.Name)
	case b.Has(DotBytes, I32) && kind == Signed:
		return y.apply(DotBytes, x, sum)
	case b.Has(DotBytes, I32):
		return x.apply(DotBytes, y, sum)
	case b.Has(DotLikeBytes, I32):
		return x.applyTo(Integer(kind, 4), DotLikeBytes, y, sum)
	case b.Has(MulLow, I16):
		for _, op := range []Op{MulLow, MulHigh} {
			sum = x.applyTo(Integer(kind, 2), op, y).applyTo(Integer(kind, 4), WidenAddPairs, sum)
		}
		return sum
	}
	return sum.Add(f.even.applyTo(I32, MulPairs, g.even).Regroup(I32).Add(f.odd.applyTo(I32, MulPairs, g.odd).Regroup(I32)))
}

// AddBitCount adds the number of bits that are set in v to a sum of I32.
func (v Vec) AddBitCount(sum Vec) Vec {
	switch v = v.Regroup(I32); {
	case v.b.Has(CountBits, I32):
		return sum.Add(v.apply(CountBits))
	case v.b.Has(DotLikeBytes, I32):
		return v.applyTo(U8, CountBits).applyTo(U32, DotLikeBytes, 0x01010101, sum)
	case v.b.Has(CountBits, U8):
		return v.applyTo(U8, CountBits).applyTo(U16, WidenPairs).applyTo(U32, WidenAddPairs, sum)
	}
	// One nibble's count is looked up as above 4 and the other's as below, so that their distance is their sum.
	var above, below [16]byte
	for i := range above {
		count := byte(bits.OnesCount(uint(i)))
		above[i], below[i] = 4+count, 4-count
	}
	low, high := v.And(0x0f0f0f0f).Regroup(U8), v.ShiftRight(4).And(0x0f0f0f0f).Regroup(U8)
	return sum.Add(low.LookUp(above).applyTo(U64, SumDistances, high.LookUp(below)).Regroup(I32))
}

// AddEntry adds a table's entry to the first lane of a sum of F32. The other lanes may change.
func (x Int) AddEntry(index Int, sum Vec) Vec {
	return sum.each(F32, func(int) Reg { return x.b.machine.AddIndexed(sum.parts[0], x.reg, index.reg) })
}
