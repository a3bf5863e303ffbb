package attention

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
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
	scoring, summing         scalar.Tiles[float32] // kept, since filling them in for each tile would show
}

func (r *taskRows[W]) packedElements() int {
	dim := layout.RoundUp(r.dim, layout.Panel)
	perKey := dim + r.paddedValues + weighedRows + 2*layout.TileRows
	return r.stepElements() + perKey*keyBlock + layout.Panel*dimsPerCall + r.paddedValues + 4*layout.Panel + r.count*dim
}

func (s *keyStep[W]) startPacked(scratch []float32) {
	s.queryStride = layout.RoundUp(s.dim, layout.Panel)
	s.packedKeys = layout.Carve(&scratch, keyBlock*s.queryStride)
	s.packedValues = layout.Carve(&scratch, keyBlock*s.paddedValues)
	s.scores = layout.Carve(&scratch, weighedRows*keyBlock)
	s.wideScores = hilo.View[float64](layout.Carve(&scratch, 2*layout.TileRows*keyBlock))
	s.gathered = hilo.View[W](layout.Carve(&scratch, layout.Panel*dimsPerCall))
	s.chains = layout.Carve(&scratch, s.paddedValues)
	s.scoring = scalar.Tiles[float32]{
		RowStarts: carveRowStarts(&scratch, s.queryStride), DstStride: keyBlock,
		BStride: layout.Panel, PanelStride: s.dim * layout.Panel, GroupStride: s.dim * product.GroupCols,
	}
	s.summing = scalar.Tiles[float32]{
		RowStarts: carveRowStarts(&scratch, keyBlock), DstStride: s.stateSize,
		BStride: layout.Panel, PanelStride: valuePanel, GroupStride: layout.Group * valuePanel,
	}
	s.scaledQueries = scratch
}

// carveRowStarts returns the table for a tile whose rows are that far apart.
func carveRowStarts(scratch *[]float32, stride int) []int {
	starts := carveInts(scratch, layout.Panel)[:layout.TileRows]
	for i := range starts {
		starts[i] = i * stride
	}
	return starts
}

// attendPacked takes the rows of the task's head h.
func (s *keyStep[W]) attendPacked(h int) {
	firstRow, endRow := h*s.perHead, (h+1)*s.perHead
	s.packKeys(s.K.Data[(s.firstHead+h)*s.dim:])
	s.packValues(s.V.Data[(s.firstHead+h)*s.valueDim:])
	// A weight of zero hides a key, unless it meets a value that isn't finite.
	careful := !s.seeAll(firstRow, endRow-1, s.from, s.to) && !s.valuesAreFinite()
	nextHead, nextRows := s.packedNext(h)
	for first := firstRow; first < endRow; first += weighedRows {
		end := min(first+weighedRows, endRow)
		share := nextRows[(first-firstRow)*len(nextRows)/s.perHead : (end-firstRow)*len(nextRows)/s.perHead]
		prefetchHeadOf(&s.K, nextHead, s.dim, share)
		weighed := s.scoreAndWeigh(first, end)
		prefetchHeadOf(&s.V, nextHead, s.valueDim, share)
		switch {
		case weighed && careful:
			s.addValuesCarefully(first, end)
		case weighed:
			s.addValuesByTiles(first, end)
		}
	}
}

// scoreAndWeigh leaves the weights of the rows from first to end in the scores, unless it reports that they attend to no key.
func (s *keyStep[W]) scoreAndWeigh(first, end int) bool {
	from, to := s.attendedByAny(first, end)
	if from >= to {
		return false
	}
	start, stop := wholePanels(from, to)
	for i := first; i < end; i += layout.TileRows {
		s.score(i, min(layout.TileRows, end-i), s.scores[(i-first)*keyBlock:])
	}
	s.capScores(s.scores, end-first, start, stop)
	if !s.seeAll(first, end-1, start, stop) {
		s.maskScores(first, end, s.scores, start, stop)
	}
	s.weigh(first, end, s.scores[start:], stop-start)
	return true
}

// packedNext returns the head and the rows of the cache that are packed after head h. A head's piece of a row is too short for
// the CPU to follow, so packing would wait for each. They are prefetched a few at a time instead, between the products.
func (s *keyStep[W]) packedNext(h int) (head int, rows []int) {
	switch {
	case s.Keys <= keyBlock: // So short a text is still in the CPU's caches.
		return 0, nil
	case h+1 < s.heads:
		return s.firstHead + h + 1, s.cacheRows[s.from:s.to]
	}
	end := min(s.spanEnd-s.firstKey, 2*keyBlock)
	return s.firstHead, s.cacheRows[min(keyBlock, end):end]
}

func prefetchHeadOf[W Weight](m *hilo.Matrix[W], head, width int, rows []int) {
	if len(rows) > 0 {
		size := int(unsafe.Sizeof(W(0)))
		prefetchHead(rows, hilo.View[byte](m.Data[head*width:]), m.Stride*size, min(width, pass.LongestChain)*size)
	}
}

