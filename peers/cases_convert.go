package main

import (
	"github.com/tphakala/simd/f16"
	"github.com/x448/float16"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/half"
)

func init() { register(family{2, "convert", "Conversions", convertWorks}) }

func convertWorks(add addWork) {
	add("float32 to Float16", toFloat16)
	add("Float16 to float32", fromFloat16)
	add("float32 to BFloat16", convertBFloat16[hilo.BFloat16, float32]("float32 to bfloat16"))
	add("BFloat16 to float32", convertBFloat16[float32, hilo.BFloat16](""))
	add("float32 to Float16, 8 elements, 100 calls", shortToFloat16)
	add("float32 to Float16, ToZero", directed(half.ToZero))
	add("float32 to Float16, ToNegativeInf", directed(half.ToNegativeInf))
	add("float32 to Float16, ToPositiveInf", directed(half.ToPositiveInf))
	add("float64 to Float16", func(b *bench) {
		conversion[hilo.Float16, float64](b)
		b.against(5, b.python("numpy", numpyCast))
	})
	add("float32 to E4M3", convertFP8[hilo.E4M3, float32]("float32 to fp8 (E4M3)"))
	add("E4M3 to float32", convertFP8[float32, hilo.E4M3](""))
	add("float32 to E5M2", convertFP8[hilo.E5M2, float32](""))
	add("E5M2 to float32", convertFP8[float32, hilo.E5M2](""))
	add("Float16 to int32", toInt32)
	add("int32 to Float16", fromInt32)
	add("float32 to Float16, one at a time", oneToFloat16)
	add("Float16 to float32, one at a time", oneFromFloat16)
}

const (
	numpyCast = "dst[...] = x"
	torchCast = "dst.copy_(x)"
)

// castBuffers holds values that are finite in every format, and nearly all normal.
func castBuffers[D any, S hilo.Format](b *bench) ([]D, []S) {
	return zeros[D](b, "dst", elements), uniform[S](b, "x", -100, 100, elements)
}

func conversion[D, S hilo.Format](b *bench) ([]D, []S) {
	dst, x := castBuffers[D, S](b)
	b.hilo(func() { hilo.Convert(dst, x) })
	return dst, x
}

func x448Narrow(dst []hilo.Float16, x []float32) {
	for i, v := range x[:len(dst)] {
		dst[i] = float16.Fromfloat32(v)
	}
}

func x448Widen(dst []float32, x []hilo.Float16) {
	for i, v := range x[:len(dst)] {
		dst[i] = v.Float32()
	}
}

func toFloat16(b *bench) {
	b.headline = "float32 to float16"
	dst, x := conversion[hilo.Float16, float32](b)
	bits := hilo.View[uint16](dst)
	b.against(0.9, fastest(b.bare("narrow", dst, x, elements), b.bare("narrow_in_register", dst, x, elements)))
	b.against(30, b.goPeer("x448/float16", func() { x448Narrow(dst, x) }))
	b.against(1, b.tphakala(func() { f16.FromFloat32Slice(bits, x) }), b.torch(torchCast))
}

func fromFloat16(b *bench) {
	dst, x := conversion[float32, hilo.Float16](b)
	bits := hilo.View[uint16](x)
	b.against(0.9, b.bare("widen", dst, x, elements))
	b.against(30, b.goPeer("x448/float16", func() { x448Widen(dst, x) }))
	b.against(1, b.tphakala(func() { f16.ToFloat32Slice(dst, bits) }), b.torch(torchCast))
}

func convertBFloat16[D, S hilo.Format](headline string) func(*bench) {
	return func(b *bench) {
		b.headline = headline
		conversion[D, S](b)
		b.against(1, b.torch(torchCast), b.python("ml_dtypes", numpyCast))
		b.against(noTarget, numkongCast(b))
	}
}

func convertFP8[D, S hilo.Format](headline string) func(*bench) {
	return func(b *bench) {
		b.headline = headline
		conversion[D, S](b)
		b.against(2, b.torch(torchCast))
		b.against(5, b.python("ml_dtypes", numpyCast))
		b.against(1, numkongCast(b))
	}
}

func numkongCast(b *bench) peer { return b.python("numkong", "numkong.astype(x, dst.dtype, out=dst)") }

func shortToFloat16(b *bench) {
	dst, x := castBuffers[hilo.Float16, float32](b)
	b.hilo(func() {
		for i := 0; i < short*shortCalls; i += short {
			hilo.Convert(dst[i:i+short], x[i:i+short])
		}
	})
	b.against(1, b.goPeer("plain Go", func() { x448Narrow(dst[:short*shortCalls], x) }))
}

func directed(mode hilo.Rounding) func(*bench) {
	return func(b *bench) {
		dst, x := castBuffers[hilo.Float16, float32](b)
		b.hilo(func() { hilo.ConvertRound(dst, x, mode) })
		b.against(onX86(0.9), b.ourselves("hilo nearest even", func() { hilo.Convert(dst, x) }))
	}
}

func toInt32(b *bench) {
	dst, x := castBuffers[int32, hilo.Float16](b)
	b.hilo(func() { hilo.ToInt(dst, x, half.ToZero) })
	b.against(5, b.python("numpy", numpyCast))
}

func fromInt32(b *bench) {
	dst, x := zeros[hilo.Float16](b, "dst", elements), zeros[int32](b, "x", elements)
	for i, v := range uniform[float32](b, "values", -60000, 60000, elements) {
		x[i] = int32(v)
	}
	b.hilo(func() { hilo.FromInt(dst, x, half.ToNearestEven) })
	b.against(5, b.python("numpy", numpyCast))
}

func oneToFloat16(b *bench) {
	dst, x := castBuffers[hilo.Float16, float32](b)
	b.hilo(func() {
		for i, v := range x[:len(dst)] {
			dst[i] = half.FromFloat32[hilo.Float16](v)
		}
	})
	b.against(1, b.goPeer("x448/float16", func() { x448Narrow(dst, x) }))
}

func oneFromFloat16(b *bench) {
	dst, x := castBuffers[float32, hilo.Float16](b)
	b.hilo(func() {
		for i, v := range x[:len(dst)] {
			dst[i] = half.ToFloat32(v)
		}
	})
	b.against(1, b.goPeer("x448/float16", func() { x448Widen(dst, x) }))
}
