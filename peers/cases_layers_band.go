package main

import (
	"fmt"
	"math"

	"github.com/hilo/hilo/nn"
)

// bandReach is the keys on each side of a query in ModernBERT's local layers.
const bandReach = 64

func bandWorks(add addWork) {
	add("Attention in a band, 2048 tokens", func(b *bench) {
		a := newBand(b, 2048)
		b.hilo(a.on(nil))
		b.against(1, tiledByHand(b, a))
	})
	add("Attention in a band as a Mask, 2048 tokens", func(b *bench) {
		a := newBand(b, 2048)
		b.against(0.9, tiledByHand(b, a))
		a.o.Window, a.o.Mask = 0, bandMask(b, "mask", 2048, 2048, 0)
		b.hilo(a.on(nil))
	})
	add("Attention in a band, 8192 tokens", func(b *bench) {
		a := newBand(b, 8192)
		b.hilo(a.on(nil))
		b.against(0.9, b.ourselves("eight texts of 1024", func() {
			for first := 0; first < a.q.Rows; first += 1024 {
				a.part(first, first+1024, first, first+1024).on(nil)()
			}
		}))
	})
	add("Attention in a band, 512 tokens", func(b *bench) {
		a := newBand(b, 512)
		b.hilo(a.on(nil))
		bandMask(b, "mask", 512, 512, 0)
		b.against(layerTarget, b.torch(
			fmt.Sprintf("q, k, v = [split_heads(t, %d) for t in (q, k, v)]", headDim),
			"F.scaled_dot_product_attention(q, k, v, attn_mask=mask)"))
	})
	add("Attention in a band, 2048 tokens, two workers", func(b *bench) { b.againstOneWorker(newBand(b, 2048).on) })
}

func newBand(b *bench, tokens int) attention[float32] {
	a := newAttention[float32](b, tokens, tokens, heads, heads, headDim)
	a.o.Causal, a.o.Window = false, bandReach+1
	return a
}

// part is the same call on some queries and some keys.
func (a attention[W]) part(firstQuery, endQuery, firstKey, endKey int) attention[W] {
	a.dst, a.q = a.dst.Slice(firstQuery, endQuery, 0, a.dst.Cols), a.q.Slice(firstQuery, endQuery, 0, a.q.Cols)
	a.k, a.v = a.k.Slice(firstKey, endKey, 0, a.k.Cols), a.v.Slice(firstKey, endKey, 0, a.v.Cols)
	return a
}

// bandMask is for queries of which the first has ownKey as its own.
func bandMask(b *bench, name string, queries, keys, ownKey int) nn.Matrix[float32] {
	mask := zeros[float32](b, name, queries, keys)
	for i := range mask {
		if distance := i%keys - (i/keys + ownKey); max(distance, -distance) > bandReach {
			mask[i] = float32(math.Inf(-1))
		}
	}
	return matrix(mask, keys)
}

// tiledByHand gives each tile of queries the keys near it and a small mask. It is the best of three sizes of tile.
func tiledByHand(b *bench, a attention[float32]) peer {
	var ways []peer
	for _, tile := range []int{32, 64, 128} {
		mask := bandMask(b, fmt.Sprint("tile", tile), tile, tile+2*bandReach, bandReach)
		ways = append(ways, yardstick("tiles by hand", b.goPeer("", func() {
			for first := 0; first < a.q.Rows; first += tile {
				from, to := max(first-bandReach, 0), min(first+tile+bandReach, a.k.Rows)
				part, skipped := a.part(first, first+tile, from, to), from-(first-bandReach)
				part.o.Window, part.o.Mask = 0, mask.Slice(0, tile, skipped, skipped+to-from)
				part.on(nil)()
			}
		})))
	}
	return fastest(ways[0], ways[1:]...)
}
