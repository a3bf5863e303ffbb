package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{7, "serving", "Attention and serving", servingWorks}) }

const heads, headDim = 12, 64

func servingWorks(add addWork) {
	add("Attention causal 128", againstTorch[float32](128, 128, ""))
	add("Attention causal 2048", againstTorch[float32](2048, 2048, "Causal attention, 2048 tokens"))
	add("Attention one query, 2048 keys, float32", againstTorch[float32](1, 2048, ""))
	add("Attention one query, 2048 keys, Float16", againstTorch[hilo.Float16](1, 2048, ""))
	for _, group := range []int{1, 4} {
		add(fmt.Sprint("Attention one query, 256 MB of float32, groups of ", group), longCache[float32](group, 128, 1024, false))
	}
	for _, group := range []int{1, 4, 8} {
		add(fmt.Sprint("Attention one query, 256 MB of Float16, groups of ", group), longCache[hilo.Float16](group, 128, 1024, false))
		for _, dim := range []int{64, 128, 256} {
			name := fmt.Sprint("AttentionBatch one query, 256 MB of Float16 in pages, heads of ", dim, ", groups of ", group)
			add(name, longCache[hilo.Float16](group, dim, 1024, true))
		}
		name := fmt.Sprint("AttentionBatch one query, 256 MB of Float16 in pages, two heads of 128, groups of ", group)
		add(name, longCache[hilo.Float16](group, 128, 256, true))
		add(fmt.Sprint("AttentionBatch one query, 64 layers of 1024 keys, two workers, groups of ", group), manyLayers(group))
	}
	add("Attention one query, one KV head, two workers", sharedHead(16384, 0))
	add("Attention one query, one KV head, a window of 512, two workers", sharedHead(1000, 512))
	add("Attention window of 256 in 4096", withOption(4096, 5, func(_ *bench, o *nn.AttentionOptions) { o.Window = 256 }))
	add("Attention with Softcap", withOption(512, 1/1.4, func(_ *bench, o *nn.AttentionOptions) { o.Softcap = 50 }))
	add("Attention with HeadMasks", withOption(512, 1/1.2, func(b *bench, o *nn.AttentionOptions) {
		for h := range heads {
			o.HeadMasks = append(o.HeadMasks, matrix(input[float32](b, fmt.Sprint("mask", h), 512, 512), 512))
		}
	}))
	add("AttentionBatch 32 x 1024 keys, pages of 16", pagedBatch)
	add("TopP 0.9 of 152000", topP)
	add("Transpose 1024 x 1024 float32", transpose[float32])
	add("Transpose 1024 x 1024 Float16", transpose[hilo.Float16])
	add("GC wait in Attention causal 2048", func(b *bench) {
		b.gcWait(newAttention[float32](b, 2048, 2048, heads, heads, headDim).on(nil))
	})
}

// An attention is the arguments of a causal call.
type attention[W nn.Weight] struct {
	dst, q hilo.Matrix[float32]
	k, v   hilo.Matrix[W]
	o      nn.AttentionOptions
}

func newAttention[W nn.Weight](b *bench, queries, keys, heads, kvHeads, dim int) attention[W] {
	rows := func(name string) hilo.Matrix[float32] {
		return matrix(input[float32](b, name, queries, heads*dim), heads*dim)
	}
	cache := func(name string) hilo.Matrix[W] { return matrix(input[W](b, name, keys, kvHeads*dim), kvHeads*dim) }
	return attention[W]{rows("dst"), rows("q"), cache("k"), cache("v"), nn.AttentionOptions{Heads: heads, KVHeads: kvHeads, Causal: true}}
}

func (a attention[W]) on(pool *nn.Pool) func() {
	return func() { nn.Attention(pool, a.dst, a.q, a.k, a.v, a.o) }
}

// againstTorch gives torch each head's rows together, the layout that it is fastest on.
func againstTorch[W nn.Weight](queries, keys int, headline string) func(*bench) {
	return func(b *bench) {
		b.headline = headline
		b.hilo(newAttention[W](b, queries, keys, heads, heads, headDim).on(nil))
		b.against(1.2, b.torch(
			fmt.Sprintf("q, k, v = [split_heads(t, %d).to(k.dtype) for t in (q, k, v)]", headDim),
			fmt.Sprintf("causal = %d > 1", queries), // torch would show a lone query only the first key
			"F.scaled_dot_product_attention(q, k, v, is_causal=causal)"))
	}
}

