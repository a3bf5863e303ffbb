package vmath

import "github.com/hilo/hilo"

// Add sets dst[i] to a[i] + b[i].
func Add[T hilo.Float](dst, a, b []T) { mapAdd(dst, a, b) }

// Sub sets dst[i] to a[i] - b[i].
func Sub[T hilo.Float](dst, a, b []T) { mapSub(dst, a, b) }

// Mul sets dst[i] to a[i] * b[i].
func Mul[T hilo.Float](dst, a, b []T) { mapMul(dst, a, b) }

// Div sets dst[i] to a[i] / b[i].
func Div[T hilo.Float](dst, a, b []T) { mapDiv(dst, a, b) }

// AddScalar sets dst[i] to a[i] + s, where s is first rounded to T.
func AddScalar[T hilo.Float](dst, a []T, s float64) { mapAddScalar(dst, a, s) }

// SubScalar sets dst[i] to a[i] - s, where s is first rounded to T.
func SubScalar[T hilo.Float](dst, a []T, s float64) { mapSubScalar(dst, a, s) }

// DivScalar sets dst[i] to a[i] / s, truly divided, where s is first rounded to T.
func DivScalar[T hilo.Float](dst, a []T, s float64) { mapDivScalar(dst, a, s) }

// MulScalar sets dst[i] to a[i] * s, where s is first rounded to T.
func MulScalar[T hilo.Float](dst, a []T, s float64) { mapMulScalar(dst, a, s) }

// FMA sets dst[i] to a[i]*b[i] + c[i], rounded once.
func FMA[T hilo.Float](dst, a, b, c []T) { mapFMA(dst, a, b, c) }

// AddScaled sets dst[i] to a[i] + b[i]*s, rounded once, where s is first
// rounded to T.
func AddScaled[T hilo.Float](dst, a, b []T, s float64) { mapAddScaled(dst, a, b, s) }

// AddSat sets dst[i] to a[i] + b[i], clamped to [+0, 1]. NaN gives +0.
func AddSat[H hilo.Half](dst, a, b []H) { mapAddSat(dst, a, b) }

// SubSat sets dst[i] to a[i] - b[i], clamped to [+0, 1]. NaN gives +0.
func SubSat[H hilo.Half](dst, a, b []H) { mapSubSat(dst, a, b) }

// MulSat sets dst[i] to a[i] * b[i], clamped to [+0, 1]. NaN gives +0.
func MulSat[H hilo.Half](dst, a, b []H) { mapMulSat(dst, a, b) }

// FMASat sets dst[i] to a[i]*b[i] + c[i], rounded once and clamped to [+0, 1].
// NaN gives +0.
func FMASat[H hilo.Half](dst, a, b, c []H) { mapFMASat(dst, a, b, c) }

// FMAReLU sets dst[i] to a[i]*b[i] + c[i], rounded once, or to +0 if that is
// negative or -0. NaN stays NaN.
func FMAReLU[H hilo.Half](dst, a, b, c []H) { mapFMAReLU(dst, a, b, c) }

// Neg sets dst[i] to -x[i]. That of +0 is -0.
func Neg[T hilo.Float](dst, x []T) { mapNeg(dst, x) }

// Abs sets dst[i] to the magnitude of x[i].
func Abs[T hilo.Float](dst, x []T) { mapAbs(dst, x) }

// Sqrt sets dst[i] to the square root of x[i]. -0 gives -0, and a negative
// number NaN.
func Sqrt[T hilo.Float](dst, x []T) { mapSqrt(dst, x) }

// Rcp sets dst[i] to 1/x[i].
func Rcp[T hilo.Float](dst, x []T) { mapRcp(dst, x) }

// Ceil sets dst[i] to x[i] rounded up to a whole number, keeping its sign.
func Ceil[T hilo.Float](dst, x []T) { mapCeil(dst, x) }

// Floor sets dst[i] to x[i] rounded down to a whole number, keeping its sign.
func Floor[T hilo.Float](dst, x []T) { mapFloor(dst, x) }

// Trunc sets dst[i] to x[i] rounded toward zero to a whole number, keeping its
// sign.
func Trunc[T hilo.Float](dst, x []T) { mapTrunc(dst, x) }

// RoundToEven sets dst[i] to the whole number nearest x[i], the even one in a
// tie, keeping its sign.
func RoundToEven[T hilo.Float](dst, x []T) { mapRoundToEven(dst, x) }
