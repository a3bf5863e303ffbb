package x86

import (
	"github.com/mmcloughlin/avo/operand"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

// none is the index for which VPSHUFB gives 0.
const none = 0x80

// LoadZipped broadcasts, which the load ports do alone, so that it needs one shuffle and none across lanes.
func (m *avx2) LoadZipped(a, b isa.Mem) isa.Reg {
	const upperHalves = operand.U8(0b11001100)
	both := m.vector(32, avo.VPBLENDD, upperHalves, ymm(m.Broadcast(isa.U64, b)), ymm(m.Broadcast(isa.U64, a)))
	var order []byte
	for lane := range byte(8) {
		order = append(order, lane, none, 8+lane, none)
	}
	return m.Apply(isa.LookUp, isa.U8, both, m.Constant(order))
}

func (m *avx512) LoadZipped(a, b isa.Mem) isa.Reg {
	var order []byte
	for lane := range byte(16) {
		order = append(order, none, none, lane, none)
	}
	high := m.Apply(isa.LookUp, isa.U8, m.vector(64, avo.VBROADCASTI32X4, b), m.Constant(order))
	return m.Apply(isa.Or, isa.U32, m.Apply(isa.WidenBytes, isa.U8, m.Load(a, 16)), high)
}

// LoadToTop takes one shuffle within lanes, in place of one across them and a shift.
func (m *avx2) LoadToTop(a isa.Mem) isa.Reg {
	var order []byte
	for lane := range byte(8) {
		order = append(order, none, none, 2*lane, 2*lane+1)
	}
	return m.Apply(isa.LookUp, isa.U8, m.vector(32, avo.VBROADCASTI128, a), m.Constant(order))
}
