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
	sub   func(u unit, i, which int) isa.Vec // Sub[which] of block i
}

// A unit reads a file's bytes into U32 lanes, arranged as its kernel wants them.
type unit interface {
	// field returns some bits of each of 16 bytes.
	field(offset, from, width int) isa.Vec
	// fifthBits returns 16 for each of a run's codes whose bit in the word at offset is set.
	fifthBits(offset, run int) isa.Vec
	// eachCode returns the constant that has value in the place of each code.
	eachCode(value int) int
	byte(offset int) isa.Vec
}

var storedFormats = map[block.Format]stored{
	block.Q4_0:   {codes: nibblesAt(2)},
	block.IQ4_NL: {codes: nibblesAt(2)},
	block.MXFP4:  {codes: nibblesAt(1)},
	block.Q4_1:   {codes: nibblesAt(4)},
	block.Q5_0:   {codes: fiveBitsAt(2)},
	block.Q5_1:   {codes: fiveBitsAt(4)},
	block.Q8_0:   {codes: func(u unit, run int) isa.Vec { return u.field(2+run*runLength, 0, 8).Xor(u.eachCode(0x80)) }},
	block.IQ4_XS: {
		sub:   func(u unit, i, _ int) isa.Vec { return centeredSub(u.byte(4+i/2), i%2, u.byte(2+i/4), i%4) },
		codes: func(u unit, run int) isa.Vec { return nibblesAt(8+run/2*runLength)(u, run%2) },
	},
	block.Q2_K: {scale: 80, sub: subBytesAt(0), codes: twoBitsAt(16)},
	block.Q3_K: {
		scale: 108,
		sub: func(u unit, i, which int) isa.Vec {
			run := 2*i + which
			return centeredSub(u.byte(96+run%8), run/8, u.byte(104+run%4), run/4)
		},
		codes: func(u unit, run int) isa.Vec { return twoBitsAt(32)(u, run).Or(oneBitAt(0)(u, run).ShiftLeft(2)) },
	},
	block.Q4_K: {sub: sixBitSub, codes: pairedNibblesAt(16)},
	block.Q5_K: {sub: sixBitSub, codes: func(u unit, run int) isa.Vec {
		return pairedNibblesAt(48)(u, run).Or(oneBitAt(16)(u, run).ShiftLeft(4))
	}},
	block.Q6_K: {
		scale: 208,
		sub:   subBytesAt(192),
		codes: func(u unit, run int) isa.Vec {
			low := u.field((run/8*4+run%4)*runLength, run/4%2*4, 4)
			return low.Or(twoBitsAt(128)(u, run).ShiftLeft(4))
		},
	},
}

func nibblesAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return u.field(offset, 4*run, 4) }
}

// pairedNibblesAt is for two blocks that share 32 bytes.
func pairedNibblesAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return u.field(offset+(run/4*2+run%2)*runLength, run/2%2*4, 4) }
}

// twoBitsAt is for four blocks that share 32 bytes.
func twoBitsAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return u.field(offset+(run/8*2+run%2)*runLength, run/2%4*2, 2) }
}

// oneBitAt is for eight blocks that share 32 bytes.
func oneBitAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return u.field(offset+run%2*runLength, run/2, 1) }
}

func fiveBitsAt(offset int) func(unit, int) isa.Vec {
	return func(u unit, run int) isa.Vec { return nibblesAt(offset+4)(u, run).Or(u.fifthBits(offset, run)) }
}

func subBytesAt(offset int) func(unit, int, int) isa.Vec {
	return func(u unit, i, which int) isa.Vec { return u.byte(offset + 2*i + which) }
}

// centeredSub joins one of low's nibbles and one of high's pairs of bits, and gives that less 32 as a signed byte.
func centeredSub(low isa.Vec, nibble int, high isa.Vec, pair int) isa.Vec {
	return moveBits(low, 4*nibble, 0, 4).Or(moveBits(high, 2*pair, 4, 2)).Sub(32).And(0xff)
}

func sixBitSub(u unit, i, which int) isa.Vec {
	if i < 4 {
		return u.byte(4 + 4*which + i).And(63)
	}
	return moveBits(u.byte(8+i), 4*which, 0, 4).Or(moveBits(u.byte(4*which+i), 6, 4, 2))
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

// signedByte extends the low byte of each lane.
func signedByte(v isa.Vec) isa.Vec { return v.Signed().ShiftLeft(24).ShiftRight(24) }

// tableOf returns a format's values with center added.
func tableOf(l *block.Layout, center int) (table [16]byte) {
	for i, v := range l.Table {
		table[i] = byte(int(v) + center)
	}
	return table
}
