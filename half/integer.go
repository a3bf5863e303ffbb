package half

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/exact"
)

// ToInt returns x rounded to an integer in the given mode, and clamped to the
// range of I. As on the GPU, a NaN gives 0, but the bits 1<<63 where I is 64
// bits wide. It panics if mode is unknown.
func ToInt[I Integer, H Half](x H, mode Rounding) I {
	mode.check("ToInt")
	width := 8 * unsafe.Sizeof(I(0))
	top := I(1) << (width - 1)
	lowest, limit := I(0), 2*float64(uint64(1)<<(width-1))
	if top < 0 {
		lowest, limit = top, limit/2
	}
	// Go leaves the conversion of a value out of range to the CPU.
	switch whole := toIntegral(ToFloat64(x), mode); {
	case whole >= limit:
		return ^lowest
	case whole <= float64(lowest):
		return lowest
	case whole == whole:
		return I(whole)
	case width == 64:
		return top
	}
	return 0
}

// FromInt returns x rounded once in the given mode, with [FromFloat32Round]'s
// rule for overflow. Zero gives +0. It panics if mode is unknown.
func FromInt[H Half, I Integer](x I, mode Rounding) H {
	mode.check("FromInt")
	if x < 0 {
		return H(formatOf[H]().round(-exact.UintOdd(-uint64(x)), mode))
	}
	return H(formatOf[H]().round(exact.UintOdd(uint64(x)), mode))
}

// Ceil returns the least integer not below x. It keeps the sign, NaN and Inf.
func Ceil[H Half](x H) H { return integral(x, ToPositiveInf) }

// Floor returns the greatest integer not above x. It keeps the sign, NaN and Inf.
func Floor[H Half](x H) H { return integral(x, ToNegativeInf) }

// Trunc returns the integer part of x. It keeps the sign, NaN and Inf.
func Trunc[H Half](x H) H { return integral(x, ToZero) }

// RoundToEven returns the integer nearest x, and of two the even one. It keeps
// the sign, NaN and Inf.
func RoundToEven[H Half](x H) H { return integral(x, ToNearestEven) }

func integral[H Half](x H, mode Rounding) H {
	return FromFloat32[H](float32(toIntegral(ToFloat64(x), mode)))
}

func toIntegral(x float64, mode Rounding) float64 {
	switch mode {
	case ToZero:
		return math.Trunc(x)
	case ToNegativeInf:
		return math.Floor(x)
	case ToPositiveInf:
		return math.Ceil(x)
	}
	return math.RoundToEven(x)
}
