package block

import "encoding/binary"

// Read sets b to block i of the unit at the start of src, as a file stores it.
func (b *Block) Read(f Format, src []byte, i int) {
	switch f {
	case Q4_0, IQ4_NL:
		b.Scale = binary.LittleEndian.Uint16(src)
		b.readNibbles(src[2:])
	case Q4_1:
		b.Scale, b.Minimum = binary.LittleEndian.Uint16(src), binary.LittleEndian.Uint16(src[2:])
		b.readNibbles(src[4:])
	case Q5_0:
		b.Scale = binary.LittleEndian.Uint16(src)
		b.readNibbles(src[6:])
		b.addFifthBits(binary.LittleEndian.Uint32(src[2:]))
	case Q5_1:
		b.Scale, b.Minimum = binary.LittleEndian.Uint16(src), binary.LittleEndian.Uint16(src[2:])
		b.readNibbles(src[8:])
		b.addFifthBits(binary.LittleEndian.Uint32(src[4:]))
	case Q8_0:
		b.Scale, b.Codes = binary.LittleEndian.Uint16(src), [4]uint64{0x80 * eachByte, 0x80 * eachByte, 0x80 * eachByte, 0x80 * eachByte}
		b.addBits(src[2:], 0, 0xff, 0)
	case MXFP4:
		b.Scale = uint16(src[0])
		b.readNibbles(src[1:])
	case IQ4_XS:
		low, high := src[4+i/2]>>(i%2*4)&15, src[2+i/4]>>(i%4*2)&3
		b.Scale, b.Sub[0] = binary.LittleEndian.Uint16(src), (high<<4|low)-32
		b.readNibbles(src[8+i*Size/2:])
	case Q2_K:
		*b = Block{Scale: binary.LittleEndian.Uint16(src[80:]), Minimum: binary.LittleEndian.Uint16(src[82:]), Sub: [2]uint8(src[2*i:])}
		b.addBits(src[16+i/4*Size:], i%4*2, 0x03, 0)
	case Q3_K:
		*b = Block{Scale: binary.LittleEndian.Uint16(src[108:])}
		for half := range b.Sub {
			j := 2*i + half
			low, high := src[96+j%8]>>(j/8*4)&15, src[104+j%4]>>(j/4*2)&3
			b.Sub[half] = (high<<4 | low) - 32
		}
		b.addBits(src[32+i/4*Size:], i%4*2, 0x03, 0)
		b.addBits(src, i, 0x01, 2)
	case Q4_K:
		b.readSixBitScales(src, i)
		b.addBits(src[16+i/2*Size:], i%2*4, 0x0f, 0)
	case Q5_K:
		b.readSixBitScales(src, i)
		b.addBits(src[48+i/2*Size:], i%2*4, 0x0f, 0)
		b.addBits(src[16:], i, 0x01, 4)
	case Q6_K:
		*b = Block{Scale: binary.LittleEndian.Uint16(src[208:]), Sub: [2]uint8(src[192+2*i:])}
		b.addBits(src[(i/4*2+i%2)*Size:], i%4/2*4, 0x0f, 0)
		b.addBits(src[128+i/4*Size:], i%4*2, 0x03, 4)
	}
}

// readNibbles takes the first 16 codes from the low halves of 16 bytes, and the rest from the high halves.
func (b *Block) readNibbles(src []byte) {
	const low = 0x0f * eachByte
	second, first := binary.LittleEndian.Uint64(src[8:]), binary.LittleEndian.Uint64(src)
	b.Codes[0], b.Codes[1], b.Codes[2], b.Codes[3] = first&low, second&low, first>>4&low, second>>4&low
}

// addFifthBits gives bit i to code i.
func (b *Block) addFifthBits(bits uint32) {
	for i := range b.Codes {
		ownBit := uint64(uint8(bits>>(8*i))) * eachByte & 0x8040201008040201
		b.Codes[i] |= (ownBit + 0x7f*eachByte) >> 3 & (0x10 * eachByte) // Any bit carries into the top one.
	}
}

// addBits moves a field of each of 32 bytes into its code.
func (b *Block) addBits(src []byte, from int, mask uint64, to int) {
	bytes := (*[Size]byte)(src)
	for i := range b.Codes {
		b.Codes[i] ^= binary.LittleEndian.Uint64(bytes[8*i:]) >> uint(from&7) & (mask * eachByte) << uint(to&7)
	}
}

// readSixBitScales also clears the codes. Of 12 bytes, the first 8 hold four blocks' Subs. The
// other blocks' have their low bits in the last 4 bytes, and their top two above the first blocks'.
func (b *Block) readSixBitScales(src []byte, i int) {
	*b = Block{Scale: binary.LittleEndian.Uint16(src), Minimum: binary.LittleEndian.Uint16(src[2:])}
	scale, minimum := src[4+i%4], src[8+i%4]
	if b.Sub = [2]uint8{scale & 63, minimum & 63}; i >= 4 {
		low := src[12+i%4]
		b.Sub = [2]uint8{scale>>6<<4 | low&15, minimum>>6<<4 | low>>4}
	}
}