// longCache is held to the slower of two limits: reading the cache, and widening and multiplying it.
func longCache[W nn.Weight](group, dim, width int, paged bool) func(*bench) {
	return func(b *bench) {
		const pageRows, bytes = 16, 256 << 20
		elements := bytes / len(hilo.View[byte](make([]W, 1)))
		keys, kvHeads := elements/(2*width), width/dim
		a := newAttention[W](b, 1, keys, group*kvHeads, kvHeads, dim)
		call := a.on(nil)
		if paged {
			batch := scatteredPages(1, keys, pageRows)
			call = func() { nn.AttentionBatch(nil, a.dst, a.q, a.k, a.v, pageRows, batch, a.o) }
		}
		b.hilo(call)
		memory, arithmetic := b.readBandwidth(input[W](b, "plain", elements), bytes), b.bare("peak_fma", group*elements)
		if elements*2 == bytes {
			arithmetic = b.bare(fmt.Sprint("widen_fma", group), elements)
		}
		b.against(0.85, yardstick("the slower of memory and arithmetic", peer{nanoseconds: func() (float64, error) {
			reading, errReading := memory.nanoseconds()
			multiplying, err := arithmetic.nanoseconds()
			return max(reading, multiplying), errors.Join(errReading, err)
		}}))
		b.against(noTarget, memory)
	}
}

// manyLayers is a step of decoding, with caches that come from memory and have only one run of keys each.
func manyLayers(group int) func(*bench) {
	return func(b *bench) {
		const layers, keys, pageRows, kvHeads = 64, 1024, 16, 8
		a, batch := newAttention[hilo.Float16](b, 1, layers*keys, group*kvHeads, kvHeads, 128), scatteredPages(layers, keys, pageRows)
		step := func(pool *nn.Pool) {
			for layer := range layers {
				nn.AttentionBatch(pool, a.dst, a.q, a.k, a.v, pageRows, batch[layer:][:1], a.o)
			}
		}
		pool := b.newPool(2)
		b.hilo(func() { step(pool) })
		b.against(noTarget, b.ourselves("one worker", func() { step(nil) }))
	}
}

// sharedHead has the heads of Gemma 3 1B.
func sharedHead(keys, window int) func(*bench) {
	return func(b *bench) {
		a, pool := newAttention[hilo.Float16](b, 1, keys, 4, 1, 256), nn.NewPool(2)
		a.o.Window = window
		b.cleanups, b.twoCores = append(b.cleanups, pool.Close), true
		b.hilo(a.on(pool))
		b.against(1.6, b.ourselves("one worker", a.on(nil)))
		for _, t := range b.timers {
			t.calls = 40 * 16384 / cmp.Or(window, keys) // long enough for the system to move a waking thread to its own core
		}
	}
}

// scatteredPages gives each sequence one query, and its pages at random.
func scatteredPages(sequences, keys, pageRows int) []nn.Sequence {
	batch := make([]nn.Sequence, sequences)
	for i, page := range rand.New(rand.NewPCG(1, 1)).Perm(sequences * keys / pageRows) {
		s := &batch[i%sequences]
		s.Queries, s.Keys, s.Pages = 1, keys, append(s.Pages, int32(page))
	}
	return batch
}

func withOption(tokens int, target float64, set func(*bench, *nn.AttentionOptions)) func(*bench) {
	return func(b *bench) {
		a := newAttention[float32](b, tokens, tokens, heads, heads, headDim)
		b.against(target, b.ourselves("the plain call", a.on(nil)))
		set(b, &a.o)
		b.hilo(a.on(nil))
	}
}

func pagedBatch(b *bench) {
	const sequences, keys, pageRows = 32, 1024, 16
	a := newAttention[hilo.Float16](b, sequences, sequences*keys, heads, heads/3, headDim)
	batch := scatteredPages(sequences, keys, pageRows)
	b.hilo(func() { nn.AttentionBatch(nil, a.dst, a.q, a.k, a.v, pageRows, batch, a.o) })
	b.against(1/1.15, b.ourselves("contiguous caches", func() {
		for i := range sequences {
			own := func(m hilo.Matrix[hilo.Float16]) hilo.Matrix[hilo.Float16] {
				return m.Slice(i*keys, (i+1)*keys, 0, m.Cols)
			}
			nn.Attention(nil, matrix(a.dst.Row(i), a.dst.Cols), matrix(a.q.Row(i), a.q.Cols), own(a.k), own(a.v), a.o)
		}
	}))
}

// topP has normal logits, spread so that just under 1,000 tokens make up 0.9.
func topP(b *bench) {
	const n = 152_000
	logits, x, indices := make([]float32, n), zeros[float32](b, "x", n), make([]int, n)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range logits {
		logits[i] = float32(random.NormFloat64())
	}
	for scale, taken := float32(3), n; taken > 1000; scale += 0.02 {
		nn.SoftmaxScaled(x, logits, scale)
		taken = nn.TopP(indices, x, 0.9)
	}
	b.hilo(func() { sinkInt = nn.TopP(indices, x, 0.9) })
	b.against(100, b.ourselves("ranking all", func() { sinkInt = nn.TopK(indices, x) }))
}

func transpose[T nn.Weight](b *bench) {
	const n = 1024
	dst, x := zeros[T](b, "dst", n, n), input[T](b, "x", n, n)
	b.hilo(func() { hilo.Transpose(matrix(dst, n), matrix(x, n)) })
	b.against(4, b.goPeer("plain Go", func() {
		for i := range n {
			for j, v := range x[i*n:][:n] {
				dst[j*n+i] = v
			}
		}
	}))
	b.against(1, b.torch("dst.copy_(x.T)"))
}
