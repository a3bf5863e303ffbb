package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// wideAttention is the definition, in float64.
func wideAttention[W nn.Weight](q matrix, k, v nn.Matrix[W], o nn.AttentionOptions) (out []float64) {
	dim := q.Cols / o.Heads
	scale := cmp.Or(float64(o.Scale), 1/math.Sqrt(float64(dim)))
	for i := range q.Rows {
		for h := range o.Heads {
			shared := h / (o.Heads / cmp.Or(o.KVHeads, o.Heads)) * dim
			sums, total := make([]float64, dim), 0.0
			for j := range k.Rows {
				var score float64
				if o.Mask.Rows > 0 {
					score = float64(o.Mask.Row(i % o.Mask.Rows)[j])
				}
				if math.IsInf(score, -1) || o.Causal && j > k.Rows-q.Rows+i {
					continue
				}
				query := q.Row(i)[h*dim:]
				for d, key := range k.Row(j)[shared:][:dim] {
					score += scale * float64(query[d]) * format.Float64(key)
				}
				weight := math.Exp(score)
				total += weight
				for d, value := range v.Row(j)[shared:][:dim] {
					sums[d] += weight * format.Float64(value)
				}
			}
			for _, sum := range sums {
				out = append(out, sum/cmp.Or(total, 1))
			}
		}
	}
	return out
}

func TestAttention(t *testing.T) {
	eachWeight(t, testAttention[float32], testAttention[hilo.Float16], testAttention[hilo.BFloat16])
}

func testAttention[W nn.Weight](t *testing.T) {
	type shape struct {
		queries, keys, heads, kvHeads, dim int
		causal                             bool
		maskRows                           int
	}
	shapes := []shape{
		{0, 3, 1, 0, 4, true, 0}, {2, 0, 1, 0, 4, false, 0}, {1, 1, 1, 0, 1, true, 0}, {1, 140, 4, 2, 32, true, 0},
		{15, 135, 2, 1, 19, true, 15}, {8, 20, 3, 0, 16, false, 1}, {20, 20, 1, 0, 64, true, 0},
	}
	if !testing.Short() {
		shapes = append(shapes, shape{270, 270, 2, 0, 8, true, 0}, shape{70, 300, 6, 2, 24, true, 1}, shape{30, 9, 2, 0, 80, false, 30}, shape{2, 50, 200, 1, 4, true, 0},
			shape{9, 2052, 4, 2, 5, true, 0}, shape{4, 4200, 1, 0, 16, true, 4}, shape{7, 130, 1, 0, 600, true, 7}, shape{1, 20, 2, 0, 528, false, 0})
	}
	random, pool := kt.Random(), newPool(t, 3)
	for n, s := range shapes {
		o := nn.AttentionOptions{Heads: s.heads, KVHeads: s.kvHeads, Causal: s.causal, Scale: float32(n%2) * -0.05}
		q, dst := randomMatrix[float32](t, random, s.queries, s.heads*s.dim), randomMatrix[float32](t, random, s.queries, s.heads*s.dim)
		width := cmp.Or(s.kvHeads, s.heads) * s.dim
		k, v := randomMatrix[W](t, random, s.keys, width), randomMatrix[W](t, random, s.keys, width)
		if s.maskRows > 0 {
			o.Mask = randomMatrix[float32](t, random, s.maskRows, s.keys)
			for i := range s.maskRows {
				for j := range s.keys {
					if i == 3 || j == 2 || (i+j)%5 == 0 { // Query 3 sees nothing, and nobody sees key 2.
						o.Mask.Row(i)[j] = -inf
					}
				}
			}
			k.Row(2)[0], v.Row(2)[0] = format.Round[W](math.NaN()), format.Round[W](math.Inf(1))
		}
		got := kt.SameOnEveryTier(t, fmt.Sprint(s), func() []float32 {
			return written(t, dst, func(dst matrix) { nn.Attention(nil, dst, q, k, v, o) })
		})
		for i, want := range wideAttention(q, k, v, o) {
			near(t, fmt.Sprint("element ", i, " of ", s), got[i], want, 3e-5, 3)
		}
		kt.Equal(t, "with a pool", written(t, dst, func(dst matrix) { nn.Attention(pool, dst, q, k, v, o) }), got)
		for i := range q.Rows {
			alone, one, keys := zeros(1, q.Cols), o, k.Rows
			if o.Causal {
				keys -= q.Rows - 1 - i
			}
			if s.maskRows > 0 {
				one.Mask = o.Mask.Slice(i%s.maskRows, i%s.maskRows+1, 0, keys)
			}
			nn.Attention(pool, alone, rowsOf(q, i, i+1), rowsOf(k, 0, keys), rowsOf(v, 0, keys), one)
			kt.Equal(t, fmt.Sprint("query ", i, " of ", s, " alone"), alone.Data, got[i*q.Cols:][:q.Cols])
		}
	}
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
	} {
		kt.Panics(t, func() { nn.Attention(nil, dst, q, k, k, o) }, "nn.Attention", word)
	}
	o := nn.AttentionOptions{Heads: 2}
	kt.Panics(t, func() { nn.Attention(nil, dst, q, k, zeros(3, 8), o) }, "nn.Attention", "v is 3 x 8")
	kt.Panics(t, func() { nn.Attention(nil, q, q, k, k, o) }, "nn.Attention", "overlaps q")
}
