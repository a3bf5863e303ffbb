package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/scalar"
)

type terms = []isa.Vec

func addValue(s, x terms) terms   { return terms{s[0].Add(x[0])} }
func addSquare(s, x terms) terms  { return terms{x[0].MulAdd(x[0], s[0])} }
func addProduct(s, x terms) terms { return terms{x[0].MulAdd(x[1], s[0])} }

func addSquaredDifference(s, x terms) terms {
	d := x[0].Sub(x[1])
	return terms{d.MulAdd(d, s[0])}
}

func addDistance(s, x terms) terms { return terms{s[0].Add(x[0].Sub(x[1]).Abs())} }

func addDeviation(s, x terms) terms {
	d := x[0].Sub(x[1])
	return terms{s[0].Add(d), d.MulAdd(d, s[1])}
}

// addCosineTerms takes the products, and the squares of as many operands as there are further sums.
func addCosineTerms(s, x terms) terms {
	sums := addProduct(s, x)
	for i, squares := range s[1:] {
		sums = append(sums, x[i].MulAdd(x[i], squares))
	}
	return sums
}

// cosine is scalar.Cosines.
func cosine(ab, aa, bb isa.Vec) isa.Vec {
	quotient := ab.Widen(isa.F64).Div(aa.Widen(isa.F64).Mul(bb.Widen(isa.F64)).Sqrt()).Narrow(isa.F32)
	reliable := aa.Min(bb).Ge(scalar.LeastSquares).And(aa.Max(bb).Max(ab.Abs()).Le(math.MaxFloat32))
	return reliable.Select(limit(quotient, -1, 1), ab.Const(math.NaN()))
}

const (
	oneVector  = "[W Single](x []W) (total float32)"
	twoVectors = "[A, B Single](a []A, b []B)"
)

func onSingles(s shape.Sums) shape.Sums {
	s.Widen, s.Split = widen, splitBF16
	return s
}

// floatMeasures lists the sums that compare two vectors, and their forms for many rows.
func floatMeasures() (list []shape.Function) {
	const (
		measure = twoVectors + " (total float32)"
		rows    = " []float32, m []W, x []X, w *scalar.RowWalk)"
	)
	for _, s := range []shape.Sums{
		{Name: "SumOfSquares", Signature: oneVector, Twin: "fallback.Dot(x, x)", Step: addSquare},
		{Name: "Dot", Public: "nn.Dot", Signature: measure, Twin: "fallback.Dot", Step: addProduct},
		{Name: "SquaredDistance", Public: "nn.SquaredDistance", Signature: measure, Twin: "fallback.SquaredDistance", Step: addSquaredDifference},
		{Name: "L1Distance", Public: "nn.L1Distance", Signature: measure, Twin: "fallback.L1Distance", Step: addDistance},
		{
			Name: "cosineSums", Public: "nn.Cosine", Signature: twoVectors + " (ab, aa, bb float32)",
			Twin: "fallback.Dot(a, b), fallback.Dot(a, a), fallback.Dot(b, b)", Step: addCosineTerms,
		},
	} {
		list = append(list, onSingles(s).Function())
	}
	// The scalar tier takes a row at a time instead of these.
	for _, s := range []shape.Sums{
		{Name: "dotRows", Signature: "[W, X Single](dst" + rows, Step: addProduct},
		{Name: "distanceRows", Signature: "[W, X Single](dst" + rows, Step: addSquaredDifference},
		{Name: "l1Rows", Signature: "[W, X Single](dst" + rows, Step: addDistance},
		{Name: "cosineRows", Signature: "[W, X Single](dst, squares" + rows, Step: addCosineTerms},
	} {
		list = append(list, onSingles(s).Rows())
	}
	return append(list,
		step("cosines", "dst, ab, aa []float32, bb float32", cosine).Function(),
		shape.Function{Name: "prefetchRows", Signature: "(addresses []int, bytes int)", Body: prefetchRows})
}

func addMassAbove(s, x terms) terms {
	above := x[0].Gt(x[1]).Lanes().As(isa.F32)
	return terms{s[0].Add(above.And(x[0])), s[1].Add(above.And(1))}
}

// cumSum is scalar.CumSum. It converts a register at a time, which leaves the chain of additions nothing to wait for.
func cumSum(b *isa.Builder) {
	dst, x, total := b.Arg("dst"), b.Arg("x"), b.Scalar("start").Repeat(1)
	var runningSums func(v isa.Vec, lanes int) isa.Vec
	runningSums = func(v isa.Vec, lanes int) isa.Vec {
		if lanes == 1 {
			total = total.OnFirst(1, isa.Add, v)
			return total
		}
		upper := v.Upper(lanes / 2)
		return runningSums(v, lanes/2).Join(runningSums(upper, lanes/2), lanes/2)
	}
	carried := total
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F64, 1), []isa.Int{dst, x}, func(s isa.Span) {
		dst.Store(0, s, runningSums(x.Load(0, s).Widen(isa.F64), s.Lanes).Narrow(isa.F32))
		carried.Set(total)
		total = carried
	})
	b.SetResult("total", carried)
}

// sumSteps lists the sums of one vector, and the passes that carry long sums on in float64.
func sumSteps() []shape.Function {
	addWide := func(sum, x, sumFactor, factor isa.Vec) isa.Vec {
		return sum.Mul(sumFactor).Add(x.Widen(isa.F64).Mul(factor))
	}
	narrowScaled := func(x, factor isa.Vec) isa.Vec { return x.Mul(factor).Narrow(isa.F32).Add(0) }
	return []shape.Function{
		onSingles(shape.Sums{Name: "Sum", Signature: oneVector, Twin: "fallback.Sum", Step: addValue}).Function(),
		onSingles(shape.Sums{
			Name: "MassAbove", Signature: "(x []float32, bar float32) (mass, count float32)", Twin: "scalar.MassAbove", Step: addMassAbove,
		}).Function(),
		{Name: "CumSum", Signature: "(dst, x []float32, start float64) (total float64)", Twin: "scalar.CumSum", Body: cumSum},
		step("AddWide", "dst, sums []float64, x []float32, sumFactor, factor float64", addWide).Function(),
		step("NarrowScaled", "dst []float32, x []float64, factor float64", narrowScaled).Function(),
		shape.Columns("AddRows", "(dst, data []float32, rows, stride int)", "scalar.AddRows", addLanes),
	}
}
