package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// This file takes attention's products with the tile kernel, on a packed copy of one head of a block.

const (
	dimsPerCall = 8 * product.GroupCols // bounds a call into assembly on a block of keys
	valuePanel  = keyBlock * layout.Panel
)

type packing[W Weight] struct {
	packedKeys, packedValues []float32
	gathered                 []W // a panel of keys that don't lie in a row
	wideScores               []float64
}

func (r *taskRows[W]) packedElements() int {
	dim := layout.RoundUp(r.dim, layout.Panel)
	return r.stepElements() + (dim+r.paddedValues+weighedRows+2*layout.TileRows)*keyBlock + layout.Panel*dimsPerCall + r.paddedValues + r.count*dim
}

func (s *keyStep[W]) startPacked(scratch []float32) {
	s.queryStride = layout.RoundUp(s.dim, layout.Panel)
	s.packedKeys, s.packedValues = layout.Carve(&scratch, keyBlock*s.queryStride), layout.Carve(&scratch, keyBlock*s.paddedValues)
	s.scores, s.wideScores = layout.Carve(&scratch, weighedRows*keyBlock), hilo.View[float64](layout.Carve(&scratch, 2*layout.TileRows*keyBlock))
	s.gathered = hilo.View[W](layout.Carve(&scratch, layout.Panel*dimsPerCall))
	s.chains, s.scaledQueries = layout.Carve(&scratch, s.paddedValues), scratch
}

// attendPacked takes the rows of the task's head h.
func (s *keyStep[W]) attendPacked(h int) {
	firstRow, endRow := h*s.perHead, (h+1)*s.perHead
	s.packKeys(s.k.Data[(s.firstHead+h)*s.dim:])
	s.packValues(s.v.Data[(s.firstHead+h)*s.valueDim:])
	careful := false
	for i := 0; i < len(s.packedValues) && !careful && !s.seeAll(firstRow, endRow-1, s.from, s.to); i += valuePanel {
		careful = !allFinite(s.packedValues[i:][s.from*layout.Panel : s.to*layout.Panel])
	}
	for first := firstRow; first < endRow; first += weighedRows {
		end := min(first+weighedRows, endRow)
		from, to := s.visibleToAny(first, end)
		if from >= to {
			continue
		}
		start, stop := wholePanels(from, to)
		for i := first; i < end; i += layout.TileRows {
			s.score(i, min(layout.TileRows, end-i), s.scores[(i-first)*keyBlock:])
		}
		s.capScores(s.scores, end-first, start, stop)
		for i, plain := first, s.seeAll(first, end-1, start, stop); i < end && !plain; i++ {
			s.maskScores(i, s.scores[(i-first)*keyBlock:], start, stop)
		}
		s.weigh(first, end, s.scores[start:], stop-start)
		for i := first; i < end && careful; i++ {
			s.addValuesCarefully(i, s.scores[(i-first)*keyBlock:])
		}
		for i := first; i < end && !careful; i += layout.TileRows {
			t := scalar.Tiles[float32]{Rows: min(layout.TileRows, end-i), Ending: scalar.Ending[float32]{Accumulate: true}}
			from, to := s.visibleToAny(i, i+t.Rows)
			s.addValues(&t, s.states[i*s.stateSize+layout.Panel:], s.scores[(i-first)*keyBlock:], from, to)
		}
	}
}

func (s *keyStep[W]) visibleToAny(firstRow, endRow int) (from, to int) {
	from, _ = s.visible(firstRow)
	_, to = s.visible(endRow - 1)
	return from, to
}

// adjacent counts the keys from one on, and before another, that follow each other in the cache.
func (s *keyStep[W]) adjacent(from, to int) int {
	if s.pageRows == 0 {
		return to - from
	}
	rows := s.cacheRows[from:to]
	for i, cacheRow := range rows {
		if cacheRow != rows[0]+i {
			return i
		}
	}
	return len(rows)
}

