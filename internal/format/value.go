package format

import (
	"math"

	"github.com/hilo/hilo/half"
)

// Round returns x rounded once to T, to nearest even.
func Round[T Format](x float64) T {
	if IsReal[T]() {
		return T(x)
	}
	return roundNarrow[T](x)
}

func roundNarrow[T Format](x float64) T {
	switch {
	case IsF16[T]():
		return T(half.FromFloat64[half.Float16](x))
	case IsBF16[T]():
		return T(half.FromFloat64[half.BFloat16](x))
	case IsE4M3[T]():
		return T(half.FromFloat64[half.E4M3](x))
	}
	return T(half.FromFloat64[half.E5M2](x))
}

// Float32 returns the value of x, which is exact unless T is a float64.
func Float32[T Format](x T) float32 {
	if IsReal[T]() {
		return float32(x)
	}
	return widenNarrow(x)
}

func widenNarrow[T Format](x T) float32 {
	switch {
	case IsF16[T]():
		return half.ToFloat32(half.Float16(x))
	case IsBF16[T]():
		return half.ToFloat32(half.BFloat16(x))
	case IsE4M3[T]():
		return half.ToFloat32(half.E4M3(x))
	}
	return half.ToFloat32(half.E5M2(x))
}

// Float64 returns the value of x.
func Float64[T Format](x T) float64 {
	if IsReal[T]() {
		return float64(x)
	}
	return float64(widenNarrow(x))
}

// Bits returns the bits of x.
func Bits[T Format](x T) uint64 {
	switch {
	case IsF64[T]():
		return math.Float64bits(float64(x))
	case IsF32[T]():
		return uint64(math.Float32bits(float32(x)))
	}
	return uint64(x)
}

// FromBits returns the T that has the low bits of bits.
func FromBits[T Format](bits uint64) T {
	switch {
	case IsF64[T]():
		return T(math.Float64frombits(bits))
	case IsF32[T]():
		return T(math.Float32frombits(uint32(bits)))
	}
	return T(bits)
}

// Largest is the largest finite value of T.
func Largest[T Format]() float64 {
	switch {
	case IsF64[T]():
		return math.MaxFloat64
	case IsF32[T]():
		return math.MaxFloat32
	case IsF16[T]():
		return half.ToFloat64(half.Largest[half.Float16]())
	case IsBF16[T]():
		return half.ToFloat64(half.Largest[half.BFloat16]())
	case IsE4M3[T]():
		return half.ToFloat64(half.Largest[half.E4M3]())
	}
	return half.ToFloat64(half.Largest[half.E5M2]())
}

// SameValue reports whether a and b have the same bits, or are both NaN.
func SameValue[T Format](a, b T) bool {
	return Bits(a) == Bits(b) || math.IsNaN(Float64(a)) && math.IsNaN(Float64(b))
}
