package attention

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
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

// isDirect reports whether the rows are few enough, and the heads of a size, for this file's kernels.
func (r *taskRows[W]) isDirect() bool {
	return r.perHead <= layout.TileRows && (r.dim|r.valueDim)%layout.Panel == 0 &&
		min(r.dim, r.valueDim) > 0 && max(r.dim, r.valueDim) <= pass.LongestChain && tier.Vectorized()
}

func (r *taskRows[W]) directElements() int {
	return r.stepElements() + 4*(keyBlock+mostKeysAhead) + r.count*(keyBlock+2*layout.HeadStride)
}

func (s *keyStep[W]) startDirect(scratch []float32) {
	s.keyOffsets = carveInts(&scratch, keyBlock+mostKeysAhead)
	s.valueOffsets = carveInts(&scratch, keyBlock+mostKeysAhead)
	s.scores = layout.Carve(&scratch, s.count*keyBlock)
	s.chains = layout.Carve(&scratch, s.count*layout.HeadStride)
	s.scaledQueries, s.queryStride = scratch, layout.HeadStride
}

// A reading is how a block of the cache is read.
type reading[W Weight] struct {
	k, v        []W // from the task's first head on
	start, stop int // the block's keys that are seen, in whole panels
	ahead       int // keys, from the one that is read to the one that is prefetched
}

func (s *keyStep[W]) attendDirectly() {
	size := int(unsafe.Sizeof(W(0)))
	r := reading[W]{k: s.K.Data[s.firstHead*s.dim:], v: s.V.Data[s.firstHead*s.valueDim:]}
	r.start, r.stop = wholePanels(s.from, s.to)
	r.ahead = min(layout.RoundUp(layout.CeilDiv(bytesAhead, s.heads*s.dim*size), layout.Panel), mostKeysAhead)
	keyBytes, valueBytes := s.K.Stride*size, s.V.Stride*size
	for j := r.start; j < r.stop+r.ahead; j++ {
		s.keyOffsets[j], s.valueOffsets[j] = s.cacheRows[j]*keyBytes, s.cacheRows[j]*valueBytes
	}

	s.scoreDirectly(&r)
	s.capScores(s.scores, s.count, r.start, r.stop)
	if !s.seeAll(0, s.perHead-1, r.start, r.stop) {
		s.maskScores(0, s.count, s.scores, r.start, r.stop)
	}
	for i := 0; i < s.count; i += weighedRows {
		s.weigh(i, min(i+weighedRows, s.count), s.scores[i*keyBlock+r.start:], r.stop-r.start)
	}
	s.sumDirectly(&r)

	someHidden := !s.seeAll(0, s.perHead-1, s.from, s.to)
	for i := range s.count {
		if someHidden && !allFinite(s.chain(i)) {
			s.redoChain(i, r.v[i/s.perHead*s.valueDim:])
		}
		s.addChain(i, s.chain(i))
	}
}

// scoreDirectly sets every row's scores. The last keys prefetch the first values.
func (s *keyStep[W]) scoreDirectly(r *reading[W]) {
	p := scalar.CachePanel{Vectors: s.scaledQueries, Heads: s.heads, Rows: s.perHead, Dim: s.dim}
	p.RowBytes = s.heads * s.dim * int(unsafe.Sizeof(W(0)))
	for j := r.start; j < r.stop; j += layout.Panel {
		p.Scores, p.Offsets = s.scores[j:], s.keyOffsets[j:]
		if soon := j + r.ahead; soon < r.stop {
			p.Ahead = s.keyOffsets[soon:]
			scoreKeys(r.k, r.k, &p)
		} else {
			p.Ahead = s.valueOffsets[min(r.start+soon-r.stop, r.stop):]
			scoreKeys(r.k, r.v, &p)
		}
	}
}

// sumDirectly sets every row's chain. The last values prefetch the next block's keys.
func (s *keyStep[W]) sumDirectly(r *reading[W]) {
	for i := range s.count {
		clear(s.chain(i))
	}
	p := scalar.CachePanel{Vectors: s.chains, Heads: s.heads, Rows: s.perHead, Dim: s.valueDim}
	p.RowBytes = s.heads * s.valueDim * int(unsafe.Sizeof(W(0)))
	step := layout.Panel
	if p.RowBytes >= longRow {
		step = tuning.Streams * min(s.perHead, 2)
	}
	for j := s.from / step * step; j < s.to; j += step {
		from := max(j, s.from)
		p.Scores, p.Offsets, p.Keys = s.scores[from:], s.valueOffsets[from:], min(j+step, s.to)-from
		// A step that is part of a panel prefetches its part of a later one.
		soon, part := j/layout.Panel*layout.Panel+r.ahead, j%layout.Panel/tuning.Streams
		if soon < r.stop {
			p.Ahead = s.valueOffsets[soon+part:]
			sumValues(r.v, r.v, &p)
		} else {
			p.Ahead = s.keyOffsets[soon+part:]
			sumValues(r.v, r.k, &p)
		}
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
