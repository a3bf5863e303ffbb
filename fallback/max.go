package fallback

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
)

// FMax is hilo.FMax.
func FMax[T Float](dst, a, b []T) { pick("fallback.FMax", scalar.FMax, dst, a, b) }

// FMin is hilo.FMin.
func FMin[T Float](dst, a, b []T) { pick("fallback.FMin", scalar.FMin, dst, a, b) }

// Max is hilo.Max.
func Max[T Float](dst, a, b []T) { pick("fallback.Max", scalar.Max, dst, a, b) }

// Min is hilo.Min.
func Min[T Float](dst, a, b []T) { pick("fallback.Min", scalar.Min, dst, a, b) }

// FMax3 is hilo.FMax3.
func FMax3[T Float](dst, a, b, c []T) { pick3("fallback.FMax3", scalar.FMax, dst, a, b, c) }

// FMin3 is hilo.FMin3.
func FMin3[T Float](dst, a, b, c []T) { pick3("fallback.FMin3", scalar.FMin, dst, a, b, c) }

// Max3 is hilo.Max3.
func Max3[T Float](dst, a, b, c []T) { pick3("fallback.Max3", scalar.Max, dst, a, b, c) }

// Min3 is hilo.Min3.
func Min3[T Float](dst, a, b, c []T) { pick3("fallback.Min3", scalar.Min, dst, a, b, c) }

// FMaxScalar is hilo.FMaxScalar.
func FMaxScalar[T Float](dst, a []T, s float64) {
	pickScalar("fallback.FMaxScalar", scalar.FMax, dst, a, s)
}

// FMinScalar is hilo.FMinScalar.
func FMinScalar[T Float](dst, a []T, s float64) {
	pickScalar("fallback.FMinScalar", scalar.FMin, dst, a, s)
}

// MaxScalar is hilo.MaxScalar.
func MaxScalar[T Float](dst, a []T, s float64) {
	pickScalar("fallback.MaxScalar", scalar.Max, dst, a, s)
}

// MinScalar is hilo.MinScalar.
func MinScalar[T Float](dst, a []T, s float64) {
	pickScalar("fallback.MinScalar", scalar.Min, dst, a, s)
}

// FMax3FTZ is hilo.FMax3FTZ.
func FMax3FTZ(dst, a, b, c []float32) { pick3FTZ("fallback.FMax3FTZ", scalar.FMax, dst, a, b, c) }

// FMin3FTZ is hilo.FMin3FTZ.
func FMin3FTZ(dst, a, b, c []float32) { pick3FTZ("fallback.FMin3FTZ", scalar.FMin, dst, a, b, c) }

// Clamp is hilo.Clamp.
func Clamp[T Float](dst, x []T, lo, hi float64) {
	check.Elementwise("fallback.Clamp", dst, "x", x)
	low, high := format.Round[T](lo), format.Round[T](hi)
	for i, v := range x {
		dst[i] = scalar.Pick(scalar.Min, scalar.Pick(scalar.Max, v, low), high)
	}
}

func pick[T Float](function string, r scalar.Rule, dst, a, b []T) {
	check2(function, dst, a, b)
	for i := range dst {
		dst[i] = scalar.Pick(r, a[i], b[i])
	}
}

func pick3[T Float](function string, r scalar.Rule, dst, a, b, c []T) {
	check3(function, dst, a, b, c)
	for i := range dst {
		dst[i] = scalar.Pick(r, scalar.Pick(r, a[i], b[i]), c[i])
	}
}

func pickScalar[T Float](function string, r scalar.Rule, dst, a []T, s float64) {
	check.Elementwise(function, dst, "a", a)
	b := format.Round[T](s)
	for i, v := range a {
		dst[i] = scalar.Pick(r, v, b)
	}
}

func pick3FTZ(function string, r scalar.Rule, dst, a, b, c []float32) {
	check3(function, dst, a, b, c)
	for i := range dst {
		dst[i] = scalar.Pick(r, scalar.Pick(r, flush(a[i]), flush(b[i])), flush(c[i]))
	}
}

func flush(x float32) float32 {
	if -0x1p-126 < x && x < 0x1p-126 {
		return float32(math.Copysign(0, float64(x)))
	}
	return x
}
