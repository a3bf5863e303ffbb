package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

func poolingKernels() []shape.Function {
	const signature = "(dst, x []float32, w *scalar.Windows)"
	return []shape.Function{
		{Name: "maxWindows", Signature: signature, Twin: "scalar.MaxWindows", Struct: scalar.Windows{}, Body: maxWindows},
		{Name: "sumWindows", Signature: signature, Twin: "scalar.SumWindows", Struct: scalar.Windows{}, Body: sumWindows},
	}
}

// windowParts is how many registers of channels share the loops over a window's taps.
const windowParts = 4

// A reduction is what eachWindow does to a span of channels.
type windowReduction struct {
	start  float64
	take   func(result, pixel isa.Vec) isa.Vec
	finish func(result isa.Vec, old func() isa.Vec) // changes the variable result
}

// eachWindow is the loops over scalar.Windows. A lane is a channel.
func eachWindow(b *isa.Builder, r windowReduction) {
	b.Hold("w")
	bytes := func(name string) isa.Int { return b.Arg(name).Mul(isa.F32.Size) }
	firstDst, firstTap, outputs := b.Arg("dst"), b.Arg("x"), b.Arg("Outputs")
	colStep, ahead := bytes("ColStep"), bytes("Ahead")
	nextRow := bytes("RowStep").Sub(colStep.Mul(b.Arg("Cols")))
	b.DoWhile("outputs", outputs.Ne(0), func() {
		dst, x := firstDst.Copy(), firstTap.Copy()
		shape.Sweep(b, b.Arg("Channels"), b.Whole(isa.F32, windowParts), []isa.Int{dst, x}, func(s isa.Span) {
			result, tap, rows := b.Const(isa.F32, r.start).Repeat(s.Parts), x.Copy(), b.Arg("Rows")
			b.While("rows", rows.Ne(0), func() {
				cols := b.Arg("Cols")
				b.DoWhile("taps", cols.Ne(0), func() {
					later := tap.Add(ahead)
					for line := 0; line < s.Elements()*isa.F32.Size; line += layout.CacheLine {
						later.Prefetch(line)
					}
					for part := range s.Parts {
						pixel := tap.Load(part*s.Lanes, isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count})
						result.Part(part).Set(r.take(result.Part(part), pixel))
					}
					tap.Inc(colStep)
					cols.Inc(-1)
				})
				tap.Inc(nextRow)
				rows.Inc(-1)
			})
			r.finish(result, func() isa.Vec { return dst.Load(0, s) })
			dst.Store(0, s, result)
		})
		firstDst.Inc(bytes("DstStride"))
		firstTap.Inc(bytes("OutputStep"))
		outputs.Inc(-1)
	})
}

// sumWindows is scalar.SumWindows.
func sumWindows(b *isa.Builder) {
	divisor, factor := b.Scalar("Divisor"), b.Scalar("Factor")
	eachWindow(b, windowReduction{
		take: func(sum, pixel isa.Vec) isa.Vec { return sum.Add(pixel) },
		finish: func(sum isa.Vec, old func() isa.Vec) {
			b.If("accumulate", b.Arg("Accumulate").Ne(0), func() { sum.Set(sum.Add(old())) })
			b.IfElse("multiply", b.Arg("Factor").Ne(0), func() { sum.Set(sum.Mul(factor)) }, func() { sum.Set(sum.Div(divisor)) })
		},
	})
}

// maxWindows is scalar.MaxWindows. x86's own maximum may lose a NaN, or prefer -0 to +0. So there a quick pass watches
// for both, and only then does the exact one follow. What the quick one has left in dst is never above the right result.
func maxWindows(b *isa.Builder) {
	accumulate := func(largest isa.Vec, old func() isa.Vec) {
		b.If("accumulate", b.Arg("Accumulate").Ne(0), func() {
			before := old()
			for part := range largest.Parts() {
				largest.Part(part).Set(largest.Part(part).Max(before.Part(part)))
			}
		})
	}
	exactly := windowReduction{math.Inf(-1), func(largest, pixel isa.Vec) isa.Vec { return largest.Max(pixel) }, accumulate}
	if b.Has(isa.Max, isa.F32) {
		eachWindow(b, exactly)
		return
	}
	// A sum of all the pixels is NaN if one is. As an integer, -0 is the lowest of all floats.
	sums, lowest := b.Const(isa.F32, 0).Repeat(windowParts), b.Const(isa.I32, 0).Repeat(1)
	turn := 0
	eachWindow(b, windowReduction{
		start: math.Inf(-1),
		take: func(largest, pixel isa.Vec) isa.Vec {
			sum := sums.Part(turn % windowParts)
			sum.Set(sum.Add(pixel))
			turn++
			return largest.Quick(isa.High, pixel)
		},
		finish: func(largest isa.Vec, old func() isa.Vec) {
			lowest.Set(lowest.Min(largest.Signed().FoldParts(func(lo, hi isa.Vec) isa.Vec { return lo.Min(hi) })))
			accumulate(largest, old)
		},
	})
	again := b.Label("exactly")
	b.JumpIfAny(sums.IsNaN(), again)
	b.JumpIfAny(lowest.Eq(math.MinInt32), again)
	b.Return()
	b.Mark(again)
	eachWindow(b, exactly)
}
