package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/tier"
)

func sums() (list []shape.Function) {
	const (
		one = "[W Single](x []W, carry []float32) (total float32)"
		two = "[A, B Single](a []A, b []B, carry []float32)"
	)
	type terms = []isa.Vec
	for _, s := range []shape.Sums{
		{Name: "sum", Signature: one, Twin: "fallback.Sum(x)", Step: func(s, x terms) terms {
			return terms{s[0].Add(x[0])}
		}},
		{Name: "sumOfSquares", Signature: one, Twin: "fallback.Dot(x, x)", Step: func(s, x terms) terms {
			return terms{x[0].MulAdd(x[0], s[0])}
		}},
		{Name: "dot", Public: "nn.Dot", Signature: two + " (total float32)", Twin: "fallback.Dot(a, b)", Step: func(s, x terms) terms {
			return terms{x[0].MulAdd(x[1], s[0])}
		}},
		{Name: "squaredDistance", Public: "nn.SquaredDistance", Signature: two + " (total float32)", Twin: "fallback.SquaredDistance(a, b)", Step: func(s, x terms) terms {
			d := x[0].Sub(x[1])
			return terms{d.MulAdd(d, s[0])}
		}},
		{
			Name: "cosineSums", Public: "nn.Cosine", Signature: two + " (ab, aa, bb float32)", Twin: "fallback.Dot(a, b), fallback.Dot(a, a), fallback.Dot(b, b)",
			Step: func(s, x terms) terms {
				return terms{x[0].MulAdd(x[1], s[0]), x[0].MulAdd(x[0], s[1]), x[1].MulAdd(x[1], s[2])}
			},
		},
		{
			Name: "deviations", Signature: "(x []float32, center float32, carry []float32) (total, squares float32)", Twin: "scalar.Deviations(x, center)",
			Step: func(s, x terms) terms {
				d := x[0].Sub(x[1])
				return terms{s[0].Add(d), d.MulAdd(d, s[1])}
			},
		},
	} {
		s.Widen = widen
		list = append(list, s.Function())
	}
	return append(list, dotFour, shape.Columns("addRows", "(dst, data []float32, rows, stride int)", "scalar.AddRows",
		func(sum, row isa.Vec) isa.Vec { return sum.Add(row) }))
}

// dotFour adds the products of x, which is whole blocks, with four rows to
// those rows' running sums. It reads a kilobyte of each in turn, because one
// core draws more from memory through four streams than through one. The
// scalar tier has no use for it.
var dotFour = shape.Function{
	Name: "dotFour", Signature: "[W, X Single](x []X, m []W, sums []float32, distance int)",
	Body: func(b *isa.Builder) {
		x, m, n := b.Arg("x"), b.Arg("m"), b.Arg("n")
		one := b.Whole(isa.F32, 1)
		all, turn := b.Whole(isa.F32, tier.Sums/one.Lanes), 1024/m.Elem.Size
		b.While("turns", n.Gt(0), func() {
			state, row, rows, length := b.Arg("sums"), m.Copy(), b.Int(4), b.Int(turn)
			b.If("last", n.Lt(length), func() { length.Set(n) })
			b.DoWhile("rows", rows.Ne(0), func() {
				sums, left, right, rest := state.Load(0, all).Copy(), row.Copy(), x.Copy(), length.Copy()
				b.DoWhile("blocks", rest.Ne(0), func() {
					for i := range all.Parts {
						sum := sums.Part(i)
						sum.Set(widen(left.Load(i*one.Lanes, one)).MulAdd(widen(right.Load(i*one.Lanes, one)), sum))
					}
					left.Advance(tier.Sums)
					right.Advance(tier.Sums)
					rest.Inc(-tier.Sums)
				})
				state.Store(0, all, sums)
				state.Advance(tier.Sums)
				row.Advance(b.Arg("distance"))
				rows.Inc(-1)
			})
			x.Advance(turn)
			m.Advance(turn)
			n.Inc(-turn)
		})
	},
}
