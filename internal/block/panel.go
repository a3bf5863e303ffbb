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
// An [Layout.Interleaved] format makes up its groups otherwise.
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

	fields     [2 * Groups]Field
	fieldCount int
}

// A Field is some bits of a group's codes, and where a plane's bytes hold them.
type Field struct{ Group, InGroup, Plane, InPlane, Width uint8 }

// Fields lists them plane by plane. A group's come from its lowest bits to its highest.
func (p *Panel) Fields() []Field { return p.fields[:p.fieldCount] }

func (p *Panel) placeFields() {
	fields, bits := p.fields[:0], uint8(p.Bits)
	spare := Field{Group: bits}
	for plane := range bits {
		spare.Plane = plane
		for spare.InPlane = bits; spare.InPlane < 8; spare.InPlane += spare.Width {
			spare.Width = min(8-spare.InPlane, bits-spare.InGroup)
			fields = append(fields, spare)
			spare.InGroup += spare.Width
			if spare.InGroup == bits {
				spare.Group, spare.InGroup = spare.Group+1, 0
			}
		}
		fields = append(fields, Field{Group: plane, Plane: plane, Width: bits})
	}
	p.fieldCount = len(fields)
}

// mask has a field's number of bits at the bottom of each byte.
func (f Field) mask() uint32 { return (1<<(f.Width&15) - 1) * 0x01010101 }

// Interleaved reports whether each group has two codes from the block's first half, and then two from its second.
// A CPU that adds products in 16 bits then gets both halves' sums in one lane, and applies both Subs in one step.
// Any other multiplies the codes by their Subs first. Only the smallest codes leave room for either.
func (l *Layout) Interleaved() bool { return l.InHalves() && l.Bits <= 3 }

// interleave swaps the last two codes of group g with the first two of group g+4. It is its own inverse.
func (b *Block) interleave() {
	const firstPairs = 0x0000ffff0000ffff
	for i := range len(b.Codes) / 2 {
		difference := (b.Codes[i]>>16 ^ b.Codes[i+2]) & firstPairs
		b.Codes[i] ^= difference << 16
		b.Codes[i+2] ^= difference
	}
}

func (l *Layout) Panel() Panel {
	p := Panel{Layout: l, Head: Outputs * l.ScaleBytes()}
	if l.HasMinimum() {
		p.Head *= 2
	}
	p.Subs = Outputs * l.SubBytes()
	p.Block = p.Subs + 4*Outputs*l.Bits
	p.Unit = p.Head + l.Blocks()*p.Block
	p.placeFields()
	return p
}

// CodesAt is where an output's bytes of the first plane are in a block.
func (p *Panel) CodesAt(output int) int {
	return p.Subs + int(uint(output)/PlaneOutputs)*p.Bits*PlaneBytes + int(uint(output)%PlaneOutputs)*4
}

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
	dst = dst[p.Head+i*p.Block:]
	subs := p.Subs / Outputs
	for j := range subs {
		dst[subs*output+j] = b.Sub[j]
	}
	stored := *b
	if p.Interleaved() {
		stored.interleave()
	}
	var planes [8]uint32
	for _, f := range p.Fields() {
		group := uint32(stored.Codes[f.Group/2] >> (f.Group % 2 * 32))
		planes[f.Plane] |= group >> (f.InGroup & 7) & f.mask() << (f.InPlane & 7)
	}
	dst = dst[p.CodesAt(output):]
	for j, plane := range planes[:p.Bits] {
		binary.LittleEndian.PutUint32(dst[j*PlaneBytes:], plane)
	}
}

// Get is the inverse of Put.
func (p *Panel) Get(b *Block, src []byte, output, i int) {
	if *b = (Block{Scale: uint16(src[output])}); p.Scaling != PowerOfTwo {
		b.Scale = binary.LittleEndian.Uint16(src[2*output:])
	}
	if p.HasMinimum() {
		b.Minimum = binary.LittleEndian.Uint16(src[2*(Outputs+output):])
	}
	src = src[p.Head+i*p.Block:]
	subs := p.Subs / Outputs
	for j := range subs {
		b.Sub[j] = src[subs*output+j]
	}
	src = src[p.CodesAt(output):]
	for _, f := range p.Fields() {
		plane := binary.LittleEndian.Uint32(src[int(f.Plane)*PlaneBytes:])
		bits := plane >> (f.InPlane & 7) & f.mask() << (f.InGroup & 7)
		b.Codes[f.Group/2] |= uint64(bits) << (f.Group % 2 * 32)
	}
	if p.Interleaved() {
		b.interleave()
	}
}
