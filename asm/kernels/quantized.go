package kernels

import (
	"fmt"
	"iter"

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
	s.eachBlock(func() {
		end := s.records.Add(b.Arg("Rows").Mul(s.r.bytes()))
		s.eachStrip(func() { s.multiplyRows(end) })
		s.records.Set(end)
	})
}

// multiplyRow is multiplyBlocks for one row, and works the other way round. The row's
// block stays in registers, and each group of weights is used as soon as it is unpacked.
func multiplyRow(b *isa.Builder, f block.Format) {
	s := newStrip(b, f, b.Unroll(block.PlaneOutputs/b.Lanes(isa.I32)))
	s.eachBlock(func() {
		x := s.row(s.records, 0)
		x.Shared = s.r.Hold(x.Shared)
		s.eachStrip(func() {
			factors := s.factors()
			products := s.r.Begin(factors, x.Shared)
			for g, codes := range s.codes(0, s.span.Parts) {
				products.Add(g, s.r.Prepare(codes, factors))
			}
			s.addTerms(s.sums, products.Sums(), s.scales(), x)
		})
		s.records.Inc(s.r.bytes())
	})
}

// strip is some outputs' share of one block.
type strip struct {
	b *isa.Builder
	block.Panel
	r     record
	span  isa.Span
	first int // output
	// In the first panel, the unit is at unit, and the block Head bytes after block. In the strip's, those are head and body.
	unit, block, head, body isa.Int
	ahead                   isa.Int // what to prefetch in place of body
	sums, records           isa.Int
}

func newStrip(b *isa.Builder, f block.Format, parts int) *strip {
	return &strip{b: b, Panel: f.Layout().Panel(), r: recordFor(b, f.Layout()), span: b.Whole(isa.I32, parts)}
}

// eachBlock runs body for each block in turn. That moves on to the next block's records.
func (s *strip) eachBlock(body func()) {
	b := s.b
	s.unit, s.records = b.Arg("Weights"), b.Arg("Records").Add(b.Arg("FirstRecord").Mul(s.r.bytes()))
	units := b.Arg("Units")
	b.DoWhile("units", units.Ne(0), func() {
		if s.Blocks() == 1 {
			body()
		} else {
			s.block = s.unit.Copy()
			left := b.Int(s.Blocks())
			b.DoWhile("blocks", left.Ne(0), func() {
				body()
				s.block.Inc(s.Block)
				left.Inc(-1)
			})
		}
		s.unit.Inc(s.Unit)
		units.Inc(-1)
	})
}

// eachStrip runs body for each of a block's strips, in every panel.
func (s *strip) eachStrip(body func()) {
	b := s.b
	s.head, s.sums = s.unit.Copy(), b.Arg("sums")
	s.body = s.head
	if s.Blocks() > 1 {
		s.body = s.block.Copy()
	}
	panels := b.Arg("Panels")
	b.DoWhile("panels", panels.Ne(0), func() {
		s.ahead = b.Arg("Ahead").Add(s.body)
		for s.first = 0; s.first < block.Outputs; s.first += s.span.Elements() {
			b.Comment("Outputs %d to %d.", s.first, s.first+s.span.Elements()-1)
			body()
		}
		step := b.Arg("PanelStride")
		s.head.Inc(step)
		if s.Blocks() > 1 {
			s.body.Inc(step)
		}
		s.sums.IncElements(b.Arg("SumStride"))
		panels.Inc(-1)
	})
}

// plane loads one plane for some outputs. It also asks for its share of a later block's lines. Unlike the float kernels,
// these do too much with each line for the CPU to run far ahead by itself. A burst of prefetches would be slower.
func (s *strip) plane(index, first int, span isa.Span) isa.Vec {
	lines := layout.CeilDiv(s.Head+s.Block, layout.CacheLine)
	load, loads := first/span.Elements()*s.Bits+index, block.Outputs/span.Elements()*s.Bits
	for line := load * lines / loads; line < (load+1)*lines/loads; line++ {
		s.ahead.PrefetchStream(line * layout.CacheLine)
	}
	return s.body.To(isa.U32).Load((s.Head+s.CodesAt(first)+index*block.PlaneBytes)/4, span)
}

// codes undoes block.Panel.Put for some of the strip's parts, which share their planes. It yields each group once that is whole.
func (s *strip) codes(part, parts int) iter.Seq2[int, isa.Vec] {
	return func(yield func(int, isa.Vec) bool) {
		var plane, unfinished isa.Vec
		loaded := -1
		for _, f := range s.Fields() {
			if int(f.Plane) != loaded {
				loaded++
				plane = s.plane(loaded, s.first+part*s.span.Lanes, s.b.Whole(isa.U32, parts))
			}
			codes := moveBits(plane, int(f.InPlane), int(f.InGroup), int(f.Width))
			if f.InGroup > 0 {
				codes = codes.Or(unfinished)
			}
			switch {
			case int(f.InGroup+f.Width) < s.Bits:
				unfinished = codes
				continue
			case s.Table != nil:
				codes = codes.LookUp(tableOf(s.Layout, s.r.Center))
			case s.r.Center != s.Center:
				codes = codes.Xor(0x80 * eachByte)
			}
			if !yield(int(f.Group), codes) {
				return
			}
		}
	}
}

