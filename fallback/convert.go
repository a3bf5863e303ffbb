package fallback

import (
	"math"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
)

// Convert is hilo.Convert.
func Convert[D, S Format](dst []D, src []S) {
	check.Elementwise("fallback.Convert", dst, "src", src)
	switch {
	case format.Same[D, S]():
		scalar.Copy(dst, format.Cast[D](src))
	case format.IsF32[S]() && format.IsF16[D]():
		fromFloat32(format.Cast[half.Float16](dst), format.Cast[float32](src))
	case format.IsF32[S]() && format.IsBF16[D]():
		fromFloat32(format.Cast[half.BFloat16](dst), format.Cast[float32](src))
	case format.IsF32[D]() && format.IsF16[S]():
		toFloat32(format.Cast[float32](dst), format.Cast[half.Float16](src))
	case format.IsF32[D]() && format.IsBF16[S]():
		toFloat32(format.Cast[float32](dst), format.Cast[half.BFloat16](src))
	default:
		for i, x := range src {
			dst[i] = format.Round[D](format.Float64(x))
		}
	}
}

func fromFloat32[H half.Half](dst []H, src []float32) {
	for i, x := range src {
		dst[i] = half.FromFloat32[H](x)
	}
}

func toFloat32[H half.Half](dst []float32, src []H) {
	for i, x := range src {
		dst[i] = half.ToFloat32(x)
	}
}

// ConvertSat is hilo.ConvertSat.
func ConvertSat[D, S Format](dst []D, src []S) {
	check.Elementwise("fallback.ConvertSat", dst, "src", src)
	largest := format.Largest[D]()
	for i, x := range src {
		dst[i] = format.Round[D](min(max(format.Float64(x), -largest), largest))
	}
}

// ConvertRound is hilo.ConvertRound.
func ConvertRound[D, S Float](dst []D, src []S, mode half.Rounding) {
	check.Rounding("fallback.ConvertRound", mode)
	check.Elementwise("fallback.ConvertRound", dst, "src", src)
	if mode == half.ToNearestEven || format.Same[D, S]() || format.IsF64[D]() {
		Convert(dst, src)
		return
	}
	for i, s := range src {
		switch x := format.Float64(s); {
		case format.IsF16[D]():
			dst[i] = D(half.FromFloat64Round[half.Float16](x, mode))
		case format.IsBF16[D]():
			dst[i] = D(half.FromFloat64Round[half.BFloat16](x, mode))
		default:
			dst[i] = D(directedFloat32(x, mode))
		}
	}
}

func directedFloat32(x float64, mode half.Rounding) float32 {
	near := float32(x)
	down := mode == half.ToNegativeInf || mode == half.ToZero && x > 0
	switch {
	case down && float64(near) > x:
		return math.Nextafter32(near, float32(math.Inf(-1)))
	case !down && float64(near) < x:
		return math.Nextafter32(near, float32(math.Inf(1)))
	}
	return near
}
