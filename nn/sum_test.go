package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestSumsAgainstFloat64(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		random := kt.Random()
		for _, n := range []int{1, 63, 64, 384, 1000, 20000} {
			a, b := kt.Ordinary[float32](random, n), kt.Ordinary[hilo.BFloat16](random, n)
			var sum, ab, aa, bb, distance float64
			for i := range a {
				x, y := float64(a[i]), float64(b[i].Float32())
				sum, ab, aa, bb, distance = sum+x, ab+x*y, aa+x*x, bb+y*y, distance+(x-y)*(x-y)
			}
			near(t, "Sum", nn.Sum(a), sum, 1e-6, float64(n))
			near(t, "Dot", nn.Dot(a, b), ab, 1e-6, float64(n))
			near(t, "Norm", nn.Norm(b), math.Sqrt(bb), 1e-6, 0)
			near(t, "SquaredDistance", nn.SquaredDistance(a, b), distance, 1e-6, 0)
			near(t, "Cosine", nn.Cosine(a, b), ab/math.Sqrt(aa*bb), 1e-6, 1)
			near(t, "Normalize", applied(nn.Normalize, a...)[n-1], float64(a[n-1])/math.Sqrt(aa), 1e-6, 0)
			near(t, "CumSum", applied(nn.CumSum, a...)[n-1], sum, 1e-6, float64(n))
			if got := nn.Cosine(a, a); got != 1 {
				t.Errorf("a vector's cosine with itself is %v", got)
			}
		}
	})
}

func TestOrderOfSums(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		// Sums 0 and 2 fold first, and lose a 1. Sums 1 and 3 keep theirs.
		kt.Equal(t, "four sums", []float32{nn.Sum([]float32{1 << 24, 1, 1, -1 << 24})}, []float32{1})
		tiny := slices.Repeat([]float32{0x1p-100}, 67)
		negated := slices.Repeat([]float32{-0x1p-100}, 67)
		kt.Equal(t, "zeros", []float32{nn.Sum([]float32{negativeZero}), nn.Dot(tiny, negated), nn.Sum([]float32(nil))}, []float32{0, negativeZero, 0})
		halves := slices.Repeat([]hilo.Float16{0x5cb0}, 32) // 300
		kt.Equal(t, "a sum past Float16", []float32{nn.Dot(halves, halves)}, []float32{2880000})
	})
}

func TestLengthsAtAnyScale(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, s := range []float32{1, 0x1p125, 0x1p64, 0x1p-64, 0x1p-75, 0x1p-149} {
			x := []float32{3 * s, 0, -4 * s}
			kt.Equal(t, "Norm and Cosine",
				[]float32{nn.Norm(x), nn.Cosine(x, x), nn.Cosine(x, []float32{-3, 0, 4}), nn.Cosine(x, []float32{0, 0, 0})},
				[]float32{5 * s, 1, -1, 0})
			kt.Equal(t, "Normalize", applied(nn.Normalize, x...), []float32{0.6, 0, -0.8})
		}
		kt.Equal(t, "a zero vector", applied(nn.Normalize, 0, 0), []float32{0, 0})
		kt.Equal(t, "an Inf", append(applied(nn.Normalize, -inf, 2), nn.Norm([]float32{-inf, 2})), []float32{nan, 0, inf})
		kt.Equal(t, "a NaN", append(applied(nn.Normalize, nan, inf, 0), nn.Norm([]float32{nan, inf})), []float32{nan, nan, nan, nan})
		rows := nn.Matrix[float32]{Rows: 6, Cols: 2, Data: []float32{3, 4, 0, 0, nan, 1, inf, 1, 3 * 0x1p-140, 4 * 0x1p-140, -3 * 0x1p100, -4 * 0x1p100}}
		for _, c := range [][2][]float32{
			{{3, 4}, {1, 0, nan, nan, 1, -1}}, {{0, 0}, make([]float32, 6)}, {{nan, 0}, {nan, 0, nan, nan, nan, nan}}, {{3 * 0x1p-90, 4 * 0x1p-90}, {1, 0, nan, nan, 1, -1}},
		} {
			kt.Equal(t, "RowCosine", result(6, func(dst []float32) { nn.RowCosine(nil, dst, rows, c[0]) }), c[1])
		}
		ones := []float32{1, 1, 0}
		kt.Equal(t, "Cosine", []float32{nn.Cosine(ones, ones), nn.Cosine(ones, []float32{1, nan, 0}), nn.Cosine(ones[:0], ones[:0])}, []float32{1, nan, 0})
	})
}

func TestColSum(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		random := kt.Random()
		for _, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {256, 5}, {600, 5}, {7, 77}, {10, 2100}, {257, 1030}} {
			m := randomMatrix[float32](t, random, shape[0], shape[1])
			want := make([]float32, m.Cols)
			for j := range want {
				var wide float64
				var run float32
				for i := range m.Rows {
					if run += m.Data[i*m.Stride+j]; i%256 == 255 {
						wide, run = wide+float64(run), 0
					}
				}
				want[j] = float32(wide + float64(run))
			}
			got := kt.Guarded(t, slices.Repeat([]float32{nan}, m.Cols), true)
			nn.ColSum(got, m)
			kt.Equal(t, "ColSum", got, want)
		}
	})
	m := zeros(2, 3)
	kt.Panics(t, func() { nn.ColSum(make([]float32, 2), m) }, "nn.ColSum", "2", "3")
	kt.Panics(t, func() { nn.ColSum(m.Row(1), m) }, "nn.ColSum", "overlaps")
}