// subPairs returns both of each output's Subs, in the 16-bit halves of its lane.
func (s *strip) subPairs(kind isa.Kind) isa.Vec {
	bytes := s.body.To(isa.Integer(kind, 1)).Load(s.Head+2*s.first, isa.Span{Parts: s.span.Parts, Lanes: 2 * s.span.Lanes})
	return bytes.Widen(isa.Integer(kind, 2)).Regroup(isa.U32)
}

// factors is the Factors of block.Layout.Scales.
func (s *strip) factors() isa.Factors {
	switch s.Scaling {
	case block.ScaledHalves:
		return s.r.Factors(s.subPairs(isa.Signed))
	case block.ShiftedHalves:
		return s.r.Factors(s.subPairs(isa.Unsigned).And(0x000f000f))
	}
	return nil
}

// stripScales is the rest of block.Layout.Scales. There is a minimum for each of a record's sums, which has its sign.
type stripScales struct {
	scale    isa.Vec
	minimums []isa.Vec
}

func (s *strip) scales() stripScales {
	if s.Scaling == block.PowerOfTwo {
		return stripScales{scale: powerOfTwo(s.head.Load(s.first, s.span).Widen(isa.U32))}
	}
	scale := widen(s.head.To(isa.F16).Load(s.first, s.span))
	if s.Scaling == block.SubScaled {
		scale = scale.Mul(s.body.To(isa.I8).Load(s.Head+s.first, s.span).Widen(isa.I32).ToFloat32())
	}
	if !s.HasMinimum() {
		return stripScales{scale: scale}
	}
	minimum := widen(s.head.To(isa.F16).Load(block.Outputs+s.first, s.span))
	if s.Scaling == block.Shifted {
		return stripScales{scale, []isa.Vec{minimum}}
	}
	subs := s.body.To(isa.U16).Load(s.Head/2+s.first, s.span).Widen(isa.U32)
	times := func(v, sub isa.Vec) isa.Vec { return v.Mul(sub.ToFloat32()) }
	if s.Scaling == block.SubShifted {
		return stripScales{times(scale, subs.And(0xff)), []isa.Vec{times(minimum, subs.ShiftRight(8))}}
	}
	return stripScales{scale, []isa.Vec{times(minimum, subs.ShiftRight(4).And(15)), times(minimum, subs.ShiftRight(12))}}
}

// A recordRow is one row's record for the block.
type recordRow struct {
	isa.Shared
	floats isa.Int
	at     int // bytes
}

func (s *strip) row(records isa.Int, i int) recordRow {
	at := i * s.r.bytes()
	return recordRow{isa.Shared{At: records, Digits: at, Starts: at + s.r.sumAt(0)}, records.To(isa.F32), at}
}

// addTerms scales some rows' dot products, and adds them to their sums.
func (s *strip) addTerms(sums isa.Int, terms []isa.Vec, by stripScales, rows ...recordRow) {
	// Each stage runs for all rows before the next, so that none waits for a latency.
	stage := func(f func(i int, term isa.Vec) isa.Vec) {
		for i, term := range terms {
			terms[i] = f(i, term)
		}
	}
	stage(func(_ int, dot isa.Vec) isa.Vec { return dot.ToFloat32() })
	if s.Scaling != block.PowerOfTwo {
		stage(func(_ int, dot isa.Vec) isa.Vec { return dot.Mul(by.scale) })
	}
	for j, minimum := range by.minimums {
		stage(func(i int, term isa.Vec) isa.Vec {
			return rows[i].floats.Multiplier((rows[i].at+s.r.sumAt(j))/4)(minimum, term)
		})
	}
	stage(func(i int, term isa.Vec) isa.Vec {
		xScale, sum := (rows[i].at+s.r.scaleAt())/4, sums.Load(i*block.Outputs+s.first, s.span)
		if s.Scaling == block.PowerOfTwo {
			return term.MulAdd(by.scale.Mul(rows[i].floats.Broadcast(xScale)), sum)
		}
		return rows[i].floats.Multiplier(xScale)(term, sum)
	})
	for i, sum := range terms {
		sums.Store(i*block.Outputs+s.first, s.span, sum)
	}
}

// multiplyRows takes the records up to end.
func (s *strip) multiplyRows(end isa.Int) {
	b, scales, factors := s.b, s.scales(), s.factors()
	var groups [block.Groups]isa.Vec
	for part := range s.span.Parts { // in the order of addresses, which the CPU's prefetcher follows
		for g, codes := range s.codes(part, 1) {
			if part > 0 {
				codes = isa.Concat(groups[g], codes)
			}
			groups[g] = codes
		}
	}
	for g, codes := range groups {
		groups[g] = s.r.Prepare(codes, factors)
	}
	x, sums, size := s.records.Copy(), s.sums.Copy(), s.r.bytes()
	step := func(count int) func() {
		return func() {
			rows, shared := make([]recordRow, count), make([]isa.Shared, count)
			for i := range rows {
				rows[i] = s.row(x, i)
				shared[i] = rows[i].Shared
			}
			s.addTerms(sums, s.r.Of(groups[:], factors, shared...), scales, rows...)
			x.Inc(count * size)
			sums.IncElements(count * block.Outputs)
		}
	}
	// With two registers to a row, eight sums in flight hide a latency of 4 on two ports.
	if rows := b.Unroll(layout.BlockRows); rows > 1 {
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
