package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// maskWhere is 0 where a query attends to a key, and -Inf elsewhere.
func maskWhere(t *testing.T, queries, keys int, attends func(query, key int) bool) matrix {
	m := zeros(queries, keys)
	for i := range m.Data {
		if !attends(i/keys, i%keys) {
			m.Data[i] = -inf
		}
	}
	m.Data = kt.Guarded(t, m.Data, true)
	return m
}

// The windows lie within a run of 1024 keys, across two, and in the last of several.
func TestAttentionWindowHasTheBitsOfItsMask(t *testing.T) {
	shapes := []attentionShape{
		{queries: 20, keys: 1035, heads: 1, dim: 4, window: 5, sinks: true},
		{queries: 2, keys: 1100, heads: 2, kvHeads: 1, dim: 16, window: 9, causal: true},
	}
	if !testing.Short() {
		shapes = append(shapes, []attentionShape{
			{queries: 1200, keys: 1200, heads: 2, dim: 8, window: 65},
			{queries: 300, keys: 2200, heads: 6, kvHeads: 2, dim: 16, window: 1, softcap: 3},
			{queries: 130, keys: 3100, heads: 1, dim: 5, window: 1100},
			{queries: 500, keys: 2100, heads: 1, dim: 16, window: 200, causal: true},
			{queries: 1, keys: 4000, heads: 4, dim: 32, window: 300},
			{queries: 40, keys: 40, heads: 1, dim: 300, window: 7},
		}...)
	}
	random, pool := kt.Random(), newPool(t, 7)
	for _, s := range shapes {
		windowed := newAttentionCase[float32](t, random, s)
		masked := windowed
		masked.o.Window, masked.o.Causal = 0, false
		masked.o.Mask = maskWhere(t, s.queries, s.keys, func(i, j int) bool { return s.firstSeen(i) <= j && j < s.endSeen(i) })
		what := fmt.Sprintf("%+v", s)
		want := windowed.run(t, nil)
		kt.Equal(t, what+" on a pool", windowed.run(t, pool), want)
		kt.Equal(t, what+" as a mask", masked.run(t, nil), want)
		kt.Equal(t, what+" as a mask on a pool", masked.run(t, pool), want)
	}
}

func TestAttentionWindowWiderThanTheKeys(t *testing.T) {
	c := newAttentionCase[float32](t, kt.Random(), attentionShape{queries: 7, keys: 9, heads: 1, dim: 4})
	want := c.run(t, nil)
	for _, c.o.Window = range []int{9, math.MaxInt} {
		kt.Equal(t, fmt.Sprint("a window of ", c.o.Window), c.run(t, nil), want)
	}
}

// hideStretches masks long stretches of keys, which change every few queries.
func hideStretches(random *rand.Rand, m matrix) {
	for query := 0; query < m.Rows; {
		end := min(query+pick(random, 1, 5, 20), m.Rows)
		for key, hidden := 0, random.IntN(2) == 0; key < m.Cols; hidden = !hidden {
			stop := min(key+1+random.IntN(pick(random, 3, 100)), m.Cols)
			if hidden {
				stop = min(key+random.IntN(pick(random, 150, 400, 2000)), m.Cols)
				for i := query; i < end; i++ {
					for j := key; j < stop; j++ {
						m.Row(i)[j] = -inf
					}
				}
			}
			key = stop
		}
		query = end
	}
}

// What is skipped differs between a query alone and in company, so check holds its bits to be free of that too.
func TestAttentionSkipsMaskedStretches(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	shapes := []attentionShape{{queries: 9, keys: 400, heads: 2, kvHeads: 1, dim: 4, maskRows: 9, headMaskRows: 1}}
	for i := 0; i < 40 && !testing.Short(); i++ {
		s := randomShape(random)
		s.queries, s.keys = pick(random, 1, 3, 14, 30), 30+random.IntN(pick(random, 500, 3000))
		s.heads, s.dim, s.valueDim = min(s.heads, 3*s.kvHeads), pick(random, 5, 16), 0
		s.maskRows, s.headMaskRows = pick(random, 0, 1, s.queries, s.queries), pick(random, 0, 0, 1, s.queries)
		shapes = append(shapes, s)
	}
	for _, s := range shapes {
		c := newAttentionCase[float32](t, random, s)
		hideStretches(random, c.o.Mask)
		for _, m := range c.o.HeadMasks {
			hideStretches(random, m)
		}
		c.check(t, pool)
	}
}

// The masked keys start at a guard page, so a read would fault.
func TestAttentionNeverReadsMaskedBlocks(t *testing.T) {
	const dim, keys, seen = 16, 256, 128
	for _, queries := range []int{1, 9} {
		c := newAttentionCase[float32](t, kt.Random(), attentionShape{queries: queries, keys: keys, heads: 1, dim: dim})
		c.o.Mask = maskWhere(t, queries, keys, func(_, key int) bool { return key < seen })
		want := c.run(t, nil)
		for _, m := range []*matrix{&c.k, &c.v} {
			m.Data = unsafe.Slice(&kt.Guarded(t, m.Data[:seen*m.Stride], true)[0], len(m.Data))
		}
		kt.Equal(t, "the result", c.run(t, nil), want)
	}
}

// A NaN in a mask hides nothing, even among -Infs, and an unset one of HeadMasks neither.
func TestAttentionMasksThatHideNothing(t *testing.T) {
	const keys = 300
	ones := zeros(keys, 1)
	for i := range ones.Data {
		ones.Data[i] = 1
	}
	hidden := maskWhere(t, 1, keys, func(_, _ int) bool { return false })
	poisoned := maskWhere(t, 1, keys, func(_, _ int) bool { return false })
	poisoned.Data[200] = nan
	o := nn.AttentionOptions{Heads: 3, KVHeads: 1, HeadMasks: []matrix{hidden, poisoned, {}}}
	for head, want := range []float32{0, nan, 1} {
		got := result(1, func(dst []float32) {
			one := nn.AttentionOptions{Heads: 1, HeadMasks: o.HeadMasks[head : head+1], Mask: zeros(1, keys)}
			nn.Attention(nil, oneRow(dst), zeros(1, 1), ones, ones, one)
		})
		kt.Equal(t, fmt.Sprint("head ", head, " alone"), got, []float32{want})
	}
	got := result(3, func(dst []float32) { nn.Attention(nil, oneRow(dst), zeros(1, 3), ones, ones, o) })
	kt.Equal(t, "the heads together", got, []float32{0, nan, 1})
}

func TestAttentionWithAMaskAndNoKeys(t *testing.T) {
	dst := oneRow([]float32{7})
	nn.Attention(nil, dst, zeros(1, 1), zeros(0, 1), zeros(0, 1), nn.AttentionOptions{Heads: 1, Mask: zeros(1, 0)})
	kt.Equal(t, "the result", dst.Data, []float32{0})
}

func TestAttentionWithAMaskAllocatesNothing(t *testing.T) {
	x, dst, pool := zeros(140, 1), zeros(9, 1), newPool(t, 2)
	o := nn.AttentionOptions{Heads: 1, Mask: maskWhere(t, 9, 140, func(query, key int) bool { return key <= query })}
	kt.NoAllocation(t, func() { nn.Attention(pool, dst, rowsOf(x, 0, 9), x, x, o) })
}
