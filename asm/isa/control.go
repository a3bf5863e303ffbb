package isa

import (
	"slices"
	"strconv"
)

// Label is a jump target.
type Label string

// Label returns a new label, to be placed with Mark.
func (b *Builder) Label(name string) Label {
	b.labels[name]++
	if n := b.labels[name]; n > 1 {
		name += "_" + strconv.Itoa(n)
	}
	return Label(name)
}

func (b *Builder) Mark(l Label) { b.program.Add(Inst{Flow: Mark, Text: string(l)}) }
func (b *Builder) Jump(l Label) { b.machine.Jump(string(l)) }

// Return leaves the kernel early.
func (b *Builder) Return() { b.machine.Return() }

func (b *Builder) JumpIf(c Condition, l Label) {
	b.machine.Branch(c.relation, c.x.reg, scalarOperand(c.y), string(l))
}

// JumpIfAny jumps if any lane of m is set.
func (b *Builder) JumpIfAny(m Mask, l Label) {
	merged := m.parts[0]
	for _, part := range m.parts[1:] {
		merged = b.machine.CombineMasks(Or, merged, part)
	}
	b.machine.BranchAny(merged, string(l))
}

// If runs body if c holds. The name labels the output.
func (b *Builder) If(name string, c Condition, body func()) {
	b.unless(name, c.not(), body)
}

func (b *Builder) unless(name string, c Condition, body func()) {
	skip := b.Label("after_" + name)
	b.JumpIf(c, skip)
	body()
	b.Mark(skip)
}

// Seldom is If with its body out of line, which spares the usual path a jump.
func (b *Builder) Seldom(name string, c Condition, body func()) {
	entry, back := b.Label(name), b.Label("after_"+name)
	b.JumpIf(c, entry)
	b.Mark(back)
	b.Rarely(func() {
		b.Mark(entry)
		body()
		if b.program.Insts[len(b.program.Insts)-1].Flow != Goto {
			b.Jump(back)
		}
	})
}

// IfElse runs one of two bodies.
func (b *Builder) IfElse(name string, c Condition, yes, no func()) {
	other, end := b.Label("not_"+name), b.Label("after_"+name)
	b.JumpIf(c.not(), other)
	yes()
	b.Jump(end)
	b.Mark(other)
	no()
	b.Mark(end)
}

// While runs body for as long as c holds.
func (b *Builder) While(name string, c Condition, body func()) {
	b.If(name, c, func() { b.DoWhile(name, c, body) })
}

// HotWhile is While for a kernel's main loop, whose start is worth aligning.
// It has no DoWhile form: Go's x86 assembler can hang on a label just before PCALIGN.
func (b *Builder) HotWhile(name string, c Condition, body func()) {
	b.If(name, c, func() {
		b.machine.AlignLoop()
		b.DoWhile(name, c, body)
	})
}

// DoWhile runs body once, and then for as long as c holds.
func (b *Builder) DoWhile(name string, c Condition, body func()) {
	top := b.Label(name)
	b.Mark(top)
	b.depth++
	body()
	b.depth--
	b.JumpIf(c, top)
}

// Choose returns option(i) for the i, from 0 to last, that selector holds.
func (b *Builder) Choose(name string, selector Int, last int, option func(i int) Vec) Vec {
	var result Vec
	end := b.Label("after_" + name)
	assign := func(i int) {
		if v := option(i); i == 0 {
			result = v.Copy()
		} else {
			result.Set(v)
		}
	}
	for i := range last {
		b.If(name+strconv.Itoa(i), selector.Eq(i), func() {
			assign(i)
			b.Jump(end)
		})
	}
	assign(last)
	b.Mark(end)
	return result
}

// Either returns usual() if no lane of m is set, and otherwise rare(), which is placed out of line.
func (b *Builder) Either(name string, m Mask, usual, rare func() Vec) Vec {
	switch {
	case b.careful:
		b.careful = false // A path within the rare one stays rare.
		defer func() { b.careful = true }()
		return rare()
	case b.escape != "":
		b.escapes = true
		b.JumpIfAny(m, b.escape)
		return usual()
	}
	entry, back := b.Label(name), b.Label("after_"+name)
	b.JumpIfAny(m, entry)
	result := usual().Copy()
	b.Mark(back)
	b.Rarely(func() {
		b.Mark(entry)
		result.Set(rare())
		b.Jump(back)
	})
	return result
}

// Hastily runs body with each Either jumping to l in place of its rare path, and reports whether there is one.
// The code at l must redo what body was doing, Carefully. So a kernel needs only one copy of its rare path.
func (b *Builder) Hastily(l Label, body func()) bool {
	b.escape, b.escapes = l, false
	body()
	b.escape = ""
	return b.escapes
}

// Carefully runs body with each Either taking its rare path.
func (b *Builder) Carefully(body func()) {
	b.careful = true
	body()
	b.careful = false
}

// Rarely places body, which starts with a label and ends with a jump, out of line.
func (b *Builder) Rarely(body func()) {
	start, wasRare := len(b.program.Insts), b.inRare
	b.inRare = true
	body()
	b.inRare = wasRare
	b.rare = append(b.rare, b.program.Insts[start:]...)
	b.program.Insts = slices.Clip(b.program.Insts[:start])
}

// SetFlushToZero changes the thread's control register, as another library might.
func (b *Builder) SetFlushToZero(on bool) { b.machine.SetFlushToZero(on, b.Local(I64, 1)().at(0)) }
