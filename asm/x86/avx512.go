package x86

import (
	"encoding/binary"
	"maps"

	"github.com/mmcloughlin/avo/operand"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// avx512 keeps masks in the registers K1 to K7.
type avx512 struct{ base }

var avx512Instructions = instructions(map[key]any{
	keyOf(isa.RoundNearest, isa.F32): avo.VRNDSCALEPS,
	keyOf(isa.RoundNearest, isa.F64): avo.VRNDSCALEPD,
	keyOf(isa.MaxNumber, isa.F32):    avo.VRANGEPS,
	keyOf(isa.MaxNumber, isa.F64):    avo.VRANGEPD,
	keyOf(isa.MinNumber, isa.F32):    avo.VRANGEPS,
	keyOf(isa.MinNumber, isa.F64):    avo.VRANGEPD,
	keyOf(isa.ShiftRight, isa.I64):   avo.VPSRAQ,
	keyOf(isa.Max, isa.I64):          avo.VPMAXSQ,
	keyOf(isa.Min, isa.I64):          avo.VPMINSQ,
	keyOf(isa.Max, isa.U64):          avo.VPMAXUQ,
	keyOf(isa.Min, isa.U64):          avo.VPMINUQ,

	keyOf(isa.NarrowToInt32, isa.F64): avo.VCVTTPD2DQ,
	keyOf(isa.CopyBits, isa.U8):       avo.VPTERNLOGD,
})

// extensionInstructions has what each optional feature adds.
var extensionInstructions = map[string]map[key]any{
	"AVX512VNNI":      {keyOf(isa.DotBytes, isa.I32): avo.VPDPBUSD, keyOf(isa.MulAddPairs, isa.I32): avo.VPDPWSSD},
	"AVX512VPOPCNTDQ": {keyOf(isa.CountBits, isa.I32): avo.VPOPCNTD},
}

// avx512With returns the constructor of a machine that has the extensions in s.
func avx512With(s tier.Set) func(*isa.Program) isa.Machine {
	table := maps.Clone(avx512Instructions)
	for feature, more := range extensionInstructions {
		if s.Guarantees(feature) {
			maps.Copy(table, more)
		}
	}
	return func(p *isa.Program) isa.Machine { return &avx512{base{p, 64, table}} }
}

func (m *avx512) Registers(c isa.Class) int {
	return map[isa.Class]int{isa.General: len(generalRegisters), isa.Vector: 32, isa.Predicate: 7}[c]
}

func (m *avx512) mask(build any, sources ...any) isa.Reg {
	return m.define(code{build: build, operands: append(sources, m.p.New(isa.Predicate))})
}

func (m *avx512) Compare(r isa.Relation, t isa.Type, a, b isa.Reg) isa.Reg {
	build, relation := map[isa.Type]any{isa.F32: avo.VCMPPS, isa.F64: avo.VCMPPD}[t], floatRelations[r]
	if t.Kind != isa.Float {
		build = map[int]any{1: avo.VPCMPB, 2: avo.VPCMPW, 4: avo.VPCMPD, 8: avo.VPCMPQ}[t.Size]
		relation = map[isa.Relation]operand.U8{isa.Eq: 0, isa.Lt: 1}[r]
	}
	return m.folding(m.mask(build, relation, m.full(b), m.full(a)), 1)
}

func (m *avx512) BothNumbers(t isa.Type, a, b, within isa.Reg) isa.Reg {
	const ordered = operand.U8(0x07)
	operands := []any{ordered, m.full(b), m.full(a)}
	if within != (isa.Reg{}) {
		operands = append(operands, within)
	}
	return m.mask(map[isa.Type]any{isa.F32: avo.VCMPPS, isa.F64: avo.VCMPPD}[t], operands...)
}

func (m *avx512) CombineMasks(op isa.Op, a, b isa.Reg) isa.Reg {
	return m.mask(map[isa.Op]any{isa.And: avo.KANDD, isa.Or: avo.KORD}[op], b, a)
}

func (m *avx512) MaskLanes(t isa.Type, mask isa.Reg) isa.Reg {
	return m.vector(64, map[int]any{1: avo.VPMOVM2B, 2: avo.VPMOVM2W, 4: avo.VPMOVM2D, 8: avo.VPMOVM2Q}[t.Size], mask)
}

func (m *avx512) Select(t isa.Type, mask, yes, no isa.Reg) isa.Reg {
	build := map[int]any{2: avo.VPBLENDMW, 4: avo.VBLENDMPS, 8: avo.VBLENDMPD}[t.Size]
	return m.folding(m.vector(64, build, m.full(yes), m.full(no), mask), 0)
}

func (m *avx512) BranchAny(mask isa.Reg, label string) {
	m.effect(isa.Plain, avo.KORTESTD, mask, mask)
	m.jump(isa.Fork, avo.JNE, label)
}

func (m *avx512) Pack(from isa.Type, lo, hi isa.Reg) isa.Reg {
	build := map[int]any{2: avo.VPMOVWB, 4: avo.VPMOVDW, 8: avo.VPMOVQD}[from.Size]
	packed := m.vector(32, build, m.full(lo))
	if lo == hi {
		return packed
	}
	return m.Join(packed, m.vector(32, build, m.full(hi)), 32)
}

func (m *avx512) Transpose(a, b isa.Reg, bytes int) (isa.Reg, isa.Reg) {
	switch bytes {
	case 32:
		return m.Join(a, b, 32), m.vector(64, avo.VSHUFF64X2, operand.U8(0b11_10_11_10), m.full(b), m.full(a))
	case 8:
		return m.transposePairs(a, b)
	}
	unit := min(bytes, 4)
	lanes, block := 64/unit, bytes/unit
	gather := func(odd int) isa.Reg {
		var indices []byte
		for lane := range lanes {
			source := lane&^block + odd*block + lane&block/block*lanes
			indices = append(indices, binary.LittleEndian.AppendUint32(nil, uint32(source))[:unit]...)
		}
		return m.update(map[int]any{2: avo.VPERMI2W, 4: avo.VPERMI2PS}[unit], m.full(b), m.full(a), m.Constant(indices))
	}
	return gather(0), gather(1)
}

func (m *avx512) firstBytes(count isa.Reg) isa.Reg {
	return m.mask(avo.KMOVQ, m.general(avo.BZHIQ, count, m.Immediate(-1)))
}

func (m *avx512) LoadMasked(a isa.Mem, bytes isa.Reg) isa.Reg {
	return m.vector(64, avo.VMOVDQU8_Z, a, m.firstBytes(bytes))
}

func (m *avx512) StoreMasked(a isa.Mem, x, bytes isa.Reg) {
	m.effect(isa.Write, avo.VMOVDQU8, m.full(x), m.firstBytes(bytes), a)
}
