package nn_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// ranking sorts the positions of the numbers in x, the best first.
func ranking(x []float32, direction int) (indices []int) {
	for i, v := range x {
		if v == v {
			indices = append(indices, i)
		}
	}
	sign := func(i int) float64 { return math.Copysign(1, float64(x[i])) }
	slices.SortFunc(indices, func(i, j int) int {
		return cmp.Or(direction*cmp.Or(cmp.Compare(x[j], x[i]), cmp.Compare(sign(j), sign(i))), i-j)
	})
	return indices
}

func TestTopK(t *testing.T) {
	random := kt.Random()
	var inputs [][]float32
	for _, n := range []int{0, 1, 9, 300, 2000, 70001 / kt.Stride(20)} {
		for kind := range 7 {
			inputs = append(inputs, kt.Mixed[float32](random, kind, n))
		}
		ascending, sparse := kt.Ordinary[float32](random, n), slices.Repeat([]float32{nan}, n)
		slices.Sort(ascending)
		copy(sparse[n/2:], ascending[:min(n, 5)])
		tied := make([]float32, n) // Each value comes a few times.
		for i := range tied {
			tied[i] = float32(random.IntN(n/4 + 1))
		}
		inputs = append(inputs, ascending, sparse, tied)
	}
	for _, x := range inputs {
		x = kt.Guarded(t, x, true)
		for direction, choose := range map[int]func([]int, []float32) int{1: nn.TopK, -1: nn.BottomK} {
			want := ranking(x, direction)
			kt.OnEveryTier(func() {
				for _, k := range []int{0, 1, 3, 7, 40, 240, min(len(x), 3000) + 2} {
					got := make([]int, k)
					if got = got[:choose(got, x)]; !slices.Equal(got, want[:min(k, len(want))]) {
						t.Fatalf("%d of %d in direction %d are %v, want %v", k, len(x), direction, got, want[:min(k, len(want))])
					}
				}
			})
		}
	}
}

func TestTopP(t *testing.T) {
	random := kt.Random()
	var inputs [][]float32
	for _, n := range []int{0, 1, 50, 700, 40001 / kt.Stride(20)} {
		for _, scale := range []float32{0, 0.3, 1, 20} {
			inputs = append(inputs, result(n, func(dst []float32) { nn.SoftmaxScaled(dst, kt.Ordinary[float32](random, n), scale) }))
		}
		for kind := 0; kind < 7 && n < 1000; kind++ { // no probabilities at all
			inputs = append(inputs, kt.Mixed[float32](random, kind, n))
		}
	}
	for _, x := range inputs {
		ranked := ranking(x, 1)
		x = kt.Guarded(t, x, true)
		for _, p := range []float32{-1, 0, 0.3, 0.9, 0.9999, 1, 2, nan} {
			k, count, sum := pick(random, 0, 3, 100, len(x), len(x)+5), 0, 0.0
			for count < min(k, len(ranked)) && (count == 0 || !(sum >= float64(p))) {
				count, sum = count+1, sum+float64(x[ranked[count]])
			}
			kt.OnEveryTier(func() {
				got := make([]int, k)
				if got = got[:nn.TopP(got, x, p)]; !slices.Equal(got, ranked[:count]) {
					t.Fatalf("%v of %d, with room for %d, took %d, want %d", p, len(x), k, len(got), count)
				}
			})
		}
	}
}
