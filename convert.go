package hilo

import (
	"unsafe"

	"github.com/hilo/hilo/fallback"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
)

// Convert sets dst[i] to src[i], rounded once to nearest even. A NaN stays a
// NaN, subnormals are kept, and overflow gives Inf, or NaN in E4M3. Between
// float32 and Float16 it gives the bits of x448/float16, NaN payloads included.
//
// It panics if the lengths differ or the slices overlap, unless they are the
// same elements of two formats of one size.
func Convert[D, S Format](dst []D, src []S) {
	if check.Misfit(dst, src) {
		panic(check.Explain("hilo.Convert", len(dst), "src", len(src)))
	}
	if uintptr(len(dst))*unsafe.Sizeof(dst[0]) >= streamingBytes {
		if head := layout.ToCacheLine(dst); head >= 0 {
			convert(dst[:head], src[:head])
			convertStreaming(dst[head:], src[head:])
			return
		}
	}
	convert(dst, src)
}

// A result this large has left the cache before anyone reads it, so its stores bypass the cache.
const streamingBytes = 32 << 20

// ConvertSat is [Convert], except that overflow and Inf give the largest finite value of their sign.
func ConvertSat[D, S Format](dst []D, src []S) { mapConvertSat(dst, src) }

// ConvertRound is [Convert] with a rounding mode. A finite value overflows to
// Inf only if the mode rounds it away from zero. It also panics on an unknown mode.
func ConvertRound[D, S Float](dst []D, src []S, mode Rounding) {
	check.Rounding("hilo.ConvertRound", mode)
	check.Elementwise("hilo.ConvertRound", dst, "src", src)
	switch widens := unsafe.Sizeof(dst[0]) > unsafe.Sizeof(src[0]); {
	case widens || mode == ToNearestEven:
		convert(dst, src)
	case mode == ToZero:
		convertTowardZero(dst, src)
	case mode == ToNegativeInf:
		convertDown(dst, src)
	default:
		convertUp(dst, src)
	}
}

// ToInt rounds each float to an integer, and saturates at the ends of I's
// range, on every CPU. [ToZero] truncates, as Go's conversion does. As in CUDA,
// a NaN gives 0, or the bits 1<<63 if I has 64 bits. It panics as [ConvertRound] does.
func ToInt[I Integer, F Float](dst []I, src []F, mode Rounding) {
	check.Rounding("hilo.ToInt", mode)
	mapToInt(dst, src, mode)
}

// FromInt rounds each integer once to a float. Zero gives +0. It overflows and
// panics as [ConvertRound] does. Where a float32 or a float64 can't hold every
// I, only [ToNearestEven], the mode of Go's conversion, is vectorized.
func FromInt[F Float, I Integer](dst []F, src []I, mode Rounding) {
	check.Rounding("hilo.FromInt", mode)
	if size := unsafe.Sizeof(dst[0]); mode != ToNearestEven && size >= 4 && unsafe.Sizeof(src[0]) >= size {
		check.Elementwise("hilo.FromInt", dst, "src", src)
		fallback.FromInt(dst, src, mode)
		return
	}
	mapFromInt(dst, src, mode)
}
