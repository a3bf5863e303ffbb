package isa

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Vec is a vector of any width. One that is wider than a register is several
// parts, and each operation is emitted for every part in turn, which unrolls a
// formula and interleaves its dependency chains.
//
// A constant or a broadcast is uniform: it combines with a vector of any width.
// An operand of type any is a Vec, or a float64 or int that stands for a
// constant of the receiver's type.
type Vec struct {
	Type Type

	b       *Builder
	parts   []Reg
	per     int    // lanes in use in each part; 0 if uniform
	pattern string // a constant's bytes, in place of parts
	fresh   bool   // the constant is loaded for each use
}

// Uniform reports whether v is a constant or a broadcast.
func (v Vec) Uniform() bool { return v.per == 0 }

// Builder returns the builder that v belongs to.
func (v Vec) Builder() *Builder { return v.b }

// Bits returns a constant with the given bits in every lane.
func (b *Builder) Bits(t Type, bits uint64) Vec {
	var pattern []byte
	for len(pattern) < 8 {
		pattern = append(pattern, binary.LittleEndian.AppendUint64(nil, bits)[:t.Size]...)
	}
	return Vec{b: b, Type: t, pattern: string(pattern)}
}

// Sequence returns count lanes, in full registers, of which lane i has the bits bits(i).
func (b *Builder) Sequence(t Type, count int, bits func(i int) uint64) Vec {
	v := Vec{b: b, Type: t, per: b.Lanes(t)}
	for first := 0; first < count; first += v.per {
		var pattern []byte
		for i := range v.per {
			pattern = append(pattern, b.Bits(t, bits(first+i)).pattern[:t.Size]...)
		}
		v.parts = append(v.parts, b.constant(string(pattern)))
	}
	return v
}

// Const returns a constant with the given value in every lane.
func (b *Builder) Const(t Type, value float64) Vec {
	switch {
	case t == F64:
		return b.Bits(t, math.Float64bits(value))
	case t == F32:
		return b.Bits(t, uint64(math.Float32bits(float32(value))))
	case t.Kind == Float:
		panic("no constants by value of type " + t.Name)
	}
	return b.Bits(t, uint64(int64(value)))
}

// Bits and Const return constants of the type of v.
func (v Vec) Bits(bits uint64) Vec    { return v.b.Bits(v.Type, bits) }
func (v Vec) Const(value float64) Vec { return v.b.Const(v.Type, value) }

// As reads the same bits as another type of the same size.
func (v Vec) As(t Type) Vec {
	if t.Size != v.Type.Size {
		panic(fmt.Sprintf("%s read as %s", v.Type.Name, t.Name))
	}
	v.Type = t
	return v
}

// Regroup reads the same bytes as more or fewer lanes of another size.
func (v Vec) Regroup(t Type) Vec {
	v.per, v.Type = v.per*v.Type.Size/t.Size, t
	return v
}

func (v Vec) Signed() Vec   { return v.As(Integer(Signed, v.Type.Size)) }
func (v Vec) Unsigned() Vec { return v.As(Integer(Unsigned, v.Type.Size)) }

func (v Vec) part(i int) Reg {
	switch {
	case v.pattern != "" && v.fresh:
		return v.b.machine.Constant([]byte(v.pattern))
	case v.pattern != "":
		return v.b.constant(v.pattern)
	case v.per == 0:
		return v.parts[0]
	}
	return v.parts[i]
}

// Parts is the number of registers that v takes.
func (v Vec) Parts() int { return max(len(v.parts), 1) }

// Slice returns parts i to j of v, sharing their registers.
func (v Vec) Slice(i, j int) Vec {
	v.parts = v.parts[i:j:j]
	return v
}

// Part returns part i of v, sharing its register.
func (v Vec) Part(i int) Vec { return v.Slice(i, i+1) }

// Halves returns the first and the second half of v's parts.
func (v Vec) Halves() (lo, hi Vec) {
	return v.Slice(0, len(v.parts)/2), v.Slice(len(v.parts)/2, len(v.parts))
}