func (s *keyStep[W]) packKeys(k []W) {
	for j, _ := wholePanels(s.from, s.to); j < s.to; j += layout.Panel {
		panel, rows := s.packedKeys[j*s.dim:], s.cacheRows[j:min(j+layout.Panel, s.to)]
		if j >= s.from && s.adjacent(j, j+len(rows)) == len(rows) {
			product.PackPanel(panel, k[rows[0]*s.k.Stride:], len(rows), s.dim, s.k.Stride)
			continue
		}
		for d := 0; d < s.dim; d += dimsPerCall {
			cols := min(dimsPerCall, s.dim-d)
			for i, cacheRow := range rows {
				copy(s.gathered[i*cols:], k[cacheRow*s.k.Stride+d:][:cols])
			}
			product.PackPanel(panel[d*layout.Panel:], s.gathered, len(rows), cols, cols)
		}
	}
}

func (s *keyStep[W]) packValues(v []W) {
	clear(s.packedValues[s.valueDim/layout.Panel*valuePanel:])
	for j, rows := s.from, 0; j < s.to; j += rows {
		rows = s.adjacent(j, s.to)
		for d := 0; d < s.valueDim; d += dimsPerCall {
			product.PackRows(s.packedValues[d*keyBlock+j*layout.Panel:], v[s.cacheRows[j]*s.v.Stride+d:], rows, min(dimsPerCall, s.valueDim-d), s.v.Stride, valuePanel)
		}
	}
}

// score takes one tile of rows.
func (s *keyStep[W]) score(first, rows int, scores []float32) {
	for i := first; i < first+rows && s.masked; i++ {
		s.prefetchMasks(i)
	}
	start, stop := wholePanels(s.visibleToAny(first, first+rows))
	keys, queries := s.packedKeys[start*s.dim:], s.scaledQueries[first*s.queryStride:]
	t := scalar.Tiles[float32]{
		Dst: scores[start:], A: queries, Rows: rows, Depth: s.dim, Panels: (stop - start) / layout.Panel, DstStride: keyBlock, AStride: s.queryStride,
		BStride: layout.Panel, PanelStride: s.dim * layout.Panel, GroupStride: s.dim * product.GroupCols,
	}
	if s.dim <= longestChain {
		product.Multiply(keys, &t)
		return
	}
	wide := s.wideScores[:rows*keyBlock]
	clear(wide)
	for d := 0; d < s.dim && stop > start; d += longestChain {
		t.A, t.Depth = queries[d:], min(longestChain, s.dim-d)
		product.Multiply(keys[d*layout.Panel:], &t)
		addWide(wide, wide, scores[:len(wide)], 1, 1)
	}
	hilo.Convert(scores[:len(wide)], wide)
}

// addValues adds some keys' weighted values to the sums of t's rows: a new chain if t accumulates, or else the same one.
func (s *keyStep[W]) addValues(t *scalar.Tiles[float32], sums, weights []float32, from, to int) {
	t.A, t.Depth, t.DstStride, t.AStride = weights[from:], to-from, s.stateSize, keyBlock
	t.BStride, t.PanelStride, t.GroupStride = layout.Panel, valuePanel, layout.Group*valuePanel
	for d := 0; d < s.paddedValues && from < to; d += dimsPerCall {
		if t.Dst, t.Panels = sums[d:], min(dimsPerCall, s.paddedValues-d)/layout.Panel; !t.Accumulate {
			t.Start = t.Dst
		}
		product.Multiply(s.packedValues[d*keyBlock+from*layout.Panel:], t)
	}
}

func (s *keyStep[W]) addValuesCarefully(i int, weights []float32) {
	scalar.Clear(s.chains)
	s.eachUnmasked(i, func(from, to int) { s.addValues(&scalar.Tiles[float32]{Rows: 1}, s.chains, weights, from, to) })
	s.addChain(i, s.chains)
}
