package isa

// A Cell is an Int that lives on the stack, for a kernel that is short of registers.
type Cell struct {
	address func() Int
	elem    Type
}

// Cell returns a new cell that holds x.
func (b *Builder) Cell(x Int) Cell {
	c := Cell{b.Local(I64, 1), x.Elem}
	c.Set(x)
	return c
}

func (c Cell) Get() Int  { return c.address().LoadInt(0).To(c.elem) }
func (c Cell) Set(x Int) { x.b.machine.StoreInt(c.address().at(0), x.reg) }

// Inc adds y to the cell, and returns the sum.
func (c Cell) Inc(y any) Int {
	address := c.address()
	sum := address.LoadInt(0).To(c.elem).Add(y)
	address.b.machine.StoreInt(address.at(0), sum.reg)
	return sum
}