func (s *keyStep[W]) valuesAreFinite() bool {
	for i := 0; i < len(s.packedValues); i += valuePanel {
		if !allFinite(s.packedValues[i:][s.from*layout.Panel : s.to*layout.Panel]) {
			return false
		}
	}
	return true
}

// adjacent counts the keys from one on, and before another, that follow each other in the cache.
func (s *keyStep[W]) adjacent(from, to int) int {
	if s.PageRows == 0 {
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
	if !suitsKernels(s.dim) {
		s.packKeysOfAnySize(k)
		return
	}
	var offsets [layout.Panel]int
	rowBytes := s.K.Stride * int(unsafe.Sizeof(W(0)))
	for j, _ := wholePanels(s.from, s.to); j < s.to; j += layout.Panel {
		for i := range offsets {
			offsets[i] = s.cacheRows[j+i] * rowBytes
		}
		packKeys(s.packedKeys[j*s.dim:], k, offsets[:], s.dim)
	}
}

func (s *keyStep[W]) packKeysOfAnySize(k []W) {
	for j, _ := wholePanels(s.from, s.to); j < s.to; j += layout.Panel {
		panel, rows := s.packedKeys[j*s.dim:], s.cacheRows[j:min(j+layout.Panel, s.to)]
		if j >= s.from && s.adjacent(j, j+len(rows)) == len(rows) {
			product.PackPanel(panel, k[rows[0]*s.K.Stride:], len(rows), s.dim, s.K.Stride)
			continue
		}
		for d := 0; d < s.dim; d += dimsPerCall {
			cols := min(dimsPerCall, s.dim-d)
			for i, cacheRow := range rows {
				copy(s.gathered[i*cols:], k[cacheRow*s.K.Stride+d:][:cols])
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
			dst, src := s.packedValues[d*keyBlock+j*layout.Panel:], v[s.cacheRows[j]*s.V.Stride+d:]
			product.PackRows(dst, src, rows, min(dimsPerCall, s.valueDim-d), s.V.Stride, valuePanel)
		}
	}
}

// score takes one tile of rows.
func (s *keyStep[W]) score(first, rows int, scores []float32) {
	from, to := s.attendedByAny(first, first+rows)
	if from >= to {
		return
	}
	for i := first; i < first+rows && s.Masked; i++ {
		s.prefetchMasks(i, from, to)
	}
	start, stop := wholePanels(from, to)
	keys, queries := s.packedKeys[start*s.dim:], s.scaledQueries[first*s.queryStride:]
	t := &s.scoring
	t.Dst, t.A = scores[start:], queries
	t.Rows, t.Depth, t.Panels = rows, s.dim, (stop-start)/layout.Panel
	if s.dim <= pass.LongestChain {
		product.Multiply(keys, t)
		return
	}
	wide := s.wideScores[:rows*keyBlock]
	clear(wide)
	for d := 0; d < s.dim; d += pass.LongestChain {
		t.A, t.Depth = queries[d:], min(pass.LongestChain, s.dim-d)
		product.Multiply(keys[d*layout.Panel:], t)
		pass.AddWide(wide, wide, scores[:len(wide)], 1, 1)
	}
	hilo.Convert(scores[:len(wide)], wide)
}

// addValues adds some keys' weighted values to the sums of a tile of rows.
// They are a new chain, or else they continue the one that is in the sums.
func (s *keyStep[W]) addValues(sums, weights []float32, rows, from, to int, newChain bool) {
	t := &s.summing
	t.A, t.Rows, t.Depth = weights[from:], rows, to-from
	t.Accumulate, t.Start = newChain, nil
	for d := 0; d < s.paddedValues && from < to; d += dimsPerCall {
		t.Dst, t.Panels = sums[d:], min(dimsPerCall, s.paddedValues-d)/layout.Panel
		if !newChain {
			t.Start = t.Dst
		}
		product.Multiply(s.packedValues[d*keyBlock+from*layout.Panel:], t)
	}
}

// addValuesByTiles takes the rows from first to end, whose weights are in the scores.
func (s *keyStep[W]) addValuesByTiles(first, end int) {
	for i := first; i < end; i += layout.TileRows {
		rows := min(layout.TileRows, end-i)
		from, to := s.attendedByAny(i, i+rows)
		s.addValues(s.states[i*s.stateSize+layout.Panel:], s.scores[(i-first)*keyBlock:], rows, from, to, true)
	}
}

// addValuesCarefully is addValuesByTiles, but skips the keys that a row doesn't attend to.
func (s *keyStep[W]) addValuesCarefully(first, end int) {
	for i := first; i < end; i++ {
		weights := s.scores[(i-first)*keyBlock:]
		scalar.Clear(s.chains)
		s.eachUnmasked(i, func(from, to int) { s.addValues(s.chains, weights, 1, from, to, false) })
		s.addChain(i, s.chains)
	}
}
