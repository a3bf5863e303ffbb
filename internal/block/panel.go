package block

import "encoding/binary"

// A panel holds Outputs rows of weights, unit after unit, so that a vector's lanes are outputs.
//
// A unit has every output's Scale, then every Minimum, and then its blocks. A
// block has every Sub, then the codes of the first 16 outputs, and then the others'.
//
// Those codes are Bits planes, each with four bytes for each output. Call codes 4g to 4g+3
// group g. Plane p holds group p in the low bits of its bytes, and the later groups fill
// the spare bits in order. So most groups come out with one mask, and no bit is wasted.
const (
	Outputs      = 32
	PlaneOutputs = 16
	PlaneBytes   = 4 * PlaneOutputs
	Groups       = Size / 4
)

// ScaleBytes is the size of one Scale.
func (l *Layout) ScaleBytes() int {
	if l.Scaling == PowerOfTwo {
		return 1
	}
	return 2
}

// Panel has the sizes of a format's parts in a panel, in bytes.
type Panel struct {
	*Layout
	Head  int // the Scales and Minimums
	Subs  int
	Block int // with its Subs
	Unit  int
}

func (l *Layout) Panel() Panel {
	p := Panel{Layout: l, Head: Outputs * l.ScaleBytes()}
	if l.HasMinimum() {
		p.Head *= 2
	}
	if l.HasSub() {
		p.Subs = 2 * Outputs
	}
	p.Block = p.Subs + 4*Outputs*l.Bits
	p.Unit = p.Head + l.Blocks()*p.Block
	return p
}

// CodesAt is where an output's bytes of the first plane are in a block.
func (p *Panel) CodesAt(output int) int {
	return p.Subs + int(uint(output)/PlaneOutputs)*p.Bits*PlaneBytes + int(uint(output)%PlaneOutputs)*4
}

const ones = 0x01010101

// ZerosExponent is the PowerOfTwo that a panel has for a block of zeros. Quantizers
// give that a subnormal one, on which Intel's CPUs stall, and any gives the same bits.
const ZerosExponent = 127

// Put stores b as an output's block i of the unit at the start of dst.
func (p *Panel) Put(dst []byte, output, i int, b *Block) {
	switch {
	case i > 0:
	case p.Scaling == PowerOfTwo && b.Scale == 0 && b.Codes == [len(b.Codes)]uint64{}:
		dst[output] = ZerosExponent
	case p.Scaling == PowerOfTwo:
		dst[output] = uint8(b.Scale)
	case p.HasMinimum():
		binary.LittleEndian.PutUint16(dst[2*(Outputs+output):], b.Minimum)
		fallthrough
	default:
		binary.LittleEndian.PutUint16(dst[2*output:], b.Scale)
	}
	if dst = dst[p.Head+i*p.Block:]; p.Subs > 0 {
		*(*[2]uint8)(dst[2*output:]) = b.Sub
	}
	dst = dst[p.CodesAt(output):]
	g0, g1, g2, g3 := uint32(b.Codes[0]), uint32(b.Codes[0]>>32), uint32(b.Codes[1]), uint32(b.Codes[1]>>32)
	g4, g5, g6, g7 := uint32(b.Codes[2]), uint32(b.Codes[2]>>32), uint32(b.Codes[3]), uint32(b.Codes[3]>>32)
	put := func(plane int, word uint32) {
		binary.LittleEndian.PutUint32(dst[plane*PlaneBytes:plane*PlaneBytes+4], word)
	}
	switch p.Bits {
	case 4:
		g0, g1, g2, g3 = g0|g4<<4, g1|g5<<4, g2|g6<<4, g3|g7<<4
	case 5:
		g0, g1 = g0|g5&(7*ones)<<5, g1|g5&(24*ones)<<2|g6&ones<<7
		g2, g3 = g2|g6&(14*ones)<<4, g3|g6&(16*ones)<<1|g7&(3*ones)<<6
		put(4, g4|g7&(28*ones)<<3)
	case 6:
		g0, g1, g2, g3 = g0|g6&(3*ones)<<6, g1|g6&(12*ones)<<4, g2|g6&(48*ones)<<2, g3|g7&(3*ones)<<6
		put(5, g5|g7&(48*ones)<<2)
		put(4, g4|g7&(12*ones)<<4)
	case 8:
		put(7, g7)
		put(6, g6)
		put(5, g5)
		put(4, g4)
	}
	put(3, g3)
	put(2, g2)
	put(1, g1)
	put(0, g0)
}

// Get is the inverse of Put.
func (p *Panel) Get(b *Block, src []byte, output, i int) {
	if *b = (Block{Scale: uint16(src[output])}); p.Scaling != PowerOfTwo {
		b.Scale = binary.LittleEndian.Uint16(src[2*output:])
	}
	if p.HasMinimum() {
		b.Minimum = binary.LittleEndian.Uint16(src[2*(Outputs+output):])
	}
	if src = src[p.Head+i*p.Block:]; p.Subs > 0 {
		b.Sub = [2]uint8(src[2*output:])
	}
	src = src[p.CodesAt(output):]
	var g [Groups]uint32
	for plane := range p.Bits {
		g[plane] = binary.LittleEndian.Uint32(src[plane*PlaneBytes:])
	}
	switch p.Bits {
	case 4:
		g[4], g[5], g[6], g[7] = g[0]>>4, g[1]>>4, g[2]>>4, g[3]>>4
	case 5:
		g[5] = g[0]>>5&(7*ones) | g[1]>>2&(24*ones)
		g[6] = g[1]>>7&ones | g[2]>>4&(14*ones) | g[3]>>1&(16*ones)
		g[7] = g[3]>>6&(3*ones) | g[4]>>3&(28*ones)
	case 6:
		g[6] = g[0]>>6&(3*ones) | g[1]>>4&(12*ones) | g[2]>>2&(48*ones)
		g[7] = g[3]>>6&(3*ones) | g[4]>>4&(12*ones) | g[5]>>2&(48*ones)
	}
	mask := uint64(1<<uint(p.Bits)-1) * eachByte
	for j := range b.Codes {
		b.Codes[j] = (uint64(g[2*j]) | uint64(g[2*j+1])<<32) & mask
	}
}