// Concat returns the vectors side by side, sharing their registers.
func Concat(vs ...Vec) Vec {
	result := vs[0].Slice(0, 0)
	for _, v := range vs {
		result.parts = append(result.parts, v.parts...)
	}
	return result
}

// Repeat returns a variable of that many full registers, each set to the uniform v.
func (v Vec) Repeat(parts int) Vec {
	result := Vec{b: v.b, Type: v.Type, per: v.b.Lanes(v.Type)}
	for range parts {
		result.parts = append(result.parts, v.b.program.New(Vector))
	}
	result.Set(v)
	return result
}

// InRegister loads the constant v once, for several uses. It stays uniform.
func (v Vec) InRegister() Vec { return Vec{b: v.b, Type: v.Type, parts: []Reg{v.part(0)}} }

// Blank returns an unset variable of the shape of v.
func (v Vec) Blank() Vec {
	return v.each(v.Type, func(int) Reg { return v.b.program.New(Vector) })
}

// Copy returns a new variable with the value of v.
func (v Vec) Copy() Vec {
	result := v.Blank()
	result.Set(v)
	return result
}

// Set assigns to the variable v.
func (v Vec) Set(w Vec) {
	if w.per != 0 && (w.per != v.per || len(w.parts) != len(v.parts)) {
		panic("assignment between different shapes")
	}
	for i, part := range v.parts {
		v.b.machine.Move(part, w.part(i))
	}
}

// each returns a vector of the shape of v whose part i is f(i).
func (v Vec) each(t Type, f func(i int) Reg) Vec {
	result := Vec{b: v.b, Type: t, per: v.per}
	for i := range v.Parts() {
		result.parts = append(result.parts, f(i))
	}
	return result
}

// ByParts applies f to at most that many parts of v at a time, which needs
// fewer registers than applying it to all at once.
func (v Vec) ByParts(parts int, f func(Vec) Vec) Vec {
	var results []Vec
	for i := 0; i < len(v.parts); i += parts {
		results = append(results, f(v.Slice(i, min(i+parts, len(v.parts)))))
	}
	return Concat(results...)
}

func (v Vec) operand(w any) Vec {
	switch w := w.(type) {
	case int:
		return v.Const(float64(w))
	case float64:
		return v.Const(w)
	}
	return w.(Vec)
}

// align gives the operands one shape, and returns one that has it.
func align(operands []Vec) Vec {
	shape := operands[0]
	for _, v := range operands {
		if v.per > shape.per {
			shape = v
		}
	}
	for i, v := range operands {
		for v.per != 0 && v.per < shape.per {
			v = v.joinPairs()
		}
		if v.Type.Size != shape.Type.Size || v.per != 0 && len(v.parts) != len(shape.parts) {
			panic(fmt.Sprintf("operands differ: %d parts of %s, %d of %s", len(v.parts), v.Type.Name, len(shape.parts), shape.Type.Name))
		}
		operands[i] = v
	}
	return shape
}

func (v Vec) apply(op Op, others ...any) Vec { return v.applyTo(v.Type, op, others...) }

// applyTo has the machine read the lanes as t. The result keeps the type of v.
func (v Vec) applyTo(t Type, op Op, others ...any) Vec {
	return v.combine(others, func(regs []Reg) Reg { return v.b.machine.Apply(op, t, regs...) })
}

func (v Vec) applyLane(t Type, op Op, picked Vec, lane int, others ...any) Vec {
	return v.combine(others, func(regs []Reg) Reg {
		return v.b.machine.(LanePicker).ApplyLane(op, t, picked.parts[0], lane, regs...)
	})
}

func (v Vec) combine(others []any, instruction func([]Reg) Reg) Vec {
	operands := []Vec{v}
	for _, w := range others {
		operand := v.operand(w)
		if v.b.sharing && operand.pattern != "" && !operand.fresh {
			operand = operand.InRegister()
		}
		operands = append(operands, operand)
	}
	return align(operands).each(v.Type, func(i int) Reg {
		var regs []Reg
		for _, w := range operands {
			regs = append(regs, w.part(i))
		}
		return instruction(regs)
	})
}

