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
	mostDirectRows  = 2 * layout.TileRows // for each head. With more, packing the cache pays.
	widestStretch   = 4096                // elements of a cache's row, which bounds a call into assembly
	longRow         = 1 << 10             // bytes. A whole panel of such rows would crowd a few sets of the first cache.
	mostKeysPerCall = 2 * layout.Panel

	stageElements   = 2 * layout.Panel * mostKeysPerCall
	widenedElements = layout.Panel * layout.Panel
)

// readsDirectly reports whether so many rows for each head are few enough, and the heads of a size, for this file's kernels.
func (c *Call[W]) readsDirectly(rows int) bool {
	return rows <= mostDirectRows && suitsKernels(c.dim) && suitsKernels(c.valueDim)
}

// suitsKernels reports whether attention's own assembly takes heads of that size.
func suitsKernels(dim int) bool {
	return dim > 0 && dim%layout.Panel == 0 && dim <= pass.LongestChain && tier.Vectorized()
}

func (r *taskRows[W]) isDirect() bool { return r.readsDirectly(r.perHead) }

func (r *taskRows[W]) directElements() int {
	return r.stepElements() + stageElements + widenedElements + readingElements + r.count*(keyBlock+2*layout.HeadStride)
}

func (s *keyStep[W]) startDirect(scratch []float32) {
	s.cacheRows = s.cacheRows[:listedRows]
	s.stage, s.widened = layout.Carve(&scratch, stageElements), layout.Carve(&scratch, widenedElements)
	s.carveLists(&scratch)
	s.scores = layout.Carve(&scratch, s.count*keyBlock)
	s.chains = layout.Carve(&scratch, s.count*layout.HeadStride)
	s.scaledQueries, s.queryStride = scratch, layout.HeadStride
}

// keysPerCall is how many keys scoreKeys takes. On x86 they fill two registers, so that two chains of fmas take turns.
func keysPerCall() int {
	if tier.Active.Has(tier.AVX512) {
		return mostKeysPerCall
	}
	return layout.Panel
}

// wholeCalls widens a stretch of keys to multiples of keysPerCall.
func wholeCalls(from, to int) (start, stop int) {
	n := keysPerCall()
	return from &^ (n - 1), (to + n - 1) &^ (n - 1)
}

func (s *keyStep[W]) attendDirectly() {
	var r reading[W]
	if s.sharing == sharesHead {
		r = s.startReading(s.columns)
		copy(s.scores, s.sharedBlock())
	} else {
		r = s.startReading(s.dim)
		s.scoreDirectly(&r)
	}
	s.hideUnseen(&r)
	s.weighAndSum(&r)
	for i := range s.count {
		s.addChain(i, s.chain(i))
	}
}

func (s *keyStep[W]) hideUnseen(r *reading[W]) {
	if !s.seeAll(0, s.perHead-1, r.start, r.stop) {
		s.maskScores(0, s.count, s.scores, r.start, r.stop)
	}
}

// weighAndSum takes the rows from their scores to their chains.
func (s *keyStep[W]) weighAndSum(r *reading[W]) {
	for i := 0; i < s.count; i += weighedRows {
		s.weigh(i, min(i+weighedRows, s.count), s.scores[i*keyBlock+r.start:], r.stop-r.start)
	}
	s.sumDirectly(r)
	if s.seeAll(0, s.perHead-1, s.from, s.to) {
		return
	}
	for i := range s.count {
		if !allFinite(s.chain(i)) {
			s.redoChain(i, r.v[i/s.perHead*s.valueDim:])
		}
	}
}

// evenTile cuts a head's rows evenly into tiles of at most that many, and returns their height.
func (s *keyStep[W]) evenTile(most int) int {
	return layout.CeilDiv(s.perHead, layout.CeilDiv(s.perHead, most))
}

