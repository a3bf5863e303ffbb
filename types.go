package hilo

import (
	"github.com/x448/float16"

	"github.com/hilo/hilo/half"
)

type (
	// Float16 is IEEE 754's binary16. It is x448/float16's type, so existing slices work as they are.
	Float16 = float16.Float16
	// BFloat16 is the top half of a float32.
	BFloat16 = half.BFloat16
	// E4M3 is the OCP 8-bit format that reaches 448, and has no infinity.
	E4M3 = half.E4M3
	// E5M2 is the OCP 8-bit format that is the top half of a Float16.
	E5M2 = half.E5M2
	// Rounding says which way an inexact result goes.
	Rounding = half.Rounding
)

// The rounding modes, which CUDA calls rn, rz, rd and ru.
const (
	ToNearestEven = half.ToNearestEven
	ToZero        = half.ToZero
	ToNegativeInf = half.ToNegativeInf
	ToPositiveInf = half.ToPositiveInf
)

// Half is the 16-bit formats.
type Half interface{ Float16 | BFloat16 }

// Float is the formats that have arithmetic.
type Float interface{ ~float32 | ~float64 | Half }

// Format is the formats that [Convert] knows.
type Format interface{ Float | E4M3 | E5M2 }

// Integer is Go's integer types. It leaves out types defined from them, so that halves aren't integers.
type Integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr
}

// Plain is any type whose underlying type is an integer or a float.
type Plain interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64
}
