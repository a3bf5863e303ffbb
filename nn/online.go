package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// This file is attention with an online softmax (Milakov and Gimelshein), as in
// FlashAttention. Both of its products are chains of fmas from the tile kernel,
// for prompts and for decoding alike. No float32 sum is long: each block's chain
// starts from zero, and a run of blocks is then added to the earlier runs in float64.

const (
	keyBlock      = 128           // keys in a step, counted from row 0. It fixes the order of the sums.
	keyRun        = 16 * keyBlock // and so does this
	attentionRows = 384           // rows that share one packing of a block
	scoreRowCount = 2 * tier.TileRows
	dimsPerCall   = 8 * groupCols // bounds a call into assembly on a block of keys
)

// attention is a checked call. A row is one head of one query. A task takes
// the rows of some queries that use some of the cache's heads.
type attention[W Weight] struct {
	dst, q Matrix[float32]
	k, v   Matrix[W]
	AttentionOptions
	masked                 bool
	dim, paddedDim, group  int
	taskQueries, taskHeads int
}

func (a *attention[W]) stateSize() int { return tier.Panel + a.paddedDim }

func (a *attention[W]) scratchSize() int {
	rows := a.taskQueries * a.group * a.taskHeads
	return (2*a.paddedDim+scoreRowCount+2*tier.TileRows)*keyBlock + a.paddedDim + rows*(a.paddedDim+3*a.stateSize()+2)
}

// step is one of the cache's heads on one block of keys, in a task's scratch memory.
type step[W Weight] struct {
	*attention[W]
	firstQuery, rows     int
	firstKey, keys, head int

	packedKeys, packedValues, scores []float32
	chain                            []float32 // one row's values, while keys are skipped
	wideScores                       []float64
	queries, states, maxima          []float32 // of this head's rows; see scalar.Weigh
	valuesPacked, valuesFinite       bool
}

func (a *attention[W]) run(task int, scratch []float32) {
	across := ceilDiv(a.KVHeads, a.taskHeads)
	firstHead := task % across * a.taskHeads
	heads := min(a.taskHeads, a.KVHeads-firstHead)
	// Later queries see more keys, so they go first, and the short tasks fill the gaps.
	s := step[W]{attention: a, firstQuery: (ceilDiv(a.q.Rows, a.taskQueries) - 1 - task/across) * a.taskQueries}
	s.rows = min(a.taskQueries, a.q.Rows-s.firstQuery) * a.group
	s.packedKeys, s.packedValues = carve(&scratch, keyBlock*a.paddedDim), carve(&scratch, keyBlock*a.paddedDim)
	s.scores = carve(&scratch, scoreRowCount*keyBlock)
	all, size := heads*s.rows, a.stateSize()
	s.chain, s.wideScores = carve(&scratch, a.paddedDim), hilo.View[float64](carve(&scratch, 2*tier.TileRows*keyBlock))
	queries, states := carve(&scratch, all*a.paddedDim), carve(&scratch, all*size)
	earlier := runs{size: size, states: hilo.View[float64](carve(&scratch, 2*all*size)), maxima: carve(&scratch, all)}
	maxima := carve(&scratch, all)
	// A row that sees only the first run never leaves float32, whatever the other rows see.
	endRun := func(i, run int) { earlier.add(i, run == 0, states[i*size:][:size], &maxima[i]) }

	eachRow := func(m *Matrix[float32], f func(i int, row []float32)) {
		i := 0
		for head := firstHead; head < firstHead+heads; head++ {
			for query := s.firstQuery; query < s.firstQuery+s.rows/a.group; query++ {
				for h := head * a.group; h < (head+1)*a.group; h, i = h+1, i+1 {
					f(i, row(m, query)[h*a.dim:][:a.dim])
				}
			}
		}
	}
	eachRow(&a.q, func(i int, q []float32) { scaleBy(queries[i*a.paddedDim:][:a.dim], q, a.Scale) })
	scalar.Clear(states)
	scalar.Fill(maxima, float32(math.Inf(-1)))
	for end := s.seenBy(s.rows - 1); s.firstKey < end; s.firstKey += keyBlock {
		s.keys = min(keyBlock, end-s.firstKey)
		for i := 0; s.firstKey > 0 && s.firstKey%keyRun == 0 && i < all; i++ {
			if s.seenBy(i%s.rows) > s.firstKey {
				endRun(i, s.firstKey/keyRun-1)
			}
		}
		for h := range heads {
			s.head = firstHead + h
			s.queries, s.states, s.maxima = queries[h*s.rows*a.paddedDim:], states[h*s.rows*size:], maxima[h*s.rows:]
			s.attend()
		}
	}
	eachRow(&a.dst, func(i int, dst []float32) {
		if s.k.Rows > keyRun && s.seenBy(i%s.rows) > keyRun {
			endRun(i, 1)
			scalar.WideAverage(dst, earlier.states[i*size:])
		} else if a.dim <= tier.Piece {
			average(dst, states[i*size:])
		} else {
			scalar.Average(dst, states[i*size:])
		}
	})
}

