package linalg_test

import (
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
)

func sumRows[T float32 | float64]() []kt.Row {
	return []kt.Row{
		kt.Reduction("linalg.Sum", linalg.Sum[T]), kt.Reduction("linalg.AbsSum", linalg.AbsSum[T]), kt.Reduction("linalg.Norm", linalg.Norm[T]),
		kt.Reduction("linalg.Mean", linalg.Mean[T]), kt.Reduction("linalg.Variance", linalg.Variance[T]),
		kt.Reduction2("linalg.Dot", linalg.Dot[T]), kt.Reduction2("linalg.Cosine", linalg.Cosine[T]), kt.Reduction2("linalg.Distance", linalg.Distance[T]),
	}
}

func TestSumKernels(t *testing.T) { kt.Run(t, append(sumRows[float32](), sumRows[float64]()...)...) }

func TestFloat32HasTheBitsOfNN(t *testing.T) {
	random := kt.Random()
	for _, n := range []int{0, 7, 333, 40000 / kt.Stride(2)} {
		a, b := kt.Ordinary[float32](random, n), kt.Ordinary[float32](random, n)
		kt.OnEveryTier(func() {
			kt.Equal(t, "the sums",
				[]float32{linalg.Sum(a), linalg.Dot(a, b), linalg.Norm(a), linalg.Cosine(a, b), linalg.Distance(a, b), linalg.AbsSum(a)},
				[]float32{nn.Sum(a), nn.Dot(a, b), nn.Norm(a), nn.Cosine(a, b), float32(math.Sqrt(float64(nn.SquaredDistance(a, b)))), nn.L1Distance(a, make([]float32, n))})
		})
	}
}

type celsius float64

func TestAnyScale(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testScales[float32](t, 2e-6, -146, -70, 0, 58, 118)
		testScales[celsius](t, 1e-14, -1070, -530, -300, 0, 300, 506, 1014)
	})
}

// The vectors repeat 3, 4 and 4, 3, so every right answer is known.
func testScales[T linalg.Real](t *testing.T, tolerance float64, exponents ...int) {
	for _, exponent := range exponents {
		for _, root := range []float64{1, 20} {
			unit := math.Ldexp(1, exponent)
			repeated := func(x, y float64) []T { return slices.Repeat([]T{T(x * unit), T(y * unit)}, int(root*root)) }
			a, b := repeated(3, 4), repeated(4, 3)
			for name, c := range map[string][2]T{
				"Norm": {linalg.Norm(a), T(5 * root * unit)}, "Distance": {linalg.Distance(a, repeated(-3, -4)), T(10 * root * unit)},
				"Cosine": {linalg.Cosine(a, b), 0.96}, "Mean": {linalg.Mean(a), T(3.5 * unit)},
				"Variance": {linalg.Variance(repeated(-5, 11)), T(8 * unit * 8 * unit)},
			} {
				if got, want := float64(c[0]), float64(c[1]); got != want && !(math.Abs(got/want-1) <= tolerance) {
					t.Errorf("%s of %d at 2^%d is %v, want %v", name, len(a), exponent, got, want)
				}
			}
			if linalg.Cosine(a, a) != 1 || linalg.Distance(a, a) != 0 {
				t.Errorf("at 2^%d a vector differs from itself", exponent)
			}
		}
	}
}

func TestVarianceSurvivesALargeMean(t *testing.T) {
	n := 30000 / kt.Stride(10)
	kt.Equal(t, "float64", []float64{
		linalg.Variance(slices.Repeat([]float64{1e15 - 1, 1e15 + 1}, n)), linalg.Variance(slices.Repeat([]float64{1e300 / 7}, n)),
	}, []float64{1, 0})
	kt.Equal(t, "float32", []float32{
		linalg.Variance(slices.Repeat([]float32{9999999, 10000001}, n)), linalg.Variance(slices.Repeat([]float32{1e9 / 7}, n)),
	}, []float32{1, 0})
}

func TestSpecialValues(t *testing.T) {
	nan, inf, none := math.NaN(), math.Inf(1), []float64{}
	kt.Equal(t, "empty", []float64{linalg.Sum(none), linalg.Norm(none), linalg.Cosine(none, none), linalg.Distance(none, none), linalg.Mean(none), linalg.Variance(none)},
		[]float64{0, 0, 0, 0, nan, nan})
	for _, v := range []float64{inf, nan} {
		x, zero := []float64{1, -v}, []float64{0, 0}
		kt.Equal(t, "special", []float64{linalg.Norm(x), linalg.AbsSum(x), linalg.Distance(x, zero), linalg.Mean(x), linalg.Variance(x), linalg.Cosine(x, x), linalg.Cosine(x, zero)},
			[]float64{v, v, v, -v, nan, nan, 0})
	}
}
