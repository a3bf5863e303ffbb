package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// keyStep is a task's rows on one block of keys. This file has what lies between
// its two products. prompt.go and decode.go each take those, with the same bits.
type keyStep[W Weight] struct {
	taskRows[W]
	firstKey int
	from, to int // the block's keys that any of the rows sees

	scaledQueries  []float32
	queryStride    int
	scores, chains []float32 // Rows of scores are keyBlock apart. A chain is a row's sum of values in the block.
	states, maxima []float32
	joinedMasks    []float32
	cacheRows      []int // of the block's keys and a few more. A key that isn't seen has the nearest one's that is.
	places         []int // each row's query and head, since dividing for them is slow

	packing[W]
	keyOffsets, valueOffsets []int
}

// weighedRows is the most rows in one step of the softmax.
const weighedRows = 2 * layout.TileRows

// stepElements is the scratch that both kinds of step need.
func (r *taskRows[W]) stepElements() int {
	return keyBlock + 2*(keyBlock+mostKeysAhead) + 4*layout.RoundUp(r.count, layout.Panel)
}

func (s *keyStep[W]) start(scratch []float32) {
	s.joinedMasks, s.cacheRows = layout.Carve(&scratch, keyBlock), carveInts(&scratch, keyBlock+mostKeysAhead)
	s.places = carveInts(&scratch, 2*layout.RoundUp(s.count, layout.Panel))
	if s.isDirect() {
		s.startDirect(scratch)
	} else {
		s.startPacked(scratch)
	}
	s.eachRow(func(i, query, head int) {
		s.places[2*i], s.places[2*i+1] = query, head
		scaleBy(s.scaledQueries[i*s.queryStride:][:s.dim], dense.Row(&s.q, s.firstRow+query)[head*s.dim:][:s.dim], s.Scale)
	})
}

func carveInts(scratch *[]float32, n int) []int {
	return hilo.View[int](layout.Carve(scratch, 2*n))[:n]
}

func (s *keyStep[W]) attendRun(run int, state []float32) {
	s.states, s.maxima = layout.Carve(&state, s.count*s.stateSize), state[:s.count]
	scalar.Clear(s.states)
	scalar.Fill(s.maxima, math.Float32frombits(minusInf))
	first, end := s.span()
	for s.firstKey = max(run*keyRun, first/keyBlock*keyBlock); s.firstKey < min(end, (run+1)*keyRun); s.firstKey += keyBlock {
		s.from, s.to = max(first-s.firstKey, 0), min(end-s.firstKey, keyBlock)
		s.locate(min(end-s.firstKey, len(s.cacheRows)))
		if s.isDirect() {
			s.attendDirectly()
			continue
		}
		for head := range s.heads {
			s.attendPacked(head)
		}
	}
}

// locate fills cacheRows, given the end of the keys that are seen.
func (s *keyStep[W]) locate(end int) {
	for j := s.from; j < end; {
		cacheRow, stop := s.firstKey+j, end
		if s.pageRows > 0 {
			page, within := cacheRow/s.pageRows, cacheRow%s.pageRows
			cacheRow, stop = int(s.Pages[page])*s.pageRows+within, j+min(end-j, s.pageRows-within)
		}
		for rows, i := s.cacheRows[j:stop], 0; i < len(rows); i++ {
			rows[i] = cacheRow + i
		}
		j = stop
	}
	scalar.Fill(s.cacheRows[s.from/layout.Panel*layout.Panel:s.from], s.cacheRows[s.from])
	scalar.Fill(s.cacheRows[end:min(layout.RoundUp(end, layout.Panel)+mostKeysAhead, len(s.cacheRows))], s.cacheRows[end-1])
}

// place returns the query and the head of row i.
func (s *keyStep[W]) place(i int) (query, head int) { return s.places[2*i], s.places[2*i+1] }

// visible returns the block's keys that row i sees, masks aside.
func (s *keyStep[W]) visible(i int) (from, to int) {
	if s.queries == 1 || !s.Causal {
		return s.from, s.to
	}
	query, _ := s.place(i)
	first, end := s.seen(s.Sequence, query)
	return min(max(first-s.firstKey, s.from), s.to), min(max(end-s.firstKey, s.from), s.to)
}

// seeAll reports whether one head's rows, from first to last, all see those keys.
func (s *keyStep[W]) seeAll(first, last, from, to int) bool {
	_, earliestEnd := s.visible(first)
	latestStart, _ := s.visible(last)
	return !s.masked && latestStart <= from && earliestEnd >= to
}

