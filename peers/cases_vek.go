package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/floats"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

func init() { register(family{20, "vek", "Statistics, masks, indices and integers", vekWorks}) }

// oddLength leaves a tail on every tier.
const oddLength = 1003

func vekWorks(add addWork) {
	for _, n := range []int{elements, oddLength} {
		sized := func(name string, setup func(*bench)) { add(fmt.Sprint(name, ", ", n), setup) }
		statisticWorks(sized, n)
		maskWorks(sized, n)
		indexWorks(sized, n)
		integerWorks(sized, n)
	}
	for _, n := range []int{15, 101, oddLength, elements, 100_001} {
		for _, order := range []string{"random", "sorted", "equal"} {
			add(fmt.Sprintf("Median float32, %s, %d", order, n), median(order, n))
		}
	}
	add("Median float32, NaNs", median("NaNs", elements))
	add("Prod float32, a NaN", func(b *bench) {
		x := uniform[float32](b, "x", 0.99, 1.01, elements)
		x[elements/2] = float32(math.NaN())
		reducing(b, x, linalg.Prod, vek32.Prod)
	})
	add("Prod float32, overflowing", func(b *bench) { reducing(b, uniform[float32](b, "x", 1, 2, elements), linalg.Prod, vek32.Prod) })
	add("Prod float32, overflowing early", func(b *bench) {
		reducing(b, uniform[float32](b, "x", 1, 1000, elements), linalg.Prod, vek32.Prod)
	})
	add("ToInt int32 of float32, NaNs", func(b *bench) {
		dst, x := zeros[int32](b, "dst", elements), withNaNs(input[float32](b, "x", elements))
		b.hilo(func() { hilo.ToInt(dst, x, hilo.ToZero) })
		b.against(1, b.vek(func() { vek32.ToInt32_Into(dst, x) }))
		b.markOtherWork()
	})
}

func withNaNs(x []float32) []float32 {
	for i := 0; i < len(x); i += 29 {
		x[i] = float32(math.NaN())
	}
	return x
}

func reducing[T linalg.Real](b *bench, x []T, ours, theirs func([]T) T) {
	b.hilo(func() { sinkDouble = float64(ours(x)) })
	b.against(1, b.vek(func() { sinkDouble = float64(theirs(x)) }))
}

func mapping[D, S any](b *bench, x []S, ours func([]D, []S), theirs func([]D, []S) []D) {
	dst := zeros[D](b, "dst", len(x))
	b.hilo(func() { ours(dst, x) })
	b.against(1, b.vek(func() { theirs(dst, x) }))
}

func statisticWorks(add addWork, n int) {
	singles := func(b *bench) []float32 { return uniform[float32](b, "x", 0.99, 1.01, n) }
	doubles := func(b *bench) []float64 { return uniform[float64](b, "x", 0.99, 1.01, n) }
	add("Prod float32", func(b *bench) { reducing(b, singles(b), linalg.Prod, vek32.Prod) })
	add("Prod float64", func(b *bench) { reducing(b, doubles(b), linalg.Prod, vek.Prod) })
	add("CumProd float32", func(b *bench) { mapping(b, singles(b), linalg.CumProd, vek32.CumProd_Into) })
	add("CumProd float64", func(b *bench) { mapping(b, doubles(b), linalg.CumProd, vek.CumProd_Into) })
	add("CumSum float32", func(b *bench) { mapping(b, singles(b), linalg.CumSum, vek32.CumSum_Into) })
	add("CumSum float64", func(b *bench) { mapping(b, doubles(b), linalg.CumSum, vek.CumSum_Into) })
	add("AbsSum float64", func(b *bench) { reducing(b, doubles(b), linalg.AbsSum, vek.ManhattanNorm) })
	add("L1Distance float64", func(b *bench) {
		x, y := doubles(b), input[float64](b, "y", n)
		b.hilo(func() { sinkDouble = linalg.L1Distance(x, y) })
		b.against(1, b.vek(func() { sinkDouble = vek.ManhattanDistance(x, y) }))
	})
	add("Quantile 0.9 float64", func(b *bench) {
		x, scratch := doubles(b), zeros[float64](b, "scratch", n)
		b.hilo(func() { sinkDouble = linalg.Quantile(scratch, x, 0.9) })
		b.against(1, b.vek(func() { sinkDouble = vek.Quantile(x, 0.9) }))
	})
	add("LogSumExp float64", func(b *bench) {
		x := uniform[float64](b, "x", -20, 20, n)
		b.hilo(func() { sinkDouble = linalg.LogSumExp(x) })
		b.against(1, b.goPeer("gonum", func() { sinkDouble = floats.LogSumExp(x) }))
	})
	add("LogSumExp float32", func(b *bench) {
		x, wide := uniform[float32](b, "x", -20, 20, n), uniform[float64](b, "wide", -20, 20, n)
		b.hilo(func() { sinkFloat = nn.LogSumExp(x) })
		b.against(1, b.goPeer("gonum, float64", func() { sinkDouble = floats.LogSumExp(wide) }))
	})
}

