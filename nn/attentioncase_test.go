package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// attentionShape describes a call. A zero valueDim means dim, and masks have that many rows.
type attentionShape struct {
	queries, keys, heads, kvHeads, dim, valueDim int
	window, maskRows, headMaskRows               int
	causal, sinks                                bool
	scale, softcap                               float32
}

// randomShape favours the sizes at which the code changes its way.
func randomShape(random *rand.Rand) attentionShape {
	s := attentionShape{
		keys: 1 + random.IntN(pick(random, 20, 150, 300, 2400/kt.Stride(2))), kvHeads: pick(random, 1, 1, 2, 3), dim: pick(random, 5, 16, 16, 32, 48),
		valueDim: pick(random, 0, 0, 16, 80, 7), causal: random.IntN(4) > 0, sinks: random.IntN(3) == 0,
		scale: pick[float32](random, 0, 0, -0.05), softcap: pick[float32](random, 0, 0, 2, 50),
	}
	s.queries, s.heads = min(pick(random, 1, 1, 2, 5, 15), s.keys), s.kvHeads*pick(random, 1, 1, 2, 3, 7)
	if s.keys > 300 {
		s.queries, s.heads = min(s.queries, 5), min(s.heads, 2*s.kvHeads)
	}
	if random.IntN(2) == 0 {
		s.window = 1 + random.IntN(s.keys+2)
	}
	s.maskRows, s.headMaskRows = pick(random, 0, 0, 1, s.queries), pick(random, 0, 0, 1, s.queries)
	return s
}

// attentionCase is the inputs of a call. Every row of the cache that no query may use holds NaN.
type attentionCase[W nn.Weight] struct {
	attentionShape
	q    matrix
	k, v nn.Matrix[W]
	o    nn.AttentionOptions
}

func newAttentionCase[W nn.Weight](t *testing.T, random *rand.Rand, s attentionShape) attentionCase[W] {
	c := attentionCase[W]{o: nn.AttentionOptions{Heads: s.heads, KVHeads: s.kvHeads, Causal: s.causal, Scale: s.scale, Window: s.window, Softcap: s.softcap}}
	s.kvHeads, s.valueDim = cmp.Or(s.kvHeads, s.heads), cmp.Or(s.valueDim, s.dim)
	c.attentionShape, c.q = s, randomMatrix[float32](t, random, s.queries, s.heads*s.dim)
	c.k, c.v = randomMatrix[W](t, random, s.keys, s.kvHeads*s.dim), randomMatrix[W](t, random, s.keys, s.kvHeads*s.valueDim)
	mask := func(rows, period int) matrix {
		m := randomMatrix[float32](t, random, rows, s.keys)
		for i := range rows {
			for j := range s.keys {
				if i == 3 || j == 2 || (i+j)%period == 0 { // Query 3 sees nothing, and nobody sees key 2.
					m.Row(i)[j] = -inf
				}
			}
		}
		return m
	}
	if s.maskRows > 0 {
		c.o.Mask = mask(s.maskRows, 5)
	}
	for h := 0; h < s.heads && s.headMaskRows > 0; h++ {
		c.o.HeadMasks = append(c.o.HeadMasks, mask(s.headMaskRows, 3+h))
	}
	if s.sinks {
		c.o.Sinks = kt.Guarded(t, kt.Ordinary[float32](random, s.heads), true)
	}
	for j := range s.keys {
		if j < c.firstSeen(0) || j == 2 && s.maskRows+s.headMaskRows > 0 {
			fillWithNaN(c.k.Row(j))
			fillWithNaN(c.v.Row(j))
		}
	}
	return c
}

func fillWithNaN[W nn.Weight](x []W) {
	for i := range x {
		x[i] = format.Round[W](math.NaN())
	}
}

func (s attentionShape) ownKey(query int) int { return s.keys - s.queries + query }

func (s attentionShape) endSeen(query int) int {
	switch {
	case s.causal:
		return s.ownKey(query) + 1
	case s.window > 0:
		return min(s.ownKey(query)+s.window, s.keys)
	}
	return s.keys
}

func (s attentionShape) firstSeen(query int) int {
	if s.window == 0 {
		return 0
	}
	return max(s.ownKey(query)-s.window+1, 0)
}

