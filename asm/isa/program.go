package isa

// Class is a register file.
type Class int

const (
	General Class = iota
	Vector
	Predicate // only where comparisons don't give vectors
)

// Reg is a virtual register. The zero Reg is none.
type Reg struct {
	ID    int
	Class Class
}

// Mem is an address: an offset from a register or, with a Name, an argument.
type Mem struct {
	Base   Reg
	Name   string
	Offset int
}

// Flow tells the allocator what an instruction does besides computing.
type Flow int

const (
	Plain  Flow = iota
	Copy        // Defs[0] = Uses[0]; dropped if both get one register
	Write       // changes memory
	Mark        // a label
	Note        // a comment
	Goto        // always jumps
	Fork        // may jump
	Finish      // returns
)

// Inst is one machine instruction on virtual registers.
type Inst struct {
	Flow       Flow
	Text       string // the label, jump target or comment
	Defs, Uses []Reg
	Reuse      bool // cheaper if the result lands on one of the operands
	Code       any  // the machine's own description
}

// Program is the body of one function for one machine.
type Program struct {
	Insts    []*Inst
	Frame    int   // bytes of local storage
	Physical []int // by Reg.ID, once allocated

	registers []Reg
}

// New returns a fresh virtual register.
func (p *Program) New(c Class) Reg {
	r := Reg{len(p.registers) + 1, c}
	p.registers = append(p.registers, r)
	return r
}

// Add appends an instruction.
func (p *Program) Add(inst Inst) { p.Insts = append(p.Insts, &inst) }
