package main

import (
	"github.com/weaviate/weaviate/adapters/repos/db/vector/hnsw/distancer/asm"

	"github.com/hilo/hilo/internal/tier"
)

func (b *bench) weaviateOnBytes(m metric, x, y []uint8) []peer {
	if m == dot {
		return []peer{b.goPeer("Weaviate", func() { sinkInt = int(asm.DotByteAVX256(x, y)) })}
	}
	return []peer{b.goPeer("Weaviate", func() { sinkInt = int(asm.L2ByteAVX256(x, y)) })}
}

func (b *bench) weaviateOnBits(x, y []uint64) []peer {
	best := b.goPeer("Weaviate", func() { sinkFloat = asm.HammingBitwiseAVX256(x, y) })
	if tier.Active.Has(tier.AVX512Count) {
		best = fastest(best, b.goPeer("Weaviate", func() { sinkFloat = asm.HammingBitwiseAVX512(x, y) }))
	}
	return []peer{best}
}