// outputs runs a call on guarded outputs. It returns the rows of dst, and then those of LogSumExp.
func (s attentionShape) outputs(t *testing.T, o nn.AttentionOptions, call func(dst matrix, o nn.AttentionOptions)) []float32 {
	random := kt.Random()
	var sums []float32
	results := written(t, randomMatrix[float32](t, random, s.queries, s.heads*s.valueDim), func(dst matrix) {
		sums = written(t, randomMatrix[float32](t, random, s.queries, s.heads), func(logSumExp matrix) {
			o.LogSumExp = logSumExp
			call(dst, o)
		})
	})
	return append(results, sums...)
}

func (c attentionCase[W]) run(t *testing.T, pool *nn.Pool) []float32 {
	return c.outputs(t, c.o, func(dst matrix, o nn.AttentionOptions) { nn.Attention(pool, dst, c.q, c.k, c.v, o) })
}

// alone is query i by itself, as when it is decoded.
func (c attentionCase[W]) alone(i int) attentionCase[W] {
	keys, headMasks := c.endSeen(i), c.o.HeadMasks
	cut := func(m matrix) matrix { return m.Slice(i%m.Rows, i%m.Rows+1, 0, keys) }
	if c.o.HeadMasks = nil; c.maskRows > 0 {
		c.o.Mask = cut(c.o.Mask)
	}
	for _, m := range headMasks {
		c.o.HeadMasks = append(c.o.HeadMasks, cut(m))
	}
	if c.window > 0 && !c.causal { // A lone query's own key is the last, and the keys after the window are gone.
		c.o.Window = keys - c.firstSeen(i)
	}
	c.queries, c.keys, c.q, c.k, c.v = 1, keys, rowsOf(c.q, i, i+1), rowsOf(c.k, 0, keys), rowsOf(c.v, 0, keys)
	return c
}

// definition gives the outputs in float64.
func (c attentionCase[W]) definition() []float64 {
	var results, logSums []float64
	for i := range c.queries {
		for h := range c.heads {
			shared, sums, total := h/(c.heads/c.kvHeads), make([]float64, c.valueDim), 0.0
			for j := c.firstSeen(i); j < c.endSeen(i); j++ {
				if weight := math.Exp(c.score(i, h, j, shared)); weight != 0 {
					total += weight
					for d, value := range c.v.Row(j)[shared*c.valueDim:][:c.valueDim] {
						sums[d] += weight * format.Float64(value)
					}
				}
			}
			if c.sinks {
				total += math.Exp(float64(c.o.Sinks[h]))
			}
			for _, sum := range sums {
				results = append(results, sum/cmp.Or(total, 1))
			}
			logSums = append(logSums, math.Log(total))
		}
	}
	return append(results, logSums...)
}

func (c attentionCase[W]) score(i, h, j, shared int) (score float64) {
	var mask float64
	if c.maskRows > 0 {
		mask += float64(c.o.Mask.Row(i % c.maskRows)[j])
	}
	if c.headMaskRows > 0 {
		mask += float64(c.o.HeadMasks[h].Row(i % c.headMaskRows)[j])
	}
	if math.IsInf(mask, -1) {
		return mask
	}
	query := c.q.Row(i)[h*c.dim:]
	for d, key := range c.k.Row(j)[shared*c.dim:][:c.dim] {
		score += float64(query[d]) * format.Float64(key)
	}
	if score *= cmp.Or(float64(c.scale), 1/math.Sqrt(float64(c.dim))); c.softcap > 0 {
		score = float64(c.softcap) * math.Tanh(score/float64(c.softcap))
	}
	return score + mask
}

// check holds the call to the definition, and to its own bits on every tier, with a pool and for each query alone.
func (c attentionCase[W]) check(t *testing.T, pool *nn.Pool) {
	what := fmt.Sprintf("%+v", c.attentionShape)
	got := kt.SameOnEveryTier(t, what, func() []float32 { return c.run(t, nil) })
	for i, want := range c.definition() {
		if float64(got[i]) != want && !(math.Abs(float64(got[i])-want) <= 3e-5*max(math.Abs(want), 3)) {
			t.Fatalf("element %d of %s is %v, want %v", i, what, got[i], want)
		}
	}
	kt.Equal(t, what+" with a pool", c.run(t, pool), got)
	width := c.heads * c.valueDim
	for i := range c.queries {
		alone := c.alone(i).run(t, pool)
		kt.Equal(t, fmt.Sprint("query ", i, " of ", what, " alone"), alone[:width], got[i*width:][:width])
		kt.Equal(t, fmt.Sprint("LogSumExp of query ", i, " of ", what, " alone"), alone[width:], got[c.queries*width+i*c.heads:][:c.heads])
	}
}
