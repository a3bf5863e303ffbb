package x86

import (
	"bytes"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

// constant is the content of a read-only symbol.
type constant string

func (m *base) plainLoad(source any, size int) isa.Reg {
	return m.define(code{build: avo.VMOVUPS, operands: []any{source, sized{m.p.New(isa.Vector), size}}, loads: size})
}

func (m *base) Load(a isa.Mem, size int) isa.Reg {
	switch size {
	case 1, 2:
		return m.FromScalar(m.LoadInt(a, size))
	case 4:
		return m.vector(16, avo.VMOVSS, a)
	case 8:
		return m.vector(16, avo.VMOVSD, a)
	}
	return m.plainLoad(a, size)
}

func (m *base) Store(a isa.Mem, x isa.Reg, size int) {
	switch size {
	case 1, 2:
		m.effect(isa.Write, map[int]any{1: avo.VPEXTRB, 2: avo.VPEXTRW}[size], operand.U8(0), xmm(x), a)
	case 4:
		m.effect(isa.Write, avo.VMOVSS, xmm(x), a)
	case 8:
		m.effect(isa.Write, avo.VMOVSD, xmm(x), a)
	default:
		m.effect(isa.Write, avo.VMOVUPS, sized{x, size}, a)
	}
}

func (m *base) Broadcast(t isa.Type, a isa.Mem) isa.Reg {
	return m.vector(m.width, broadcasts[t.Size], a)
}

func (m *base) AddIndexed(sum, table, index isa.Reg) isa.Reg {
	return m.vector(16, avo.VADDSS, indexed{table, index, 4}, xmm(sum))
}

func (m *base) LoadIndexed(table, index isa.Reg, size int) isa.Reg {
	return m.vector(16, map[int]any{4: avo.VMOVSS, 8: avo.VMOVSD}[size], indexed{table, index, size})
}

func (m *base) Constant(pattern []byte) isa.Reg {
	switch {
	case slices.Max(pattern) == 0:
		zero := m.p.New(isa.Vector)
		m.p.Add(isa.Inst{Defs: []isa.Reg{zero}, Code: &code{build: avo.VXORPS, operands: []any{xmm(zero), xmm(zero), xmm(zero)}}})
		return zero
	case m.width == 64 && len(pattern) == 8:
		// The linker aligns symbols to 32 bytes, so a full load could straddle two lines.
		return m.vector(64, avo.VBROADCASTSD, constant(bytes.Repeat(pattern, 4)))
	}
	return m.plainLoad(constant(bytes.Repeat(pattern, m.width/len(pattern))), m.width)
}

func (m *base) Prefetch(a isa.Mem, level int) {
	m.effect(isa.Plain, map[int]any{1: avo.PREFETCHT0, 2: avo.PREFETCHT1}[level], a)
}

func (m *base) FenceStores() { m.effect(isa.Write, avo.SFENCE) }

func (m *base) StoreStreaming(a isa.Mem, x isa.Reg) {
	m.effect(isa.Write, avo.VMOVNTPS, m.full(x), a)
}
