package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// addOuter is scalar.AddOuter, for at least one row.
func addOuter(b *isa.Builder) {
	x, a, rows, alpha := b.Arg("x"), b.Arg("a"), b.Arg("rows"), b.Scalar("alpha")
	b.DoWhile("rows", rows.Ne(0), func() {
		factor, row, y := x.Broadcast(0).Mul(alpha), a.Copy(), b.Arg("y")
		shape.Sweep(b, b.Arg("n"), b.Whole(a.Elem, 4), []isa.Int{row, y}, func(s isa.Span) {
			row.Store(0, s, y.Load(0, s).MulAdd(factor, row.Load(0, s)))
		})
		x.IncElements(b.Arg("step"))
		a.IncElements(b.Arg("stride"))
		rows.Inc(-1)
	})
}

// realKernels has nn's sums again, in the caller's own type.
func realKernels() (list []shape.Function) {
	const one, two = "[T Real](x []T) (total T)", "[T Real](a, b []T)"
	for _, s := range []shape.Sums{
		{Name: "Sum", Signature: one, Twin: "scalar.Sum", Step: addValue},
		{Name: "AbsSum", Signature: one, Twin: "scalar.AbsSum", Step: func(s, x terms) terms { return addValue(s, terms{x[0].Abs()}) }},
		{Name: "SumOfSquares", Signature: one, Twin: "scalar.Dot(x, x)", Step: addSquare},
		{Name: "Dot", Public: "linalg.Dot", Signature: two + " (total T)", Twin: "scalar.Dot", Step: addProduct},
		{Name: "SquaredDistance", Public: "linalg.Distance", Signature: two + " (total T)", Twin: "scalar.SquaredDistance", Step: addSquaredDifference},
		{Name: "CosineSums", Public: "linalg.Cosine", Signature: two + " (ab, aa, bb T)", Twin: "scalar.Dot(a, b), scalar.Dot(a, a), scalar.Dot(b, b)", Step: addCosineTerms},
		{Name: "Deviations", Signature: "[T Real](x []T, center T) (total, squares T)", Twin: "scalar.Deviations", Step: addDeviation},
	} {
		s.Widen = asIs
		list = append(list, s.Function())
	}
	return append(list,
		shape.Sums{Name: "dotRows", Signature: "[T Real](dst, m, x []T, w *scalar.RowWalk)", Step: addProduct, Widen: asIs}.Rows(),
		shape.Function{Name: "addOuter", Signature: "[T Real](y, x, a []T, alpha T, rows, step, stride int)", Twin: "scalar.AddOuter", Body: addOuter})
}
