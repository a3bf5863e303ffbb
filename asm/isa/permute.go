package isa

import (
	"encoding/binary"
	"math"
)

// An Order says, for each 32-bit lane of a register, which lane it is taken from.
type Order struct{ indices Vec }

// AsOrder prepares one register of I32 lane numbers. A machine that can't Permute them looks up their bytes.
func (v Vec) AsOrder() Order {
	if v.b.Has(Permute, F32) {
		return Order{v}
	}
	return Order{v.Mul(v.Bits(0x04040404)).Add(v.Bits(0x03020100))}
}

// Apply rearranges one register.
func (o Order) Apply(v Vec) Vec {
	if v.b.Has(Permute, F32) {
		return v.applyTo(F32, Permute, o.indices)
	}
	return v.applyTo(U8, LookUp, o.indices)
}

// SplatInFours returns a function that fills each four 32-bit lanes of a register with one of them. That is quicker than any Order.
func (b *Builder) SplatInFours(lane int) func(Vec) Multiplier {
	if b.Has(MulAddLane, F32) && b.Lanes(F32) == 4 {
		return func(v Vec) Multiplier { return v.Multiplier(lane) }
	}
	bytes := b.Bits(U32, 0x03020100+0x04040404*uint64(lane)).InRegister()
	return func(v Vec) Multiplier { return v.applyTo(U8, LookUp, bytes).Times }
}

// Times is a Multiplier with a factor for each lane.
func (v Vec) Times(w, c Vec) Vec { return w.MulAdd(v, c) }

// Entries returns a function that looks up a table of eight. The lowest byte of each 32-bit lane of v is
// the place in it. A place beyond the table gives any value.
func (v Vec) Entries() func(table []float32) Vec {
	constant := func(pattern []byte) Vec { return Vec{b: v.b, Type: F32, pattern: string(pattern)} }
	if v.b.Has(Permute, F32) {
		return func(table []float32) Vec {
			var pattern []byte
			for _, entry := range table[:8] {
				pattern = binary.LittleEndian.AppendUint32(pattern, math.Float32bits(entry))
			}
			return constant(pattern).apply(Permute, v)
		}
	}
	// A register holds half of the table, and is looked up by bytes.
	lowestOfEachLane := constant([]byte{0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12})
	places := v.As(U32).applyTo(U8, LookUp, lowestOfEachLane)
	first := places.applyTo(U8, Add, places.Bits(0x18100800))
	second := first.Xor(places.Bits(0x10101010))
	return func(table []float32) Vec {
		var byBytes []byte // byte 0 of every entry, then byte 1, and so on
		for shift := 0; shift < 32; shift += 8 {
			for _, entry := range table[:8] {
				byBytes = append(byBytes, byte(math.Float32bits(entry)>>shift))
			}
		}
		lowHalves := constant(byBytes[:16]).applyTo(U8, LookUp, first)
		return constant(byBytes[16:]).applyTo(U8, LookUpOver, second, lowHalves)
	}
}
