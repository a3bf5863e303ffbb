package isa

import "slices"

// Interleave emits two independent pieces of straight-line code, with their instructions evenly mixed.
// Where they use different ports, a CPU then runs both at once, however short its window is.
func (b *Builder) Interleave(one, other func()) {
	x, y := b.captureSteps(one), b.captureSteps(other)
	taken := 0
	for i, step := range x {
		b.program.Insts = append(b.program.Insts, step...)
		for ; taken < (i+1)*len(y)/len(x); taken++ {
			b.program.Insts = append(b.program.Insts, y[taken]...)
		}
	}
}

// captureSteps takes what body emits out of the program. A step ends with an instruction that
// reads a vector, so that a load stays next to the instruction that it may fold into.
func (b *Builder) captureSteps(body func()) (steps [][]*Inst) {
	start := len(b.program.Insts)
	body()
	var step []*Inst
	for _, inst := range b.program.Insts[start:] {
		if inst.Flow != Plain && inst.Flow != Copy && inst.Flow != Write {
			panic("only straight-line code can be interleaved")
		}
		step = append(step, inst)
		if inst.Flow != Copy && slices.ContainsFunc(inst.Uses, func(r Reg) bool { return r.Class == Vector }) {
			steps, step = append(steps, step), nil
		}
	}
	b.program.Insts = b.program.Insts[:start]
	return append(steps, step)
}
