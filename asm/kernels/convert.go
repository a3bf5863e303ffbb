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

// eachMode branches on a rounding mode from first on. The branch is the same at every step, so it costs little.
func eachMode(x isa.Vec, mode isa.Int, first isa.Rounding, f func(isa.Rounding) isa.Vec) isa.Vec {
	return x.Builder().Choose("mode", mode, int(first), int(isa.Up), func(i int) isa.Vec { return f(isa.Rounding(i)) })
}

func convertDirected(to isa.Type, x isa.Vec, mode isa.Int) isa.Vec {
	x = widen(x)
	return eachMode(x, mode, isa.TowardZero, func(mode isa.Rounding) isa.Vec { return narrow(x, to, mode) })
}

func conversions() []shape.Function {
	const signature = "[D, S Format](dst []D, src []S)"
	differ := func(t ...isa.Type) bool { return t[0] != t[1] }
	return functions(
		shape.Map{Name: "convert", Signature: signature, Twin: "fallback.Convert", Formula: convert, Widens: true, Only: differ},
		shape.Map{
			Name: "convertStreaming", Signature: signature, Twin: "convert",
			Formula: convert, Widens: true, Streams: true,
			Only: func(t ...isa.Type) bool { return t[0].Size*t[1].Size == 4*2 && t[0] != isa.F64 && t[1] != isa.F64 }, // float32 and a half
		},
		exported("hilo.ConvertSat", signature, shape.Map{Formula: convertSat, Widens: true}),
		shape.Map{
			Name: "convertDirected", Signature: "[D, S Float](dst []D, src []S, mode half.Rounding)", Twin: "fallback.ConvertRound",
			Formula: convertDirected, Widens: true, Unroll: 8, // shares the branch on the mode
			Only: func(t ...isa.Type) bool { return differ(t...) && t[0].Size <= t[1].Size },
		},
	)
}