// runs holds each row's state over the runs of keys that are finished.
type runs struct {
	size   int
	states []float64
	maxima []float32
}

// add takes in a run's state and maximum for row i, and resets those.
func (r *runs) add(i int, isFirst bool, state []float32, maximum *float32) {
	wide := r.states[i*r.size:][:r.size]
	if isFirst {
		hilo.Convert(wide, state)
		r.maxima[i] = *maximum
	} else {
		old := r.maxima[i]
		r.maxima[i] = max(old, *maximum)
		center := float64(centerOn(r.maxima[i]))
		addWide(wide, wide, state, scalar.Decay(float64(old)-center), scalar.Decay(float64(*maximum)-center))
	}
	scalar.Clear(state)
	*maximum = float32(math.Inf(-1))
}

// seenBy counts the keys that causality lets row r see.
func (s *step[W]) seenBy(r int) int {
	if !s.Causal {
		return s.k.Rows
	}
	return s.k.Rows - s.q.Rows + s.firstQuery + int(uint32(r)/uint32(s.group)) + 1
}

// visible counts those in the block.
func (s *step[W]) visible(r int) int { return min(max(s.seenBy(r)-s.firstKey, 0), s.keys) }

func (s *step[W]) mask(r int) []float32 {
	return s.Mask.Data[(s.firstQuery+r/s.group)*s.Mask.Stride+s.firstKey:]
}

func (s *step[W]) attend() {
	for j := 0; j < s.keys; j += tier.Panel {
		keys := s.k.Data[(s.firstKey+j)*s.k.Stride+s.head*s.dim:]
		packPanel(s.packedKeys[j*s.dim:], keys, min(tier.Panel, s.keys-j), s.dim, s.k.Stride)
	}
	s.packValues()
	for first := 0; first < s.rows; first += scoreRowCount {
		end := min(first+scoreRowCount, s.rows)
		if width := roundUp(s.visible(end-1), tier.Panel); width > 0 {
			s.score(first, end, width)
			s.weigh(first, end, width)
			for r := first; r < end; r += tier.TileRows {
				s.addValues(r, min(tier.TileRows, end-r), s.scores[(r-first)*keyBlock:])
			}
		}
	}
}

func (s *step[W]) values() []W { return s.v.Data[s.firstKey*s.v.Stride+s.head*s.dim:] }

// packValues leaves the values in the cache if one tile uses all of them.
func (s *step[W]) packValues() {
	someHidden := s.masked || s.visible(0) < s.keys
	s.valuesPacked, s.valuesFinite = someHidden || s.rows > tier.TileRows || s.dim != s.paddedDim, true
	if !s.valuesPacked {
		return
	}
	const panelSize = keyBlock * tier.Panel
	clear(s.packedValues[s.dim/tier.Panel*panelSize:])
	for d := 0; d < s.dim; d += dimsPerCall {
		packRows(s.packedValues[d*keyBlock:], s.values()[d:], s.keys, min(dimsPerCall, s.dim-d), s.v.Stride, panelSize)
	}
	for i := 0; i < len(s.packedValues) && someHidden && s.valuesFinite; i += panelSize {
		s.valuesFinite = hilo.ReduceAbsMax(s.packedValues[i:][:s.keys*tier.Panel]) <= math.MaxFloat32
	}
}

