package isa

import "iter"

// This file has the instructions of exact matrix products of any bytes. Sums wrap, and nothing saturates.
//
// The right side is unsigned bytes. Each 32-bit lane has a column's next four, which are a group.
// The left side is prepared in the type that LeftType names, and a row's group is shared by all the lanes.

// LeftType is the type in which the machine multiplies the left side: I8, U8 or I16.
func (b *Builder) LeftType() Type {
	switch {
	case b.Has(DotBytes, I32):
		return I8
	case b.Has(MulLow, U16):
		return U8
	}
	return I16
}

// ByteSumRegisters is how many registers hold a register's worth of a [ByteTile]'s sums.
func (b *Builder) ByteSumRegisters() int {
	if b.LeftType() == U8 && !b.Has(DotBytesLane, U32) {
		return 2
	}
	return 1
}

// EvenThenOdd orders each group of a left side of I16 as a [ByteTile] reads it: elements 0 and 2, and then 1 and 3.
func (v Vec) EvenThenOdd() Vec {
	order := Vec{b: v.b, Type: v.Type, pattern: "\x00\x01\x04\x05\x02\x03\x06\x07\x08\x09\x0c\x0d\x0a\x0b\x0e\x0f"}
	return v.applyTo(U8, LookUp, order)
}

// EvenAndOdd returns the even and the odd bytes of v as 16-bit integers, two in each of v's lanes.
func (v Vec) EvenAndOdd() (even, odd Vec) {
	pairs := v.Regroup(U16)
	return pairs.And(0xff).Regroup(v.Type), pairs.ShiftRight(8).Regroup(v.Type)
}

// MulPairs multiplies the signed 16-bit halves of I32 lanes, and adds each lane's two products. It needs a LeftType of I16.
func (v Vec) MulPairs(w any) Vec { return v.applyTo(I32, MulPairs, w) }

// AddElements adds the elements of v, which has the LeftType, to any lanes of a sum of I32.
func (v Vec) AddElements(sum Vec) Vec {
	lanes := v.Regroup(I32)
	switch v.Type {
	case I8:
		return v.Const(1).Regroup(I32).apply(DotBytes, lanes, sum)
	case U8:
		return lanes.applyTo(U16, WidenPairs).applyTo(U32, WidenAddPairs, sum)
	}
	return sum.Add(lanes.MulPairs(v.Const(1).Regroup(I32)))
}

// Interleave alternates the first 16 bytes of v and w, which are unsigned, and returns that in two registers.
func (v Vec) Interleave(w Vec) (low, high Vec) {
	return v.apply(InterleaveLow, w), v.apply(InterleaveHigh, w)
}

// spread gives each lane of I32 a neighbour of zero, for instructions that leave a sum in two lanes. gathered adds the two.
func (v Vec) spread() Vec { return v.Unsigned().Widen(U64).Regroup(I32) }

func (v Vec) gathered() Vec {
	var parts []Vec
	for i := 0; i < len(v.parts); i += 2 {
		parts = append(parts, v.Part(i).applyTo(I32, AddPairs, v.Part(i+1)))
	}
	return Concat(parts...)
}

// A ByteTile is the running sums of some rows and columns.
type ByteTile struct {
	b     *Builder
	rows  []Vec
	parts int // of columns, in registers of I32
}

// ByteTile takes over a variable of I32 for each row, from which its sums start.
func (b *Builder) ByteTile(starts []Vec) ByteTile {
	t := ByteTile{b: b, parts: starts[0].Parts()}
	for _, start := range starts {
		if b.ByteSumRegisters() == 2 {
			start = start.ByParts(1, Vec.spread)
		}
		t.rows = append(t.rows, start)
	}
	return t
}

// Sums returns a variable for each row.
func (t ByteTile) Sums() (rows []Vec) {
	for _, row := range t.rows {
		if t.b.ByteSumRegisters() == 2 {
			row = row.gathered()
		}
		rows = append(rows, row)
	}
	return rows
}