func (v Vec) Add(w any) Vec    { return v.apply(Add, w) }
func (v Vec) Sub(w any) Vec    { return v.apply(Sub, w) }
func (v Vec) Mul(w any) Vec    { return v.apply(Mul, w) }
func (v Vec) Div(w any) Vec    { return v.apply(Div, w) }
func (v Vec) Sqrt() Vec        { return v.apply(Sqrt) }
func (v Vec) And(w any) Vec    { return v.apply(And, w) }
func (v Vec) Or(w any) Vec     { return v.apply(Or, w) }
func (v Vec) Xor(w any) Vec    { return v.apply(Xor, w) }
func (v Vec) AndNot(w any) Vec { return v.apply(AndNot, w) }

// MulAdd returns v*w + c, and NegMulAdd c - v*w, each rounded once.
func (v Vec) MulAdd(w, c any) Vec    { return v.apply(MulAdd, w, v.addend(c)) }
func (v Vec) NegMulAdd(w, c any) Vec { return v.apply(NegMulAdd, w, v.addend(c)) }

// addend loads a constant afresh where the instruction overwrites it. A copy would take an arithmetic port.
func (v Vec) addend(c any) Vec {
	addend := v.operand(c)
	addend.fresh = v.b.Has(MulAddLane, F32)
	return addend
}

func (v Vec) Abs() Vec  { return v.And(v.Bits(v.Type.SignBit() - 1)) }
func (v Vec) Neg() Vec  { return v.Xor(v.Bits(v.Type.SignBit())) }
func (v Vec) Sign() Vec { return v.And(v.Bits(v.Type.SignBit())) }

// WithSignOf gives v, whose sign bit is clear unless it is NaN, the sign of x.
func (v Vec) WithSignOf(x Vec) Vec {
	if v.b.Has(CopyBits, U8) {
		return x.applyTo(U8, CopyBits, v.Bits(v.Type.SignBit()), v)
	}
	return v.Or(x.Sign())
}

// Round rounds floats to whole numbers.
func (v Vec) Round(mode Rounding) Vec { return v.apply(Roundings[mode]) }

// ReverseBytes changes the byte order of each lane.
func (v Vec) ReverseBytes() Vec { return v.apply(ReverseBytes) }

// SplatFirst returns lane 0 as a uniform vector.
func (v Vec) SplatFirst() Vec {
	v = v.Part(0).apply(SplatFirst)
	v.per = 0
	return v
}

// SplatLane is SplatFirst for any lane, on a [LanePicker].
func (v Vec) SplatLane(lane int) Vec {
	return Vec{b: v.b, Type: v.Type, parts: []Reg{v.b.machine.(LanePicker).ApplyLane(SplatLane, v.Type, v.parts[0], lane)}}
}

// LookUp replaces each byte of v, which is below 16, with that entry of the table.
func (v Vec) LookUp(table [16]byte) Vec {
	return Vec{b: v.b, Type: v.Type, pattern: string(table[:])}.applyTo(U8, LookUp, v)
}

func (v Vec) shift(op Op, count int) Vec {
	return v.each(v.Type, func(i int) Reg { return v.b.machine.Shift(op, v.Type, v.part(i), count) })
}

func (v Vec) ShiftLeft(count int) Vec { return v.shift(ShiftLeft, count) }

// ShiftRight keeps the sign of a Signed type.
func (v Vec) ShiftRight(count int) Vec { return v.shift(ShiftRight, count) }

// SignMask is all ones in the lanes whose sign bit is set.
func (v Vec) SignMask() Vec {
	if v = v.Signed(); v.b.Has(ShiftRight, v.Type) {
		return v.ShiftRight(v.Type.Bits() - 1)
	}
	return v.Lt(0).Lanes()
}
