package vmath

import "github.com/hilo/hilo"

// Exp sets dst[i] to e to the power x[i]. -Inf gives +0.
func Exp[T hilo.Float](dst, x []T) { mapExp(dst, x) }

// Exp2 sets dst[i] to 2 to the power x[i]. -Inf gives +0.
func Exp2[T ~float32 | hilo.Half](dst, x []T) { mapExp2(dst, x) }

// Exp10 sets dst[i] to 10 to the power x[i]. -Inf gives +0.
func Exp10[T ~float32 | hilo.Half](dst, x []T) { mapExp10(dst, x) }

// Log sets dst[i] to the natural logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log[T hilo.Float](dst, x []T) { mapLog(dst, x) }

// Log2 sets dst[i] to the binary logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log2[T ~float32 | hilo.Half](dst, x []T) { mapLog2(dst, x) }

// Log10 sets dst[i] to the decimal logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log10[T ~float32 | hilo.Half](dst, x []T) { mapLog10(dst, x) }

// Sin sets dst[i] to the sine of x[i], in radians of any size. A zero keeps its
// sign, and Inf gives NaN.
func Sin[T ~float32 | hilo.Half](dst, x []T) { mapSin(dst, x) }

// Cos sets dst[i] to the cosine of x[i], in radians of any size. Inf gives NaN.
func Cos[T ~float32 | hilo.Half](dst, x []T) { mapCos(dst, x) }

// Tanh sets dst[i] to the hyperbolic tangent of x[i]. A zero keeps its sign.
func Tanh[T ~float32 | hilo.Half](dst, x []T) { mapTanh(dst, x) }

// Rsqrt sets dst[i] to 1/sqrt(x[i]). A zero gives the Inf of its sign, and a
// negative number NaN.
func Rsqrt[T ~float32 | hilo.Half](dst, x []T) { mapRsqrt(dst, x) }