// Left is where a tile's left side is. Its rows lie RowBytes apart.
type Left struct {
	At       Int
	RowBytes int
}

func (l Left) words() Int              { return l.At.To(I32) }
func (l Left) index(row, word int) int { return row*l.RowBytes/4 + word }
func (l Left) word(row, word int) Vec  { return l.words().Broadcast(l.index(row, word)) }

// pairs returns the even and the odd elements of a group of I16.
func (l Left) pairs(row, group int) [2]Vec {
	return [2]Vec{l.word(row, 2*group), l.word(row, 2*group+1)}
}

// outer sets each register of t from its row's and its part's operands. Only one side's stay in registers: the shorter.
func outer[L, R any](t ByteTile, left func(row int) L, right func(part int) R, update func(sum Vec, l L, r R) Vec) {
	lefts, rights := map[int]L{}, map[int]R{}
	step := func(row, part int) {
		if _, loaded := rights[part]; !loaded {
			rights[part] = right(part)
		}
		if _, loaded := lefts[row]; !loaded {
			lefts[row] = left(row)
		}
		sum := t.rows[row].Part(part)
		sum.Set(update(sum, lefts[row], rights[part]))
	}
	for i := range len(t.rows) * t.parts {
		if t.parts <= len(t.rows) && !t.b.Has(DotBytesLane, U32) {
			step(i/t.parts, i%t.parts)
		} else {
			step(i%len(t.rows), i/len(t.rows))
		}
	}
}

// Add takes one group, or four. right loads a register of I32.
func (t ByteTile) Add(groups int, left Left, right func(group, part int) Vec) {
	lanes := make([]Vec, len(t.rows)) // each row's groups, where an instruction can pick one
	for g := range groups {
		column := func(part int) Vec { return right(g, part) }
		switch {
		case t.b.LeftType() == I8:
			outer(t, func(row int) Vec { return left.word(row, g) }, column, func(sum, x, w Vec) Vec { return w.apply(DotBytes, x, sum) })
		case t.b.LeftType() == I16:
			t.addInPairs(left, g, column)
		case t.b.Has(DotBytesLane, U32):
			load := func(row int) Vec {
				if g == 0 {
					lanes[row] = left.words().Load(left.index(row, 0), Span{Parts: 1, Lanes: groups})
				}
				return lanes[row]
			}
			outer(t, load, column, func(sum, x, w Vec) Vec { return w.applyLane(U32, DotBytesLane, x, g, sum) })
		default:
			t.addWidening(left, g, column)
		}
	}
}

func (t ByteTile) addInPairs(left Left, group int, right func(part int) Vec) {
	widened := func(part int) (w [2]Vec) {
		w[0], w[1] = right(part).EvenAndOdd()
		return w
	}
	outer(t, func(row int) [2]Vec { return left.pairs(row, group) }, widened, func(sum Vec, x, w [2]Vec) Vec {
		return sum.Add(w[0].MulPairs(x[0])).Add(w[1].MulPairs(x[1]))
	})
}

// addWidening gives each product 16 bits. It multiplies for all the rows before it adds, for cores that run in order.
func (t ByteTile) addWidening(left Left, group int, right func(part int) Vec) {
	var x []Vec
	for row := range t.rows {
		x = append(x, left.word(row, group))
	}
	for part := range t.parts {
		w := right(part)
		for half, multiply := range []Op{MulLow, MulHigh} {
			var products []Vec
			for row := range t.rows {
				products = append(products, w.applyTo(U16, multiply, x[row]))
			}
			for row, product := range products {
				sum := t.rows[row].Part(2*part + half)
				sum.Set(product.applyTo(U32, WidenAddPairs, sum))
			}
		}
	}
}

