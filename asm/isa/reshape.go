package isa

// joinPairs halves the number of parts of a vector that doesn't fill them.
func (v Vec) joinPairs() Vec {
	result := Vec{b: v.b, Type: v.Type, per: 2 * v.per}
	for i := 0; i < len(v.parts); i += 2 {
		result.parts = append(result.parts, v.b.machine.Join(v.parts[i], v.parts[i+1], v.per*v.Type.Size))
	}
	return result
}

// Join puts that many first lanes of hi after as many of v. Each is one register.
func (v Vec) Join(hi Vec, lanes int) Vec {
	return Vec{b: v.b, Type: v.Type, per: 2 * lanes, parts: []Reg{v.b.machine.Join(v.parts[0], hi.parts[0], lanes*v.Type.Size)}}
}

// Half returns the lower or the upper half of one full register.
func (v Vec) Half(i int) Vec {
	if v.per /= 2; i == 0 {
		return v
	}
	return v.Upper(v.per)
}

// Dense returns v in as few registers as it fits.
func (v Vec) Dense() Vec {
	for len(v.parts) > 1 && v.per < v.b.Lanes(v.Type) {
		v = v.joinPairs()
	}
	return v
}

// Widen converts to a wider type exactly: between integers, or from F16 or F32.
func (v Vec) Widen(to Type) Vec {
	m := v.b.machine
	for v.Type.Size < to.Size {
		from := v.Type
		if to.Size >= 4 && v.per <= v.b.Lanes(I32) && m.Has(WidenBytes, from) {
			v = v.each(Integer(from.Kind, 4), func(i int) Reg { return m.Apply(WidenBytes, from, v.part(i)) })
			continue
		}
		if from == F16 && v.per == v.b.Lanes(from) && m.Has(WidenUpper, from) {
			v = v.bothHalves(F32, func(r Reg) Reg { return m.Widen(from, r) }, WidenUpper)
			continue
		}
		if v.per == v.b.Lanes(from) {
			halves := Vec{b: v.b, Type: from, per: v.per / 2}
			for _, part := range v.parts {
				halves.parts = append(halves.parts, part, m.Upper(part, m.Width()/2))
			}
			v = halves
		}
		wider := map[Type]Type{F16: F32, F32: F64}[from]
		if from.Kind != Float {
			wider = Integer(from.Kind, 2*from.Size)
		}
		v = v.each(wider, func(i int) Reg { return m.Widen(from, v.part(i)) })
	}
	return v.As(to)
}

// WidenHalf converts the lower or the upper half of one full register of F16.
func (v Vec) WidenHalf(i int) Vec {
	if i == 0 || !v.b.Has(WidenUpper, F16) {
		return v.Half(i).Widen(F32)
	}
	return Vec{b: v.b, Type: F32, per: v.per / 2, parts: []Reg{v.b.machine.Apply(WidenUpper, F16, v.parts[0])}}
}

// bothHalves widens full registers, the upper half of each with op.
func (v Vec) bothHalves(to Type, lower func(Reg) Reg, op Op) Vec {
	result := Vec{b: v.b, Type: to, per: v.per / 2}
	for _, part := range v.parts {
		result.parts = append(result.parts, lower(part), v.b.machine.Apply(op, v.Type, part))
	}
	return result
}

// WidenToTop makes U16 the top halves of U32.
func (v Vec) WidenToTop() Vec {
	lower := func(r Reg) Reg { return v.b.machine.Apply(WidenToTop, U16, r) }
	switch {
	case !v.b.Has(WidenToTop, U16):
		return v.Widen(U32).ShiftLeft(16)
	case v.per == v.b.Lanes(U16):
		return v.bothHalves(U32, lower, WidenUpperToTop)
	}
	return v.each(U32, func(i int) Reg { return lower(v.part(i)) })
}

// TryNarrow rounds F64 to F32, or F32 to F16, if one instruction does.
func (v Vec) TryNarrow(mode Rounding) (result Vec, ok bool) {
	result = v.each(map[Type]Type{F64: F32, F32: F16}[v.Type], func(i int) (r Reg) {
		r, ok = v.b.machine.Narrow(v.Type, v.part(i), mode)
		return r
	})
	return result, ok
}

// Narrow converts to a narrower type: integers that all fit it, or F64 to F32
// and F32 to F16, to nearest.
func (v Vec) Narrow(to Type) Vec {
	if v.Type.Kind == Float {
		v, _ = v.TryNarrow(Nearest)
	}
	for v.Type.Size > to.Size {
		v = v.Dense()
		packed := Vec{b: v.b, Type: Integer(v.Type.Kind, v.Type.Size/2), per: v.per * min(2, len(v.parts))}
		for i := 0; i < len(v.parts); i += 2 {
			packed.parts = append(packed.parts, v.b.machine.Pack(v.Type, v.parts[i], v.parts[min(i+1, len(v.parts)-1)]))
		}
		v = packed
	}
	return v.As(to)
}

