package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/linalg"
)

func ExampleQuantile() {
	x := []float64{40, 10, 30, 20}
	scratch := make([]float64, len(x))
	fmt.Println(linalg.Median(scratch, x), linalg.Quantile(scratch, x, 0.25))
	// Output: 25 17.5
}

func TestQuantileAgainstSorting(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testQuantiles[float32](t, 1, 2, 9, 100, 700)
		if !testing.Short() {
			testQuantiles[float64](t, 3, 7, 199, 200, 255, 256, 511, 512, 1023, 4097, 40000)
		}
	})
}

func testQuantiles[T float32 | float64](t *testing.T, lengths ...int) {
	random := kt.Random()
	for _, n := range lengths {
		scratch, x := kt.Guarded(t, make([]T, n), true), kt.Guarded(t, make([]T, n), true)
		for name, value := range map[string]func(i int) int{
			"random": func(int) int { return random.IntN(1e6) - 5e5 }, "few values": func(int) int { return random.IntN(3) },
			"rising": func(i int) int { return i }, "falling": func(i int) int { return -i }, "equal": func(int) int { return 7 },
			"nearly equal": func(i int) int { return 7 + 1/(i+1) },
			"a peak":       func(i int) int { return min(i, n-i) }, "alternating": func(i int) int { return i % 2 },
		} {
			random = kt.Random() // The map's order varies.
			for i := range x {
				x[i] = T(value(i))
			}
			before, sorted := slices.Clone(x), slices.Sorted(slices.Values(x))
			for _, q := range []float64{0, 1. / 1024, 0.25, 0.5, 0.875, 1 - 1./1024, 1} { // with which the sum below is exact
				rank, fraction := math.Modf(q * float64(n-1))
				want := float64(sorted[int(rank)])*(1-fraction) + float64(sorted[min(int(rank)+1, n-1)])*fraction
				if got := linalg.Quantile(scratch, x, q); got != T(want) {
					t.Fatalf("quantile %v of %d, %s, is %v, want %v", q, n, name, got, want)
				}
			}
			kt.Equal(t, "x afterwards", x, before)
		}
	}
}

// Now and then a sample misleads, and all of x is searched.
func TestMedianOfManyShuffles(t *testing.T) {
	const n = 1025
	random, x, scratch := kt.Random(), make([]float64, n), make([]float64, n)
	for i := range x {
		x[i] = float64(i)
	}
	for range 5000 / kt.Stride(1000) {
		random.Shuffle(n, func(i, j int) { x[i], x[j] = x[j], x[i] })
		if got := linalg.Median(scratch, x); got != n/2 {
			t.Fatalf("got %v, want %v", got, n/2)
		}
	}
}

func TestMedianSpecialValues(t *testing.T) {
	inf, nan, most, minusZero := math.Inf(1), math.NaN(), math.MaxFloat64, math.Copysign(0, -1)
	kt.Tiers(t, func(t *testing.T) {
		of := func(x ...float64) float64 { return linalg.Median(make([]float64, len(x)+1), x) }
		kt.Equal(t, "medians",
			[]float64{of(), of(1, 2, nan), of(-inf, inf), of(-inf, 1), of(1, inf), of(inf, inf), of(-inf, 1, inf)},
			[]float64{nan, nan, nan, -inf, inf, inf, 1})
		kt.Equal(t, "medians",
			[]float64{of(-most, most), of(most, most), of(minusZero), of(slices.Repeat([]float64{-inf, inf, inf}, 300)...)},
			[]float64{0, most, 0, inf})
	})
}

func TestQuantileMisuse(t *testing.T) {
	x := make([]float32, 6)
	kt.Panics(t, func() { linalg.Median(x[:2], x[2:]) }, "linalg.Median:", "len(scratch) is 2", "4")
	kt.Panics(t, func() { linalg.Quantile(x, x, 0.5) }, "linalg.Quantile:", "overlaps")
	for _, q := range []float64{-0.5, 1.5, math.NaN()} {
		kt.Panics(t, func() { linalg.Quantile(x[:3], x[3:], q) }, "linalg.Quantile:", fmt.Sprint("q is ", q))
	}
}

func TestStatisticsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var x, y [600]float64
		var singles [40]float32
		for i := range x {
			x[i] = float64(i)
		}
		x[0] = linalg.Median(y[:], x[:]) + linalg.Quantile(y[:], x[:], 0.1) + linalg.Prod(x[:]) + linalg.L1Distance(x[:], y[:])
		x[1] = linalg.LogSumExp(x[:]) + float64(linalg.LogSumExp(singles[:]))
		linalg.CumSum(y[:], x[:])
		linalg.CumProd(y[:], x[:])
	})
}

func TestStatisticsSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		x, scratch := make([]float64, 777), make([]float64, 777)
		for i := range x {
			x[i] = float64(i*i%2003+1) / 740
		}
		var sum kt.Checksum
		sum.AddWide(linalg.Prod(x), linalg.Quantile(scratch, x, 0.37), linalg.LogSumExp(x), linalg.L1Distance(x[1:], x[:776]))
		if sum != 0x94e2ac2e21d53d45 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}
