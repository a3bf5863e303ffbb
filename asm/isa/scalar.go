package isa

import "math/bits"

// Int is a 64-bit integer, or a pointer to elements of type Elem. An operand
// of type any is an Int or an int.
type Int struct {
	b    *Builder
	reg  Reg
	Elem Type
}

// Int returns a new integer.
func (b *Builder) Int(value int) Int { return Int{b, b.machine.Immediate(value), I64} }

func scalarOperand(y any) any {
	if i, ok := y.(Int); ok {
		return i.reg
	}
	return y.(int)
}

func (x Int) apply(op Op, y any) Int {
	return Int{x.b, x.b.machine.Arithmetic(op, x.reg, scalarOperand(y)), x.Elem}
}

// Add returns x + y. On a pointer, y counts bytes.
func (x Int) Add(y any) Int { return x.apply(Add, y) }
func (x Int) Sub(y any) Int { return x.apply(Sub, y) }
func (x Int) And(y int) Int { return x.apply(And, y) }

// Div returns x / n, for an x that isn't negative and a power of two.
func (x Int) Div(n int) Int {
	if bits.OnesCount(uint(n)) != 1 {
		panic("a divisor must be a power of two")
	}
	if n == 1 {
		return x.Copy()
	}
	return x.apply(ShiftRight, bits.TrailingZeros(uint(n)))
}

func (x Int) Mul(y any) Int {
	switch n, _ := y.(int); {
	case n == 1:
		return x.Copy()
	case bits.OnesCount(uint(n)) == 1:
		return x.apply(ShiftLeft, bits.TrailingZeros(uint(n)))
	}
	return x.apply(Mul, y)
}

// Copy returns a new variable with the value of x.
func (x Int) Copy() Int {
	y := Int{x.b, x.b.program.New(General), x.Elem}
	y.Set(x)
	return y
}

// Set assigns to x.
func (x Int) Set(y Int) { x.b.machine.Move(x.reg, y.reg) }

// Inc adds y to x in place.
func (x Int) Inc(y any) { x.Set(x.Add(y)) }

// To returns the same address as a pointer to another type.
func (x Int) To(t Type) Int {
	x.Elem = t
	return x
}

// AddElements returns the pointer that is count elements on.
func (x Int) AddElements(count any) Int {
	if n, ok := count.(int); ok {
		return x.Add(n * x.Elem.Size)
	}
	return x.Add(count.(Int).Mul(x.Elem.Size))
}

// IncElements moves a pointer by count elements.
func (x Int) IncElements(count any) { x.Set(x.AddElements(count)) }

// Splat returns x in every lane of an integer type.
func (x Int) Splat(t Type) Vec {
	return Vec{b: x.b, Type: t, parts: []Reg{x.b.machine.FromScalar(x.reg)}}.SplatFirst()
}

// Condition is a comparison of scalars.
type Condition struct {
	x        Int
	relation Relation
	y        any
}

func (x Int) Eq(y any) Condition { return Condition{x, Eq, y} }
func (x Int) Ne(y any) Condition { return Condition{x, Ne, y} }
func (x Int) Lt(y any) Condition { return Condition{x, Lt, y} }
func (x Int) Le(y any) Condition { return Condition{x, Le, y} }
func (x Int) Gt(y any) Condition { return Condition{x, Gt, y} }
func (x Int) Ge(y any) Condition { return Condition{x, Ge, y} }

// Lacks holds if that bit of x is clear. Only JumpIf takes it.
func (x Int) Lacks(bit int) Condition { return Condition{x, BitClear, 1 << bit} }

func (c Condition) not() Condition {
	c.relation = map[Relation]Relation{Eq: Ne, Ne: Eq, Lt: Ge, Ge: Lt, Le: Gt, Gt: Le}[c.relation]
	return c
}
