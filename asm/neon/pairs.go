package neon

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/asm/isa"
)

// access is a load or store of one full register, or of two neighbours.
type access struct {
	store        bool
	values       []isa.Reg
	base         isa.Reg
	offset, then int // then is added to base afterwards, if offset is 0
}

// step is base += amount, less the copy back to base.
type step struct {
	code
	amount int
}

func (m *machine) access(a access) *isa.Inst {
	inst := &isa.Inst{Defs: a.values, Uses: []isa.Reg{a.base}, Code: a}
	if a.store {
		inst.Flow, inst.Defs, inst.Uses = isa.Write, nil, append(inst.Uses, a.values...)
	}
	if a.then != 0 {
		inst.Defs = append(slices.Clone(inst.Defs), a.base)
	}
	return inst
}

func (a access) code() code {
	mnemonic, values := "FMOVQ", "F{1}"
	if len(a.values) == 2 {
		mnemonic, values = map[bool]string{false: "FLDPQ", true: "FSTPQ"}[a.store], "(F{1}, F{2})"
	}
	if a.then != 0 {
		mnemonic += ".P"
	}
	operands := []any{fmt.Sprintf("%d(R{0})", a.offset+a.then), values}
	if a.store {
		slices.Reverse(operands)
	}
	return code{text: mnemonic + fmt.Sprintf(" %s, %s", operands...), regs: append([]isa.Reg{a.base}, a.values...)}
}

// reaches reports whether one instruction encodes the offset, as it does an increment.
func (a access) reaches(offset int) bool {
	if len(a.values) == 2 {
		return offset%16 == 0 && -1024 <= offset && offset < 1024
	}
	return -256 <= offset && offset < 256
}

// Tighten pairs neighbouring loads and stores, and lets them advance their pointers.
func (m *machine) Tighten() {
	m.pairAccesses()
	m.foldSteps()
	m.p.Insts = slices.DeleteFunc(m.p.Insts, func(inst *isa.Inst) bool { return inst == nil })
}

// pairAccesses moves a load up to its neighbour, or joins two stores in a row.
func (m *machine) pairAccesses() {
	const window = 8 // A load that moves further holds a register for too long.
	insts := m.p.Insts
	for i, inst := range insts {
		first, ok := accessOf(inst)
		for j, passed := i+1, 0; ok && j < len(insts) && passed < window; j++ {
			if second, is := accessOf(insts[j]); is && second.store == first.store && second.base == first.base && second.offset == first.offset+16 {
				if first.values = append(first.values, second.values...); len(first.values) == 2 && first.reaches(first.offset) {
					insts[i], insts[j] = m.access(first), nil
				}
				break
			}
			between := insts[j]
			if between != nil && between.Flow != isa.Copy { // Most copies cost nothing.
				passed++
			}
			ok = between == nil || !first.store && (between.Flow == isa.Plain || between.Flow == isa.Copy) && !slices.Contains(between.Defs, first.base)
		}
	}
}

func accessOf(inst *isa.Inst) (a access, ok bool) {
	if inst != nil {
		a, ok = inst.Code.(access)
	}
	return a, ok
}

// foldSteps has an access at a pointer take over that pointer's next step.
func (m *machine) foldSteps() {
	insts := m.p.Insts
	for i := 0; i+1 < len(insts); i++ {
		if insts[i] == nil || insts[i+1] == nil {
			continue
		}
		s, ok := insts[i].Code.(step)
		if next := insts[i+1]; ok && next.Flow == isa.Copy && next.Uses[0] == s.regs[0] && next.Defs[0] == s.regs[1] && m.foldStep(insts[:i], s) {
			insts[i], insts[i+1] = nil, nil
		}
	}
}

func (m *machine) foldStep(before []*isa.Inst, s step) bool {
	base := s.regs[1]
	var later []int // the accesses that will see the pointer moved
	for i, inst := range slices.Backward(before) {
		a, isAccess := accessOf(inst)
		switch {
		case inst == nil:
		case isAccess && a.base == base && a.then == 0 && a.offset == 0 && a.reaches(s.amount):
			a.then = s.amount
			before[i] = m.access(a)
			for _, j := range later {
				moved, _ := accessOf(before[j])
				moved.offset -= s.amount
				before[j] = m.access(moved)
			}
			return true
		case isAccess && a.base == base && a.then == 0 && a.reaches(a.offset-s.amount):
			later = append(later, i)
		case inst.Flow > isa.Write || slices.Contains(inst.Uses, base) || slices.Contains(inst.Defs, base):
			return false
		}
	}
	return false
}
