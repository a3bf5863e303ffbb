package isa

// Mask holds a truth value for each lane.
type Mask struct {
	shape Vec
	parts []Reg
}

func (v Vec) compare(r Relation, w Vec) Mask {
	if v.Type.Kind == Unsigned && r != Eq {
		return v.Neg().Signed().compare(r, w.Neg().Signed())
	}
	operands := []Vec{v, w}
	result := align(operands).each(v.Type, func(i int) Reg {
		return v.b.machine.Compare(r, v.Type, operands[0].part(i), operands[1].part(i))
	})
	return Mask{result, result.parts}
}

// The comparisons are false for a NaN.

func (v Vec) Eq(w any) Mask { return v.compare(Eq, v.operand(w)) }
func (v Vec) Lt(w any) Mask { return v.compare(Lt, v.operand(w)) }
func (v Vec) Le(w any) Mask { return v.compare(Le, v.operand(w)) }
func (v Vec) Gt(w any) Mask { return v.operand(w).As(v.Type).compare(Lt, v) }
func (v Vec) Ge(w any) Mask { return v.operand(w).As(v.Type).compare(Le, v) }

// Unordered is set where either of two native floats is NaN.
func (v Vec) Unordered(w Vec) Mask { return v.compare(Unordered, w) }

// IsNaN works on halves too.
func (v Vec) IsNaN() Mask {
	if v.Type.Native() {
		return v.compare(Unordered, v)
	}
	return v.Signed().Abs().Gt(v.Bits(v.Type.InfBits()))
}

func (m Mask) combine(op Op, n Mask) Mask {
	result := m.shape.each(m.shape.Type, func(i int) Reg {
		return m.shape.b.machine.CombineMasks(op, m.parts[i], n.parts[i])
	})
	return Mask{result, result.parts}
}

func (m Mask) And(n Mask) Mask { return m.combine(And, n) }
func (m Mask) Or(n Mask) Mask  { return m.combine(Or, n) }

// Lanes returns -1 where m is set, and 0 elsewhere.
func (m Mask) Lanes() Vec {
	return m.shape.each(m.shape.Type, func(i int) Reg {
		return m.shape.b.machine.MaskLanes(m.shape.Type, m.parts[i])
	}).Signed()
}

// Select returns yes where m is set, and no elsewhere.
func (m Mask) Select(yes, no Vec) Vec {
	operands := []Vec{m.shape, yes, no}
	shape := align(operands)
	if m.shape.per != 0 && m.shape.per != shape.per {
		panic("mask and values differ in shape")
	}
	return shape.each(yes.Type, func(i int) Reg {
		return shape.b.machine.Select(yes.Type, m.parts[min(i, len(m.parts)-1)], operands[1].part(i), operands[2].part(i))
	})
}

// FirstLanes is set in the first count lanes of one register of type t.
func (b *Builder) FirstLanes(t Type, count Int) Mask {
	t = Integer(Signed, t.Size)
	return count.Splat(t).Repeat(1).Gt(b.Sequence(t, b.Lanes(t), func(lane int) uint64 { return uint64(lane) }))
}

// Bytes is Lanes, narrowed to I8. Where packing keeps to the halves of a register, a whole result is put in order once, at the end.
func (m Mask) Bytes() Vec {
	v := m.Lanes()
	b, size := v.b, v.Type.Size
	if !b.Has(PackWithin, I32) || size < 4 || v.Span().Elements() != b.Width() {
		return v.Narrow(I8)
	}
	for len(v.parts) > 1 {
		from := I32 // Both halves of a 64-bit lane are alike.
		if len(v.parts) == 2 {
			from = I16
		}
		var packed []Vec
		for i := 0; i < len(v.parts); i += 2 {
			packed = append(packed, v.Part(i).applyTo(from, PackWithin, v.Part(i+1)))
		}
		v = Concat(packed...)
	}
	fromEachHalfInTurn := b.Sequence(I32, b.Lanes(I32), func(i int) uint64 { return uint64(i/2 + i%2*4) })
	v = fromEachHalfInTurn.AsOrder().Apply(v.Regroup(I32)).Regroup(I8)
	if size == 8 { // Then the halves took turns in pairs of bytes.
		v = v.applyTo(U8, LookUp, b.Sequence(U8, b.Width(), func(i int) uint64 { return uint64(i&9 | i&2<<1 | i&4>>1) }))
	}
	return v
}
