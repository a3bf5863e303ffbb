package neon

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hilo/hilo/asm/isa"
)

// Go's assembler moves 4, 8 and 16 bytes to and from a vector register; fewer go through a general one.
var (
	vectorMoves   = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}
	generalLoads  = map[int]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}
	generalStores = map[int]string{1: "MOVB", 2: "MOVH"}
)

func (m *machine) Load(a isa.Mem, size int) isa.Reg {
	if size < 4 {
		return m.FromScalar(m.LoadInt(a, size))
	}
	if size == 16 && a.Name == "" {
		value := m.p.New(isa.Vector)
		m.p.Add(*m.access(access{values: []isa.Reg{value}, base: a.Base, offset: a.Offset}))
		return value
	}
	return m.load(isa.Vector, vectorMoves[size], a)
}

func (m *machine) Store(a isa.Mem, x isa.Reg, size int) {
	if size < 4 {
		m.store(generalStores[size], a, m.general("FMOVS F{1}, R{0}", x))
		return
	}
	if size == 16 && a.Name == "" {
		m.p.Add(*m.access(access{store: true, values: []isa.Reg{x}, base: a.Base, offset: a.Offset}))
		return
	}
	m.store(vectorMoves[size], a, x)
}

func (m *machine) Broadcast(t isa.Type, a isa.Mem) isa.Reg {
	if a.Name != "" || a.Offset != 0 {
		return m.Apply(isa.SplatFirst, t, m.Load(a, t.Size))
	}
	return m.vector(0x4d40c000|log2(t.Size)<<10, "ld1r {v{0}."+lanes(t.Size)+"}, [x{1}]", a.Base)
}

func (m *machine) AddIndexed(sum, table, index isa.Reg) isa.Reg {
	return m.vector(0, "FADDS F{2}, F{1}, F{0}", sum, m.LoadIndexed(table, index, 4))
}

func (m *machine) LoadIndexed(table, index isa.Reg, size int) isa.Reg {
	return m.vector(0, fmt.Sprintf("%s (R{1})(R{2}<<%d), F{0}", vectorMoves[size], log2(size)), table, index)
}

func (m *machine) Constant(pattern []byte) isa.Reg {
	if slices.Max(pattern) == 0 {
		return m.vector(0x6f00e400, "movi v{0}.2d, #0")
	}
	pattern = bytes.Repeat(pattern, 16/len(pattern))
	offset := 0
	for offset < len(m.pool) && !bytes.HasPrefix(m.pool[offset:], pattern) {
		offset += 16
	}
	if offset == len(m.pool) {
		m.pool = append(m.pool, pattern...)
	}
	return m.vector(0, fmt.Sprintf("FMOVQ %d(%s), F{0}", offset, poolRegister))
}

func (m *machine) Prefetch(a isa.Mem, level int) {
	text, base := address(a, 0)
	m.effect(isa.Plain, 0, fmt.Sprintf("PRFM %s, PLDL%dKEEP", text, level), base...)
}

// StoreStreaming stores the two halves of x as a pair, since only pairs have the hint.
func (m *machine) StoreStreaming(a isa.Mem, x isa.Reg) {
	upper := m.Upper(x, 8)
	m.p.Add(isa.Inst{Flow: isa.Write, Uses: []isa.Reg{x, a.Base, upper}, Code: pair{code{
		text: fmt.Sprintf("stnp d{0}, d{2}, [x{1}, #%d]", a.Offset),
		regs: []isa.Reg{x, a.Base, upper},
		word: 0x6c000000 | uint32(a.Offset/8)<<15,
	}}})
}

// pair is a code whose third register is in the field Rt2.
type pair struct{ code }

// FenceStores has nothing to do: STNP is ordered like any other store.
func (m *machine) FenceStores() {}
