package fallback

import (
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
)

// Exp is vmath.Exp.
func Exp[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Exp", dst, "x", x, scalar.Exp64)
		return
	}
	elementary("fallback.Exp", dst, x, scalar.Exp, half.Exp, half.Exp)
}

// Exp2 is vmath.Exp2.
func Exp2[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Exp2", dst, x, scalar.Exp2, half.Exp2, half.Exp2)
}

// Exp10 is vmath.Exp10.
func Exp10[T ~float32 | half.Half](dst, x []T) {
	elementary("fallback.Exp10", dst, x, scalar.Exp10, half.Exp10, half.Exp10)
}

// Log is vmath.Log.
func Log[T Float](dst, x []T) {
	if format.IsF64[T]() {
		apply("fallback.Log", dst, "x", x, scalar.Log64)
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
