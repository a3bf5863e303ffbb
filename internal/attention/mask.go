package attention

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// This file says which of a block's keys a row sees, by causality, the window and the masks.

// visible returns the block's keys that row i sees, masks aside.
func (s *keyStep[W]) visible(i int) (from, to int) {
	query := s.places[2*i] - s.firstKey
	return min(max(query+s.reachStart, s.from), s.to), min(max(query+s.reachEnd, s.from), s.to)
}

// attendedByAny returns a stretch of the block's keys, outside which the rows from first to end attend to none.
// The rows share one of the cache's heads. The stretch is empty if from >= to.
func (s *keyStep[W]) attendedByAny(first, end int) (from, to int) {
	from, _ = s.visible(first)
	_, to = s.visible(end - 1)
	if !s.Masked {
		return from, to
	}
	var p patch
	p.firstQuery, p.firstHead = s.place(first)
	p.lastQuery, p.lastHead = s.place(end - 1)
	if p.lastQuery > p.firstQuery {
		p.firstHead -= first % s.group
		p.lastHead = p.firstHead + s.group - 1
	}
	firstUnmasked, endUnmasked := s.unmasked(p, s.firstKey/keyBlock)
	return max(from, firstUnmasked), min(to, endUnmasked)
}

// seeAll reports whether one head's rows, from first to last, all see those keys.
func (s *keyStep[W]) seeAll(first, last, from, to int) bool {
	_, earliestEnd := s.visible(first)
	latestStart, _ := s.visible(last)
	return !s.Masked && latestStart <= from && earliestEnd >= to
}

// masks returns row i's masks from the block's start on. The first is nil only if both are.
func (s *keyStep[W]) masks(i int) (one, other []float32) {
	query, head := s.place(i)
	rowOf := func(m *hilo.Matrix[float32]) []float32 {
		if m.Rows == 0 {
			return nil
		}
		return m.Data[min(query, m.Rows-1)*max(m.Stride, m.Cols)+s.firstKey:]
	}
	one = rowOf(&s.Mask)
	if len(s.HeadMasks) > 0 {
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
func (s *keyStep[W]) prefetchMasks(i, from, to int) {
	one, other := s.masks(i)
	if one != nil {
		hilo.Prefetch(one[from:to])
	}
	if other != nil {
		hilo.Prefetch(other[from:to])
	}
}

// maskScores adds the masks to the scores of the rows from first to end,
// and puts -Inf for the keys from start to stop that a row can't see.
func (s *keyStep[W]) maskScores(first, end int, scores []float32, start, stop int) {
	for i := first; i < end; i++ {
		from, to := s.visible(i)
		from = min(max(from, start), stop)
		to = min(max(to, from), stop)
		row := scores[(i-first)*keyBlock:]
		if s.Masked {
			if mask := s.mask(i, from, to); mask != nil {
				addMask(row[from:to], row[from:to], mask[from:to])
			}
		}
		hide(row[start:from])
		hide(row[to:stop])
	}
}

// hide copies, which is quicker than a loop.
func hide(scores []float32) {
	for bits := format.Cast[uint32](scores); len(bits) > 0; {
		bits = bits[copy(bits, minusInfs[:]):]
	}
}

var minusInfs = [layout.Panel]uint32{
	minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits,
	minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits, minusInfBits,
}

// eachUnmasked calls f for each stretch of keys that row i attends to. A weight of zero is
// as good as skipping a key, so this is needed only where some values aren't finite.
func (s *keyStep[W]) eachUnmasked(i int, f func(from, to int)) {
	key, end := s.visible(i)
	for mask := s.mask(i, key, end); key < end; key++ {
		start := key
		for key < end && !(mask != nil && isMasked(mask[key])) {
			key++
		}
		if key > start {
			f(start, key)
		}
	}
}
