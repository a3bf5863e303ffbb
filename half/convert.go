package half

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/exact"
)

// ToFloat32 returns the value of x, exactly. A NaN stays a NaN; that of a
// Float16 has the bits that x448/float16 gives it.
func ToFloat32[T Narrow](x T) float32 {
	return exact.Inline(func() float32 {
		switch {
		case is[BFloat16, T]():
			return BFloat16(x).Float32()
		case unsafe.Sizeof(x) == 2:
			return widenFloat16(uint16(x))
		case is[E4M3, T]():
			return E4M3(x).Float32()
		}
		return E5M2(x).Float32()
	})
}

// ToFloat64 returns the value of x, exactly. A NaN stays a NaN.
func ToFloat64[T Narrow](x T) float64 { return float64(ToFloat32(x)) }

// FromFloat32 returns x rounded to nearest even. Overflow gives an infinity,
// or in E4M3, which has none, NaN. A NaN becomes a quiet NaN with the same sign
// and the top of its payload, as in x448/float16.
func FromFloat32[T Narrow](x float32) T {
	return exact.Inline(func() T {
		// The cases are format.round with its constants folded.
		u := math.Float32bits(x)
		switch magnitude := u &^ sign32; {
		case is[Float16, T]() && magnitude-(127-14)<<23 < 30<<23: // normal: from 2^-14 up to 2^16
			return T(u>>16&sign16 | (magnitude-(127-15)<<23+0xFFF+u>>13&1)>>13)
		case magnitude > inf32:
			return T(formatOf[T]().round(x, ToNearestEven))
		case is[BFloat16, T]():
			return T((u + 0x7FFF + u>>16&1) >> 16)
		case unsafe.Sizeof(T(0)) == 2:
			return T(u>>16&sign16 | float16Format().nearest(magnitude))
		case is[E4M3, T]():
			return T(u>>24&0x80 | e4m3Format().nearest(magnitude))
		default:
			return T(u>>24&0x80 | e5m2Format().nearest(magnitude))
		}
	})
}

// FromFloat64 is [FromFloat32] for a float64. It rounds once, which
// FromFloat32(float32(x)) does not.
func FromFloat64[T Narrow](x float64) T { return FromFloat32[T](exact.Float32Odd(x)) }

// FromFloat32Sat is [FromFloat32], except that overflow and the infinities give
// the largest finite value of their sign. A NaN stays a NaN.
func FromFloat32Sat[T Narrow](x float32) T {
	f, rounded := formatOf[T](), FromFloat32[T](x)
	if uint32(rounded)&^f.sign > f.largest && x == x {
		return rounded - 1
	}
	return rounded
}

// FromFloat64Sat is [FromFloat32Sat] for a float64. It rounds once.
func FromFloat64Sat[T Narrow](x float64) T { return FromFloat32Sat[T](exact.Float32Odd(x)) }

// FromFloat32Round returns x rounded in the given mode. A finite x that is too
// large gives the largest finite value where the mode rounds it toward zero,
// and an infinity otherwise. A NaN stays a NaN. It panics if mode is unknown.
func FromFloat32Round[H Half](x float32, mode Rounding) H {
	mode.check("FromFloat32Round")
	return H(formatOf[H]().round(x, mode))
}

// FromFloat64Round is [FromFloat32Round] for a float64. It rounds once.
func FromFloat64Round[H Half](x float64, mode Rounding) H {
	mode.check("FromFloat64Round")
	return H(formatOf[H]().round(exact.Float32Odd(x), mode))
}

func widenFloat16(h uint16) float32 {
	// The sign, and the other fields where a float32 has them.
	u := uint32(int16(h)) << 13 &^ (7 << 28)
	if (h+0x0400)&0x7800 != 0 { // the exponent is neither 0 nor 31
		u += (127 - 15) << 23
	} else if h&0x0400 == 0 {
		u = u&sign32 | math.Float32bits(float32(h&0x03FF)*0x1p-24)
	} else if h&0x03FF == 0 {
		u |= inf32
	} else {
		u |= quietNaN32
	}
	return math.Float32frombits(u)
}
