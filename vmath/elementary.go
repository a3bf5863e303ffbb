package vmath

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/race"
)

// Exp sets dst[i] to e to the power x[i]. -Inf gives +0.
func Exp[T hilo.Float](dst, x []T) { mapExp(dst, x) }

// Exp2 sets dst[i] to 2 to the power x[i]. -Inf gives +0.
func Exp2[T ~float32 | hilo.Half](dst, x []T) { mapExp2(dst, x) }

// Exp10 sets dst[i] to 10 to the power x[i]. -Inf gives +0.
func Exp10[T ~float32 | hilo.Half](dst, x []T) { mapExp10(dst, x) }

// Expm1 sets dst[i] to exp(x[i]) - 1, which it keeps accurate near zero. A zero
// keeps its sign, and -Inf gives -1.
func Expm1[T hilo.Float](dst, x []T) { mapExpm1(dst, x) }

// Pow sets dst[i] to x[i] to the power y[i]. The result is exact whenever T can
// hold it. A negative base needs a whole exponent, or else gives NaN. The special
// cases are those of [math.Pow]: an exponent of zero or a base of 1 gives 1, even
// with a NaN, and so does -1 to an infinite power. -0 and -Inf keep their sign
// only for an odd exponent.
func Pow[T ~float32 | hilo.Half](dst, x, y []T) { mapPow(dst, x, y) }

// PowScalar is [Pow] with one exponent for all elements, which is first rounded
// to T. It gives the same bits, and is several times as fast for 2, 3 and 0.5.
func PowScalar[T ~float32 | hilo.Half](dst, x []T, y float64) {
	switch format.Float64(format.Round[T](y)) {
	case 2:
		mapSquare(dst, x)
	case 3:
		mapCube(dst, x)
	case 0.5:
		mapRoot(dst, x)
	default:
		mapPowScalar(dst, x, y)
	}
}

// Log sets dst[i] to the natural logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log[T hilo.Float](dst, x []T) { mapLog(dst, x) }

// Log2 sets dst[i] to the binary logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log2[T ~float32 | hilo.Half](dst, x []T) { mapLog2(dst, x) }

// Log10 sets dst[i] to the decimal logarithm of x[i]. A zero gives -Inf, and a
// negative number NaN.
func Log10[T ~float32 | hilo.Half](dst, x []T) { mapLog10(dst, x) }

// Log1p sets dst[i] to log(1 + x[i]), which it keeps accurate near zero. A zero
// keeps its sign, -1 gives -Inf, and a number below that NaN.
func Log1p[T hilo.Float](dst, x []T) { mapLog1p(dst, x) }

// Softplus sets dst[i] to log(1 + exp(x[i])), with no overflow on the way. -Inf
// gives +0. On float32 it is within 2 ULP.
func Softplus[T ~float32 | hilo.Half](dst, x []T) { mapSoftplus(dst, x) }

// Sin sets dst[i] to the sine of x[i], in radians of any size. A zero keeps its
// sign, and Inf gives NaN.
func Sin[T ~float32 | hilo.Half](dst, x []T) { mapSin(dst, x) }

// Cos sets dst[i] to the cosine of x[i], in radians of any size. Inf gives NaN.
func Cos[T ~float32 | hilo.Half](dst, x []T) { mapCos(dst, x) }

// SinCos sets sin[i] and cos[i] to what [Sin] and [Cos] give for x[i]. On float32
// it takes little longer than one of them. Either result may be exactly x, but
// it panics if they overlap each other.
func SinCos[T ~float32 | hilo.Half](sin, cos, x []T) {
	check.SinCos("vmath.SinCos", sin, cos, x)
	race.Write(cos) // The generated function reports only its first slice as written.
	mapSinCos(sin, cos, x)
}

// Atan sets dst[i] to the arctangent of x[i], in radians. A zero keeps its sign,
// and ±Inf gives ±π/2.
func Atan[T ~float32 | hilo.Half](dst, x []T) { mapAtan(dst, x) }

// Atan2 sets dst[i] to the angle of the point (x[i], y[i]), from -π to π, with the
// sign of y[i]. The special cases are those of [math.Atan2]: two zeros give ±0, or
// ±π if x[i] is -0, and two infinities give ±π/4 or ±3π/4.
func Atan2[T ~float32 | hilo.Half](dst, y, x []T) { mapAtan2(dst, y, x) }

// Erf sets dst[i] to the error function of x[i]. A zero keeps its sign, and ±Inf
// gives ±1.
func Erf[T ~float32 | hilo.Half](dst, x []T) { mapErf(dst, x) }

// Tanh sets dst[i] to the hyperbolic tangent of x[i]. A zero keeps its sign.
func Tanh[T ~float32 | hilo.Half](dst, x []T) { mapTanh(dst, x) }

// Rsqrt sets dst[i] to 1/sqrt(x[i]). A zero gives the Inf of its sign, and a
// negative number NaN.
func Rsqrt[T ~float32 | hilo.Half](dst, x []T) { mapRsqrt(dst, x) }
