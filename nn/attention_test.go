package nn_test

import (
	"math"
	"runtime"
	"testing"
	"unsafe"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestAttention(t *testing.T) {
	eachWeight(t, testAttention[float32], testAttention[hilo.Float16], testAttention[hilo.BFloat16])
}

func testAttention[W nn.Weight](t *testing.T) {
	shapes := []attentionShape{
		{keys: 3, heads: 1, dim: 4, causal: true},
		{queries: 2, heads: 1, dim: 4},
		{queries: 2, heads: 2, dim: 16, sinks: true},
		{queries: 1, keys: 1, heads: 1, dim: 1, causal: true},
		{queries: 1, keys: 140, heads: 4, kvHeads: 2, dim: 32, causal: true},
		{queries: 15, keys: 135, heads: 2, kvHeads: 1, dim: 19, causal: true, maskRows: 15, scale: -0.05},
		{queries: 20, keys: 20, heads: 1, dim: 64, causal: true, window: 1},
		{queries: 13, keys: 140, heads: 2, dim: 32, valueDim: 16, causal: true, window: 30},
		{queries: 2, keys: 1030, heads: 1, dim: 16, causal: true, window: 8, sinks: true},
	}
	if !testing.Short() {
		shapes = append(shapes, []attentionShape{
			{queries: 270, keys: 270, heads: 2, dim: 8, causal: true},
			{queries: 100, keys: 140, heads: 64, kvHeads: 16, dim: 2, causal: true},
			{queries: 420, keys: 1300, heads: 1, dim: 4, causal: true, window: 100, softcap: 5},
			{queries: 70, keys: 300, heads: 6, kvHeads: 2, dim: 24, causal: true, maskRows: 1, headMaskRows: 70},
			{queries: 30, keys: 9, heads: 2, dim: 80, maskRows: 30},
			{queries: 2, keys: 50, heads: 200, kvHeads: 1, dim: 4, causal: true},
			{queries: 1, keys: 40, heads: 70, dim: 64, causal: true},
			{queries: 9, keys: 2052, heads: 4, kvHeads: 2, dim: 5, causal: true},
			{queries: 4, keys: 4200, heads: 1, dim: 16, causal: true, maskRows: 4},
			{queries: 1, keys: 5000, heads: 4, kvHeads: 1, dim: 256, valueDim: 112, scale: 0.02},
			{queries: 7, keys: 130, heads: 1, dim: 600, causal: true, maskRows: 7},
			{queries: 1, keys: 20, heads: 2, dim: 528, valueDim: 1100},
		}...)
	}
	random, pools := kt.Random(), []*nn.Pool{newPool(t, 2), newPool(t, 7)}
	for range 80 / kt.Stride(10) {
		shapes = append(shapes, randomShape(random))
	}
	for _, s := range shapes {
		newAttentionCase[W](t, random, s).check(t, pick(random, pools...))
	}
}

// The cache's first rows lie in a guard page, so a read would fault.
func TestAttentionNeverReadsBeforeTheWindow(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		const dim, unseen = 16, 37
		for _, queries := range []int{1, 9} {
			c := newAttentionCase[float32](t, kt.Random(), attentionShape{queries: queries, keys: 99 + queries + unseen, heads: 1, dim: dim, causal: true, window: 100})
			want := c.run(t, nil)
			for _, m := range []*matrix{&c.k, &c.v} {
				seen := kt.Guarded(t, m.Data[unseen*m.Stride:], false)
				m.Data = unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(&seen[0]), -4*unseen*m.Stride)), len(m.Data))
			}
			kt.Equal(t, "the result", c.run(t, nil), want)
		}
	})
}

func TestAttentionWithExtremeSinks(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		dst, sums, values := zeros(1, 5), zeros(1, 5), oneRow([]float32{2})
		o := nn.AttentionOptions{Heads: 5, KVHeads: 1, Sinks: []float32{-inf, 0, 1000, inf, nan}, LogSumExp: sums}
		nn.Attention(nil, dst, zeros(1, 5), values, values, o)
		kt.Equal(t, "the results", dst.Data, []float32{2, 1, 0, 0, nan})
		kt.Equal(t, "LogSumExp", sums.Data, []float32{0, math.Ln2, 1000, inf, nan})
	})
}

