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
	bytesAhead      = 8 << 10
	longRow         = 1 << 10 // bytes. A whole panel of such rows would crowd a few sets of the first cache.
	mostKeysPerCall = 2 * layout.Panel
	mostKeysAhead   = 4 * layout.Panel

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
	return r.stepElements() + stageElements + widenedElements + 4*(keyBlock+mostKeysAhead) + r.count*(keyBlock+2*layout.HeadStride)
}

func (s *keyStep[W]) startDirect(scratch []float32) {
	s.cacheRows = s.cacheRows[:keyBlock+mostKeysAhead]
	s.stage, s.widened = layout.Carve(&scratch, stageElements), layout.Carve(&scratch, widenedElements)
	s.keyOffsets = carveInts(&scratch, keyBlock+mostKeysAhead)
	s.valueOffsets = carveInts(&scratch, keyBlock+mostKeysAhead)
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

// A reading is how a block of the cache is read.
type reading[W Weight] struct {
	k, v        []W // from the task's first head on
	start, stop int // the block's keys that are seen, in whole calls
	ahead       int // keys, from the one that is read to the one that is prefetched
}

// startReading prepares for a task that reads so many elements of each head in a row.
func (s *keyStep[W]) startReading(width int) reading[W] {
	size := int(unsafe.Sizeof(W(0)))
	r := reading[W]{k: s.K.Data[s.firstHead*s.dim:], v: s.V.Data[s.firstHead*s.valueDim+s.firstColumn:]}
	r.start, r.stop = wholeCalls(s.from, s.to)
	r.ahead = min(layout.RoundUp(layout.CeilDiv(bytesAhead, s.heads*width*size), keysPerCall()), mostKeysAhead)
	keyBytes, valueBytes := s.K.Stride*size, s.V.Stride*size
	rows := s.cacheRows[r.start : r.stop+r.ahead]
	keyOffsets, valueOffsets := s.keyOffsets[r.start:][:len(rows)], s.valueOffsets[r.start:][:len(rows)]
	for j, row := range rows {
		keyOffsets[j], valueOffsets[j] = row*keyBytes, row*valueBytes
	}
	return r
}

func (s *keyStep[W]) attendDirectly() {
	var r reading[W]
	if s.sharesHead {
		r = s.startReading(s.columns)
		copy(s.scores, s.sharedBlock())
	} else {
		r = s.startReading(s.dim)
		s.scoreDirectly(&r)
	}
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

// evenTile cuts a head's rows evenly into tiles of at most that many, and returns their height.
func (s *keyStep[W]) evenTile(most int) int {
	return layout.CeilDiv(s.perHead, layout.CeilDiv(s.perHead, most))
}

// scoreDirectly sets every row's scores. The last keys prefetch the first values, if this task will read them.
func (s *keyStep[W]) scoreDirectly(r *reading[W]) {
	p := scalar.CachePanel{Stage: s.stage, Widened: s.widened, Heads: s.heads, HeadRows: s.perHead, Dim: s.dim}
	p.RowBytes = s.heads * s.dim * int(unsafe.Sizeof(W(0)))
	tile := s.evenTile(layout.DirectRows)
	for j := r.start; j < r.stop; j += keysPerCall() {
		next, soon := r.k, j+r.ahead
		p.Offsets, p.Ahead = s.keyOffsets[j:], s.keyOffsets[soon:]
		if soon >= r.stop && !s.sharesHead {
			next, p.Ahead = r.v, s.valueOffsets[min(r.start+soon-r.stop, r.stop):]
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
	for j := s.from &^ (step - 1); j < s.to; j += step {
		from := max(j, s.from)
		p.Offsets, p.Keys = s.valueOffsets[from:], min(j+step, s.to)-from
		// A step that is part of a panel prefetches its part of a later one.
		soon, part := j/layout.Panel*layout.Panel+r.ahead, j%layout.Panel/tuning.Streams
		next := r.v
		p.Ahead = s.valueOffsets[soon+part:]
		if soon >= r.stop && !s.sharesHead {
			next, p.Ahead = r.k, s.keyOffsets[soon+part:]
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
			Scores: s.scores[i*keyBlock+from:], Vectors: s.chain(i), Offsets: s.valueOffsets[from:], Ahead: nowhere[:],
			Keys: to - from, Heads: 1, Rows: 1, Dim: s.columns, RowBytes: math.MaxInt,
		})
	})
}
