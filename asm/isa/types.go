// Package isa is the language that kernels are written in, and the contract
// that an instruction set fulfils.
//
// A kernel calls a [Builder] and the [Vec] values that it hands out. The
// builder splits wide vectors into registers, composes the operations that a
// [Machine] lacks, and has the machine append instructions on virtual
// registers to a [Program]. [Compile] then assigns the physical registers.
package isa

import "math"

// Kind tells how the bits of an element are read.
type Kind int

const (
	Float Kind = iota
	Signed
	Unsigned
)

// Type describes an element.
type Type struct {
	Name     string
	Kind     Kind
	Size     int // in bytes
	Fraction int // a float's stored fraction bits
}

var (
	F64  = Type{"F64", Float, 8, 52}
	F32  = Type{"F32", Float, 4, 23}
	F16  = Type{"F16", Float, 2, 10}
	BF16 = Type{"BF16", Float, 2, 7}
	E4M3 = Type{"E4M3", Float, 1, 3}
	E5M2 = Type{"E5M2", Float, 1, 2}

	I8, I16, I32, I64 = Type{"I8", Signed, 1, 0}, Type{"I16", Signed, 2, 0}, Type{"I32", Signed, 4, 0}, Type{"I64", Signed, 8, 0}
	U8, U16, U32, U64 = Type{"U8", Unsigned, 1, 0}, Type{"U16", Unsigned, 2, 0}, Type{"U32", Unsigned, 4, 0}, Type{"U64", Unsigned, 8, 0}

	Bool = Type{"Bool", Unsigned, 1, 0} // only as an argument

	Integers = []Type{I8, I16, I32, I64, U8, U16, U32, U64}
)

// Integer returns the integer type of that kind and size.
func Integer(kind Kind, size int) Type {
	for _, t := range Integers {
		if t.Kind == kind && t.Size == size {
			return t
		}
	}
	panic("no such integer type")
}

// Native reports whether every instruction set has floating-point arithmetic on t.
func (t Type) Native() bool { return t == F32 || t == F64 }

// Bits is the width of t in bits.
func (t Type) Bits() int { return 8 * t.Size }

// SignBit is the pattern of -0.
func (t Type) SignBit() uint64 { return 1 << (t.Bits() - 1) }

// FractionMask selects the stored fraction.
func (t Type) FractionMask() uint64 { return 1<<t.Fraction - 1 }

// InfBits is the pattern of +Inf, and so the mask of the exponent.
func (t Type) InfBits() uint64 { return t.SignBit() - 1 - t.FractionMask() }

// Bias is the exponent field of 1.
func (t Type) Bias() int { return int(t.InfBits() >> t.Fraction >> 1) }

// Largest is the largest finite value of a float type.
func (t Type) Largest() float64 {
	if t == E4M3 { // It spends its top exponent on numbers.
		return 448
	}
	return math.Ldexp(2-math.Ldexp(1, -t.Fraction), t.Bias())
}

// Rounding is a rounding direction, numbered as in package half.
type Rounding int

const (
	Nearest Rounding = iota
	TowardZero
	Down
	Up
)
