package kernels

import (
	"fmt"
	"sync"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// multiplyBlocks is scalar.MultiplyBlocks. It unpacks a strip of one block of
// weights into registers, and runs every row of activations past it. The sums
// stay in the first cache, so one loop serves two rows and hundreds.
func multiplyBlocks(b *isa.Builder, f block.Format) {
	// A strip's eight groups of codes take half the registers.
	s := newStrip(b, f, b.Registers()/2/block.Groups)
	if s.r.Seeded() && !s.Interleaved() { // The rows share their seeds, so the codes are signed instead.
		s.r.Center = 0
	}
	if s.r.Crosses() || s.r.Tiles() {
		b.If("many", b.Arg("Rows").Ge(fewestStagedRows), func() {
			multiplyStaged(b, f)
			b.Return()
		})
	}
	s.eachBlock(func() {
		end := s.records.Add(b.Arg("Rows").Mul(s.r.bytes()))
		s.eachPanel(func() {
			s.eachStrip(func() { s.multiplyRows(end) })
		})
		s.records.Set(end)
	})
}

// multiplyRow is multiplyBlocks for one row, and works the other way round. The row's
// block stays in registers, and each group of weights is used as soon as it is unpacked.
func multiplyRow(b *isa.Builder, f block.Format) {
	s := newStrip(b, f, b.Unroll(block.PlaneOutputs/b.Lanes(isa.I32)))
	if zips(b) { // On NEON, whose instructions are the limit, it has not been timed.
		s.ahead = inRuns(b, &s.Panel)
	}
	s.eachBlock(func() {
		x := s.row(s.records, 0)
		if s.r.Digits() == 1 { // Two don't fit.
			x.hold(s.r)
		}
		multiply := func() {
			halves := sync.OnceValue(s.halves) // as late as can be, which saves registers
			factors := func() isa.Factors { return halves().factors }
			products := s.r.Begin(x.Shared)
			for g, codes := range s.codes(0, s.span.Parts, s.r.SpareBits()) {
				products.Add(g.number, g.shift, s.r.Prepare(codes, factors))
			}
			s.addTerms(s.sums, products.Sums(factors()), inRegisters(s.scales(), halves()), x)
		}
		s.eachPanel(func() { s.eachStrip(multiply) })
		s.records.Inc(s.r.bytes())
	})
}

// A recordRow is one row's record for the block.
type recordRow struct {
	isa.Shared
	index int
	at    int     // bytes from Shared.At
	words isa.Vec // the scale and the first sum, if one load has fetched both
	held  map[int]isa.Vec
}

func (s *strip) row(records isa.Int, i int) recordRow {
	at := i * s.r.bytes()
	return recordRow{Shared: isa.Shared{At: records, Digits: at, Starts: at + s.r.sumAt(0)}, index: i, at: at}
}

// hold loads the record into registers.
func (x *recordRow) hold(r record) {
	x.Shared = r.Hold(x.Shared)
	x.held = map[int]isa.Vec{r.scaleAt(): x.word(r.scaleAt())}
	if r.minimum {
		x.held[r.sumAt(0)] = x.word(r.sumAt(0))
	}
}

// word has the 32 bits at an offset in the record in every lane.
func (x *recordRow) word(offset int) isa.Vec {
	if v, ok := x.held[offset]; ok {
		return v
	}
	return x.At.To(isa.F32).Broadcast((x.at + offset) / 4)
}

// times returns v * word(offset) + c.
func (x *recordRow) times(offset int, v, c isa.Vec) isa.Vec {
	if held, ok := x.held[offset]; ok {
		return v.MulAdd(held, c)
	}
	if x.words.Builder() != nil {
		return x.words.Multiplier((offset-block.Size)/4)(v, c)
	}
	return x.At.To(isa.F32).Multiplier((x.at+offset)/4)(v, c)
}

// termScales gives stripScales, and the minimums of stripSubs, at the moment that each is needed.
type termScales struct{ scale, minimum, minimums func() isa.Vec }

func inRegisters(by stripScales, halves stripSubs) termScales {
	held := func(v isa.Vec) func() isa.Vec { return func() isa.Vec { return v } }
	return termScales{held(by.scale), held(by.minimum), held(halves.minimums)}
}

// addTerms scales some rows' dot products, and adds them to their sums.
func (s *strip) addTerms(sums isa.Int, terms []isa.Vec, by termScales, rows ...recordRow) {
	// Each stage runs for all rows before the next, so that none waits for a latency.
	stage := func(f func(i int, term isa.Vec) isa.Vec) {
		for i, term := range terms {
			terms[i] = f(i, term)
		}
	}
	r := s.r
	if !r.Seeded() {
		stage(func(_ int, dot isa.Vec) isa.Vec { return dot.ToFloat32() })
	}
	if s.Scaling != block.PowerOfTwo {
		stage(func(_ int, dot isa.Vec) isa.Vec { return dot.Mul(by.scale()) })
	}
	if s.HasMinimum() {
		stage(func(i int, term isa.Vec) isa.Vec {
			if !s.InHalves() {
				if r.Seeded() && rows[i].held == nil {
					rows[i].words = rows[i].At.To(isa.F32).Load((rows[i].at+r.scaleAt())/4, isa.Span{Parts: 1, Lanes: 2})
				}
				return rows[i].times(r.sumAt(0), by.minimum(), term)
			}
			shift := by.minimums().MulSmallPairs(rows[i].word(r.sumAt(0))).ToFloat32()
			return by.minimum().NegMulAdd(shift, term)
		})
	}
	stage(func(i int, term isa.Vec) isa.Vec {
		sum := sums.Load(rows[i].index*block.Outputs+s.first, s.span)
		if s.Scaling == block.PowerOfTwo {
			return term.MulAdd(by.scale().Mul(rows[i].word(r.scaleAt())), sum)
		}
		return rows[i].times(r.scaleAt(), term, sum)
	})
	for i, sum := range terms {
		sums.Store(rows[i].index*block.Outputs+s.first, s.span, sum)
	}
}

// rowsTogether is how many rows of a step advance side by side. Minimums and factors take some of their registers.
func (s *strip) rowsTogether() int {
	switch {
	case s.r.Seeded() && s.r.Sections > 1:
		return 1
	case s.r.Seeded() && s.HasMinimum():
		return 2
	}
	return layout.BlockRows
}

// multiplyRows takes the records up to end.
func (s *strip) multiplyRows(end isa.Int) {
	b, scales, halves := s.b, s.scales(), s.halves()
	var groups [block.Groups]isa.Vec
	for part := range s.span.Parts { // in the order of addresses, which the CPU's prefetcher follows
		for g, codes := range s.codes(part, 1, 0) {
			if part > 0 {
				codes = isa.Concat(groups[g.number], codes)
			}
			groups[g.number] = codes
		}
	}
	for g, codes := range groups {
		groups[g] = s.r.Prepare(codes, func() isa.Factors { return halves.factors })
	}
	halves.factors = s.r.ForMany(halves.factors)
	x, sums, size := s.records.Copy(), s.sums.Copy(), s.r.bytes()
	step := func(count int) func() {
		return func() {
			together := min(count, s.rowsTogether())
			for first := 0; first < count; first += together {
				rows, shared := make([]recordRow, together), make([]isa.Shared, together)
				for i := range rows {
					rows[i] = s.row(x, first+i)
					shared[i] = rows[i].Shared
				}
				s.addTerms(sums, s.r.Of(groups[:], halves.factors, shared...), inRegisters(scales, halves), rows...)
			}
			x.Inc(count * size)
			sums.IncElements(count * block.Outputs)
		}
	}
	// With two registers to a row, eight sums in flight hide a latency of 4 on two ports.
	for rows := b.Unroll(layout.BlockRows); rows > 1; rows /= 2 {
		b.While(fmt.Sprint("rows", rows), x.Le(end.Sub(rows*size)), step(rows))
	}
	b.While("rows1", x.Lt(end), step(1))
}

func quantizedProducts() []shape.Function {
	return []shape.Function{
		{
			Name: "packBlocks", Twin: "scalar.PackBlocks", Selector: "f", Cases: eachFormat(packBlocks),
			Signature: "(f block.Format, panel, src []byte, first, rows, rowBytes, units int)",
			Least:     shape.Bound{Argument: "rows", Value: "block.PlaneOutputs"},
		},
		{
			Name: "roundBlocks", Twin: "scalar.RoundBlocks", Selector: "f", Cases: roundingCases(),
			Signature: "(f block.Format, x []float32, records []byte, first, stride int)",
		},
		{
			Name: "multiplyBlocks", Twin: "scalar.MultiplyBlocks", Selector: "f", Cases: eachFormat(multiplyBlocks),
			Signature: "(f block.Format, sums []float32, t *scalar.BlockTiles)", Struct: scalar.BlockTiles{},
		},
		{
			Name: "multiplyRow", Twin: "scalar.MultiplyBlocks", Selector: "f", Cases: eachFormat(multiplyRow),
			Signature: "(f block.Format, sums []float32, t *scalar.BlockTiles)", Struct: scalar.BlockTiles{},
		},
	}
}