// score fills width scores for each of the rows, with -Inf for a key that the row can't see.
func (s *step[W]) score(first, end, width int) {
	t := scalar.Tiles{
		Depth: s.dim, DstStride: keyBlock, AStride: s.paddedDim,
		BStride: tier.Panel, PanelStride: s.dim * tier.Panel, GroupStride: s.dim * groupCols,
	}
	for r := first; r < end; r += tier.TileRows {
		t.Dst, t.A, t.Rows = s.scores[(r-first)*keyBlock:], s.queries[r*s.paddedDim:], min(tier.TileRows, end-r)
		t.Panels = ceilDiv(s.visible(r+t.Rows-1), tier.Panel)
		if s.dim <= longestChain {
			multiply(s.packedKeys, &t)
		} else {
			s.scoreInRuns(t)
		}
	}
	for r := first; r < end && (s.masked || s.visible(r) < width); r++ {
		scores, visible := s.scores[(r-first)*keyBlock:][:width], s.visible(r)
		if s.masked {
			addMask(scores[:visible], scores[:visible], s.mask(r)[:visible])
		}
		scalar.Fill(scores[visible:], float32(math.Inf(-1)))
	}
}

// scoreInRuns is one tile of scores for a head that is too wide for one chain.
func (s *step[W]) scoreInRuns(t scalar.Tiles) {
	scores, queries := t.Dst[:t.Rows*keyBlock], t.A
	wide := s.wideScores[:len(scores)]
	clear(wide)
	for d := 0; d < s.dim; d += longestChain {
		t.A, t.Depth = queries[d:], min(longestChain, s.dim-d)
		multiply(s.packedKeys[d*tier.Panel:], &t)
		addWide(wide, wide, scores, 1, 1)
	}
	hilo.Convert(scores, wide)
}

// weigh turns the scores into weights relative to each row's running maximum.
func (s *step[W]) weigh(first, end, width int) {
	var centers, drops [scoreRowCount]float32
	maxima := s.maxima[first:end]
	hilo.RowFMax(centers[:len(maxima)], Matrix[float32]{Rows: len(maxima), Cols: width, Stride: keyBlock, Data: s.scores})
	for i, old := range maxima {
		if centers[i] > old {
			if maxima[i] = centers[i]; old >= -math.MaxFloat32 { // Otherwise there is nothing to scale down.
				drops[i] = old - centers[i]
			}
		}
		centers[i] = centerOn(maxima[i])
	}
	if states := s.states[first*s.stateSize():]; s.dim <= tier.Piece {
		weigh(centers[:len(maxima)], drops[:], s.scores, states, width, keyBlock, s.stateSize())
	} else { // Go can be preempted, and packing such a head takes far longer.
		scalar.Weigh(centers[:len(maxima)], drops[:], s.scores, states, width, keyBlock, s.stateSize())
	}
}

// addValues adds the weighted values to one tile of rows. A weight of zero is as
// good as skipping a key, unless its values aren't finite.
func (s *step[W]) addValues(first, rows int, weights []float32) {
	size := s.stateSize()
	t := scalar.Tiles{DstStride: size, AStride: keyBlock}
	add := func(sums []float32, r, key, keys int) {
		t.A, t.Depth = weights[(r-first)*keyBlock+key:], keys
		for d := 0; d < s.paddedDim; d += dimsPerCall {
			if t.Dst, t.Panels = sums[d:], min(dimsPerCall, s.paddedDim-d)/tier.Panel; !t.Accumulate {
				t.Start = t.Dst
			}
			if s.valuesPacked {
				t.BStride, t.PanelStride, t.GroupStride = tier.Panel, keyBlock*tier.Panel, keyBlock*groupCols
				multiply(s.packedValues[d*keyBlock+key*tier.Panel:], &t)
			} else {
				t.BStride, t.PanelStride, t.GroupStride = s.v.Stride, tier.Panel, groupCols
				multiply(s.values()[d:], &t)
			}
		}
	}
	if s.valuesFinite {
		t.Rows, t.Accumulate = rows, true
		add(s.states[first*size+tier.Panel:], first, 0, s.visible(first+rows-1))
		return
	}
	t.Rows = 1
	for r := first; r < first+rows; r++ {
		scalar.Clear(s.chain)
		for key, visible := 0, s.visible(r); key < visible; key++ {
			start := key
			for key < visible && !(s.masked && s.mask(r)[key] < -math.MaxFloat32) {
				key++
			}
			if key > start {
				add(s.chain, r, start, key-start)
			}
		}
		scalar.Finish(s.states[r*size+tier.Panel:][:s.paddedDim], s.chain, nil, true)
	}
}
