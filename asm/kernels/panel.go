package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// interleaved puts a block's codes in the order of block.Layout.Interleaved. Two codes take that many lanes.
func interleaved(codes isa.Vec, lanes int) isa.Vec {
	first, second := codes.Halves()
	var firsts, seconds []isa.Vec
	for i := range first.Parts() {
		a, b := isa.Transpose(first.Part(i), second.Part(i), lanes)
		firsts, seconds = append(firsts, a), append(seconds, b)
	}
	return isa.Concat(append(firsts, seconds...)...)
}

// columns is a unit of as many rows as a register has lanes, transposed: a
// register for each word. Its last 16 bytes come again after the whole sixteens.
type columns struct {
	words isa.Int
	bytes int
	one   isa.Span
}

// fill transposes the rows' units at src.
func (c columns) fill(b *isa.Builder, src, rowBytes isa.Int) {
	sixteen := func(from, to isa.Int) {
		// Register j gets rows j, j+4 and so on, which makes squares of four rows by four words.
		var v [4]isa.Vec
		row := from.To(isa.U32).Copy()
		for i := range c.one.Lanes {
			if piece := row.Load(0, isa.Span{Parts: 1, Lanes: 4}); i < len(v) {
				v[i] = piece
			} else {
				v[i%len(v)] = isa.Concat(v[i%len(v)], piece)
			}
			row.Inc(rowBytes)
		}
		for j := range v {
			v[j] = v[j].Dense()
		}
		transposeSquares(v[:])
		to.Store(0, b.Whole(isa.U32, len(v)), isa.Concat(v[:]...))
	}
	from, to, last := src.Copy(), c.words.Copy(), src.Add(c.bytes-runLength)
	end := to.AddElements((c.bytes + runLength - 1) / runLength * 4 * c.one.Lanes)
	b.DoWhile("transpose", to.Lt(end), func() {
		b.If("overlap", from.Gt(last), func() { from.Set(last) })
		sixteen(from, to)
		from.Inc(runLength)
		to.IncElements(4 * c.one.Lanes)
	})
}

// word returns size bytes at an offset in the low end of each lane, and anything above them.
func (c columns) word(offset, size int) isa.Vec {
	if offset >= c.bytes-runLength {
		offset += -c.bytes & (runLength - 1)
	}
	v := c.words.Load(offset/4*c.one.Lanes, c.one)
	if offset%4 > 0 {
		v = v.ShiftRight(offset % 4 * 8)
	}
	if offset%4+size > 4 {
		v = v.Or(c.words.Load((offset/4+1)*c.one.Lanes, c.one).ShiftLeft(32 - offset%4*8))
	}
	return v
}

// groups returns a part for each group of a run.
func (c columns) groups(group func(g int) isa.Vec) isa.Vec {
	return isa.Concat(group(0), group(1), group(2), group(3))
}

func (c columns) field(offset, from, to, width int) isa.Vec {
	return c.groups(func(g int) isa.Vec { return moveBits(c.word(offset+4*g, 4), from, to, width) })
}

func (c columns) fifthBits(offset, run int) isa.Vec {
	const spread = 1<<4 | 1<<11 | 1<<18 | 1<<25 // takes bit i to bit 4 of byte i
	bits := c.word(offset+2*run, 2)
	return c.groups(func(g int) isa.Vec { return bits.ShiftLeft(28 - 4*g).ShiftRight(28).Mul(spread).And(16 * eachByte) })
}

func (c columns) eachCode(value int) int      { return value * eachByte }
func (c columns) byte(offset int) isa.Vec     { return c.word(offset, 1).And(0xff) }
func (c columns) twoBytes(offset int) isa.Vec { return c.word(offset, 2).And(0xffff) }

// settledExponent is the scale that block.Panel.Put stores, for a unit of one byte and then the codes.
func (c columns) settledExponent(offset int) isa.Vec {
	exponent := c.byte(offset)
	bits := exponent
	for at := 1; at < c.bytes; at += 4 {
		bits = bits.Or(c.word(at, 4))
	}
	return bits.Eq(0).Select(exponent.Bits(block.ZerosExponent), exponent)
}

// planeOf gathers the fields of plane j from a block's groups, which have a part each.
func planeOf(p *block.Panel, j int, groups isa.Vec) isa.Vec {
	plane := groups.Part(j)
	for _, f := range p.Fields() {
		switch codes := groups.Part(int(f.Group)); {
		case int(f.Plane) != j || f.InPlane == 0:
		case int(f.Width) == p.Bits:
			plane = plane.Or(codes.ShiftLeft(int(f.InPlane)))
		default:
			plane = plane.Or(moveBits(codes, int(f.InGroup), int(f.InPlane), int(f.Width)))
		}
	}
	return plane
}

// packBlocks is scalar.PackBlocks, for a whole plane's outputs.
func packBlocks(b *isa.Builder, f block.Format) {
	p, s, one := f.Layout().Panel(), storedFormats[f], b.Whole(isa.U32, 1)
	c := columns{b.AlignedLocal(isa.U32, (p.Bytes+runLength)/4*one.Lanes), p.Bytes, one}
	rowBytes, lane := b.Arg("rowBytes"), b.Int(0)
	b.DoWhile("strips", lane.Lt(block.PlaneOutputs), func() {
		src, output, units := b.Arg("src").Add(rowBytes.Mul(lane)), b.Arg("first").Add(lane), b.Arg("units")
		head, subs := b.Arg("panel").Add(output.Mul(p.ScaleBytes())), b.Arg("panel").Add(output.Mul(max(p.SubBytes(), 1)))
		codes := b.Arg("panel").Add(b.Arg("first").Mul(4 * p.Bits)).Add(lane.Mul(4))
		b.DoWhile("units", units.Ne(0), func() {
			c.fill(b, src, rowBytes)
			storeHalves := func(dst isa.Int, offset int, v isa.Vec) { dst.To(isa.U16).Store(offset/2, one, v.Narrow(isa.U16)) }
			if p.Scaling == block.PowerOfTwo {
				storeBytes(head, 0, c.settledExponent(s.scale))
			} else {
				storeHalves(head, 0, c.twoBytes(s.scale))
			}
			if p.HasMinimum() {
				storeHalves(head, 2*block.Outputs, c.twoBytes(s.scale+2))
			}
			for i := range p.Blocks() {
				at := p.Head + i*p.Block
				switch p.SubBytes() {
				case 1:
					storeBytes(subs, at, s.subs(c, i))
				case 2:
					storeHalves(subs, at, s.subs(c, i))
				}
				groups := isa.Concat(s.codes(c, 2*i), s.codes(c, 2*i+1))
				if p.Interleaved() {
					groups = interleaved(groups.Regroup(isa.U16), 1).Regroup(isa.U32)
				}
				for j := range p.Bits {
					codes.To(isa.U32).Store((at+p.Subs+j*block.PlaneBytes)/4, one, planeOf(&p, j, groups))
				}
			}
			for _, dst := range []isa.Int{head, subs, codes} {
				dst.Inc(p.Unit)
			}
			src.Inc(p.Bytes)
			units.Inc(-1)
		})
		lane.Inc(one.Lanes)
	})
}
