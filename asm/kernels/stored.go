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
	codes runReader
	subs  func(u unit, i int) isa.Vec // of block i, from the lowest byte up
}

// A runReader returns a run's codes, or some bits of them.
type runReader func(u unit, run int) isa.Vec

// A unit reads a file's bytes into U32 lanes, arranged as its kernel wants them.
type unit interface {
	// field is moveBits of each of 16 bytes.
	field(offset, from, to, width int) isa.Vec
	// fifthBits returns 16 for each of a run's codes whose bit in the word at offset is set.
	fifthBits(offset, run int) isa.Vec
	// eachCode returns the constant that has value in the place of each code.
	eachCode(value int) int
	byte(offset int) isa.Vec
	twoBytes(evenOffset int) isa.Vec
}

var storedFormats = map[block.Format]stored{
	block.Q4_0:   {codes: nibblesAt(2)},
	block.IQ4_NL: {codes: nibblesAt(2)},
	block.MXFP4:  {codes: nibblesAt(1)},
	block.Q4_1:   {codes: nibblesAt(4)},
	block.Q5_0:   {codes: fiveBitsAt(2)},
	block.Q5_1:   {codes: fiveBitsAt(4)},
	block.Q8_0:   {codes: func(u unit, run int) isa.Vec { return u.field(2+run*runLength, 0, 0, 8).Xor(u.eachCode(0x80)) }},
	block.IQ4_XS: {
		subs:  func(u unit, i int) isa.Vec { return centeredSubs(u.byte(4+i/2), i%2, u.byte(2+i/4), i%4).And(0xff) },
		codes: nibblesAt(8),
	},
	block.Q2_K: {scale: 80, subs: subsAt(0), codes: twoBitsAt(16, 0)},
	block.Q3_K: {
		scale: 108,
		subs: func(u unit, i int) isa.Vec {
			return centeredSubs(u.twoBytes(96+i%4*2), i/4, u.twoBytes(104+i%2*2), i/2).And(0xffff)
		},
		codes: twoBitsAt(32, 0).with(oneBitAt(0, 2)),
	},
	block.Q4_K: {subs: sixBitSubs, codes: pairedNibblesAt(16)},
	block.Q5_K: {subs: sixBitSubs, codes: pairedNibblesAt(48).with(oneBitAt(16, 4))},
	block.Q6_K: {
		scale: 208,
		subs:  subsAt(192),
		codes: twoBitsAt(128, 4).with(func(u unit, run int) isa.Vec { return u.field((run/8*4+run%4)*runLength, run/4%2*4, 0, 4) }),
	},
}

// with joins the bits that two readers give.
func (r runReader) with(other runReader) runReader {
	return func(u unit, run int) isa.Vec { return r(u, run).Or(other(u, run)) }
}

// nibblesAt is for blocks that have 16 bytes each.
func nibblesAt(offset int) runReader {
	return func(u unit, run int) isa.Vec { return u.field(offset+run/2*runLength, run%2*4, 0, 4) }
}

// pairedNibblesAt is for two blocks that share 32 bytes.
func pairedNibblesAt(offset int) runReader {
	return func(u unit, run int) isa.Vec { return u.field(offset+(run/4*2+run%2)*runLength, run/2%2*4, 0, 4) }
}

// twoBitsAt is for four blocks that share 32 bytes. They give each code its bits from the place to on.
func twoBitsAt(offset, to int) runReader {
	return func(u unit, run int) isa.Vec { return u.field(offset+(run/8*2+run%2)*runLength, run/2%4*2, to, 2) }
}

// oneBitAt is the same for eight blocks.
func oneBitAt(offset, to int) runReader {
	return func(u unit, run int) isa.Vec { return u.field(offset+run%2*runLength, run/2, to, 1) }
}

func fiveBitsAt(offset int) runReader {
	return nibblesAt(offset + 4).with(func(u unit, run int) isa.Vec { return u.fifthBits(offset, run) })
}

func subsAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, i int) isa.Vec { return u.twoBytes(offset + 2*i) }
}

// centeredSubs joins one of low's nibbles and one of high's pairs of bits, in each byte, and subtracts 32.
func centeredSubs(low isa.Vec, nibble int, high isa.Vec, pair int) isa.Vec {
	return moveBits(low, 4*nibble, 0, 4).Or(moveBits(high, 2*pair, 4, 2)).Regroup(isa.U8).Sub(32).Regroup(isa.U32)
}

func sixBitSubs(u unit, i int) isa.Vec {
	sub := func(which int) isa.Vec {
		if i < 4 {
			return u.byte(4 + 4*which + i).And(63)
		}
		return moveBits(u.byte(8+i), 4*which, 0, 4).Or(moveBits(u.byte(4*which+i), 6, 4, 2))
	}
	return sub(0).Or(sub(1).ShiftLeft(8))
}

const eachByte = 0x01010101

// moveBits takes width bits of each byte from one place to another, and clears the rest.
func moveBits(v isa.Vec, from, to, width int) isa.Vec {
	switch {
	case width == 8:
		return v
	case from > to:
		v = v.ShiftRight(from - to)
	case from < to:
		v = v.ShiftLeft(to - from)
	}
	return v.And((1<<width - 1) << to * eachByte)
}

// powerOfTwo returns 2^(e-128), which is subnormal for an e of 0 or 1.
func powerOfTwo(e isa.Vec) isa.Vec {
	e = e.Signed()
	return e.Add(1).ShiftLeft(21).Max(e.Sub(1).ShiftLeft(23)).As(isa.F32)
}

// signedByte extends byte i of each lane.
func signedByte(v isa.Vec, i int) isa.Vec { return v.Signed().ShiftLeft(24 - 8*i).ShiftRight(24) }

// tableOf returns a format's values with center added.
func tableOf(l *block.Layout, center int) (table [16]byte) {
	for i, v := range l.Table {
		table[i] = byte(int(v) + center)
	}
	return table
}