// AddCrossed takes a group with half the multiplications, by Winograd's inner product of 1968. It needs a LeftType of I16,
// one row or an even number, and a right side that is already its even and odd elements. With x and w in those pairs, it adds
//
//	(x.even + w.odd) · (x.odd + w.even) = x · w + x.even · x.odd + w.even · w.odd
//
// and the caller takes the last two terms out, once for each row and column. That is as many instructions as Add's, but
// CPUs have more adders than multipliers: Zen 1, Zen 2 and Haswell have three to one.
func (t ByteTile) AddCrossed(left Left, group int, right func(part, parity int) Vec) {
	together := min(len(t.rows), 2) // rows, whose steps alternate
	var x [][2]Vec
	for row := range t.rows {
		x = append(x, left.pairs(row, group))
	}
	for part := range t.parts {
		even := right(part, 0)
		for row := 0; row < len(t.rows); row += together {
			var first, second, sums []Vec
			for i := row; i < row+together; i++ {
				first, sums = append(first, even.applyTo(I16, Add, x[i][1])), append(sums, t.rows[i].Part(part))
			}
			for i := row; i < row+together; i++ { // Each addition reads memory itself, which saves an instruction for one more load.
				second = append(second, right(part, 1).applyTo(I16, Add, x[i][0]))
			}
			sum := Concat(sums...)
			sum.Set(sum.Add(Concat(first...).MulPairs(Concat(second...))))
		}
	}
}

// LaneSums is running sums in which each lane has bytes and weights of its own, as in a depthwise convolution.
type LaneSums struct {
	sums   Vec
	spread bool
}

// LaneSums takes over a variable of I32, from which the sums start.
func (v Vec) LaneSums() LaneSums {
	if v.b.Has(MulPairs, I32) {
		return LaneSums{sums: v}
	}
	return LaneSums{v.spread(), true}
}

// Sums returns a variable.
func (s LaneSums) Sums() Vec {
	if s.spread {
		return s.sums.gathered()
	}
	return s.sums
}

// Add adds first[i] and second[i] to lane i, times the two signed 16-bit halves of weights[i].
// Signed bytes count as 128 more than they are.
func (s LaneSums) Add(span Span, first, second, weights Int) {
	b, one := first.b, Span{Parts: 1, Lanes: span.Lanes}
	for part, x := range zipped(span, first, second) {
		if first.Elem.Kind == Signed {
			x = x.Xor(0x00800080)
		}
		w := weights.Load(part*span.Lanes, one)
		switch sum := s.sums.Part(part); {
		case s.spread:
			for half, op := range []Op{MulAddLow, MulAddHigh} {
				sum = s.sums.Part(2*part + half)
				sum.Set(x.apply(op, w, sum))
			}
		case b.Has(MulAddPairs, I32):
			sum.Set(x.apply(MulAddPairs, w, sum))
		default:
			sum.Set(sum.Add(x.MulPairs(w)))
		}
	}
}

// zipped yields each register of I32 of a span, as a [ByteZipper] fills it.
func zipped(span Span, first, second Int) iter.Seq2[int, Vec] {
	b := first.b
	first, second = first.To(U8), second.To(U8)
	zipper, canZip := b.machine.(ByteZipper)
	return func(yield func(int, Vec) bool) {
		for part := 0; part < span.Parts; {
			var v Vec
			switch at := part * span.Lanes; {
			case canZip && span.Count == nil:
				v = Vec{b: b, Type: I32, per: span.Lanes, parts: []Reg{zipper.LoadZipped(first.at(at), second.at(at))}}
			case span.Parts > 1:
				two := Span{Parts: 1, Lanes: 2 * span.Lanes}
				v = first.Load(at, two).apply(InterleaveLow, second.Load(at, two))
				v.per = b.Lanes(U8)
				v = v.Widen(U16).Regroup(I32)
			default:
				v = first.Load(0, span).Widen(U32).Or(second.Load(0, span).Widen(U32).ShiftLeft(16)).As(I32)
			}
			for i := range v.Parts() {
				if !yield(part, v.Part(i)) {
					return
				}
				part++
			}
		}
	}
}
