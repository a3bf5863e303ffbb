package kernels

import (
	"iter"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/tuning"
)

// This file walks through panels of quantized weights, and unpacks their codes and scales.

// strip is some outputs' share of one block.
type strip struct {
	b *isa.Builder
	block.Panel
	r     record
	span  isa.Span
	first int // output
	// In the first panel, the unit is at unit, and the block Head bytes after block. In the strip's, those are head and body.
	unit, block, head, body isa.Int
	// If a unit has several blocks, each panel's head is widened to float32 once for them all, and head points among these.
	wideHeads     func() isa.Int
	sums, records isa.Int
	ahead         blockPrefetch
}

func newStrip(b *isa.Builder, f block.Format, parts int) *strip {
	s := &strip{b: b, Panel: f.Layout().Panel(), r: recordFor(b, f.Layout()), span: b.Whole(isa.I32, parts)}
	s.r.Dot, s.ahead = s.r.WithSeeds(), inOneRun(b, &s.Panel)
	if s.Blocks() > 1 {
		local := b.Local(isa.F32, tuning.Streams*s.Head/2+s.span.Lanes)
		s.wideHeads = func() isa.Int { return local().Add(b.Width() - 1).And(-b.Width()) }
	}
	return s
}

func (s *strip) widenHeads() {
	b, span := s.b, s.b.Whole(isa.F32, 2)
	from, to, panels := s.unit.To(isa.F16).Copy(), s.wideHeads(), b.Arg("Panels")
	b.DoWhile("heads", panels.Ne(0), func() {
		for i := 0; i < s.Head/2; i += span.Elements() {
			to.Store(i, span, widen(from.Load(i, span)))
		}
		from.Inc(b.Arg("PanelStride"))
		to.IncElements(s.Head / 2)
		panels.Inc(-1)
	})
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
			s.widenHeads()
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

// eachPanel runs body for the block in each panel.
func (s *strip) eachPanel(body func()) {
	b := s.b
	s.sums = b.Arg("sums")
	if s.Blocks() > 1 {
		s.head, s.body = s.wideHeads(), s.block.Copy()
	} else {
		s.head = s.unit.Copy()
		s.body = s.head
	}
	panels := b.Arg("Panels")
	s.ahead.startBlock(s.body)
	b.DoWhile("panels", panels.Ne(0), func() {
		body()
		s.ahead.endPanel()
		s.body.Inc(b.Arg("PanelStride"))
		if s.Blocks() > 1 {
			s.head.IncElements(s.Head / 2)
		}
		s.sums.IncElements(b.Arg("SumStride"))
		panels.Inc(-1)
	})
	b.Mark(b.Label("after_panels")) // for peers/estimate
}

// eachStrip runs body for each strip of one panel.
func (s *strip) eachStrip(body func()) {
	s.ahead.startPanel(s.body)
	for s.first = 0; s.first < block.Outputs; s.first += s.span.Elements() {
		s.b.Comment("Outputs %d to %d.", s.first, s.first+s.span.Elements()-1)
		body()
	}
}

// plane loads one plane for some outputs, and takes its turn at prefetching.
func (s *strip) plane(index, first int, span isa.Span) isa.Vec {
	s.ahead.keepUp(first/span.Elements()*s.Bits+index, block.Outputs/span.Elements()*s.Bits)
	return s.body.To(isa.U32).Load((s.Head+s.CodesAt(first)+index*block.PlaneBytes)/4, span)
}

// An unpackedGroup names four codes in each lane, which are shifted left by that many bits.
type unpackedGroup struct{ number, shift int }

// codes undoes block.Panel.Put for some of the strip's parts. It yields each group once that is
// whole. If it may leave codes spareBits too high, neighbouring fields share one shift of their plane.
func (s *strip) codes(part, parts, spareBits int) iter.Seq2[unpackedGroup, isa.Vec] {
	if s.b.InsertsBits() {
		return s.insertedCodes(part, parts)
	}
	return func(yield func(unpackedGroup, isa.Vec) bool) {
		var plane, unfinished isa.Vec
		var lowered map[int]isa.Vec // the plane, shifted right by the key
		loaded := -1
		for _, f := range s.Fields() {
			if int(f.Plane) != loaded {
				loaded++
				plane = s.plane(loaded, s.first+part*s.span.Lanes, s.b.Whole(isa.U32, parts))
				lowered = map[int]isa.Vec{0: plane}
			}
			g, from := unpackedGroup{number: int(f.Group)}, int(f.InPlane)
			var codes isa.Vec
			if spareBits == s.Bits {
				g.shift = from % (2 * s.Bits)
				if _, ok := lowered[from-g.shift]; !ok {
					lowered[from-g.shift] = plane.ShiftRight(from - g.shift)
				}
				codes = moveBits(lowered[from-g.shift], g.shift, g.shift, s.Bits)
			} else {
				codes = moveBits(plane, from, int(f.InGroup), int(f.Width))
			}
			if f.InGroup > 0 {
				codes = codes.Or(unfinished)
			}
			if int(f.InGroup+f.Width) < s.Bits {
				unfinished = codes
			} else if !yield(g, s.values(codes)) {
				return
			}
		}
	}
}

// insertedCodes is codes for an isa.BitInserter. A group that is spread over planes gathers at the top of its bytes,
// at one instruction for most fields.
func (s *strip) insertedCodes(part, parts int) iter.Seq2[unpackedGroup, isa.Vec] {
	return func(yield func(unpackedGroup, isa.Vec) bool) {
		var unfinished isa.Vec
		for index := range s.Bits {
			plane := s.plane(index, s.first+part*s.span.Lanes, s.b.Whole(isa.U32, parts))
			// The plane's own group goes first, since an insertion overwrites the plane.
			if !yield(unpackedGroup{number: index}, s.values(moveBits(plane, 0, 0, s.Bits))) {
				return
			}
			for _, f := range s.Fields() {
				if int(f.Plane) != index || f.InPlane == 0 {
					continue
				}
				top := plane.Regroup(isa.U8)
				if above := 8 - int(f.InPlane+f.Width); above > 0 {
					top = top.ShiftLeft(above)
				}
				if f.InGroup > 0 {
					top = top.InsertRight(unfinished, int(f.Width))
				}
				if int(f.InGroup+f.Width) < s.Bits {
					unfinished = top
				} else if !yield(unpackedGroup{number: int(f.Group)}, s.values(top.ShiftRight(8-s.Bits).Regroup(isa.U32))) {
					return
				}
			}
		}
	}
}

// values turns a group's codes into the bytes that s.r multiplies.
func (s *strip) values(codes isa.Vec) isa.Vec {
	switch {
	case s.Table != nil:
		return codes.LookUp(tableOf(s.Layout, s.r.Center))
	case s.r.Center == s.Center:
		return codes
	case s.Bits == 8:
		return codes.Xor(0x80 * eachByte)
	}
	return codes.Regroup(isa.U8).Sub(s.Center).Regroup(isa.U32)
}

// stripSubs is the Factors and MinimumFactors of block.Layout.Scales.
type stripSubs struct {
	factors  isa.Factors
	minimums isa.Vec // in the 16-bit halves of each lane
}

func (s *strip) halves() stripSubs {
	pairs := func(kind isa.Kind) isa.Vec { // An output's two Subs get the 16-bit halves of its lane.
		bytes := s.body.To(isa.Integer(kind, 1)).Load(s.Head+2*s.first, isa.Span{Parts: s.span.Parts, Lanes: 2 * s.span.Lanes})
		return bytes.Widen(isa.Integer(kind, 2))
	}
	switch s.Scaling {
	case block.ScaledHalves:
		return stripSubs{factors: s.r.Factors(pairs(isa.Signed).Regroup(isa.I32))}
	case block.ShiftedHalves:
		subs := pairs(isa.Unsigned)
		return stripSubs{s.r.Factors(subs.And(15).Regroup(isa.I32)), subs.ShiftRight(4).Regroup(isa.I32)}
	}
	return stripSubs{}
}

// stripScales is the rest of block.Layout.Scales.
type stripScales struct{ scale, minimum isa.Vec }

func (s *strip) scales() (by stripScales) {
	if s.Scaling == block.PowerOfTwo {
		return stripScales{scale: powerOfTwo(s.head.Load(s.first, s.span).Widen(isa.U32))}
	}
	// NEON widens either half of a register, so one load serves two parts.
	inPairs, halfSpan := s.b.Has(isa.WidenUpper, isa.F16) && s.span.Parts > 1, s.span
	if inPairs {
		halfSpan = s.b.Whole(isa.U16, s.span.Parts/2)
	}
	load := func(index int) isa.Vec {
		if s.Blocks() > 1 {
			return s.head.Load(index, s.span)
		}
		return widen(s.head.To(isa.F16).Load(index, halfSpan))
	}
	by.scale = load(s.first)
	if s.HasMinimum() {
		by.minimum = load(block.Outputs + s.first)
	}
	switch s.Scaling {
	case block.SubScaled:
		by.scale = by.scale.Mul(s.body.To(isa.I8).Load(s.Head+s.first, s.span).Widen(isa.I32).ToFloat32())
	case block.SubShifted:
		subs, convert := s.body.To(isa.U16).Load(s.Head/2+s.first, halfSpan), isa.Vec.SmallToFloat32
		if !inPairs {
			subs, convert = subs.Widen(isa.U32), isa.Vec.ToFloat32
		}
		by.scale = by.scale.Mul(convert(subs.And(0xff)))
		by.minimum = by.minimum.Mul(convert(subs.ShiftRight(8)))
	}
	return by
}
