package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// A run is half a block: the most codes whose bits lie alike in every format.
const runLength = block.Size / 2

// stored says where a file has a unit's parts, as offsets in bytes. A Minimum follows the Scale.
type stored struct {
	scale int
	codes func(u unit, run int) isa.Vec
	subs  func(u unit, run int) (scale, minimum isa.Vec)
}

var storedFormats = map[block.Format]stored{
	block.Q4_0:   {codes: nibblesAt(2)},
	block.IQ4_NL: {codes: nibblesAt(2)},
	block.MXFP4:  {codes: nibblesAt(1)},
	block.Q4_1:   {codes: nibblesAt(4)},
	block.Q5_0:   {codes: fiveBitsAt(2)},
	block.Q5_1:   {codes: fiveBitsAt(4)},
	block.Q8_0:   {codes: func(u unit, run int) isa.Vec { return u.bytes(2 + run*runLength).Xor(0x80) }},
	block.Q4_K:   {subs: sixBitSubs, codes: func(u unit, run int) isa.Vec { return u.bits(16+run/4*block.Size, run, run/2%2*4, 4) }},
	block.Q5_K: {subs: sixBitSubs, codes: func(u unit, run int) isa.Vec {
		return u.bits(48+run/4*block.Size, run, run/2%2*4, 4).Or(u.bits(16, run, run/2, 1).ShiftLeft(4))
	}},
	block.Q6_K: {
		scale: 208,
		subs: func(u unit, run int) (scale, _ isa.Vec) {
			return u.To(isa.I8).Broadcast(192 + run).Widen(isa.I32), scale
		},
		codes: func(u unit, run int) isa.Vec {
			i := run / 2
			return u.bits((i/4*2+i%2)*block.Size, run, i%4/2*4, 4).Or(u.bits(128+i/4*block.Size, run, i%4*2, 2).ShiftLeft(4))
		},
	},
}

// unit points to a unit's bytes.
type unit struct{ isa.Int }

func (u unit) bytes(offset int) isa.Vec {
	return u.Load(offset, u.Lanes(isa.U32, runLength)).Widen(isa.U32)
}
func (u unit) byte(offset int) isa.Vec { return u.Broadcast(offset).Widen(isa.U32) }

// bits takes a field from the run's half of 32 bytes.
func (u unit) bits(offset, run, from, width int) isa.Vec {
	return byteField(u.bytes(offset+run%2*runLength), from, width)
}

func byteField(bytes isa.Vec, from, width int) isa.Vec {
	if from > 0 {
		bytes = bytes.ShiftRight(from)
	}
	if from+width < 8 {
		bytes = bytes.And(1<<width - 1)
	}
	return bytes
}

func nibblesAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return byteField(u.bytes(offset), 4*run, 4) }
}

// fiveBitsAt reads a bit for each code, and then the nibbles.
func fiveBitsAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec {
		low, word := nibblesAt(offset+4)(u, run), u.Add(offset).To(isa.I32).Broadcast(0)
		return low.Or(low.Const(16).AndNot(ownBits(low.Builder(), run*runLength, runLength).And(word).Eq(0).Lanes()))
	}
}

func sixBitSubs(u unit, run int) (scale, minimum isa.Vec) {
	i := run / 2
	sub := func(which int) isa.Vec {
		if i < 4 {
			return u.byte(4 + 4*which + i).And(63)
		}
		return byteField(u.byte(8+i), 4*which, 4).Or(u.byte(4*which + i).ShiftRight(6).ShiftLeft(4))
	}
	return sub(0), sub(1)
}

// powerOfTwo returns 2^(e-128), which is subnormal for an e of 0 or 1.
func powerOfTwo(e isa.Vec) isa.Vec {
	e = e.Signed()
	return e.Add(1).ShiftLeft(21).Max(e.Sub(1).ShiftLeft(23)).As(isa.F32)
}

// tableOf returns a format's values with center added.
func tableOf(l *block.Layout, center int) (table [16]byte) {
	for i, v := range l.Table {
		table[i] = byte(int(v) + center)
	}
	return table
}

// dequantize is scalar.Dequantize.
func dequantize(b *isa.Builder, f block.Format) {
	l, s := f.Layout(), storedFormats[f]
	dst, u, n := b.Arg("dst"), unit{b.Arg("src")}, b.Arg("n")
	b.HotWhile("units", n.Ne(0), func() {
		var unitScale, unitMinimum isa.Vec
		if l.Scaling == block.PowerOfTwo {
			unitScale = powerOfTwo(u.byte(s.scale))
		} else {
			unitScale = widen(u.To(isa.F16).Broadcast(s.scale / 2))
		}
		if l.HasMinimum() {
			unitMinimum = widen(u.To(isa.F16).Broadcast(s.scale/2 + 1))
		}
		scale, minimum := unitScale, unitMinimum
		for run := range l.Elements / runLength {
			if l.Scaling == block.ScaledHalves || l.Scaling == block.SubShifted && run%2 == 0 {
				subScale, subMinimum := s.subs(u, run)
				if scale = unitScale.Mul(subScale.ToFloat32()); l.HasMinimum() {
					minimum = unitMinimum.Mul(subMinimum.ToFloat32()).Neg()
				}
			}
			codes := s.codes(u, run)
			if l.Table != nil {
				codes = codes.LookUp(tableOf(l, l.Center)).And(0xff)
			}
			if l.Center != 0 {
				codes = codes.Sub(l.Center)
			}
			weights := codes.ToFloat32().Mul(scale)
			if l.HasMinimum() {
				weights = weights.Add(minimum)
			}
			dst.Store(run*runLength, weights.Span(), weights)
		}
		dst.Advance(l.Elements)
		u.Inc(l.Bytes)
		n.Inc(-l.Elements)
	})
}
