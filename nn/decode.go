package nn

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// This file takes attention's products for a few queries, which are bound by memory.
// It reads the cache where it lies, a panel of keys at a time across all the task's heads.

const (
	widestStretch = 4096 // elements of a cache's row, which bounds a call into assembly
	bytesAhead    = 8 << 10
	longRow       = 1 << 10 // bytes. A whole panel of such rows would crowd a few sets of the first cache.
	mostKeysAhead = 4 * layout.Panel
)

func (r *taskRows[W]) isDirect() bool {
	return r.perHead <= layout.TileRows && (r.dim|r.valueDim)%layout.Panel == 0 &&
		min(r.dim, r.valueDim) > 0 && max(r.dim, r.valueDim) <= longestChain && tier.Vectorized()
}

func (r *taskRows[W]) directElements() int {
	return r.stepElements() + 4*(keyBlock+mostKeysAhead) + r.count*(keyBlock+2*layout.HeadStride)
}

func (s *keyStep[W]) startDirect(scratch []float32) {
	s.keyOffsets, s.valueOffsets = carveInts(&scratch, keyBlock+mostKeysAhead), carveInts(&scratch, keyBlock+mostKeysAhead)
	s.scores, s.chains = layout.Carve(&scratch, s.count*keyBlock), layout.Carve(&scratch, s.count*layout.HeadStride)
	s.scaledQueries, s.queryStride = scratch, layout.HeadStride
}

func (s *keyStep[W]) attendDirectly() {
	size := int(unsafe.Sizeof(s.k.Data[0]))
	start, stop := wholePanels(s.from, s.to)
	ahead := min(layout.RoundUp(layout.CeilDiv(bytesAhead, s.heads*s.dim*size), layout.Panel), mostKeysAhead)
	for j, keyBytes, valueBytes := start, s.k.Stride*size, s.v.Stride*size; j < stop+ahead; j++ {
		s.keyOffsets[j], s.valueOffsets[j] = s.cacheRows[j]*keyBytes, s.cacheRows[j]*valueBytes
	}
	k, v := s.k.Data[s.firstHead*s.dim:], s.v.Data[s.firstHead*s.valueDim:]

	// The last keys prefetch the first values, and the last values the next block's keys.
	p := scalar.CachePanel{Vectors: s.scaledQueries, Heads: s.heads, Rows: s.perHead, Dim: s.dim, RowBytes: s.heads * s.dim * size}
	for j := start; j < stop; j += layout.Panel {
		if p.Scores, p.Offsets = s.scores[j:], s.keyOffsets[j:]; j+ahead < stop {
			p.Ahead = s.keyOffsets[j+ahead:]
			scoreKeys(k, k, &p)
		} else {
			p.Ahead = s.valueOffsets[min(start+j+ahead-stop, stop):]
			scoreKeys(k, v, &p)
		}
	}
	s.capScores(s.scores, s.count, start, stop)
	for i, plain := 0, s.seeAll(0, s.perHead-1, start, stop); i < s.count && !plain; i++ {
		s.maskScores(i, s.scores[i*keyBlock:], start, stop)
	}
	for i := 0; i < s.count; i += weighedRows {
		s.weigh(i, min(i+weighedRows, s.count), s.scores[i*keyBlock+start:], stop-start)
	}
	for i := range s.count {
		clear(s.chain(i))
	}
	p.Vectors, p.Dim, p.RowBytes = s.chains, s.valueDim, s.heads*s.valueDim*size
	step := layout.Panel
	if p.RowBytes >= longRow {
		step = tuning.Streams * min(s.perHead, 2)
	}
	for j := s.from / step * step; j < s.to; j += step {
		from, soon, quarter := max(j, s.from), j/layout.Panel*layout.Panel+ahead, j%layout.Panel/tuning.Streams
		if p.Scores, p.Offsets, p.Keys = s.scores[from:], s.valueOffsets[from:], min(j+step, s.to)-from; soon < stop {
			p.Ahead = s.valueOffsets[soon+quarter:]
			sumValues(v, v, &p)
		} else {
			p.Ahead = s.keyOffsets[soon+quarter:]
			sumValues(v, k, &p)
		}
	}
	for i, plain := 0, s.seeAll(0, s.perHead-1, s.from, s.to); i < s.count; i++ {
		if !plain && !allFinite(s.chain(i)) {
			s.redoChain(i, v[i/s.perHead*s.valueDim:])
		}
		s.addChain(i, s.chain(i))
	}
}

func (s *keyStep[W]) chain(i int) []float32 { return s.chains[i*layout.HeadStride:][:s.valueDim] }

// redoChain leaves out the keys that row i doesn't attend to.
func (s *keyStep[W]) redoChain(i int, v []W) {
	clear(s.chain(i))
	s.eachUnmasked(i, func(from, to int) {
		var nowhere [layout.Panel]int
		sumValues(v, v, &scalar.CachePanel{
			Scores: s.scores[i*keyBlock+from:], Vectors: s.chain(i), Offsets: s.valueOffsets[from:], Ahead: nowhere[:],
			Keys: to - from, Heads: 1, Rows: 1, Dim: s.valueDim, RowBytes: math.MaxInt,
		})
	})
}
