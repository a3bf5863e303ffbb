package fallback

import (
	"math"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// Exp is vmath.Exp.
func Exp[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Exp", dst, x, scalar.Exp64)
		return
	}
	power("fallback.Exp", dst, x, &poly.PowerE, half.Exp, half.Exp)
}

// Exp2 is vmath.Exp2.
func Exp2[T ~float32 | half.Half](dst, x []T) {
	power("fallback.Exp2", dst, x, &poly.Power2, half.Exp2, half.Exp2)
}

// Exp10 is vmath.Exp10.
func Exp10[T ~float32 | half.Half](dst, x []T) {
	power("fallback.Exp10", dst, x, &poly.Power10, half.Exp10, half.Exp10)
}

func power[T Float](function string, dst, x []T,
	base *poly.Power, f16 func(half.Float16) half.Float16, bf16 func(half.BFloat16) half.BFloat16) {
	if !format.IsF32[T]() {
		elementary(function, dst, x, nil, f16, bf16)
		return
	}
	check.Elementwise(function, dst, "x", x)
	scalar.Powers(base, format.Cast[float32](dst), format.Cast[float32](x))
}

// Log is vmath.Log.
func Log[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Log", dst, x, scalar.Log64)
		return
	}
	elementary("fallback.Log", dst, x, scalar.Log, half.Log, half.Log)
}

// Log2 is vmath.Log2.
func Log2[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Log2", dst, x, scalar.Log2, half.Log2, half.Log2)
}

// Log10 is vmath.Log10.
func Log10[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Log10", dst, x, scalar.Log10, half.Log10, half.Log10)
}

// Sin is vmath.Sin.
func Sin[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Sin", dst, x, scalar.Sin, half.Sin, half.Sin)
}

// Cos is vmath.Cos.
func Cos[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Cos", dst, x, scalar.Cos, half.Cos, half.Cos)
}

// SinCos is vmath.SinCos.
func SinCos[T ~float32 | half.Half](sin, cos, x []T) {
	check.SinCos("fallback.SinCos", sin, cos, x)
	if check.Meet(sin, x) { // The one that overwrites x goes last.
		Cos(cos, x)
		Sin(sin, x)
	} else {
		Sin(sin, x)
		Cos(cos, x)
	}
}

// Atan is vmath.Atan.
func Atan[T ~float32 | half.Half](dst, x []T) {
	definedBy("fallback.Atan", dst, x, scalar.Atan, math.Atan)
}

// Atan2 is vmath.Atan2.
func Atan2[T ~float32 | half.Half](dst, y, x []T) {
	check.Elementwise("fallback.Atan2", dst, "y", y)
	check.Elementwise("fallback.Atan2", dst, "x", x)
	for i := range dst {
		dst[i] = format.Round[T](scalar.Atan2(format.Float32(y[i]), format.Float32(x[i]), !format.IsF32[T]()))
	}
}

// Expm1 is vmath.Expm1.
func Expm1[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Expm1", dst, x, scalar.ExpMinusOne64)
		return
	}
	definedBy("fallback.Expm1", dst, x, scalar.ExpMinusOne, math.Expm1)
}

// Log1p is vmath.Log1p.
func Log1p[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Log1p", dst, x, scalar.LogOfOnePlus64)
		return
	}
	definedBy("fallback.Log1p", dst, x, scalar.LogOfOnePlus, math.Log1p)
}

// Softplus is vmath.Softplus.
func Softplus[T ~float32 | half.Half](dst, x []T) {
	definedBy("fallback.Softplus", dst, x, scalar.Softplus, scalar.SoftplusDefinition)
}

// Erf is vmath.Erf.
func Erf[T ~float32 | half.Half](dst, x []T) {
	definedBy("fallback.Erf", dst, x, scalar.Erf, math.Erf)
}

// Pow is vmath.Pow.
func Pow[T ~float32 | half.Half](dst, x, y []T) {
	check.Elementwise("fallback.Pow", dst, "x", x)
	check.Elementwise("fallback.Pow", dst, "y", y)
	for i := range dst {
		dst[i] = pow(x[i], y[i])
	}
}

// PowScalar is vmath.PowScalar.
func PowScalar[T ~float32 | half.Half](dst, x []T, y float64) {
	check.Elementwise("fallback.PowScalar", dst, "x", x)
	exponent := format.Round[T](y)
	for i := range dst {
		dst[i] = pow(x[i], exponent)
	}
}

func pow[T Float](x, y T) T {
	return format.Round[T](scalar.Pow(format.Float32(x), format.Float32(y), !format.IsF32[T]()))
}

// Tanh is vmath.Tanh.
func Tanh[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Tanh", dst, x, scalar.Tanh, half.Tanh, half.Tanh)
}

// Rsqrt is vmath.Rsqrt.
func Rsqrt[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Rsqrt", dst, x, scalar.Rsqrt, half.Rsqrt, half.Rsqrt)
}

func elementary[T Float](function string, dst, x []T,
	single func(float32) float32, f16 func(half.Float16) half.Float16, bf16 func(half.BFloat16) half.BFloat16) {
	check.Elementwise(function, dst, "x", x)
	for i, v := range x {
		switch {
		case format.IsF32[T]():
			dst[i] = T(single(float32(v)))
		case format.IsF16[T]():
			dst[i] = T(f16(half.Float16(v)))
		default:
			dst[i] = T(bf16(half.BFloat16(v)))
		}
	}
}

// definedBy is elementary for a function that package half lacks. Halves get the definition's value, rounded once.
// Package math's last bits differ between CPUs, but no half's result is near enough to a tie for them to matter.
func definedBy[T Float](function string, dst, x []T, single func(float32) float32, definition func(float64) float64) {
	if format.IsF32[T]() {
		elementary(function, dst, x, single, nil, nil)
	} else {
		apply(function, dst, x, definition)
	}
}
