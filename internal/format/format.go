// Package format tells element types apart in generic code.
//
// Each test starts with the size, which is a constant in an instantiation. So
// the compiler removes the branches for other sizes, and the linker their kernels.
package format

import (
	"unsafe"

	"github.com/hilo/hilo/half"
)

type (
	Half    = half.Half
	Integer = half.Integer
	Float   interface{ ~float32 | ~float64 | Half }
	Format  interface{ Float | half.E4M3 | half.E5M2 }
	Real    interface{ ~float32 | ~float64 }
	// Single is the types that are computed on in float32.
	Single interface{ ~float32 | Half }
	Byte   interface{ int8 | uint8 }
	// Word is the unsigned integers of more than one byte.
	Word interface{ uint16 | uint32 | uint64 }
	// Unsigned stands for any element that is only moved.
	Unsigned interface{ uint8 | Word }
)

func IsF64[T Format]() bool { return unsafe.Sizeof(T(0)) == 8 }
func IsF32[T Format]() bool { return unsafe.Sizeof(T(0)) == 4 }

// IsReal reports whether Go has T's arithmetic.
func IsReal[T Format]() bool { return unsafe.Sizeof(T(0)) >= 4 }

func IsF16[T Format]() bool {
	_, ok := any(T(0)).(half.Float16)
	return unsafe.Sizeof(T(0)) == 2 && ok
}

func IsBF16[T Format]() bool {
	_, ok := any(T(0)).(half.BFloat16)
	return unsafe.Sizeof(T(0)) == 2 && ok
}

func IsE4M3[T Format]() bool {
	_, ok := any(T(0)).(half.E4M3)
	return unsafe.Sizeof(T(0)) == 1 && ok
}

func IsE5M2[T Format]() bool {
	_, ok := any(T(0)).(half.E5M2)
	return unsafe.Sizeof(T(0)) == 1 && ok
}

// IsSigned and IsUnsigned report whether I is such an integer of that many bits.
func IsSigned[I Integer](bits uintptr) bool   { return 8*unsafe.Sizeof(I(0)) == bits && ^I(0) < 0 }
func IsUnsigned[I Integer](bits uintptr) bool { return 8*unsafe.Sizeof(I(0)) == bits && ^I(0) > 0 }

// Same reports whether A and B are one format.
func Same[A, B Format]() bool {
	return unsafe.Sizeof(A(0)) == unsafe.Sizeof(B(0)) && IsF16[A]() == IsF16[B]() && IsE4M3[A]() == IsE4M3[B]()
}

// Cast reads a slice as another type of the same size.
func Cast[D, S any](s []S) []D {
	return unsafe.Slice((*D)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// Address is where a slice starts, for a kernel.
func Address[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