// ToInt32 truncates F32 numbers in range, and RoundToInt32 rounds them to nearest even.
func (v Vec) ToInt32() Vec      { return v.apply(ToInt32).As(I32) }
func (v Vec) RoundToInt32() Vec { return v.apply(RoundToInt32).As(I32) }

// SaturateToInt32 is ToInt32 for any F32, on a machine that has the operation.
func (v Vec) SaturateToInt32() Vec { return v.apply(SaturateToInt32).As(I32) }

// ToFloat32 converts I32, to nearest.
func (v Vec) ToFloat32() Vec { return v.As(F32).apply(FromInt32) }

// NarrowToInt32 is ToInt32 for F64, and WidenToFloat64 converts I32. A machine may lack their operations.
func (v Vec) NarrowToInt32() Vec {
	return v.each(I32, func(i int) Reg { return v.b.machine.Apply(NarrowToInt32, F64, v.part(i)) })
}

func (v Vec) WidenToFloat64() Vec {
	return v.each(F64, func(i int) Reg { return v.b.machine.Apply(WidenFromInt32, F64, v.part(i)) })
}

// FoldParts folds the hi parts of v onto the lo parts until one register is left.
func (v Vec) FoldParts(op func(lo, hi Vec) Vec) Vec {
	for n := len(v.parts); n > 1; n = len(v.parts) {
		v = Concat(op(v.Slice(0, n/2), v.Slice(n/2, n/2*2)), v.Slice(n/2*2, n))
	}
	return v
}

// Fold folds the hi half of v onto the lo half until lane 0 holds the result.
func (v Vec) Fold(op func(lo, hi Vec) Vec) Vec { return v.FoldTo(1, op) }

// FoldTo is Fold that stops at that many lanes.
func (v Vec) FoldTo(last int, op func(lo, hi Vec) Vec) Vec {
	v = v.FoldParts(op)
	for lanes := v.per / 2; lanes >= last; lanes /= 2 {
		v = op(v, v.Upper(lanes))
	}
	return v
}

// FoldWith is Fold for Add or Mul, whose last steps take only the lanes that count.
func (v Vec) FoldWith(op Op) Vec {
	v = v.FoldParts(func(lo, hi Vec) Vec { return lo.apply(op, hi) })
	for lanes := v.per / 2; lanes > 0; lanes /= 2 {
		v = v.OnFirst(lanes, op, v.Upper(lanes))
	}
	return v
}

// OnFirst applies Add, Mul or Min to that many first lanes of two registers. It may clear the other lanes instead.
func (v Vec) OnFirst(lanes int, op Op, w Vec) Vec {
	return v.each(v.Type, func(int) Reg {
		if m, ok := v.b.machine.(Narrower); ok {
			return m.ApplyLow(max(lanes*v.Type.Size, 16), op, v.Type, v.parts[0], w.parts[0])
		}
		return v.b.machine.Apply(op, v.Type, v.parts[0], w.parts[0])
	})
}

// Upper moves one register's second block of that many lanes to the bottom.
func (v Vec) Upper(lanes int) Vec {
	return v.each(v.Type, func(int) Reg { return v.b.machine.Upper(v.parts[0], lanes*v.Type.Size) })
}

// Transpose swaps the odd blocks of a with the even blocks of b, where each is
// one full register and a block has that many lanes.
func Transpose(a, b Vec, lanes int) (Vec, Vec) {
	if lanes*a.Type.Size == 1 { // x86 has no shuffle for it.
		x, y := a.Regroup(U16), b.Regroup(U16)
		return x.And(0xff).Or(y.ShiftLeft(8)).Regroup(a.Type), y.And(0xff00).Or(x.ShiftRight(8)).Regroup(a.Type)
	}
	x, y := a.b.machine.Transpose(a.parts[0], b.parts[0], lanes*a.Type.Size)
	a.parts, b.parts = []Reg{x}, []Reg{y}
	return a, b
}

// Zip alternates the blocks of a and b among each 16 bytes, on a machine that has ZipLow. A block has that many lanes.
func Zip(a, b Vec, lanes int) (low, high Vec) {
	return ZipHalf(a, b, lanes, 0), ZipHalf(a, b, lanes, 1)
}

// ZipHalf is the first or the second result of Zip.
func ZipHalf(a, b Vec, lanes, half int) Vec {
	block := Integer(Unsigned, lanes*a.Type.Size)
	return a.Regroup(block).apply([]Op{ZipLow, ZipHigh}[half], b.Regroup(block)).Regroup(a.Type)
}

// FoldEach folds as many registers as t has lanes, each as Fold would, and
// returns register i's result in lane i. One fold's work serves all of them.
func (b *Builder) FoldEach(t Type, register func(i int) Vec, op func(lo, hi Vec) Vec) Vec {
	var fold func(first, step int) Vec
	fold = func(first, step int) Vec {
		if step == b.Lanes(t) {
			return register(first)
		}
		return op(Transpose(fold(first, 2*step), fold(first+step, 2*step), step))
	}
	return fold(0, 1)
}
