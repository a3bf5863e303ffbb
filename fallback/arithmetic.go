package fallback

import (
	"math"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
)

// One operation on float32 or a half, done in float64 and rounded again, is as
// good as rounded once: 53 bits are at least twice 24, plus two. The commonest
// operations skip that for float32, since the conversions take most of the time.

// Add is vmath.Add.
func Add[T Float](dst, a, b []T) {
	check2("fallback.Add", dst, a, b)
	for i := range dst {
		if format.IsReal[T]() {
			dst[i] = a[i] + b[i]
		} else {
			dst[i] = format.Round[T](format.Float64(a[i]) + format.Float64(b[i]))
		}
	}
}

// Sub is vmath.Sub.
func Sub[T Float](dst, a, b []T) {
	check2("fallback.Sub", dst, a, b)
	for i := range dst {
		if format.IsReal[T]() {
			dst[i] = a[i] - b[i]
		} else {
			dst[i] = format.Round[T](format.Float64(a[i]) - format.Float64(b[i]))
		}
	}
}

// Mul is vmath.Mul.
func Mul[T Float](dst, a, b []T) {
	check2("fallback.Mul", dst, a, b)
	for i := range dst {
		if format.IsReal[T]() {
			dst[i] = a[i] * b[i]
		} else {
			dst[i] = format.Round[T](format.Float64(a[i]) * format.Float64(b[i]))
		}
	}
}

// Div is vmath.Div.
func Div[T Float](dst, a, b []T) {
	check2("fallback.Div", dst, a, b)
	for i := range dst {
		if format.IsReal[T]() {
			dst[i] = a[i] / b[i]
		} else {
			dst[i] = format.Round[T](format.Float64(a[i]) / format.Float64(b[i]))
		}
	}
}

// AddScalar is vmath.AddScalar.
func AddScalar[T Float](dst, a []T, s float64) {
	check.Elementwise("fallback.AddScalar", dst, "a", a)
	b := format.Round[T](s)
	wide := format.Float64(b)
	for i, v := range a {
		if format.IsReal[T]() {
			dst[i] = v + b
		} else {
			dst[i] = format.Round[T](format.Float64(v) + wide)
		}
	}
}

// SubScalar is vmath.SubScalar.
func SubScalar[T Float](dst, a []T, s float64) {
	check.Elementwise("fallback.SubScalar", dst, "a", a)
	b := format.Round[T](s)
	wide := format.Float64(b)
	for i, v := range a {
		if format.IsReal[T]() {
			dst[i] = v - b
		} else {
			dst[i] = format.Round[T](format.Float64(v) - wide)
		}
	}
}

// DivScalar is vmath.DivScalar.
func DivScalar[T Float](dst, a []T, s float64) {
	check.Elementwise("fallback.DivScalar", dst, "a", a)
	b := format.Round[T](s)
	wide := format.Float64(b)
	for i, v := range a {
		if format.IsReal[T]() {
			dst[i] = v / b
		} else {
			dst[i] = format.Round[T](format.Float64(v) / wide)
		}
	}
}

// MulScalar is vmath.MulScalar.
func MulScalar[T Float](dst, a []T, s float64) {
	check.Elementwise("fallback.MulScalar", dst, "a", a)
	b := format.Round[T](s)
	wide := format.Float64(b)
	for i, v := range a {
		if format.IsReal[T]() {
			dst[i] = v * b
		} else {
			dst[i] = format.Round[T](format.Float64(v) * wide)
		}
	}
}

// FMA is vmath.FMA.
func FMA[T Float](dst, a, b, c []T) {
	check3("fallback.FMA", dst, a, b, c)
	for i := range dst {
		dst[i] = fma(a[i], b[i], c[i])
	}
}

// AddScaled is vmath.AddScaled.
func AddScaled[T Float](dst, a, b []T, s float64) {
	check2("fallback.AddScaled", dst, a, b)
	factor := format.Round[T](s)
	for i := range dst {
		dst[i] = fma(b[i], factor, a[i])
	}
}

func fma[T Float](a, b, c T) T {
	switch {
	case format.IsF64[T]():
		return T(math.FMA(float64(a), float64(b), float64(c)))
	case format.IsF32[T]():
		return T(exact.FMA32(float32(a), float32(b), float32(c)))
	case format.IsF16[T]():
		return T(half.FMA(half.Float16(a), half.Float16(b), half.Float16(c)))
	}
	return T(half.FMA(half.BFloat16(a), half.BFloat16(b), half.BFloat16(c)))
}

// AddSat is vmath.AddSat.
func AddSat[H half.Half](dst, a, b []H) {
	check2("fallback.AddSat", dst, a, b)
	for i := range dst {
		dst[i] = half.AddSat(a[i], b[i])
	}
}

// SubSat is vmath.SubSat.
func SubSat[H half.Half](dst, a, b []H) {
	check2("fallback.SubSat", dst, a, b)
	for i := range dst {
		dst[i] = half.SubSat(a[i], b[i])
	}
}

// MulSat is vmath.MulSat.
func MulSat[H half.Half](dst, a, b []H) {
	check2("fallback.MulSat", dst, a, b)
	for i := range dst {
		dst[i] = half.MulSat(a[i], b[i])
	}
}

// FMASat is vmath.FMASat.
func FMASat[H half.Half](dst, a, b, c []H) {
	check3("fallback.FMASat", dst, a, b, c)
	for i := range dst {
		dst[i] = half.FMASat(a[i], b[i], c[i])
	}
}

// FMAReLU is vmath.FMAReLU.
func FMAReLU[H half.Half](dst, a, b, c []H) {
	check3("fallback.FMAReLU", dst, a, b, c)
	for i := range dst {
		dst[i] = half.FMAReLU(a[i], b[i], c[i])
	}
}

// Neg is vmath.Neg.
func Neg[T Float](dst, x []T) {
	apply("fallback.Neg", dst, x, func(x float64) float64 { return -x })
}

// Abs is vmath.Abs.
func Abs[T Float](dst, x []T) { apply("fallback.Abs", dst, x, math.Abs) }

// Sqrt is vmath.Sqrt.
func Sqrt[T Float](dst, x []T) { apply("fallback.Sqrt", dst, x, math.Sqrt) }

// Rcp is vmath.Rcp.
func Rcp[T Float](dst, x []T) {
	apply("fallback.Rcp", dst, x, func(x float64) float64 { return 1 / x })
}

// Ceil is vmath.Ceil.
func Ceil[T Float](dst, x []T) { apply("fallback.Ceil", dst, x, math.Ceil) }

// Floor is vmath.Floor.
func Floor[T Float](dst, x []T) { apply("fallback.Floor", dst, x, math.Floor) }

// Trunc is vmath.Trunc.
func Trunc[T Float](dst, x []T) { apply("fallback.Trunc", dst, x, math.Trunc) }

// RoundToEven is vmath.RoundToEven.
func RoundToEven[T Float](dst, x []T) { apply("fallback.RoundToEven", dst, x, math.RoundToEven) }

func apply[T Float](function string, dst, x []T, f func(float64) float64) {
	check.Elementwise(function, dst, "x", x)
	for i, v := range x {
		dst[i] = format.Round[T](f(format.Float64(v)))
	}
}
