package tensor

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
)

// A Type is that of a tensor's elements, by ONNX's number. It may also be a sequence or an optional of such tensors.
type Type uint32

// The element types that a model can compute with.
const (
	Undefined Type = 0
	Float32   Type = 1
	Uint8     Type = 2
	Int8      Type = 3
	Uint16    Type = 4
	Int16     Type = 5
	Int32     Type = 6
	Int64     Type = 7
	Bool      Type = 9
	Float16   Type = 10
	Float64   Type = 11
	Uint32    Type = 12
	Uint64    Type = 13
	BFloat16  Type = 16
)

// These flags make a container of an element type. With both, it is an optional sequence.
const (
	Sequence Type = 1 << 30
	Optional Type = 1 << 31
)

// A Set is some element types.
type Set []Type

// The sets that ONNX's type constraints are made of.
var (
	Floats   = Set{Float32, Float64, Float16, BFloat16}
	Signed   = Set{Int8, Int16, Int32, Int64}
	Unsigned = Set{Uint8, Uint16, Uint32, Uint64}
	Integers = slices.Concat(Signed, Unsigned)
	Numbers  = slices.Concat(Floats, Integers)
	Indices  = Set{Int32, Int64}
	Bytes    = Set{Int8, Uint8}
	Bools    = Set{Bool}
)

// Has reports whether t is in s.
func (s Set) Has(t Type) bool { return slices.Contains(s, t) }

var typeNames = [...]string{
	"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64",
	"uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
	"uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2",
}

// TypeFor returns the element type that has that number in a file. Numbers out of range all become one unknown type.
func TypeFor(number int64) Type { return Type(min(uint64(number), uint64(Sequence-1))) }

func (t Type) String() string {
	switch {
	case t&Optional != 0:
		return fmt.Sprintf("optional(%v)", t&^Optional)
	case t&Sequence != 0:
		return fmt.Sprintf("sequence(%v)", t&^Sequence)
	case int(t) < len(typeNames):
		return typeNames[t]
	}
	return fmt.Sprint("number ", uint32(t))
}

// Element drops the flags of a container.
func (t Type) Element() Type { return t &^ (Sequence | Optional) }

// IsContainer reports whether t is a sequence or an optional.
func (t Type) IsContainer() bool { return t != t.Element() }

// IsHalf reports whether t is a 16-bit float.
func (t Type) IsHalf() bool { return t == Float16 || t == BFloat16 }

// Size returns an element's bytes, or 0 for a container or an unsupported type.
func (t Type) Size() int {
	switch t {
	case Bool, Int8, Uint8:
		return 1
	case Int16, Uint16, Float16, BFloat16:
		return 2
	case Float32, Int32, Uint32:
		return 4
	case Float64, Int64, Uint64:
		return 8
	}
	return 0
}

// Wide returns the type that holds all of t's values, among float32, float64, int64 and uint64.
// An operator that is seldom hot computes in that, and so needs code for only those four.
func (t Type) Wide() Type {
	switch {
	case t == Float64:
		return Float64
	case Floats.Has(t):
		return Float32
	case Signed.Has(t):
		return Int64
	}
	return Uint64
}

// ForWide picks the function for one of those four types.
func ForWide[F any](t Type, forFloat32, forFloat64, forInt64, forUint64 F) F {
	switch t {
	case Float32:
		return forFloat32
	case Float64:
		return forFloat64
	case Int64:
		return forInt64
	}
	return forUint64
}

// The Go types of elements.
type (
	Real    interface{ float32 | float64 }
	Integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	// Number is what Go's operators work on.
	Number  interface{ Real | Integer }
	Element interface {
		Number | hilo.Float16 | hilo.BFloat16 | bool
	}
)

// TypeOf returns the Type of a T.
func TypeOf[T Element]() Type {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *hilo.Float16:
		return Float16
	case *hilo.BFloat16:
		return BFloat16
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	}
	return Bool
}
