package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestAttentionBatch(t *testing.T) {
	eachWeight(t, testAttentionBatch[float32], testAttentionBatch[hilo.Float16], testAttentionBatch[hilo.BFloat16])
}

func testAttentionBatch[W nn.Weight](t *testing.T) {
	random, pools := kt.Random(), []*nn.Pool{nil, newPool(t, 2), newPool(t, 7)}
	for range 40 / kt.Stride(10) {
		s := randomShape(random)
		s.maskRows, s.headMaskRows = 0, 0
		cases := []attentionCase[W]{newAttentionCase[W](t, random, s)}
		for range random.IntN(5) {
			s.keys = random.IntN(pick(random, 3, 40, 300))
			s.queries = min(pick(random, 0, 1, 1, 3, 20), s.keys)
			if !s.causal && s.window == 0 && s.keys == 0 {
				s.queries = 2
			}
			c := newAttentionCase[W](t, random, s)
			c.o = cases[0].o
			cases = append(cases, c)
		}
		random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
		checkBatch(t, random, pick(random, pools...), pick(random, 1, 3, 16, 16, 24, 128, 200), cases)
	}
}

// checkBatch scatters the cases over shuffled pages, with NaN in the rows that none of them has.
func checkBatch[W nn.Weight](t *testing.T, random *rand.Rand, pool *nn.Pool, pageRows int, cases []attentionCase[W]) {
	all, pages := cases[0].attentionShape, 1
	all.queries = 0
	for _, c := range cases {
		all.queries, pages = all.queries+c.queries, pages+(c.keys+pageRows-1)/pageRows
	}
	q := randomMatrix[float32](t, random, all.queries, cases[0].q.Cols)
	k, v := randomMatrix[W](t, random, pages*pageRows, cases[0].k.Cols), randomMatrix[W](t, random, pages*pageRows, cases[0].v.Cols)
	fillWithNaN(k.Data)
	fillWithNaN(v.Data)
	var batch []nn.Sequence
	var results, logSums []float32
	free, firstRow := random.Perm(pages), 0
	for _, c := range cases {
		s := nn.Sequence{Queries: c.queries, Keys: c.keys}
		for first := 0; first < c.keys; first, free = first+pageRows, free[1:] {
			if first+pageRows <= c.firstSeen(0) {
				s.Pages = append(s.Pages, -1)
				continue
			}
			s.Pages = append(s.Pages, int32(free[0]))
			for j := first; j < min(first+pageRows, c.keys); j++ {
				copy(k.Row(free[0]*pageRows+j-first), c.k.Row(j))
				copy(v.Row(free[0]*pageRows+j-first), c.v.Row(j))
			}
		}
		for i := range c.queries {
			copy(q.Row(firstRow+i), c.q.Row(i))
		}
		s.Pages = kt.Guarded(t, s.Pages, true)
		gathered, size := c.run(t, nil), c.queries*c.heads*c.valueDim
		batch, firstRow = append(batch, s), firstRow+c.queries
		results, logSums = append(results, gathered[:size]...), append(logSums, gathered[size:]...)
	}
	kt.OnEveryTier(func() {
		got := all.outputs(t, cases[0].o, func(dst matrix, o nn.AttentionOptions) { nn.AttentionBatch(pool, dst, q, k, v, pageRows, batch, o) })
		kt.Equal(t, fmt.Sprintf("%+v in pages of %d on %v", all, pageRows, hilo.ActiveTier()), got, slices.Concat(results, logSums))
	})
}

// More sequences than are planned at a time, which all share their pages. The last page is cut short.
func TestAttentionBatchSharesPages(t *testing.T) {
	random, sequences := kt.Random(), 700
	c := newAttentionCase[float32](t, random, attentionShape{queries: sequences, keys: 21, heads: 1, dim: 16})
	batch := slices.Repeat([]nn.Sequence{{Queries: 1, Keys: 21, Pages: []int32{0, 1, 2, 99}}}, sequences)
	pool := newPool(t, 3)
	got := c.outputs(t, c.o, func(dst matrix, o nn.AttentionOptions) { nn.AttentionBatch(pool, dst, c.q, c.k, c.v, 8, batch, o) })
	kt.Equal(t, "the batch", got, c.run(t, nil))
}

func TestAttentionBatchMisuse(t *testing.T) {
	dst, q, k := zeros(3, 8), zeros(3, 8), zeros(10, 8)
	dst.Data[0] = 7
	good, causal := nn.Sequence{Queries: 1, Keys: 4, Pages: []int32{0}}, nn.AttentionOptions{Heads: 2, Causal: true}
	for words, s := range map[string]nn.Sequence{
		"batch[1].Pages[1] is 3":     {Queries: 2, Keys: 5, Pages: []int32{0, 3}},
		"batch[1].Pages[0] is -1":    {Queries: 2, Keys: 5, Pages: []int32{-1, 1}},
		"batch[1].Pages[1] is 2":     {Queries: 2, Keys: 7, Pages: []int32{0, 2}},
		"1 pages of 4 rows for 5":    {Queries: 2, Keys: 5, Pages: []int32{0}},
		"add up to 2 but q has 3":    good,
		"more than q's 3 rows":       {Queries: 3, Keys: 4, Pages: []int32{0}},
		"has 2 queries and 1 keys":   {Queries: 2, Keys: 1, Pages: []int32{0}},
		"has -1 queries":             {Queries: -1},
		"has 0 pages of 4 rows for ": {Queries: 2, Keys: math.MaxInt},
		"overlaps Pages":             {Queries: 2, Keys: 2, Pages: hilo.View[int32](dst.Data[1:2])},
	} {
		kt.Panics(t, func() { nn.AttentionBatch(nil, dst, q, k, k, 4, []nn.Sequence{good, s}, causal) }, "nn.AttentionBatch", words)
	}
	batch := []nn.Sequence{good, good, good}
	kt.Panics(t, func() { nn.AttentionBatch(nil, dst, q, k, k, 0, batch, causal) }, "nn.AttentionBatch", "pageRows is 0")
	for _, o := range []nn.AttentionOptions{{Heads: 1, Mask: zeros(1, 10)}, {Heads: 1, HeadMasks: []matrix{zeros(1, 10)}}} {
		kt.Panics(t, func() { nn.AttentionBatch(nil, dst, q, k, k, 4, batch, o) }, "nn.AttentionBatch", "must be unset")
	}
	banded, short := nn.AttentionOptions{Heads: 2, Window: 2}, []nn.Sequence{{Queries: 3, Keys: 2, Pages: []int32{0}}}
	kt.Panics(t, func() { nn.AttentionBatch(nil, dst, q, k, k, 4, short, banded) }, "nn.AttentionBatch", "has 3 queries and 2 keys")
	if dst.Data[0] != 7 {
		t.Error("a call that panicked wrote to dst")
	}
}
