package hilo_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
)

func ExampleGather() {
	prices, picked := []float32{10, 20, 30, 40}, make([]float32, 2)
	hilo.Gather(picked, prices, []int{3, 0})
	fmt.Println(picked)
	hilo.Scatter(prices, picked, []int{1, 2})
	fmt.Println(prices)
	// Output:
	// [40 10]
	// [10 40 10 40]
}

func TestGatherAndScatter(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testGatherAndScatter[uint8](t)
		testGatherAndScatter[int32](t)
		testGatherAndScatter[float64](t)
	})
}

func testGatherAndScatter[T hilo.Plain](t *testing.T) {
	random := kt.Random()
	for _, n := range []int{0, 1, 7, 8, 9, 31, 32, 75, layout.Piece + 3} {
		table := kt.Guarded(t, kt.Ordinary[T](random, 50), n%2 == 0)
		indices, values := kt.Guarded(t, make([]int, n), true), kt.Guarded(t, make([]T, n), true)
		for i := range indices {
			indices[i] = random.IntN(len(table))
		}
		hilo.Gather(values, table, indices)
		want := slices.Clone(table)
		for i, index := range indices {
			if values[i] != table[index] {
				t.Fatalf("of %d, element %d is %v, want %v", n, i, values[i], table[index])
			}
			values[i] = T(i)
			want[index] = T(i)
		}
		hilo.Scatter(table, values, indices)
		if !slices.Equal(table, want) {
			t.Fatalf("scattering %d gives %v, want %v", n, table, want)
		}
	}
}

func TestGatherAndScatterRefuseStrayIndices(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		refused := func(n, at, stray int) {
			indices, table, values := make([]int, n), []byte{1, 1, 1}, make([]byte, n)
			indices[at] = stray
			place := fmt.Sprintf("indices[%d] is %d", at, stray)
			kt.Panics(t, func() { hilo.Gather(values, table, indices) }, "hilo.Gather:", place, "len(src) is 3")
			kt.Panics(t, func() { hilo.Scatter(table, values, indices) }, "hilo.Scatter:", place, "len(dst) is 3")
			if values[0] != 0 || table[0] != 1 {
				t.Fatal("wrote before it panicked")
			}
		}
		for at := range 43 {
			for _, stray := range []int{-1, 3, math.MaxInt, math.MinInt, math.MinInt + 2} {
				refused(43, at, stray)
			}
		}
		refused(layout.Piece+1, layout.Piece, 3)
	})
}

func TestGatherAndScatterMisuse(t *testing.T) {
	x, indices := make([]int, 4), make([]int, 2)
	for name, f := range map[string]func(dst, src, indices []int){"hilo.Gather:": hilo.Gather[int], "hilo.Scatter:": hilo.Scatter[int]} {
		kt.Panics(t, func() { f(x[:1], x[1:], indices) }, name, "len(indices) is 2")
		kt.Panics(t, func() { f(x[:2], x[1:3], indices) }, name, "overlaps src")
		kt.Panics(t, func() { f(indices, x[:2], indices) }, name, "overlaps indices")
		f(nil, nil, nil)
	}
	kt.Panics(t, func() { hilo.Gather(x[:2], nil, indices) }, "len(src) is 0")
	kt.NoAllocation(t, func() {
		var a, b [20]float32
		var at [20]int
		hilo.Gather(a[:], b[:], at[:])
		hilo.Scatter(a[:], b[:], at[:])
		hilo.ToInt(at[:], a[:], hilo.ToZero)
		hilo.FromInt(a[:], at[:], hilo.ToZero)
	})
}
