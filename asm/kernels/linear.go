package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/scalar"
)

// A linearFormula does what it can with the zero points alone, which are I32, and returns the rest.
type linearFormula func(zero isa.Vec) func(x, scale isa.Vec) isa.Vec

// quantizeTo is scalar.RoundToCode of a quotient.
func quantizeTo(t isa.Type) linearFormula {
	lowest := 0.0
	if t.Kind == isa.Signed {
		lowest = -128
	}
	return func(zero isa.Vec) func(x, scale isa.Vec) isa.Vec {
		low := zero.Const(lowest).Sub(zero).ToFloat32()
		high := low.Add(255)
		return func(x, scale isa.Vec) isa.Vec {
			x = x.Div(scale)
			if x.Builder().Has(isa.MaxNumber, isa.F32) { // Either way, a NaN gives low.
				x = x.ExtremeQuiet(isa.High, low)
			} else {
				x = x.Quick(isa.High, low)
			}
			return x.Quick(isa.Low, high).RoundToInt32().Add(zero).As(isa.Integer(t.Kind, 4)).Narrow(t)
		}
	}
}

func dequantizeLinear(zero isa.Vec) func(x, scale isa.Vec) isa.Vec {
	return func(x, scale isa.Vec) isa.Vec { return asInt32(x).Sub(zero).ToFloat32().Mul(scale) }
}

func asInt32(v isa.Vec) isa.Vec { return v.Widen(isa.Integer(v.Type.Kind, 4)).As(isa.I32) }

// mapLinear has a loop for each way in which the columns can share their scale and zero point.
func mapLinear(b *isa.Builder, formula linearFormula) {
	either := func(step string, body func(ownValues bool)) {
		b.IfElse("shared", b.Arg(step).Eq(0), func() { body(false) }, func() { body(true) })
	}
	either("ScaleStep", func(ownScales bool) {
		either("ZeroStep", func(ownZeros bool) { linearRows(b, formula, ownScales, ownZeros) })
	})
}

func linearRows(b *isa.Builder, formula linearFormula, ownScales, ownZeros bool) {
	dst, src, rows := b.Arg("dst"), b.Arg("src"), b.Arg("Rows")
	sharedScale, shared, parts := b.Arg("scales").Broadcast(0), formula(asInt32(b.Arg("zeros").Broadcast(0))), 4
	if ownZeros {
		parts = 2 // Their bounds take registers.
	}
	b.DoWhile("rows", rows.Ne(0), func() {
		to, from, scales, zeros := dst.Copy(), src.Copy(), b.Arg("scales"), b.Arg("zeros")
		shape.Sweep(b, b.Arg("Cols"), b.Whole(isa.F32, parts), []isa.Int{to, from, scales, zeros}, func(s isa.Span) {
			scale, rest := sharedScale, shared
			if ownZeros {
				rest = formula(asInt32(zeros.Load(0, s)))
			}
			if ownScales {
				scale = scales.Load(0, s)
			}
			to.Store(0, s, rest(from.Load(0, s), scale))
		})
		dst.IncElements(b.Arg("DstStride"))
		src.IncElements(b.Arg("SrcStride"))
		rows.Inc(-1)
	})
}

func linearQuantization() []shape.Function {
	const rest = "scales []float32, zeros []T, r *scalar.LinearRows)"
	return []shape.Function{{
		Name: "quantizeLinear", Signature: "[T Byte](dst []T, src, " + rest, Twin: "scalar.QuantizeLinear", Struct: scalar.LinearRows{},
		Body: func(b *isa.Builder) { mapLinear(b, quantizeTo(b.TypeOf("dst"))) },
	}, {
		Name: "dequantizeLinear", Signature: "[T Integer](dst []float32, src []T, " + rest, Twin: "scalar.DequantizeLinear", Struct: scalar.LinearRows{},
		Only: func(t ...isa.Type) bool { return t[0].Size == 1 || t[0] == isa.I32 },
		Body: func(b *isa.Builder) { mapLinear(b, dequantizeLinear) },
	}}
}
