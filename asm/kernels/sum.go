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
	return append(list, dotRows, shape.Columns("addRows", "(dst, data []float32, rows, stride int)", "scalar.AddRows",
		func(sum, row isa.Vec) isa.Vec { return sum.Add(row) }))
}

// dotRows adds the products of x, which is whole blocks, with tier.Streams rows
// to those rows' running sums. It goes 512 bytes at a time, in strips of as
// many sums as the registers hold, so that memory sees all the rows at once.
// The scalar tier has no use for it.
var dotRows = shape.Function{
	Name: "dotRows", Signature: "[W, X Single](x []X, m []W, sums []float32, distance int)",
	Body: func(b *isa.Builder) {
		x, m, state, n := b.Arg("x"), b.Arg("m"), b.Arg("sums"), b.Arg("n")
		one := b.Whole(isa.F32, 1)
		strip, turn := b.Whole(isa.F32, min(tier.Sums/one.Lanes, b.Registers()*3/4/tier.Streams)), 512/m.Elem.Size
		b.While("turns", n.Gt(0), func() {
			length := b.Int(turn)
			b.If("last", n.Lt(length), func() { length.Set(n) })
			for first := 0; first < tier.Sums; first += strip.Elements() {
				rows, right, rest := []isa.Int{m.Copy()}, x.Copy(), length.Copy()
				var sums []isa.Vec
				for r := range tier.Streams {
					if sums = append(sums, state.Load(r*tier.Sums+first, strip).Copy()); r > 0 {
						rows = append(rows, rows[r-1].Plus(b.Arg("distance")))
					}
				}
				b.DoWhile("blocks", rest.Ne(0), func() {
					for i := range strip.Parts {
						shared := widen(right.Load(first+i*one.Lanes, one))
						for r, row := range rows {
							sum := sums[r].Part(i)
							sum.Set(widen(row.Load(first+i*one.Lanes, one)).MulAdd(shared, sum))
						}
					}
					for _, p := range append(rows, right) {
						p.Advance(tier.Sums)
					}
					rest.Inc(-tier.Sums)
				})
				for r, sum := range sums {
					state.Store(r*tier.Sums+first, strip, sum)
				}
			}
			x.Advance(turn)
			m.Advance(turn)
			n.Inc(-turn)
		})
	},
}
