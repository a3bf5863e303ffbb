package kernels

import (
	"math"
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// addMask selects, since a masked key's score may be NaN.
func addMask(score, mask isa.Vec) isa.Vec {
	return mask.Eq(math.Inf(-1)).Select(mask, score.Add(mask))
}

func joinMasks(a, b isa.Vec) isa.Vec { return a.Eq(math.Inf(-1)).Select(a, addMask(a, b)) }

func weight(x isa.Vec) isa.Vec {
	return liftedExp(x, poly.WeightLimit, 0).AndNot(x.Lt(poly.WeightLimit).Lanes())
}

// weigh is scalar.Weigh.
func weigh(b *isa.Builder) {
	centers, drops, scores, state, rows := b.Arg("centers"), b.Arg("drops"), b.Arg("scores"), b.Arg("state"), b.Arg("n")
	panel := b.Whole(isa.F32, layout.Panel/b.Lanes(isa.F32))
	b.While("rows", rows.Ne(0), func() {
		drop, kept := drops.Broadcast(0).Repeat(1), b.Label("kept")
		b.JumpIfAny(drop.Eq(0), kept)
		factor, p, left := weight(drop).SplatFirst(), state.Copy(), b.Arg("stateStride")
		b.DoWhile("rescale", left.Ne(0), func() {
			p.Store(0, panel, p.Load(0, panel).Mul(factor))
			p.IncElements(layout.Panel)
			left.Inc(-layout.Panel)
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
				p.IncElements(s.Elements())
				left.Inc(-s.Elements())
			})
		}
		state.Store(0, panel, sums)
		centers.IncElements(1)
		drops.IncElements(1)
		scores.IncElements(b.Arg("scoreStride"))
		state.IncElements(b.Arg("stateStride"))
		rows.Inc(-1)
	})
}

func softcap(x, limit isa.Vec) isa.Vec { return tanh(x.Div(limit)).Mul(limit) }

func attentionSteps() []shape.Function {
	const direct = "[W Single](cache, next []W, p *scalar.CachePanel)"
	return []shape.Function{
		step("addMask", "dst, scores, mask []float32", addMask).Function(),
		step("joinMasks", "dst, a, b []float32", joinMasks).Function(),
		step("softcap", "dst, x []float32, limit float32", softcap).Function(),
		shape.MapRows("scaleRows", "scalar.ScaleRows", scaleBy),
		shape.MapRows("normalizeRows", "scalar.NormalizeRows", func(x, factor isa.Vec) isa.Vec { return x.MulAdd(factor, 0) }),
		{
			Name: "weigh", Twin: "scalar.Weigh", Body: weigh,
			Signature: "(centers, drops, scores, state []float32, width, scoreStride, stateStride int)",
		},
		// The scalar tier packs the cache instead of these.
		{Name: "scoreKeys", Signature: direct, Struct: scalar.CachePanel{}, Body: scoreKeys},
		{Name: "sumValues", Signature: direct, Struct: scalar.CachePanel{}, Body: byHeight(layout.TileRows, sumValues)},
	}
}
