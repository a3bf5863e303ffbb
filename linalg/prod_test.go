package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
)

func ExampleProd() {
	growth := []float64{1.5, 2, 0.25}
	fmt.Println(linalg.Prod(growth))
	linalg.CumProd(growth, growth)
	fmt.Println(growth)
	// Output:
	// 0.75
	// [1.5 3 0.75]
}

func TestProdAndL1Kernels(t *testing.T) {
	kt.Run(t, kt.Reduction("linalg.Prod", linalg.Prod[float32]), kt.Reduction2("linalg.L1Distance", linalg.L1Distance[float64]))
	if !testing.Short() {
		kt.Run(t, kt.Reduction("linalg.Prod", linalg.Prod[float64]), kt.Reduction2("linalg.L1Distance", linalg.L1Distance[float32]),
			kt.Unary("linalg.CumSum", linalg.CumSum[float32]), kt.Unary("linalg.CumSum", linalg.CumSum[float64]),
			kt.Unary("linalg.CumProd", linalg.CumProd[float32]), kt.Unary("linalg.CumProd", linalg.CumProd[float64]))
	}
}

// Factors near 1 keep a long product in range, so that its last bits show the order.
func TestProdOrder(t *testing.T) {
	testProdOrder[float32](t, 0x1p-24)
	testProdOrder[float64](t, 0x1p-52)
}

func testProdOrder[T float32 | float64](t *testing.T, unit float64) {
	x := make([]T, layout.Piece+77)
	for i := range x {
		x[i] = 1 + T(i*i%201-100)/4099
	}
	for _, n := range []int{0, 1, 5, 17, 31, 50, 63, 64, 127, 250, len(x)} {
		factors, want := kt.Guarded(t, x[:n], true), 1.0
		for _, v := range factors {
			want *= float64(v)
		}
		got := kt.SameOnEveryTier(t, fmt.Sprint("the product of ", n), func() []T { return []T{linalg.Prod(factors)} })
		if !(math.Abs(float64(got[0])/want-1) <= float64(n)*unit) {
			t.Errorf("the product of %d is %v, want %v", n, got[0], want)
		}
	}
}

func TestProdSpecialValues(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	kt.Tiers(t, func(t *testing.T) {
		for _, c := range []struct {
			x    []float64
			want float64
		}{
			{nil, 1}, {[]float64{-2, 0}, math.Copysign(0, -1)}, {[]float64{-2, inf}, -inf},
			{[]float64{0, inf}, nan}, {[]float64{0, nan}, nan},
			{[]float64{1e300, -1e300}, -inf}, {[]float64{1e300, 0, 1e300}, 0}, {[]float64{1e-300, inf, 1e-300}, inf},
			{slices.Repeat([]float64{0x1p900, 0x1p-900}, 100), 1},
		} {
			kt.Equal(t, fmt.Sprint(c.x), []float64{linalg.Prod(c.x)}, []float64{c.want})
		}
		kt.Equal(t, "float32", []float32{linalg.Prod(slices.Repeat([]float32{0x1p90, 0x1p-90}, 100))}, []float32{1})
	})
}

func TestCumulativeAndL1(t *testing.T) {
	x, dst := []float64{1, 0x1p-40, -3, math.NaN(), 1}, make([]float64, 5)
	linalg.CumSum(dst, x)
	kt.Equal(t, "CumSum", dst, []float64{1, 1 + 0x1p-40, -2 + 0x1p-40, x[3], x[3]})
	linalg.CumProd(dst, x)
	kt.Equal(t, "CumProd", dst, []float64{1, 0x1p-40, -3 * 0x1p-40, x[3], x[3]})
	kt.Equal(t, "L1Distance", []float64{linalg.L1Distance(x[:3], []float64{2, 0, 1})}, []float64{5 + 0x1p-40})

	singles, got, want := kt.Ordinary[float32](kt.Random(), 600), make([]float32, 600), make([]float32, 600)
	linalg.CumSum(got, singles)
	nn.CumSum(want, singles)
	kt.Equal(t, "CumSum of float32", got, want)
	kt.Equal(t, "L1Distance of float32", []float32{linalg.L1Distance(got, singles)}, []float32{nn.L1Distance(got, singles)})
}
