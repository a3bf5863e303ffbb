package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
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
		{Name: "dot", Signature: two + " (total float32)", Twin: "fallback.Dot(a, b)", Step: func(s, x terms) terms {
			return terms{x[0].MulAdd(x[1], s[0])}
		}},
		{Name: "squaredDistance", Signature: two + " (total float32)", Twin: "fallback.SquaredDistance(a, b)", Step: func(s, x terms) terms {
			d := x[0].Sub(x[1])
			return terms{d.MulAdd(d, s[0])}
		}},
		{
			Name: "cosineSums", Signature: two + " (ab, aa, bb float32)", Twin: "fallback.Dot(a, b), fallback.Dot(a, a), fallback.Dot(b, b)",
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
	return append(list, shape.Columns("addRows", "(dst, data []float32, rows, stride int)", "scalar.AddRows",
		func(sum, row isa.Vec) isa.Vec { return sum.Add(row) }))
}
