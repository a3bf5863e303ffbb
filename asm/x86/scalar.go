package x86

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

// BP is left out because profilers follow it.
var generalRegisters = []reg.GPPhysical{
	reg.RAX, reg.RCX, reg.RDX, reg.RBX, reg.RSI, reg.RDI,
	reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15,
}

func (m *base) Move(dst, src isa.Reg) {
	c := code{build: avo.MOVQ, operands: []any{src, dst}}
	if dst.Class == isa.Vector {
		c = code{build: avo.VMOVAPS, operands: []any{m.full(src), m.full(dst)}}
	}
	m.p.Add(isa.Inst{Flow: isa.Copy, Defs: []isa.Reg{dst}, Uses: []isa.Reg{src}, Code: &c})
}

func (m *base) general(build any, sources ...any) isa.Reg {
	return m.define(code{build: build, operands: append(sources, m.p.New(isa.General))})
}

func immediate(x any) any {
	if n, ok := x.(int); ok {
		return operand.I32(n)
	}
	return x
}

func (m *base) Immediate(value int) isa.Reg     { return m.general(avo.MOVQ, immediate(value)) }
func (m *base) StoreInt(a isa.Mem, x isa.Reg)   { m.effect(isa.Write, avo.MOVQ, x, a) }
func (m *base) FrameAddress(offset int) isa.Reg { return m.general(avo.LEAQ, frame(offset)) }

func (m *base) LoadInt(a isa.Mem, size int) isa.Reg {
	if size == 4 {
		return m.define(code{build: avo.MOVL, operands: []any{a, sized{m.p.New(isa.General), 4}}})
	}
	return m.general(map[int]any{1: avo.MOVBQZX, 2: avo.MOVWQZX, 8: avo.MOVQ}[size], a)
}

func (m *base) Arithmetic(op isa.Op, a isa.Reg, b any) isa.Reg {
	n, isConstant := b.(int)
	switch {
	case op == isa.ShiftLeft:
		return m.update(avo.SHLQ, operand.U8(n), a)
	case op == isa.ShiftRight:
		return m.update(avo.SHRQ, operand.U8(n), a)
	case op == isa.Mul && isConstant:
		return m.general(avo.IMUL3Q, immediate(b), a)
	}
	return m.update(map[isa.Op]any{isa.Add: avo.ADDQ, isa.Sub: avo.SUBQ, isa.Mul: avo.IMULQ, isa.And: avo.ANDQ}[op], immediate(b), a)
}

func (m *base) jump(flow isa.Flow, build any, label string) {
	m.p.Add(isa.Inst{Flow: flow, Text: label, Code: &code{build: build, operands: []any{operand.LabelRef(label)}}})
}

func (m *base) Branch(r isa.Relation, a isa.Reg, b any, label string) {
	if r == isa.BitClear {
		m.effect(isa.Plain, avo.TESTQ, immediate(b), a)
	} else {
		m.effect(isa.Plain, avo.CMPQ, a, immediate(b))
	}
	m.jump(isa.Fork, map[isa.Relation]any{
		isa.Eq: avo.JEQ, isa.Ne: avo.JNE, isa.Lt: avo.JLT, isa.Le: avo.JLE,
		isa.Gt: avo.JGT, isa.Ge: avo.JGE, isa.BitClear: avo.JEQ,
	}[r], label)
}

func (m *base) Jump(label string) { m.jump(isa.Goto, avo.JMP, label) }

// AlignLoop uses a whole cache line. With less, where a short loop meets a line's end depends on the rest of the program.
func (m *base) AlignLoop() { m.effect(isa.Plain, directive("PCALIGN"), operand.I32(64)) }

func (m *base) SetFlushToZero(on bool, spare isa.Mem) {
	const allMasked, flushInputsAndResults = 0x1f80, 0x8040
	m.StoreInt(spare, m.Immediate(map[bool]int{false: allMasked, true: allMasked | flushInputsAndResults}[on]))
	m.effect(isa.Write, avo.VLDMXCSR, spare)
}

func (m *base) Return() {
	m.effect(isa.Plain, avo.VZEROUPPER) // Go's own SSE code is slow without it.
	m.effect(isa.Finish, avo.RET)
}
