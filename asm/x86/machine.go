// Package x86 emits AVX2 and AVX-512 through Avo, which checks each
// instruction's operands and knows the CPU features that it needs.
package x86

import (
	"slices"

	"github.com/hilo/hilo/asm/isa"
)

// code is an instruction in Go's operand order, the destination last.
type code struct {
	build    any // a constructor from Avo's x86 package, a fused, or a directive
	operands []any
	// memory lists the operands that may be replaced by their address. Avo
	// wants an address first, so listing another declares the two commutative.
	memory []int
	loads  int // the size of a plain load, which may fold into its reader
}

// Besides a general isa.Reg, an isa.Mem, a constant, and Avo's own operands:
type (
	sized struct { // a register by its narrower name
		isa.Reg
		bytes int
	}
	indexed struct { // the address of an element
		table, index isa.Reg
		bytes        int
	}
	frame     int    // an offset into the locals
	directive string // for the assembler, not the CPU
)

// base is what AVX2 and AVX-512 have in common.
type base struct {
	p     *isa.Program
	width int
	table map[key]any
}

func (m *base) Width() int { return m.width }

func (m *base) full(r isa.Reg) sized { return sized{r, m.width} }
func xmm(r isa.Reg) sized            { return sized{r, 16} }
func ymm(r isa.Reg) sized            { return sized{r, 32} }

func registers(operands []any) (regs []isa.Reg) {
	for _, operand := range operands {
		switch o := operand.(type) {
		case isa.Reg:
			regs = append(regs, o)
		case sized:
			regs = append(regs, o.Reg)
		case indexed:
			regs = append(regs, o.table, o.index)
		case isa.Mem:
			if o.Name == "" {
				regs = append(regs, o.Base)
			}
		}
	}
	return regs
}

// effect appends an instruction that only reads its registers.
func (m *base) effect(flow isa.Flow, build any, operands ...any) {
	m.p.Add(isa.Inst{Flow: flow, Uses: registers(operands), Code: &code{build: build, operands: operands}})
}

// define appends an instruction that sets its last operand, and returns that.
func (m *base) define(c code) isa.Reg {
	regs := registers(c.operands)
	last := len(regs) - 1
	_, reuse := c.build.(fused)
	m.p.Add(isa.Inst{Defs: regs[last:], Uses: regs[:last:last], Reuse: reuse, Code: &c})
	return regs[last]
}

// vector appends an instruction that sets a new register, named with that size.
func (m *base) vector(bytes int, build any, sources ...any) isa.Reg {
	return m.define(code{build: build, operands: append(sources, sized{m.p.New(isa.Vector), bytes})})
}

// folding marks operands of the last instruction as ones that may be memory.
func (m *base) folding(result isa.Reg, operands ...int) isa.Reg {
	m.p.Insts[len(m.p.Insts)-1].Code.(*code).memory = operands
	return result
}

// update appends an instruction that reads and changes a copy of its last operand.
func (m *base) update(build any, operands ...any) isa.Reg {
	last := len(operands) - 1
	old := registers(operands[last:])[0]
	result := m.p.New(old.Class)
	m.Move(result, old)
	operands[last] = result
	if old.Class == isa.Vector {
		operands[last] = m.full(result)
	}
	m.p.Add(isa.Inst{Defs: []isa.Reg{result}, Uses: registers(operands), Code: &code{build: build, operands: operands}})
	return result
}

// Optimize folds each load into its only reader, which saves a register and
// a slot in the decoder.
func (m *base) Optimize() {
	mentions := map[isa.Reg]int{}
	for _, inst := range m.p.Insts {
		for _, r := range slices.Concat(inst.Defs, inst.Uses) {
			mentions[r]++
		}
	}
	var kept []*isa.Inst
	for i, inst := range m.p.Insts {
		c, _ := inst.Code.(*code)
		if c == nil || c.loads == 0 || mentions[inst.Defs[0]] != 2 || !foldLoad(inst, m.p.Insts[i+1:]) {
			kept = append(kept, inst)
		}
	}
	m.p.Insts = kept
}

func foldLoad(load *isa.Inst, following []*isa.Inst) bool {
	loaded := load.Code.(*code)
	for _, inst := range following {
		if slices.Contains(inst.Uses, load.Defs[0]) {
			c := inst.Code.(*code)
			for _, i := range c.memory {
				if c.operands[i] != (sized{load.Defs[0], loaded.loads}) {
					continue
				}
				c.operands[i] = loaded.operands[0]
				if _, anyOrder := c.build.(fused); !anyOrder {
					c.operands[i], c.operands[c.memory[0]] = c.operands[c.memory[0]], c.operands[i]
				}
				c.memory, inst.Uses = nil, registers(c.operands[:len(c.operands)-1])
				return true
			}
			return false
		}
		movesAddress := len(load.Uses) > 0 && slices.Contains(inst.Defs, load.Uses[0])
		if movesAddress || inst.Flow != isa.Plain && inst.Flow != isa.Copy {
			return false
		}
	}
	return false
}
