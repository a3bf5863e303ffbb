package isa

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Builder writes one kernel for one machine.
type Builder struct {
	kernel  Kernel
	program *Program
	machine Machine

	resident         map[string]Reg // constants in registers, by their bytes
	heat             map[string]int // how much each constant is used in loops
	depth            int            // loops around the current instruction
	inRare           bool
	rare             []*Inst // placed after the return
	escape           Label   // see Hastily
	escapes, careful bool
	labels           map[string]int
	held             map[string]Reg // see Hold
	halvings         int            // of each unroll factor, for want of registers
	sharing          bool           // see SharingConstants
	unrolled         bool           // a factor can still be halved
}

func newBuilder(k Kernel, p *Program, m Machine, resident []string, halvings int) *Builder {
	b := &Builder{kernel: k, program: p, machine: m, halvings: halvings,
		resident: map[string]Reg{}, heat: map[string]int{}, labels: map[string]int{}, held: map[string]Reg{}}
	for _, pattern := range resident {
		b.resident[pattern] = m.Constant([]byte(pattern))
	}
	return b
}

func (b *Builder) finish() {
	b.machine.Return()
	b.program.Insts = append(b.program.Insts, b.rare...)
}

func (b *Builder) constant(pattern string) Reg {
	if b.depth > 0 && !b.inRare {
		b.heat[pattern] += 1 << (2 * b.depth)
	}
	if r, ok := b.resident[pattern]; ok {
		return r
	}
	return b.machine.Constant([]byte(pattern))
}

func (b *Builder) loopConstants() []string {
	patterns := slices.Sorted(maps.Keys(b.heat))
	slices.SortStableFunc(patterns, func(x, y string) int { return cmp.Compare(b.heat[y], b.heat[x]) })
	return patterns
}

// SharingConstants runs body so that an operation loads each constant once, and not once for every part.
// That suits a formula whose parts leave too few registers to keep its constants in.
func (b *Builder) SharingConstants(body func()) {
	b.sharing = true
	body()
	b.sharing = false
}

// Width is the size of a vector register in bytes.
func (b *Builder) Width() int { return b.machine.Width() }

// Lanes is the number of elements of type t in a register.
func (b *Builder) Lanes(t Type) int { return b.Width() / t.Size }

// Registers is the number of vector registers.
func (b *Builder) Registers() int { return b.machine.Registers(Vector) }

// Unroll returns the factor wanted, or less if the registers demand it.
func (b *Builder) Unroll(wanted int) int {
	granted := max(wanted>>b.halvings, 1)
	b.unrolled = b.unrolled || granted > 1
	return granted
}

// Has reports whether one instruction does op on t.
func (b *Builder) Has(op Op, t Type) bool { return b.machine.Has(op, t) }

// Comment heads a section of the output.
func (b *Builder) Comment(format string, args ...any) {
	b.program.Add(Inst{Flow: Note, Text: fmt.Sprintf(format, args...)})
}

// find returns an argument, a result or a struct's member, and a function that addresses it.
func (b *Builder) find(name string) (Param, func() Mem) {
	offsets, _ := b.kernel.Layout()
	for _, p := range slices.Concat(b.kernel.Params, b.kernel.Results) {
		if p.Name == name {
			return p, func() Mem { return Mem{Name: name, Offset: offsets[name]} }
		}
	}
	for _, m := range b.kernel.Members {
		if m.Name == name {
			return m.Param, func() Mem { return Mem{Base: b.pointerTo(m.Of), Offset: m.Offset} }
		}
	}
	panic("there is no parameter " + name)
}

// Hold keeps a pointer to a struct in a register from here on, which saves a load for each use of a field.
func (b *Builder) Hold(name string) { b.held[name] = b.Arg(name).reg }

func (b *Builder) pointerTo(name string) Reg {
	if r, ok := b.held[name]; ok {
		return r
	}
	return b.Arg(name).reg
}

func (b *Builder) param(name string) (Param, Mem) {
	p, address := b.find(name)
	return p, address()
}

// Arg loads an int, a bool or a pointer argument. Each call gives a new copy, so a
// kernel short of registers can ask again instead of holding on.
func (b *Builder) Arg(name string) Int {
	p, m := b.param(name)
	return Int{b, b.machine.LoadInt(m, p.Size()), p.Type}
}

// TypeOf is the type of an argument, or of its elements.
func (b *Builder) TypeOf(name string) Type {
	p, _ := b.find(name)
	return p.Type
}

// Scalar loads an argument into every lane.
func (b *Builder) Scalar(name string) Vec {
	p, m := b.param(name)
	return Vec{b: b, Type: p.Type, parts: []Reg{b.machine.Broadcast(p.Type, m)}}
}

// SetResult stores lane 0 of v as a result.
func (b *Builder) SetResult(name string, v Vec) {
	p, m := b.param(name)
	b.machine.Store(m, v.part(0), p.Size())
}

// SetIntResult stores an int result, or a struct's field.
func (b *Builder) SetIntResult(name string, x Int) {
	_, m := b.param(name)
	b.machine.StoreInt(m, x.reg)
}

// Local reserves count elements on the stack, and returns a function that gives their address.
func (b *Builder) Local(t Type, count int) func() Int {
	offset := b.program.Frame
	b.program.Frame += count * t.Size
	return func() Int { return Int{b, b.machine.FrameAddress(offset), t} }
}

// AlignedLocal reserves count elements on the stack at a multiple of a register's size, and returns their address.
func (b *Builder) AlignedLocal(t Type, count int) Int {
	return b.Local(t, count+b.Lanes(t))().Add(b.Width() - 1).And(-b.Width())
}
