package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/linalg"
)

func ExampleLogSumExp() {
	fmt.Printf("%.4f\n", linalg.LogSumExp([]float64{1000, 1000}))
	// Output: 1000.6931
}

// The float32 form is nn.LogSumExp.
func TestLogSumExp(t *testing.T) {
	testLogSumExp[float32](t, 0x1p-22)
	testLogSumExp[float64](t, 0x1p-47)
	if !testing.Short() {
		kt.Run(t, kt.Reduction("linalg.LogSumExp", linalg.LogSumExp[float32]), kt.Reduction("linalg.LogSumExp", linalg.LogSumExp[float64]))
	}
}

func testLogSumExp[T float32 | float64](t *testing.T, tolerance float64) {
	of := func(x ...T) T {
		return kt.SameOnEveryTier(t, "LogSumExp", func() []T { return []T{linalg.LogSumExp(x)} })[0]
	}
	hold := func(got T, want float64) {
		if !(math.Abs(float64(got)/want-1) <= tolerance) {
			t.Errorf("got the %T %[1]v, want %v", got, want)
		}
	}
	for _, shift := range []T{0, 1e4, -1e4} {
		x, sum := kt.Ordinary[T](kt.Random(), 601), 0.0
		for i := range x {
			x[i] += shift
			sum += math.Exp(float64(x[i] - shift))
		}
		hold(of(x...), float64(shift)+math.Log(sum))
		slices.Sort(x)
		hold(of(x...), float64(shift)+math.Log(sum))
	}
	hold(of(-40, 0), math.Exp(-40))
	inf, nan := T(math.Inf(1)), T(math.NaN())
	kt.Equal(t, "special values",
		[]T{of(), of(-inf, -inf), of(-inf, 3), of(1, inf, inf), of(nan), of(1, nan), of(inf, nan), of(-inf, nan), of(-3e38, 3e38)},
		[]T{-inf, -inf, 3, inf, nan, nan, nan, nan, 3e38})
}
