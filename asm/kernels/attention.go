package kernels

import (
	"math"
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/tier"
)

// addMask selects, since a masked key's score may be NaN.
func addMask(score, mask isa.Vec) isa.Vec {
	return mask.Eq(math.Inf(-1)).Select(mask, score.Add(mask))
}

func weight(x isa.Vec) isa.Vec {
	return liftedExp(x, poly.WeightLimit, 0).AndNot(x.Lt(poly.WeightLimit).Lanes())
}

// weigh is scalar.Weigh.
func weigh(b *isa.Builder) {
	centers, drops, scores, state, rows := b.Arg("centers"), b.Arg("drops"), b.Arg("scores"), b.Arg("state"), b.Arg("n")
	panel := b.Whole(isa.F32, tier.Panel/b.Lanes(isa.F32))
	b.While("rows", rows.Ne(0), func() {
		drop, kept := drops.Broadcast(0).Repeat(1), b.Label("kept")
		b.JumpIfAny(drop.Eq(0), kept)
		factor, p, left := weight(drop).SplatFirst(), state.Copy(), b.Arg("stateStride")
		b.DoWhile("rescale", left.Ne(0), func() {
			p.Store(0, panel, p.Load(0, panel).Mul(factor))
			p.Advance(tier.Panel)
			left.Inc(-tier.Panel)
		})
		b.Mark(kept)
		center, sums := centers.Broadcast(0), state.Load(0, panel).Copy()
		p, left = scores.Copy(), b.Arg("width")
		for _, parts := range slices.Compact([]int{max(b.Unroll(4), panel.Parts), panel.Parts}) {
			s := b.Whole(isa.F32, parts)
			b.While("weights", left.Ge(s.Elements()), func() {
				weights := weight(p.Load(0, s).Sub(center))
				p.Store(0, s, weights)
				for i := 0; i < parts; i += panel.Parts {
					sums.Set(sums.Add(weights.Slice(i, i+panel.Parts)))
				}
				p.Advance(s.Elements())
				left.Inc(-s.Elements())
			})
		}
		state.Store(0, panel, sums)
		centers.Advance(1)
		drops.Advance(1)
		scores.Advance(b.Arg("scoreStride"))
		state.Advance(b.Arg("stateStride"))
		rows.Inc(-1)
	})
}

// average is scalar.Average.
func average(b *isa.Builder) {
	dst, state := b.Arg("dst"), b.Arg("state")
	total := state.Load(0, b.Whole(isa.F32, tier.Panel/b.Lanes(isa.F32))).Fold(addLanes)
	factor := total.Const(1).Div(total).AndNot(total.Eq(0).Lanes()).SplatFirst()
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, 4), []isa.Int{dst, state}, func(s isa.Span) {
		dst.Store(0, s, state.Load(tier.Panel, isa.Span{Parts: s.Parts, Lanes: s.Lanes}).MulAdd(factor, 0))
	})
}

func attentionSteps() []shape.Function {
	return []shape.Function{
		step("addMask", "dst, scores, mask []float32", addMask).Function(),
		{Name: "weigh", Signature: "(centers, drops, scores, state []float32, width, scoreStride, stateStride int)", Twin: "scalar.Weigh", Body: weigh},
		{Name: "average", Signature: "(dst, state []float32)", Twin: "scalar.Average", Body: average},
	}
}
