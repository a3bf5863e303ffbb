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

// Each input overflows on the way: in the fold, in a running product, or from one piece to the next.
func TestProdThatOverflowsOnTheWay(t *testing.T) {
	testProdThatOverflows[float32](t, 24, 128)
	testProdThatOverflows[float64](t, 53, 1024)
}

func testProdThatOverflows[T float32 | float64](t *testing.T, digits, topExponent int) {
	random, inf := kt.Random(), T(math.Inf(1))
	product := func(x []T) T {
		x = kt.Guarded(t, x, len(x)%2 == 0)
		return kt.SameOnEveryTier(t, fmt.Sprint("the product of ", len(x)), func() []T { return []T{linalg.Prod(x)} })[0]
	}
	// balanced has the given exponent at the places that are large, and its opposite at as many others.
	balanced := func(n, exponent int, large func(i int) bool) {
		x, want, excess := make([]T, n), 1.0, 0
		for i := range x {
			fraction, sign := T(1+(random.Float64()-0.5)/64), -1
			if large(i) {
				sign = 1
			}
			if excess += sign; i == n-1 && n%2 == 1 {
				excess, sign = excess-sign, 0
			}
			x[i] = T(math.Ldexp(float64(-fraction), sign*exponent))
			want *= math.Ldexp(float64(x[i]), -sign*exponent)
		}
		if got := float64(product(x)); excess != 0 || !(math.Abs(got/want-1) <= math.Ldexp(float64(2*n), -digits)) {
			t.Errorf("%d factors near 2^±%d give %v, want %v", n, exponent, got, want)
		}
	}
	even := func(i int) bool { return i%2 == 0 }
	for _, n := range []int{64, 75, 131, 250} {
		balanced(n, topExponent/10, even)
		balanced(n, topExponent-1, even) // The small factors are subnormal.
	}
	if !testing.Short() {
		balanced(2*layout.Piece+1, 3, func(i int) bool { return i < layout.Piece })
		balanced(2*layout.Piece, 3, func(i int) bool { return i >= layout.Piece })
	}

	const n = 157
	for at := 0; at < n; at += kt.Stride(6) {
		for _, c := range [][2]T{{inf - inf, inf - inf}, {0, 0}, {-inf, -inf}, {-1, -inf}} {
			x := slices.Repeat([]T{T(math.Ldexp(1, topExponent-1))}, n)
			x[at] = c[0]
			kt.Equal(t, fmt.Sprint(c[0], " at ", at), []T{product(x)}, c[1:])
		}
	}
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
