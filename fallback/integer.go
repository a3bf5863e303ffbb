package fallback

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// ToInt is hilo.ToInt.
func ToInt[I half.Integer, F Float](dst []I, src []F, mode half.Rounding) {
	check.Rounding("fallback.ToInt", mode)
	check.Elementwise("fallback.ToInt", dst, "src", src)
	width := 8 * unsafe.Sizeof(I(0))
	top := I(1) << (width - 1)
	lowest, limit := I(0), 2*float64(uint64(1)<<(width-1))
	if top < 0 {
		lowest, limit = top, limit/2
	}
	for i, x := range src {
		// Go leaves the conversion of a value out of range to the CPU.
		switch whole := roundToWhole(format.Float64(x), mode); {
		case whole >= limit:
			dst[i] = ^lowest
		case whole <= float64(lowest):
			dst[i] = lowest
		case whole == whole:
			dst[i] = I(whole)
		case width == 64:
			dst[i] = top
		default:
			dst[i] = 0
		}
	}
}

func roundToWhole(x float64, mode half.Rounding) float64 {
	switch mode {
	case half.ToZero:
		return math.Trunc(x)
	case half.ToNegativeInf:
		return math.Floor(x)
	case half.ToPositiveInf:
		return math.Ceil(x)
	}
	return math.RoundToEven(x)
}

// FromInt is hilo.FromInt.
func FromInt[F Float, I half.Integer](dst []F, src []I, mode half.Rounding) {
	check.Rounding("fallback.FromInt", mode)
	check.Elementwise("fallback.FromInt", dst, "src", src)
	for i, x := range src {
		switch {
		case format.IsF16[F]():
			dst[i] = F(half.FromInt[half.Float16](x, mode))
		case format.IsBF16[F]():
			dst[i] = F(half.FromInt[half.BFloat16](x, mode))
		case mode == half.ToNearestEven:
			dst[i] = F(x)
		case x < 0:
			dst[i] = -directedMagnitude[F](-uint64(x), mode == half.ToNegativeInf)
		default:
			dst[i] = directedMagnitude[F](uint64(x), mode == half.ToPositiveInf)
		}
	}
}

// directedMagnitude rounds x down or up to a float32 or a float64.
func directedMagnitude[F Float](x uint64, up bool) F {
	precision := 24
	if format.IsF64[F]() {
		precision = 53
	}
	dropped := bits.Len64(x >> precision)
	kept := x >> dropped
	if up && kept<<dropped != x {
		kept++
	}
	return F(int64(kept)) * F(int64(1)<<dropped)
}
