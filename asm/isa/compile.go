package isa

import (
	"fmt"
	"slices"
)

// Param is an argument or a result of a kernel.
type Param struct {
	Name    string
	Type    Type // I64 stands for int
	Pointer bool
}

// Size is the parameter's size in bytes.
func (p Param) Size() int {
	if p.Pointer {
		return 8
	}
	return p.Type.Size
}

// Member is a field of the struct that a parameter points to.
type Member struct {
	Param
	Of     string
	Offset int
}

// Kernel is one assembly function, described for every instruction set.
type Kernel struct {
	Name            string
	Params, Results []Param
	Members         []Member
	Body            func(*Builder)
}

// Layout gives the offset of each parameter in Go's stack ABI, and their total size.
func (k Kernel) Layout() (offsets map[string]int, size int) {
	offsets = map[string]int{}
	for i, p := range slices.Concat(k.Params, k.Results) {
		align := p.Size()
		if i == len(k.Params) {
			align = 8
		}
		size = (size + align - 1) / align * align
		offsets[p.Name] = size
		size += p.Size()
	}
	return offsets, size
}

// Compile builds k for a machine and assigns its registers. If they don't
// suffice it halves what [Builder.Unroll] grants, and fails once that is 1.
// Then as many constants as fit, the most used first, stay in registers
// throughout; the others are loaded where they are needed.
func Compile[M Machine](k Kernel, newMachine func(*Program) M) (*Program, M, error) {
	halvings, tighten := 0, false
	try := func(resident []string) (*Builder, M, error) {
		p := new(Program)
		m := newMachine(p)
		b := newBuilder(k, p, m, resident, halvings)
		k.Body(b)
		b.finish()
		if m.Optimize(); tighten {
			any(m).(Tightener).Tighten()
		}
		return b, m, p.allocate(m.Registers)
	}
	b, m, err := try(nil)
	for err != nil && b.unrolled {
		halvings++
		b, m, err = try(nil)
	}
	if err != nil {
		return nil, m, err
	}
	if _, tighten = any(m).(Tightener); tighten {
		if tighter, machine, err := try(nil); err == nil {
			b, m = tighter, machine
		} else {
			tighten = false
		}
	}
	candidates := b.loopConstants()
	fits, fails := 0, len(candidates)+1
	for count := len(candidates); count > fits; count = (fits + fails) / 2 {
		if more, machine, err := try(candidates[:count]); err == nil {
			b, m, fits = more, machine, count
		} else {
			fails = count
		}
	}
	return b.program, m, nil
}

// GoType is the parameter's type in the kernel's Go declaration.
func (p Param) GoType() string {
	if p.Pointer {
		return "unsafe.Pointer"
	}
	switch p.Type {
	case Bool:
		return "bool"
	case I64:
		return "int"
	case F32, F64:
		return fmt.Sprint("float", p.Type.Bits())
	}
	return fmt.Sprint("uint", p.Type.Bits())
}

// LargestUncheckedFrame is the most local storage that a function can have without a stack check.
const LargestUncheckedFrame = 600