// median takes several inputs in turn, or the CPU would learn the branches of one by heart.
func median(order string, n int) func(*bench) {
	return func(b *bench) {
		all, scratch := input[float32](b, "x", max(1<<16/n, 1)*n), zeros[float32](b, "scratch", n)
		switch order {
		case "sorted":
			slices.Sort(all)
		case "equal":
			copy(all, slices.Repeat([]float32{3}, len(all)))
		case "NaNs":
			withNaNs(all)
		}
		inTurn := func(f func([]float32) float32) func() {
			first := 0
			return func() {
				sinkFloat = f(all[first:][:n])
				if first += n; first == len(all) {
					first = 0
				}
			}
		}
		b.hilo(inTurn(func(x []float32) float32 { return linalg.Median(scratch, x) }))
		b.against(1, b.vek(inTurn(vek32.Median)))
	}
}

func randomMask(b *bench, name string, share float64, n int) []bool {
	mask := zeros[bool](b, name, n)
	vmath.CompareScalar(mask, uniform[float32](b, name+"Source", 0, 0.999, n), share, vmath.Lt)
	return mask
}

func maskWorks(add addWork, n int) {
	add("CompareScalar float32, NaNs", func(b *bench) {
		mapping(b, withNaNs(input[float32](b, "x", n)), func(dst []bool, x []float32) { vmath.CompareScalar(dst, x, 0.5, vmath.Gt) },
			func(dst []bool, x []float32) []bool { return vek32.GtNumber_Into(dst, x, 0.5) })
		b.markOtherWork() // vek promises nothing for a NaN.
	})
	add("CompareScalar float64", func(b *bench) {
		mapping(b, input[float64](b, "x", n), func(dst []bool, x []float64) { vmath.CompareScalar(dst, x, 0.5, vmath.Ge) },
			func(dst []bool, x []float64) []bool { return vek.GteNumber_Into(dst, x, 0.5) })
	})
	add("Compare float32", func(b *bench) {
		y := input[float32](b, "y", n)
		mapping(b, input[float32](b, "x", n), func(dst []bool, x []float32) { vmath.Compare(dst, x, y, vmath.Le) },
			func(dst []bool, x []float32) []bool { return vek32.Lte_Into(dst, x, y) })
	})
	add("Compare float64", func(b *bench) {
		y := input[float64](b, "y", n)
		mapping(b, input[float64](b, "x", n), func(dst []bool, x []float64) { vmath.Compare(dst, x, y, vmath.Gt) },
			func(dst []bool, x []float64) []bool { return vek.Gt_Into(dst, x, y) })
	})
	logic := func(name string, ours func(dst, x, y []bool), theirs func(dst, x, y []bool) []bool) {
		add(name, func(b *bench) {
			dst, x, y := zeros[bool](b, "dst", n), randomMask(b, "x", 0.5, n), randomMask(b, "y", 0.5, n)
			b.hilo(func() { ours(dst, x, y) })
			b.against(1, b.vek(func() { theirs(dst, x, y) }))
		})
	}
	logic("And", vmath.And, vek.And_Into)
	logic("Or", vmath.Or, vek.Or_Into)
	logic("Xor", vmath.Xor, vek.Xor_Into)
	add("Not", func(b *bench) { mapping(b, randomMask(b, "x", 0.5, n), vmath.Not, vek.Not_Into) })
	add("All", summarizing(1, n, vmath.All, vek.All))
	add("Any", summarizing(0, n, vmath.Any, vek.Any))
	add("Count", summarizing(0.5, n, vmath.Count, vek.Count))
}

func summarizing[R any](share float64, n int, ours, theirs func([]bool) R) func(*bench) {
	return func(b *bench) {
		mask, result := randomMask(b, "mask", share, n), new(R)
		b.hilo(func() { *result = ours(mask) })
		b.against(1, b.vek(func() { *result = theirs(mask) }))
	}
}

func indexWorks(add addWork, n int) {
	indexed := func(name string, ours func(dst, x []float32, at []int), theirs func(dst, x []float32, at []int) []float32) {
		add(name, func(b *bench) {
			dst, x, at := zeros[float32](b, "dst", n), input[float32](b, "x", n), zeros[int](b, "indices", n)
			copy(at, rand.New(rand.NewPCG(1, 2)).Perm(n))
			b.hilo(func() { ours(dst, x, at) })
			b.against(1, b.vek(func() { theirs(dst, x, at) }))
		})
	}
	indexed("Gather float32", hilo.Gather, vek32.Gather_Into)
	indexed("Scatter float32", hilo.Scatter, vek32.Scatter_Into)
}

func integerWorks(add addWork, n int) {
	integerPair(add, n, vek32.ToInt32_Into, vek32.FromInt32_Into)
	integerPair(add, n, vek32.ToInt64_Into, vek32.FromInt64_Into)
	integerPair(add, n, vek.ToInt32_Into, vek.FromInt32_Into)
	integerPair(add, n, vek.ToInt64_Into, vek.FromInt64_Into)
}

func integerPair[I hilo.Integer, F linalg.Real](add addWork, n int, to func([]I, []F) []I, from func([]F, []I) []F) {
	add("ToInt "+typeName[I]()+" of "+typeName[F](), func(b *bench) {
		mapping(b, uniform[F](b, "x", -1e9, 1e9, n), func(dst []I, x []F) { hilo.ToInt(dst, x, hilo.ToZero) }, to)
	})
	add("FromInt "+typeName[F]()+" of "+typeName[I](), func(b *bench) {
		x := zeros[I](b, "x", n)
		hilo.ToInt(x, uniform[F](b, "source", -1e9, 1e9, n), hilo.ToZero)
		mapping(b, x, func(dst []F, x []I) { hilo.FromInt(dst, x, hilo.ToNearestEven) }, from)
	})
}
