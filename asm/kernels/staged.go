package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// This file has the product of many rows with quantized weights, on a machine with few registers. A block of a panel is unpacked
// to the stack, and tiles of two rows by the whole panel read it there. Where isa.Dot.Crosses, both sides are widened to 16 bits
// for isa.ByteTile.AddCrossed. The dot products are exact either way, so the bits are the same.

// fewestStagedRows repay the stores of the unpacked weights.
const fewestStagedRows = 8

// storeCrossed writes a block of x to a record, in the room of its two digits. The record's start is minus the sum of what it returns.
func storeCrossed(record isa.Int, codes isa.Vec, center int) isa.Vec {
	narrow := codes.Narrow(isa.I16)
	record.To(isa.I16).Store(0, narrow.Span(), narrow.EvenThenOdd())
	// Each lane gives even * (odd + center) + odd * center.
	pairs := narrow.Regroup(isa.I32)
	odd := pairs.Unsigned().ShiftRight(16).Regroup(isa.I16)
	return pairs.MulPairs(odd.Add(center).Regroup(isa.I32))
}

// stagedBlock is one block of a panel, on the stack, in rows of block.Outputs lanes. The first hold the codes:
// a row for each group, or if they are crossed, for its even and for its odd codes. The rows below follow.
type stagedBlock struct {
	isa.Int
	one, whole isa.Span
}

const (
	ownProductsRow = 2*block.Groups + iota // the sums of the even codes times the odd ones
	scaleRow
	minimumRow
	minimumsRow
	factorRows // one for each section
	spareRows  = factorRows + 2
	stagedRows = spareRows + tileRows
)

const tileRows = 2

func (w stagedBlock) part(row, part int) isa.Vec {
	return w.Load(row*block.Outputs+part*w.one.Lanes, w.one)
}

func (w stagedBlock) row(row int) isa.Vec { return w.Load(row*block.Outputs, w.whole) }

func (w stagedBlock) store(s *strip, row int, v isa.Vec) {
	w.Store(row*block.Outputs+s.first, s.span, v)
}

// fill unpacks a strip.
func (w stagedBlock) fill(s *strip) {
	if s.r.Crosses() {
		w.fillCrossed(s)
	} else {
		for g, codes := range s.codes(0, s.span.Parts, 0) {
			w.store(s, g.number, codes)
		}
	}
	by, halves := s.scales(), s.halves()
	w.store(s, scaleRow, by.scale)
	if s.HasMinimum() {
		w.store(s, minimumRow, by.minimum)
	}
	if s.HasMinimum() && s.InHalves() {
		w.store(s, minimumsRow, halves.minimums)
	}
	for section, factor := range halves.factors {
		w.store(s, factorRows+section, factor)
	}
}

func (w stagedBlock) fillCrossed(s *strip) {
	var products []isa.Vec
	for g, codes := range s.codes(0, s.span.Parts, 0) {
		even, odd := codes.As(isa.I32).EvenAndOdd()
		w.store(s, 2*g.number, even)
		w.store(s, 2*g.number+1, odd)
		products = append(products, even.MulPairs(odd))
		if len(products) == 2 {
			products = []isa.Vec{products[0].Add(products[1])}
		}
	}
	w.store(s, ownProductsRow, products[0])
}

// dots returns the dot products of the block with some rows.
func (w stagedBlock) dots(r record, rows []recordRow) []isa.Vec {
	if r.Crosses() {
		return w.crossedDots(r, rows)
	}
	var shared []isa.Shared
	for _, x := range rows {
		shared = append(shared, x.Shared)
	}
	factor := func(section int) isa.Vec { return w.row(factorRows + section) }
	codes := isa.TileCodes{Parts: w.whole.Parts, Group: w.part, Factor: factor, Spare: w.Int, SpareAt: spareRows * block.Outputs}
	return r.Tile(codes, shared...)
}

func (w stagedBlock) crossedDots(r record, rows []recordRow) []isa.Vec {
	var starts []isa.Vec
	for _, x := range rows {
		starts = append(starts, x.word(r.sumAt(0)).As(isa.I32).Sub(w.row(ownProductsRow)))
	}
	t, left := starts[0].Builder().ByteTile(starts), isa.Left{At: rows[0].At, RowBytes: r.bytes()}
	for g := range block.Groups {
		t.AddCrossed(left, g, func(part, parity int) isa.Vec { return w.part(2*g+parity, part) })
	}
	return t.Sums()
}

func (w stagedBlock) scales() termScales {
	floats := func(row int) func() isa.Vec { return func() isa.Vec { return w.row(row).As(isa.F32) } }
	return termScales{floats(scaleRow), floats(minimumRow), func() isa.Vec { return w.row(minimumsRow) }}
}

// multiplyStaged is multiplyBlocks.
func multiplyStaged(b *isa.Builder, f block.Format) {
	s := newStrip(b, f, 1)
	local := b.AlignedLocal(isa.I32, stagedRows*block.Outputs)
	w, size := stagedBlock{local, s.span, local.Lanes(isa.I32, block.Outputs)}, s.r.bytes()
	tile := func(sums isa.Int, rows ...recordRow) {
		whole := *s
		whole.first, whole.span = 0, w.whole
		whole.addTerms(sums, w.dots(s.r, rows), w.scales(), rows...)
	}
	s.eachBlock(func() {
		end := s.records.Add(b.Arg("Rows").Mul(size))
		s.eachPanel(func() {
			s.eachStrip(func() { w.fill(s) })
			x, sums := s.records.Copy(), s.sums.Copy()
			b.DoWhile("tiles", x.Lt(end.Sub(size)), func() {
				tile(sums, s.row(x, 0), s.row(x, 1))
				x.Inc(tileRows * size)
				sums.IncElements(tileRows * block.Outputs)
			})
			b.If("odd", x.Lt(end), func() { tile(sums, s.row(x, 0)) })
		})
		s.records.Set(end)
	})
}
