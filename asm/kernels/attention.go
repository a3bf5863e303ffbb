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

// weight is exp(x), or 0 below the limit. There it takes an x whose power of two is 2^-127, which boundedExp builds as +0.
func weight(x isa.Vec) isa.Vec {
	const vanishing = -88
	bound := func(x isa.Vec) isa.Vec { return x.Lt(poly.WeightLimit).Select(x.Const(vanishing), x) }
	return boundedExp(x.ByParts(4, bound), 0) // AVX-512 has only seven masks.
}

// raiseMaxima is scalar.RaiseMaxima.
func raiseMaxima(b *isa.Builder) {
	maxima, centers, factors := b.Arg("maxima"), b.Arg("centers"), b.Arg("factors")
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, 1), []isa.Int{maxima, centers, factors}, func(s isa.Span) {
		old, peak := maxima.Load(0, s), centers.Load(0, s)
		rises, zero := peak.Gt(old), old.Const(0)
		largest := rises.Select(peak, old)
		drop := rises.And(old.Gt(math.Inf(-1))).Select(old.Sub(peak), zero)
		maxima.Store(0, s, largest)
		centers.Store(0, s, largest.Eq(math.Inf(-1)).Select(zero, largest))
		factors.Store(0, s, weight(drop))
	})
}

// weigh is scalar.Weigh.
func weigh(b *isa.Builder) {
	centers, factors, scores, state, rows := b.Arg("centers"), b.Arg("factors"), b.Arg("scores"), b.Arg("state"), b.Arg("n")
	panel := b.Whole(isa.F32, layout.Panel/b.Lanes(isa.F32))
	b.While("rows", rows.Ne(0), func() {
		// Most factors are 1, but no branch could guess which.
		factor := factors.Broadcast(0)
		sums := state.Load(0, panel).Mul(factor).Copy()
		p, left := state.AddElements(layout.Panel), b.Arg("stateStride")
		b.While("rescale", left.Ne(layout.Panel), func() {
			p.Store(0, panel, p.Load(0, panel).Mul(factor))
			p.IncElements(layout.Panel)
			left.Inc(-layout.Panel)
		})
		// An exponential is one long chain, so it takes many side by side to keep the pipes busy.
		center := centers.Broadcast(0)
		p, left = scores.Copy(), b.Arg("width")
		for _, parts := range slices.Compact([]int{max(b.Unroll(8), panel.Parts), panel.Parts}) {
			s := b.Whole(isa.F32, parts)
			b.While("weights", left.Ge(s.Elements()), func() {
				var weights isa.Vec
				b.SharingConstants(func() { weights = weight(p.Load(0, s).Sub(center)) })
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
		factors.IncElements(1)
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
		{Name: "raiseMaxima", Twin: "scalar.RaiseMaxima", Body: raiseMaxima, Signature: "(maxima, centers, factors []float32)"},
		{
			Name: "weigh", Twin: "scalar.Weigh", Body: weigh,
			Signature: "(centers, factors, scores, state []float32, width, scoreStride, stateStride int)",
		},
		// The scalar tier packs the cache instead of these.
		{Name: "scoreKeys", Signature: direct, Struct: scalar.CachePanel{}, Body: byHeight(layout.DirectRows, scoreKeys)},
		{Name: "packKeys", Signature: "[W Single](dst []float32, cache []W, offsets []int, dim int)", Body: packKeys},
		{Name: "prefetchHead", Signature: "(rows []int, cache []byte, stride, bytes int)", Body: prefetchHead},
		{Name: "sumValues", Signature: direct, Struct: scalar.CachePanel{}, Body: byHeight(layout.DirectRows, sumValues)},
	}
}
