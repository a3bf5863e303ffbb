// Package top picks the best elements of floats or integers.
package top

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// Selection keeps the best positions so far: in order until every place is taken, and
// then in a heap, with the worst on top. It compares ranks: integers in the order of the elements.
type Selection struct {
	Bar     int64 // the lowest rank that can still get in
	highest int64 // The NaNs lie beyond this, and below the first Bar.
	heap    []int
	x       []int32
	flip    int32 // -1 reverses the order
	floats  int32 // the bits that a negative element has reversed
}

// OfFloats selects the largest, or with a flip of -1 the smallest, as many as indices holds.
func OfFloats(indices []int, x []float32, flip int32) Selection {
	const inf = 0x7f800000
	return Selection{^inf, inf, indices[:0:len(indices)], format.Cast[int32](x), flip, math.MaxInt32}
}

// OfIntegers is OfFloats for integers.
func OfIntegers(indices []int, x []int32, flip int32) Selection {
	return Selection{math.MinInt32, math.MaxInt32, indices[:0:len(indices)], x, flip, 0}
}

// mirror turns an element's bits into its rank, and back.
func (s *Selection) mirror(bits int32) int32 { return bits ^ bits>>31&s.floats }

// Rank is that of position i.
func (s *Selection) Rank(i int) int64 { return int64(s.mirror(s.x[i]) ^ s.flip) }

// merit orders the heap: by rank, and then the earlier position above the later.
func (s *Selection) merit(i int) merit { return merit{s.Rank(i), i} }

type merit struct {
	rank     int64
	position int
}

func (m merit) below(n merit) bool {
	return m.rank < n.rank || m.rank == n.rank && m.position > n.position
}

func (s *Selection) passes(i int) bool { return uint64(s.Rank(i)-s.Bar) <= uint64(s.highest-s.Bar) }

// next returns the first position from there on that reaches the bar, or end.
func (s *Selection) next(from, end int) int {
	if s.Bar > s.highest {
		return end
	}
	for from < end && !s.passes(from) {
		// Looking a little past the end is quicker than taking the last elements one by one.
		from = min(from+int(s.skip(s.x[from:min(len(s.x), from+(min(end-from, layout.Piece)+63)&^63)])), end)
		for stop := min(from+16, end); from < stop && !s.passes(from); {
			from++
		}
	}
	return from
}

// skip counts elements at the start of x that don't reach the bar. It may stop early.
func (s *Selection) skip(x []int32) uint32 {
	switch bar := s.mirror(int32(s.Bar) ^ s.flip); {
	case s.floats == 0 && s.flip == 0:
		return skipIntegersBelow(x, bar)
	case s.floats == 0:
		return skipIntegersAbove(x, bar)
	case s.flip == 0:
		return skipBelow(format.Cast[float32](x), math.Float32frombits(uint32(bar)))
	default:
		return skipAbove(format.Cast[float32](x), math.Float32frombits(uint32(bar)))
	}
}

// Offer considers positions from to end-1, which come after all earlier ones.
func (s *Selection) Offer(from, end int) {
	for i := s.next(from, end); i < end; i = s.next(i+1, end) {
		s.admit(i)
	}
}

func (s *Selection) admit(i int) {
	if n := len(s.heap); n < cap(s.heap) {
		s.heap = s.heap[:n+1]
		if s.heap[n] = i; n+1 < cap(s.heap) {
			return
		}
		s.order()
	} else {
		s.sink(0, i, n)
	}
	s.Bar = s.Rank(s.heap[0]) + 1
}

func (s *Selection) order() {
	for at := len(s.heap)/2 - 1; at >= 0; at-- {
		s.sink(at, s.heap[at], len(s.heap))
	}
}

// sink puts position i in the heap's first n places, at the hole given or below it.
func (s *Selection) sink(hole, i, n int) {
	sinking := s.merit(i)
	for child := 2*hole + 1; child < n; child = 2*hole + 1 {
		worst := s.merit(s.heap[child])
		if child+1 < n {
			if other := s.merit(s.heap[child+1]); other.below(worst) {
				worst, child = other, child+1
			}
		}
		if !worst.below(sinking) {
			break
		}
		s.heap[hole], hole = worst.position, child
	}
	s.heap[hole] = i
}

// Sort puts the best first, and returns the count.
func (s *Selection) Sort() int {
	if len(s.heap) < cap(s.heap) {
		if n := len(s.heap); n > 8 && n <= Few {
			return s.sortFew()
		}
		s.order()
	}
	for n := len(s.heap) - 1; n > 0; n-- {
		last := s.heap[n]
		s.heap[n] = s.heap[0]
		s.sink(0, last, n)
	}
	return len(s.heap)
}
