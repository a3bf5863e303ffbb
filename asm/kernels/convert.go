package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// widenFor gives x in the native type that holds both its format and the other.
func widenFor(to isa.Type, x isa.Vec) isa.Vec {
	if x = widen(x); to == isa.F64 {
		return x.Widen(to)
	}
	return x
}

func convert(to isa.Type, x isa.Vec) isa.Vec { return narrow(widenFor(to, x), to, isa.Nearest) }

func convertSat(to isa.Type, x isa.Vec) isa.Vec {
	return narrow(limit(widenFor(to, x), -to.Largest(), to.Largest()), to, isa.Nearest)
}

// directed returns the conversion that rounds in one direction, for the pairs that need it.
func directed(name, modeName string, mode isa.Rounding) shape.Map {
	return shape.Map{
		Name: name, Signature: "[D, S Float](dst []D, src []S)", Twin: "fallback.ConvertRound(dst, src, half." + modeName + ")",
		Formula: func(to isa.Type, x isa.Vec) isa.Vec { return narrow(widen(x), to, mode) }, Widens: true,
		Only: func(t ...isa.Type) bool { return t[0] != t[1] && t[0].Size <= t[1].Size },
	}
}

func conversions() []shape.Function {
	const signature = "[D, S Format](dst []D, src []S)"
	differ := func(t ...isa.Type) bool { return t[0] != t[1] }
	brief := func(dst, src isa.Type) bool {
		return dst == isa.F16 && src == isa.F32 || dst == isa.F32 && src == isa.F16
	}
	return functions(
		shape.Map{Name: "convert", Signature: signature, Twin: "fallback.Convert", Formula: convert, Widens: true, Only: differ, Brief: brief},
		shape.Map{
			Name: "convertStreaming", Signature: signature, Twin: "convert",
			Formula: convert, Widens: true, Streams: true,
			Only: func(t ...isa.Type) bool { return t[0].Size*t[1].Size == 4*2 && t[0] != isa.F64 && t[1] != isa.F64 }, // float32 and a half
		},
		exported("hilo.ConvertSat", signature, shape.Map{Formula: convertSat, Widens: true}),
		directed("convertTowardZero", "ToZero", isa.TowardZero),
		directed("convertDown", "ToNegativeInf", isa.Down),
		directed("convertUp", "ToPositiveInf", isa.Up),
	)
}
