package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// This file has the product of many rows with weights that fill a byte, on a machine where isa.Dot.Crosses.
// Both sides are widened to 16 bits, and isa.ByteTile.AddCrossed multiplies them. The dot products are exact, so the bits are the same.

// fewestWidenedRows repay the widening of the weights.
const fewestWidenedRows = 8

// storeCrossed writes a block of x to a record, in the room of its two digits. The record's start is minus the sum of what it returns.
func storeCrossed(record isa.Int, codes isa.Vec, center int) isa.Vec {
	narrow := codes.Narrow(isa.I16)
	record.To(isa.I16).Store(0, narrow.Span(), narrow.EvenThenOdd())
	// Each lane gives even * (odd + center) + odd * center.
	pairs := narrow.Regroup(isa.I32)
	odd := pairs.Unsigned().ShiftRight(16).Regroup(isa.I16)
	return pairs.MulPairs(odd.Add(center).Regroup(isa.I32))
}

// widenedBlock is one block of a panel, on the stack. It has a row of block.Outputs
// lanes for the even and for the odd codes of each group, and then the two rows below.
type widenedBlock struct{ isa.Int }

const (
	ownProductsRow = 2*block.Groups + iota // the sums of the even codes times the odd ones
	scalesRow
	widenedRows
)

func (w widenedBlock) load(row, first int, span isa.Span) isa.Vec {
	return w.Load(row*block.Outputs+first, span)
}

// fill widens a strip.
func (w widenedBlock) fill(s *strip) {
	store := func(row int, v isa.Vec) { w.Store(row*block.Outputs+s.first, s.span, v) }
	var products []isa.Vec
	for g, codes := range s.codes(0, s.span.Parts, 0) {
		even, odd := codes.As(isa.I32).EvenAndOdd()
		store(2*g.number, even)
		store(2*g.number+1, odd)
		products = append(products, even.MulPairs(odd))
		if len(products) == 2 {
			products = []isa.Vec{products[0].Add(products[1])}
		}
	}
	store(ownProductsRow, products[0])
	store(scalesRow, s.scales().scale)
}

// multiplyCrossed is multiplyBlocks, in tiles of two rows by a whole panel.
func multiplyCrossed(b *isa.Builder, f block.Format) {
	s := newStrip(b, f, 1)
	w, size := widenedBlock{b.AlignedLocal(isa.I32, widenedRows*block.Outputs)}, s.r.bytes()
	tile := func(x, sums isa.Int, rows int) {
		whole := *s
		whole.first, whole.span = 0, w.Lanes(isa.I32, block.Outputs)
		left := isa.Left{At: x, RowBytes: (rows - 1) * size} // A last row stands for both.
		start := func(row int) isa.Vec {
			return x.To(isa.I32).Broadcast((row*left.RowBytes + s.r.sumAt(0)) / 4).Sub(w.load(ownProductsRow, 0, whole.span))
		}
		t := b.ByteTile([]isa.Vec{start(0), start(1)})
		for g := range block.Groups {
			t.AddCrossed(left, g, func(part, parity int) isa.Vec { return w.load(2*g+parity, part*s.span.Lanes, s.span) })
		}
		scales := stripScales{scale: w.load(scalesRow, 0, whole.span).As(isa.F32)}
		whole.addTerms(sums, t.Sums()[:rows], scales, stripSubs{}, s.row(x, 0), s.row(x, 1))
	}
	s.eachBlock(func() {
		end := s.records.Add(b.Arg("Rows").Mul(size))
		s.eachPanel(func() {
			s.eachStrip(func() { w.fill(s) })
			x, sums := s.records.Copy(), s.sums.Copy()
			b.DoWhile("crossed", x.Lt(end.Sub(size)), func() {
				tile(x, sums, 2)
				x.Inc(2 * size)
				sums.IncElements(2 * block.Outputs)
			})
			b.If("odd", x.Lt(end), func() { tile(x, sums, 1) })
		})
		s.records.Set(end)
	})
}
