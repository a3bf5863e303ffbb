package nn_test

import (
	"math"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestAttentionOnEveryGroupOfHeads(t *testing.T) {
	eachWeight(t, testGroups[float32], testGroups[hilo.Float16], testGroups[hilo.BFloat16])
}

// Each number of rows has its own assembly. These sizes take every width of a step, and leave some keys over.
func testGroups[W nn.Weight](t *testing.T) {
	random := kt.Random()
	for group := 1; group <= 13; group++ {
		if testing.Short() && group > 9 {
			break
		}
		s := attentionShape{queries: 1, keys: 21, heads: 2 * group, kvHeads: 2, dim: 48, valueDim: 112}
		newAttentionCase[W](t, random, s).check(t, nil)
	}
}

func TestAttentionSharesAHeadAmongWorkers(t *testing.T) {
	shapes := []attentionShape{
		{queries: 1, keys: 1100, heads: 2, kvHeads: 1, dim: 16, valueDim: 144, causal: true, window: 290, sinks: true},
	}
	if !testing.Short() {
		shapes = append(shapes, []attentionShape{
			{queries: 1, keys: 1300, heads: 4, kvHeads: 1, dim: 256, causal: true, window: 512},
			{queries: 3, keys: 700, heads: 8, kvHeads: 2, dim: 64, causal: true, softcap: 2, maskRows: 3, headMaskRows: 1},
			{queries: 2, keys: 2500, heads: 3, kvHeads: 1, dim: 32, valueDim: 80, causal: true, sinks: true},
			{queries: 1, keys: 3100, heads: 2, dim: 128, maskRows: 1},
		}...)
	}
	random := kt.Random()
	for _, s := range shapes {
		c := newAttentionCase[hilo.Float16](t, random, s)
		for _, workers := range []int{2, 7, 16}[:3/kt.Stride(3)] {
			c.check(t, newPool(t, workers))
		}
		if s.maskRows == 0 {
			checkBatch(t, random, newPool(t, 16), 16, []attentionCase[hilo.Float16]{c, c})
		}
	}
}

func TestAttentionSharesKeysAmongWorkers(t *testing.T) {
	shapes := []attentionShape{
		{queries: 2, keys: 1400, heads: 4, dim: 16, valueDim: 32, causal: true, window: 700, sinks: true},
	}
	if !testing.Short() {
		shapes = append(shapes, []attentionShape{
			{queries: 1, keys: 515, heads: 5, dim: 64},
			{queries: 1, keys: 3300, heads: 12, kvHeads: 3, dim: 32, causal: true, softcap: 2},
			{queries: 4, keys: 2049, heads: 17, dim: 256, valueDim: 16, causal: true},
			{queries: 3, keys: 2300, heads: 6, dim: 48, window: 1153},
		}...)
	}
	random := kt.Random()
	for _, s := range shapes {
		c := newAttentionCase[hilo.Float16](t, random, s)
		for _, workers := range []int{2, 7, 16}[:3/kt.Stride(3)] {
			c.check(t, newPool(t, workers))
		}
		checkBatch(t, random, newPool(t, 4), 16, []attentionCase[hilo.Float16]{c, c})
	}
}

// Workers share the first sequence's keys. The second has too many queries for that, so they share its heads.
func TestAttentionSharesKeysAndHeadsInOneBatch(t *testing.T) {
	random := kt.Random()
	long := newAttentionCase[hilo.Float16](t, random, attentionShape{queries: 1, keys: 2000, heads: 2, dim: 16, valueDim: 64, causal: true})
	tall := newAttentionCase[hilo.Float16](t, random, attentionShape{queries: 6, keys: 1000, heads: 2, dim: 16, valueDim: 64, causal: true})
	checkBatch(t, random, newPool(t, 8), 16, []attentionCase[hilo.Float16]{long, tall})
}

// Each head has one key that changes how the blocks after it are weighed, which another worker does.
func TestAttentionWithExtremesInOneWorkersKeys(t *testing.T) {
	extremes := []float32{inf, -inf, inf - inf, 300, -300}
	s := attentionShape{queries: 2, keys: 1200, heads: len(extremes) + 1, dim: 16, causal: true}
	pool := newPool(t, 2)
	for _, key := range []int{3, 700, s.keys - 1} {
		c := newAttentionCase[float32](t, kt.Random(), s)
		for h, x := range extremes {
			c.k.Row(key)[h*s.dim] = x
		}
		c.v.Row(key)[len(extremes)*s.dim] = inf
		kt.Equal(t, "with a pool", c.run(t, pool), c.run(t, nil))
	}
}

// The first run's scores are all -Inf, so it adds only a NaN to one column. Workers on the other columns never see that.
func TestAttentionWithANaNInOneWorkersColumns(t *testing.T) {
	const run = 1024
	s := attentionShape{queries: 1, keys: run + 300, heads: 3, kvHeads: 1, dim: 16, valueDim: 128, causal: true, window: 310}
	c := newAttentionCase[float32](t, kt.Random(), s)
	for h := range s.heads {
		c.q.Row(0)[h*s.dim] = 1
	}
	for key := c.firstSeen(0); key < run; key++ {
		c.k.Row(key)[0] = -inf
	}
	c.v.Row(run - 1)[0] = inf
	want := c.run(t, nil)
	if !math.IsNaN(float64(want[0])) || math.IsNaN(float64(want[1])) {
		t.Fatalf("the first columns are %v, want a NaN and a number", want[:2])
	}
	kt.Equal(t, "with a pool", c.run(t, newPool(t, 2)), want)
}

func TestAttentionOnSharedKeysAllocatesNothing(t *testing.T) {
	const width = 128
	pool, q, dst, cache := newPool(t, 2), zeros(1, width), zeros(1, width), zeros(600, width)
	kt.NoAllocation(t, func() { nn.Attention(pool, dst, q, cache, cache, nn.AttentionOptions{Heads: 2}) })
}

func TestAttentionOnASharedHeadAllocatesNothing(t *testing.T) {
	const dim = 64
	pool, q, dst, cache := newPool(t, 2), zeros(1, 2*dim), zeros(1, 2*dim), zeros(350, dim)
	kt.NoAllocation(t, func() { nn.Attention(pool, dst, q, cache, cache, nn.AttentionOptions{Heads: 2, KVHeads: 1}) })
}
