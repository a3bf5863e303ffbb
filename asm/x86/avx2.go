package x86

import (
	"github.com/mmcloughlin/avo/operand"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

// avx2 keeps masks in vector registers. It avoids VMASKMOVPS, whose stores are slow on AMD.
type avx2 struct{ base }

var avx2Instructions = instructions(map[key]any{
	keyOf(isa.RoundNearest, isa.F32):  avo.VROUNDPS,
	keyOf(isa.RoundNearest, isa.F64):  avo.VROUNDPD,
	keyOf(isa.NarrowToInt32, isa.F64): avo.VCVTTPD2DQY,
	keyOf(isa.PackWithin, isa.I32):    avo.VPACKSSDW,
	keyOf(isa.PackWithin, isa.I16):    avo.VPACKSSWB,
})

func newAVX2(p *isa.Program) isa.Machine { return &avx2{base{p, 32, avx2Instructions}} }

func (m *avx2) Registers(c isa.Class) int {
	return map[isa.Class]int{isa.General: len(generalRegisters), isa.Vector: 16}[c]
}

func (m *avx2) Compare(r isa.Relation, t isa.Type, a, b isa.Reg) isa.Reg {
	switch {
	case t.Kind == isa.Float:
		build := map[isa.Type]any{isa.F32: avo.VCMPPS, isa.F64: avo.VCMPPD}[t]
		return m.folding(m.vector(32, build, floatRelations[r], ymm(b), ymm(a)), 1)
	case r == isa.Eq:
		build := map[int]any{2: avo.VPCMPEQW, 4: avo.VPCMPEQD, 8: avo.VPCMPEQQ}[t.Size]
		return m.folding(m.vector(32, build, ymm(b), ymm(a)), 0, 1)
	case r == isa.Lt:
		build := map[int]any{1: avo.VPCMPGTB, 2: avo.VPCMPGTW, 4: avo.VPCMPGTD, 8: avo.VPCMPGTQ}[t.Size]
		return m.folding(m.vector(32, build, ymm(a), ymm(b)), 0)
	}
	panic("no such comparison of integers")
}

func (m *avx2) CombineMasks(op isa.Op, a, b isa.Reg) isa.Reg { return m.Apply(op, isa.U64, a, b) }
func (m *avx2) MaskLanes(_ isa.Type, mask isa.Reg) isa.Reg   { return mask }

func (m *avx2) Select(t isa.Type, mask, yes, no isa.Reg) isa.Reg {
	var build any = avo.VPBLENDVB
	if t.Native() {
		build = avo.VBLENDVPS
	}
	return m.folding(m.vector(32, build, ymm(mask), ymm(yes), ymm(no)), 1)
}

func (m *avx2) BranchAny(mask isa.Reg, label string) {
	bits := sized{m.p.New(isa.General), 4}
	m.define(code{build: avo.VPMOVMSKB, operands: []any{ymm(mask), bits}})
	m.effect(isa.Plain, avo.TESTL, bits, bits)
	m.jump(isa.Fork, avo.JNE, label)
}

func (m *avx2) Pack(from isa.Type, lo, hi isa.Reg) isa.Reg {
	var packed isa.Reg
	if from.Size == 8 {
		packed = m.vector(32, avo.VSHUFPS, operand.U8(0b10_00_10_00), ymm(hi), ymm(lo))
	} else {
		build := map[isa.Type]any{isa.I32: avo.VPACKSSDW, isa.U32: avo.VPACKUSDW, isa.I16: avo.VPACKSSWB, isa.U16: avo.VPACKUSWB}[from]
		packed = m.vector(32, build, ymm(hi), ymm(lo))
	}
	// Packing works within each 16 bytes, which leaves the middle quarters swapped.
	return m.vector(32, avo.VPERMQ, operand.U8(0b11_01_10_00), ymm(packed))
}

func (m *avx2) Transpose(a, b isa.Reg, bytes int) (isa.Reg, isa.Reg) {
	switch bytes {
	case 16:
		return m.Join(a, b, 16), m.vector(32, avo.VPERM2F128, operand.U8(0x31), ymm(b), ymm(a))
	case 8:
		return m.transposePairs(a, b)
	}
	pair, blend := isa.Integer(isa.Unsigned, 2*bytes), map[int]any{2: avo.VPBLENDW, 4: avo.VPBLENDD}[bytes]
	const odd = operand.U8(0b10101010)
	return m.vector(32, blend, odd, ymm(m.Shift(isa.ShiftLeft, pair, b, 8*bytes)), ymm(a)),
		m.vector(32, blend, odd, ymm(b), ymm(m.Shift(isa.ShiftRight, pair, a, 8*bytes)))
}
