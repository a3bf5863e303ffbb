package half

import (
	"math"

	"github.com/x448/float16"
)

// Float16 is IEEE 754's binary16, and CUDA's __half. It is the type of
// github.com/x448/float16, so slices of that type need no conversion.
type Float16 = float16.Float16

// BFloat16 is the upper half of a float32, and CUDA's __nv_bfloat16.
type BFloat16 uint16

// E4M3 is the OCP 8-bit format with 4 exponent bits, and CUDA's __nv_fp8_e4m3.
// It has no infinities, and its NaNs are 0x7F and 0xFF.
type E4M3 uint8

// E5M2 is the OCP 8-bit format with 5 exponent bits, and CUDA's __nv_fp8_e5m2:
// the upper half of a Float16.
type E5M2 uint8

// Half is a 16-bit floating-point type.
type Half interface{ Float16 | BFloat16 }

// Narrow is a 16-bit or 8-bit floating-point type.
type Narrow interface{ Half | E4M3 | E5M2 }

// Integer is one of Go's integer types. It leaves out types defined from them,
// so that the narrow types aren't integers.
type Integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr
}

// Float32 returns the value of x, exactly. A NaN keeps all its bits.
func (x BFloat16) Float32() float32 { return math.Float32frombits(uint32(x) << 16) }

// Float32 returns the value of x, exactly.
func (x E4M3) Float32() float32 {
	sign, magnitude := uint32(x>>7)<<31, uint32(x&0x7F)
	if magnitude == 0x7F {
		return math.Float32frombits(sign | quietNaN32)
	}
	// Subnormals are too common here for a branch of their own.
	exponent := max(magnitude>>3, 1)
	significand := magnitude - (exponent-1)<<3
	return float32(significand) * math.Float32frombits(sign|(exponent+127-10)<<23)
}

// Float32 returns the value of x, exactly.
func (x E5M2) Float32() float32 { return widenFloat16(uint16(x) << 8) }

// Bits returns the encoding of x.
func (x BFloat16) Bits() uint16 { return uint16(x) }

// Bits returns the encoding of x.
func (x E4M3) Bits() uint8 { return uint8(x) }

// Bits returns the encoding of x.
func (x E5M2) Bits() uint8 { return uint8(x) }