// scoreDirectly sets every row's scores. The last keys prefetch the first values, if this task will read them.
func (s *keyStep[W]) scoreDirectly(r *reading[W]) {
	p := scalar.CachePanel{Stage: s.stage, Widened: s.widened, Heads: s.heads, HeadRows: s.perHead, Dim: s.dim}
	p.RowBytes = s.heads * s.dim * int(unsafe.Sizeof(W(0)))
	tile := s.evenTile(layout.DirectRows)
	s.prefetchFirst(r.k, s.keyRows.inOrder[r.start:][:r.lead], p.RowBytes)
	for j := r.start; j < r.stop; j += keysPerCall() {
		next, soon := r.k, j+r.lead
		p.Offsets, p.Ahead = s.keyRows.inOrder[j:], s.keyRows.inStreams[soon:]
		if soon >= r.stop && s.sharing == alone {
			next, p.Ahead = r.v, s.valueRows.inStreams[r.start+soon-r.stop:]
		}
		for i := 0; i < s.perHead; i += tile {
			p.Scores, p.Vectors, p.Rows = s.scores[i*keyBlock+j:], s.scaledQueries[i*layout.HeadStride:], min(tile, s.perHead-i)
			scoreKeys(r.k, next, &p)
		}
	}
	s.capScores(s.scores, s.count, r.start, r.stop)
}

// valuesPerCall is a power of two. Each call loads and stores the sums, which shows unless a register is a whole cache line.
func (s *keyStep[W]) valuesPerCall(rowBytes int) int {
	switch {
	case rowBytes < longRow, s.perHead > 2 && !tier.Active.Has(tier.AVX512):
		return layout.Panel
	case s.perHead == 1 && tier.Active.Has(tier.AVX512):
		return tuning.Streams
	}
	return 2 * tuning.Streams
}

// sumDirectly sets every row's chain. The last values prefetch the next block's keys, if this task will read them.
func (s *keyStep[W]) sumDirectly(r *reading[W]) {
	for i := range s.count {
		clear(s.chain(i))
	}
	p := scalar.CachePanel{Widened: s.widened, Heads: s.heads, HeadRows: s.perHead, Dim: s.columns}
	p.RowBytes = s.heads * s.columns * int(unsafe.Sizeof(W(0)))
	step, tile := s.valuesPerCall(p.RowBytes), s.evenTile(layout.DirectRows)
	s.prefetchFirst(r.v, s.valueRows.inOrder[r.start:][:r.lead], p.RowBytes)
	for j := s.from &^ (step - 1); j < s.to; j += step {
		from := max(j, s.from)
		p.Offsets, p.Keys = s.valueRows.inOrder[from:], min(j+step, s.to)-from
		next, soon := r.v, j+r.lead
		p.Ahead = s.valueRows.inStreams[soon:]
		if soon >= r.stop && s.sharing == alone {
			next, p.Ahead = r.k, s.keyRows.inStreams[soon:]
		}
		for i := 0; i < s.perHead; i += tile {
			p.Scores, p.Vectors, p.Rows = s.scores[i*keyBlock+from:], s.chains[i*layout.HeadStride:], min(tile, s.perHead-i)
			sumValues(r.v, next, &p)
		}
	}
}

func (s *keyStep[W]) chain(i int) []float32 { return s.chains[i*layout.HeadStride:][:s.columns] }

// redoChain leaves out the keys that row i doesn't attend to.
func (s *keyStep[W]) redoChain(i int, v []W) {
	clear(s.chain(i))
	s.eachUnmasked(i, func(from, to int) {
		var nowhere [layout.Panel]int
		sumValues(v, v, &scalar.CachePanel{
			Scores: s.scores[i*keyBlock+from:], Vectors: s.chain(i), Offsets: s.valueRows.inOrder[from:], Ahead: nowhere[:],
			Keys: to - from, Heads: 1, Rows: 1, Dim: s.columns, RowBytes: math.MaxInt,
		})
	})
}
