package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// multiplyBlocks is scalar.MultiplyBlocks. It unpacks a strip of one block of
// weights into registers, and runs every row of activations past it. The sums
// stay in the first cache, so one loop serves one row and hundreds.
func multiplyBlocks(b *isa.Builder, f block.Format) {
	p, r := f.Layout().Panel(), recordFor(b, f.Layout())
	// A strip's eight groups of codes take half the registers.
	span := b.Whole(isa.I32, b.Registers()/2/block.Groups)
	strips := block.Outputs / span.Elements()

	unit, units := b.Arg("Weights"), b.Arg("Units")
	records := b.Arg("Records").Add(b.Arg("FirstRecord").Mul(r.bytes()))
	oneBlock := func(body isa.Int) {
		s := strip{b: b, Panel: p, r: r, span: span, head: unit.Copy(), sums: b.Arg("sums"), records: records}
		s.body = s.head
		if p.Blocks() > 1 {
			s.body = body.Copy()
		}
		s.end = records.Add(b.Arg("Rows").Mul(r.bytes()))
		panels := b.Arg("Panels")
		b.DoWhile("panels", panels.Ne(0), func() {
			for i := range strips {
				b.Comment("Outputs %d to %d.", i*span.Elements(), (i+1)*span.Elements()-1)
				s.first = i * span.Elements()
				s.multiply()
			}
			step := b.Arg("PanelStride")
			s.head.Inc(step)
			if p.Blocks() > 1 {
				s.body.Inc(step)
			}
			s.sums.IncElements(b.Arg("SumStride"))
			panels.Inc(-1)
		})
		records.Set(s.end)
	}
	b.DoWhile("units", units.Ne(0), func() {
		if p.Blocks() == 1 {
			oneBlock(unit)
		} else {
			body, left := unit.Copy(), b.Int(p.Blocks())
			b.DoWhile("blocks", left.Ne(0), func() {
				oneBlock(body)
				body.Inc(p.Block)
				left.Inc(-1)
			})
		}
		unit.Inc(p.Unit)
		units.Inc(-1)
	})
}

// strip is some outputs' share of one block.
type strip struct {
	b *isa.Builder
	block.Panel
	r     record
	span  isa.Span
	first int // output
	// The unit is at head, and the block Head bytes after body.
	head, body, sums, records, end isa.Int
}

// prefetch asks for the share of a later block's lines that falls to one of the block's loads. Unlike the float
// kernels, this one does too much with each line for the CPU to run far ahead by itself. A burst of them would be slower.
func (s strip) prefetch(ahead isa.Int, load, loads int) {
	lines := (s.Head + s.Block + layout.CacheLine - 1) / layout.CacheLine
	for line := load * lines / loads; line < (load+1)*lines/loads; line++ {
		ahead.PrefetchStream(line * layout.CacheLine)
	}
}

// codes undoes block.Panel.Put.
func (s strip) codes() []isa.Vec {
	groups, planes, ahead := make([]isa.Vec, block.Groups), planeFields(s.Bits), s.b.Arg("Ahead").Add(s.body)
	for part := range s.span.Parts { // in the order of addresses, which the CPU's prefetcher follows
		var own [block.Groups]isa.Vec
		for i, fields := range planes {
			s.prefetch(ahead, (s.first/s.span.Lanes+part)*len(planes)+i, block.Outputs/s.span.Lanes*len(planes))
			at := s.Head + s.CodesAt(s.first+part*s.span.Lanes) + i*block.PlaneBytes
			plane := s.body.To(isa.U32).Load(at/4, s.b.Whole(isa.U32, 1))
			for _, f := range fields {
				bits := moveBits(plane, f.inPlane, f.inGroup, f.width)
				if f.inGroup > 0 {
					bits = bits.Or(own[f.group])
				}
				own[f.group] = bits
			}
		}
		for i, v := range own {
			if part > 0 {
				v = isa.Concat(groups[i], v)
			}
			groups[i] = v
		}
	}
	for i, v := range groups {
		if s.Table != nil {
			groups[i] = v.LookUp(tableOf(s.Layout, s.r.Center))
		} else if s.r.Center != s.Center {
			groups[i] = v.Xor(0x80 * eachByte)
		}
	}
	return groups
}

// scales is block.Layout.Scales, with the Subs of ScaledHalves besides.
func (s strip) scales() (scale, minimum isa.Vec, halves []isa.Vec) {
	if s.Scaling == block.PowerOfTwo {
		return powerOfTwo(s.head.Load(s.first, s.span).Widen(isa.U32)), minimum, halves
	}
	scale = widen(s.head.To(isa.F16).Load(s.first, s.span))
	if s.HasMinimum() {
		minimum = widen(s.head.To(isa.F16).Load(block.Outputs+s.first, s.span))
	}
	switch s.Scaling {
	case block.SubShifted:
		subs := s.body.To(isa.U16).Load(s.Head/2+s.first, s.span).Widen(isa.U32)
		scale, minimum = scale.Mul(subs.And(0xff).ToFloat32()), minimum.Mul(subs.ShiftRight(8).ToFloat32()).Neg()
	case block.ScaledHalves:
		subs := s.body.To(isa.I16).Load(s.Head/2+s.first, s.span).Widen(isa.I32)
		halves = []isa.Vec{s.r.Factor(signedByte(subs)), s.r.Factor(subs.ShiftRight(8))}
	}
	return scale, minimum, halves
}

func (s strip) multiply() {
	scale, minimum, halves := s.scales()
	b, codes := s.b, s.codes()
	x, sums, size := s.records.Copy(), s.sums.Copy(), s.r.bytes()
	step := func(rows int) func() {
		return func() {
			shared := make([]isa.Shared, rows)
			for i := range shared {
				shared[i] = isa.Shared{At: x, Digits: i * size, Starts: i*size + s.r.sumAt(0)}
			}
			terms := s.r.Of(codes, halves, shared...)
			// Each stage runs for all rows before the next, so that none waits for a latency.
			stage := func(f func(i int, term isa.Vec) isa.Vec) {
				for i, term := range terms {
					terms[i] = f(i, term)
				}
			}
			floats := x.To(isa.F32)
			stage(func(_ int, dot isa.Vec) isa.Vec { return dot.ToFloat32() })
			if s.Scaling != block.PowerOfTwo {
				stage(func(_ int, dot isa.Vec) isa.Vec { return dot.Mul(scale) })
			}
			if s.HasMinimum() {
				stage(func(i int, term isa.Vec) isa.Vec { return floats.Multiplier((i*size+s.r.sumAt(0))/4)(minimum, term) })
			}
			stage(func(i int, term isa.Vec) isa.Vec {
				xScale, sum := (i*size+s.r.scaleAt())/4, sums.Load(i*block.Outputs+s.first, s.span)
				if s.Scaling == block.PowerOfTwo {
					return term.MulAdd(scale.Mul(floats.Broadcast(xScale)), sum)
				}
				return floats.Multiplier(xScale)(term, sum)
			})
			for i, sum := range terms {
				sums.Store(i*block.Outputs+s.first, s.span, sum)
			}
			x.Inc(rows * size)
			sums.IncElements(rows * block.Outputs)
		}
	}
	// With two registers to a row, eight sums in flight hide a latency of 4 on two ports.
	if rows := b.Unroll(layout.BlockRows); rows > 1 {
		b.While(fmt.Sprint("rows", rows), x.Le(s.end.Sub(rows*size)), step(rows))
	}
	b.While("rows1", x.Lt(s.end), step(1))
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
	}
}