// A weight is zero below exp(-80), whatever the score, and whether or not the largest score came in an earlier block.
func TestAttentionDropsTinyWeights(t *testing.T) {
	const keys, limit, value = 130, -80, 1e30
	kt.Tiers(t, func(t *testing.T) {
		for _, score := range []float32{limit, math.Nextafter32(limit, -inf), -87.5, -88, -200, -math.MaxFloat32, -inf} {
			for _, low := range []int{0, keys - 1} {
				dst, q, k, v := zeros(1, 1), zeros(1, 1), zeros(keys, 1), zeros(keys, 1)
				for i := range k.Data {
					k.Data[i] = -inf
				}
				q.Data[0], k.Data[low], v.Data[low], k.Data[keys-1-low] = 1, score, value, 0
				nn.Attention(nil, dst, q, k, v, nn.AttentionOptions{Heads: 1})
				want := 0.0
				if score == limit {
					want = value * math.Exp(limit)
				}
				if got := float64(dst.Data[0]); !(math.Abs(got-want) <= want*1e-6) {
					t.Errorf("a score of %v at key %d gives %v, want %v", score, low, got, want)
				}
			}
		}
	})
}

func TestLaterKeysNeverReachEarlierQueries(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		const n, dim = 20, 16
		random, o := kt.Random(), nn.AttentionOptions{Heads: 1, Causal: true}
		q, k, v := randomMatrix[float32](t, random, n, dim), randomMatrix[float32](t, random, n, dim), randomMatrix[float32](t, random, n, dim)
		clean, poisoned := zeros(n, dim), zeros(n, dim)
		nn.Attention(nil, clean, q, k, v, o)
		k.Row(16)[1], v.Row(15)[0] = nan, nan
		nn.Attention(nil, poisoned, q, k, v, o)
		kt.Equal(t, "earlier queries", poisoned.Data[:15*dim], clean.Data[:15*dim])
		kt.Equal(t, "queries that see a NaN", []float32{poisoned.Row(15)[0], poisoned.Row(16)[5]}, []float32{nan, nan})
	})
}

func TestAttentionMemoryIgnoresTheKeys(t *testing.T) {
	const dim = 16
	q, dst, o := zeros(2, dim), zeros(2, dim), nn.AttentionOptions{Heads: 1, Causal: true}
	cache := zeros(81920/kt.Stride(8), dim)
	nn.Attention(nil, dst, q, rowsOf(cache, 0, 8192/kt.Stride(8)), rowsOf(cache, 0, 8192/kt.Stride(8)), o)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	nn.Attention(nil, dst, q, cache, cache, o)
	runtime.ReadMemStats(&after)
	// Less than a byte a key leaves room for what the runtime itself allocates meanwhile.
	if grown := after.TotalAlloc - before.TotalAlloc; grown >= uint64(cache.Rows) {
		t.Errorf("ten times the keys took %d more bytes", grown)
	}
}

func TestAttentionMisuse(t *testing.T) {
	dst, q, k := zeros(3, 8), zeros(3, 8), zeros(2, 8)
	for word, o := range map[string]nn.AttentionOptions{
		"Heads is 0": {}, "Heads is 3": {Heads: 3}, "KVHeads is 3": {Heads: 4, KVHeads: 3}, "KVHeads is -1": {Heads: 4, KVHeads: -1},
		"k is 2 x 8 but should be 2 x 4": {Heads: 2, KVHeads: 1},
		"3 queries but only 2 keys":      {Heads: 2, Causal: true},
		"Mask is 2 x 2":                  {Heads: 2, Mask: zeros(2, 2)},
		"Mask is 1 x 3":                  {Heads: 2, Mask: zeros(1, 3)},
		"overlaps Mask":                  {Heads: 2, Mask: dst.Slice(0, 1, 0, 2)},
		"Window is set with 3 queries":   {Heads: 2, Window: 2},
		"Window is -1":                   {Heads: 2, Window: -1, Causal: true},
		"Softcap is -1":                  {Heads: 2, Softcap: -1},
		"Softcap is NaN":                 {Heads: 2, Softcap: nan},
		"len(Sinks) is 1":                {Heads: 2, Sinks: []float32{0}},
		"overlaps Sinks":                 {Heads: 2, Sinks: dst.Data[:2]},
		"len(HeadMasks) is 1":            {Heads: 2, HeadMasks: []matrix{zeros(1, 2)}},
		"HeadMasks is 2 x 2":             {Heads: 2, HeadMasks: []matrix{zeros(1, 2), zeros(2, 2)}},
		"LogSumExp is 3 x 1":             {Heads: 2, LogSumExp: zeros(3, 1)},
		"(3 x 2) overlaps q":             {Heads: 2, LogSumExp: q.Slice(0, 3, 0, 2)},
		"overlaps LogSumExp":             {Heads: 2, LogSumExp: dst.Slice(0, 3, 0, 2)},
	} {
		kt.Panics(t, func() { nn.Attention(nil, dst, q, k, k, o) }, "nn.Attention", word)
	}
	o := nn.AttentionOptions{Heads: 2}
	kt.Panics(t, func() { nn.Attention(nil, dst, q, k, zeros(3, 8), o) }, "nn.Attention", "v is 3 x 8")
	kt.Panics(t, func() { nn.Attention(nil, q, q, k, k, o) }, "nn.Attention", "overlaps q")
}
