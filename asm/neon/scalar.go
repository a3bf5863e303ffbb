package neon

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
)

// address returns a's text, given the index that its base register will have.
func address(a isa.Mem, index int) (string, []isa.Reg) {
	if a.Name != "" {
		return fmt.Sprintf("%s+%d(FP)", a.Name, a.Offset), nil
	}
	return fmt.Sprintf("%d(R{%d})", a.Offset, index), []isa.Reg{a.Base}
}

// second returns the text of an operand that is a register or an immediate.
func second(b any, index int) (string, []isa.Reg) {
	if r, ok := b.(isa.Reg); ok {
		return fmt.Sprintf("R{%d}", index), []isa.Reg{r}
	}
	return fmt.Sprint("$", b), nil
}

func (m *machine) load(c isa.Class, mnemonic string, a isa.Mem) isa.Reg {
	text, base := address(a, 1)
	return m.define(c, 0, mnemonic+" "+text+map[isa.Class]string{isa.General: ", R{0}", isa.Vector: ", F{0}"}[c], base...)
}

func (m *machine) store(mnemonic string, a isa.Mem, x isa.Reg) {
	text, base := address(a, 1)
	m.effect(isa.Write, 0, mnemonic+map[isa.Class]string{isa.General: " R{0}, ", isa.Vector: " F{0}, "}[x.Class]+text, append([]isa.Reg{x}, base...)...)
}

func (m *machine) Immediate(value int) isa.Reg {
	return m.general(fmt.Sprintf("MOVD $%d, R{0}", value))
}

func (m *machine) LoadInt(a isa.Mem, size int) isa.Reg {
	return m.load(isa.General, generalLoads[size], a)
}

func (m *machine) StoreInt(a isa.Mem, x isa.Reg) { m.store("MOVD", a, x) }

func (m *machine) FrameAddress(offset int) isa.Reg {
	const linkRegisterSlot = 8
	return m.general(fmt.Sprintf("ADD $%d, RSP, R{0}", linkRegisterSlot+offset))
}

func (m *machine) Arithmetic(op isa.Op, a isa.Reg, b any) isa.Reg {
	if n, ok := b.(int); ok && op == isa.Mul {
		b = m.Immediate(n)
	} else if ok && op == isa.Add && n < 0 {
		op, b = isa.Sub, -n
	}
	mnemonic := map[isa.Op]string{isa.Add: "ADD", isa.Sub: "SUB", isa.Mul: "MUL", isa.And: "AND", isa.ShiftLeft: "LSL", isa.ShiftRight: "LSR"}[op]
	text, regs := second(b, 2)
	result := m.general(mnemonic+" "+text+", R{1}, R{0}", append([]isa.Reg{a}, regs...)...)
	if n, ok := b.(int); ok && op == isa.Add {
		last := m.p.Insts[len(m.p.Insts)-1]
		last.Code = step{last.Code.(code), n}
	}
	return result
}

func (m *machine) SetFlushToZero(on bool, _ isa.Mem) {
	m.effect(isa.Write, 0, "MSR R{0}, FPCR", m.Immediate(map[bool]int{true: 1 << 24}[on]))
}

func (m *machine) jump(flow isa.Flow, text, label string, regs ...isa.Reg) {
	m.p.Add(isa.Inst{Flow: flow, Text: label, Uses: regs, Code: code{text: text + " " + label, regs: regs}})
}

func (m *machine) Branch(r isa.Relation, a isa.Reg, b any, label string) {
	if r == isa.BitClear {
		m.jump(isa.Fork, fmt.Sprintf("TBZ $%d, R{0},", log2(b.(int))), label, a)
		return
	}
	text, regs := second(b, 1)
	m.effect(isa.Plain, 0, "CMP "+text+", R{0}", append([]isa.Reg{a}, regs...)...)
	m.jump(isa.Fork, map[isa.Relation]string{isa.Eq: "BEQ", isa.Ne: "BNE", isa.Lt: "BLT", isa.Le: "BLE", isa.Gt: "BGT", isa.Ge: "BGE"}[r], label)
}

func (m *machine) Jump(label string) { m.jump(isa.Goto, "B", label) }
func (m *machine) AlignLoop()        { m.effect(isa.Plain, 0, "PCALIGN $16") }
func (m *machine) Return()           { m.effect(isa.Finish, 0, "RET") }
