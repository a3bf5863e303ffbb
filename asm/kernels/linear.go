package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/scalar"
)

// A linearFormula does what it can with the zero points alone, which are I32, and returns the rest.
type linearFormula func(zero isa.Vec) func(x, scale isa.Vec) isa.Vec

// codeBounds returns the least and the greatest code of a type, less the zero point, as F32.
func codeBounds(t isa.Type, zero isa.Vec) (low, high isa.Vec) {
	lowest := 0.0
	if t.Kind == isa.Signed {
		lowest = -128
	}
	low = zero.Const(lowest).Sub(zero).ToFloat32()
	return low, low.Add(255)
}

// quickKeepsNaN reports whether Quick is the machine's true maximum. Otherwise it gives its second operand for any NaN.
func quickKeepsNaN(b *isa.Builder) bool { return b.Has(isa.Max, isa.F32) }

// clampOrLow gives low for a quiet NaN.
func clampOrLow(x, low, high isa.Vec) isa.Vec {
	if quickKeepsNaN(x.Builder()) {
		return x.ExtremeQuiet(isa.High, low).Quick(isa.Low, high)
	}
	return x.Quick(isa.High, low).Quick(isa.Low, high)
}

func toCode(t isa.Type, quotient, zero isa.Vec) isa.Vec {
	return quotient.RoundToInt32().Add(zero).As(isa.Integer(t.Kind, 4)).Narrow(t)
}

// quantizeTo is scalar.RoundToCode of a quotient.
func quantizeTo(t isa.Type) linearFormula {
	return func(zero isa.Vec) func(x, scale isa.Vec) isa.Vec {
		low, high := codeBounds(t, zero)
		return func(x, scale isa.Vec) isa.Vec { return toCode(t, clampOrLow(x.Div(scale), low, high), zero) }
	}
}

// quantizeQuickly is quantizeTo without the divider, for one scale that has a Reciprocal. A product with that, corrected by its
// remainder, is the rounded quotient. It clamps x first, so nothing overflows, and what underflows rounds to 0 in any case.
func quantizeQuickly(b *isa.Builder, t isa.Type) linearFormula {
	return func(zero isa.Vec) func(x, scale isa.Vec) isa.Vec {
		scale, reciprocal := b.Arg("scales").Broadcast(0), b.Scalar("Reciprocal")
		low, high := codeBounds(t, zero)
		low, high = low.Mul(scale), high.Mul(scale)
		return func(x, scale isa.Vec) isa.Vec {
			if quickKeepsNaN(b) {
				x = x.ExtremeQuiet(isa.High, x) // That makes a signalling NaN quiet.
			}
			x = clampOrLow(x, low, high)
			estimate := x.Mul(reciprocal)
			return toCode(t, estimate.NegMulAdd(scale, x).MulAdd(reciprocal, estimate), zero)
		}
	}
}

func quantizeLinear(b *isa.Builder) {
	t := b.TypeOf("dst")
	b.IfElse("quick", b.Arg("HasReciprocal").Ne(0),
		func() { linearRows(b, quantizeQuickly(b, t), false, false) },
		func() { mapLinear(b, quantizeTo(t)) })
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
		Body: quantizeLinear,
	}, {
		Name: "dequantizeLinear", Signature: "[T Integer](dst []float32, src []T, " + rest, Twin: "scalar.DequantizeLinear",
		Struct: scalar.LinearRows{},
		Only:   func(t ...isa.Type) bool { return t[0].Size == 1 || t[0] == isa.I32 },
		Body:   func(b *isa.Builder) { mapLinear(b, dequantizeLinear) },
	}}
}