// masks returns row i's masks from the block's start on. The first is nil only if both are.
func (s *keyStep[W]) masks(i int) (one, other []float32) {
	query, head := s.place(i)
	rowOf := func(m *Matrix[float32]) []float32 {
		if m.Rows == 0 {
			return nil
		}
		return m.Data[min(query, m.Rows-1)*max(m.Stride, m.Cols)+s.firstKey:]
	}
	if one = rowOf(&s.Mask); len(s.HeadMasks) > 0 {
		other = rowOf(&s.HeadMasks[head])
	}
	if one == nil {
		return other, nil
	}
	return one, other
}

// mask returns the sum of row i's masks, which holds for those keys until the next call, or nil.
func (s *keyStep[W]) mask(i, from, to int) []float32 {
	one, other := s.masks(i)
	if other == nil {
		return one
	}
	joinMasks(s.joinedMasks[from:to], one[from:to], other[from:to])
	return s.joinedMasks
}

// prefetchMasks pays because a row's part of a mask is too short for the CPU to notice.
func (s *keyStep[W]) prefetchMasks(i int) {
	one, other := s.masks(i)
	if one != nil {
		hilo.Prefetch(one[s.from:s.to])
	}
	if other != nil {
		hilo.Prefetch(other[s.from:s.to])
	}
}

// capScores applies Softcap to the keys from start to stop of that many rows.
func (s *keyStep[W]) capScores(scores []float32, rows, start, stop int) {
	if stop-start == keyBlock {
		rows, stop = 1, rows*keyBlock
	}
	for i := 0; i < rows && s.Softcap > 0; i++ {
		softcap(scores[i*keyBlock+start:i*keyBlock+stop], scores[i*keyBlock+start:i*keyBlock+stop], s.Softcap)
	}
}

// maskScores adds the masks to row i's scores, and puts -Inf for the keys from start to stop that it can't see.
func (s *keyStep[W]) maskScores(i int, scores []float32, start, stop int) {
	from, to := s.visible(i)
	from = min(max(from, start), stop)
	to = min(max(to, from), stop)
	if s.masked {
		if mask := s.mask(i, from, to); mask != nil {
			addMask(scores[from:to], scores[from:to], mask[from:to])
		}
	}
	hide(scores[start:from])
	hide(scores[to:stop])
}

func hide(scores []float32) { scalar.Fill(scores, math.Float32frombits(minusInf)) }

// weigh turns the scores of the rows from first to end into weights relative to each row's running maximum.
func (s *keyStep[W]) weigh(first, end int, scores []float32, width int) {
	var centers, drops [weighedRows]float32
	maxima := s.maxima[first:end]
	hilo.RowFMax(centers[:len(maxima)], Matrix[float32]{Rows: len(maxima), Cols: width, Stride: keyBlock, Data: scores})
	for i, old := range maxima {
		if centers[i] > old {
			if maxima[i] = centers[i]; old >= -math.MaxFloat32 { // Otherwise there is nothing to scale down.
				drops[i] = old - centers[i]
			}
		}
		centers[i] = centerOn(maxima[i])
	}
	if states := s.states[first*s.stateSize:]; s.valueDim <= layout.Piece {
		weigh(centers[:len(maxima)], drops[:], scores, states, width, keyBlock, s.stateSize)
	} else { // Go can be preempted, and packing such a head takes far longer.
		scalar.Weigh(centers[:len(maxima)], drops[:], scores, states, width, keyBlock, s.stateSize)
	}
}

// eachUnmasked calls f for each stretch of keys that row i attends to. A weight of zero is
// as good as skipping a key, so this is needed only where some values aren't finite.
func (s *keyStep[W]) eachUnmasked(i int, f func(from, to int)) {
	key, end := s.visible(i)
	for mask := s.mask(i, key, end); key < end; key++ {
		start := key
		for key < end && !(mask != nil && mask[key] < -math.MaxFloat32) {
			key++
		}
		if key > start {
			f(start, key)
		}
	}
}

// addChain adds a block's sum of values to row i's state.
func (s *keyStep[W]) addChain(i int, chain []float32) {
	sums := s.states[i*s.stateSize+layout.Panel:][:s.paddedValues]
	for d := 0; d < len(sums); d += layout.Piece {
		addRows(sums[d:min(d+layout.Piece, len(sums))], chain[d:], 1, 0)
	}
}

func allFinite(x []float32) bool { return hilo.ReduceAbsMax(x) <= math.MaxFloat32 }

func wholePanels(from, to int) (start, stop int) {
	return from / layout.Panel * layout.Panel, layout.RoundUp(to, layout.Panel)
}
