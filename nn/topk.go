package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/tier"
)

// TopK fills indices with the positions of the largest elements of x, the
// largest first and equal ones by position, where -0 < +0. It never picks a
// NaN, and returns how many it found: len(indices), unless x has fewer numbers.
// It takes O(n log k) time at worst.
func TopK(indices []int, x []float32) int { return best("nn.TopK", indices, x, 0) }

// BottomK is [TopK] for the smallest elements.
func BottomK(indices []int, x []float32) int { return best("nn.BottomK", indices, x, -1) }

func best(function string, indices []int, x []float32, flip int32) int {
	check.Slice("indices", indices).Apart(function, check.Slice("x", x))
	k := len(indices)
	if k == 0 {
		return 0
	}
	race.Read(x)
	s := newSelection(indices, x, flip)
	// The k best of the blocks' extremes are k elements, so the worst of those is a
	// bar that every winner reaches. Few blocks do, and only they are read again.
	const mostBlocks, shortest = 512, 128
	size := max(roundUp(ceilDiv(len(x), 3*min(max(k, 16), mostBlocks/3)), 32), shortest) // about 3k blocks
	blocks := len(x) / size
	if blocks < 2*k {
		blocks = 0
	} else {
		var buffer [mostBlocks]float32
		extremes, m := buffer[:blocks], Matrix[float32]{Rows: blocks, Cols: size, Data: x}
		if flip == 0 {
			hilo.RowFMax(extremes, m)
		} else {
			hilo.RowFMin(extremes, m)
		}
		rough := newSelection(indices, extremes, flip)
		if rough.offer(0, blocks); len(rough.heap) == k {
			// Other code may have set flush-to-zero, and then a zero may stand for a subnormal below it.
			if s.bar = rough.rank(rough.heap[0]); s.bar == 0 || s.bar == -1 {
				s.bar = -1 << 23
			}
		}
		rough.bar = s.bar
		for i := rough.next(0, blocks); i < blocks; i = rough.next(i+1, blocks) {
			s.offer(i*size, (i+1)*size)
			rough.bar = s.bar
		}
	}
	s.offer(blocks*size, len(x))
	return s.sort()
}

// selection keeps the best positions so far in a heap, with the worst on top.
type selection struct {
	heap []int
	x    []float32
	flip int32 // -1 reverses the order
	bar  int32 // the lowest rank that can still get in
}

// Ranks are integers in the order of the floats. The NaNs lie beyond these.
const highestRank, lowestRank = 0x7f800000, ^0x7f800000

func newSelection(indices []int, x []float32, flip int32) selection {
	return selection{heap: indices[:0:len(indices)], x: x, flip: flip, bar: lowestRank}
}

// mirror turns a float's bits into its rank, and back.
func mirror(bits int32) int32 { return bits ^ int32(uint32(bits>>31)>>1) }

func (s *selection) rank(i int) int32 { return mirror(int32(math.Float32bits(s.x[i]))) ^ s.flip }

// merit orders the heap: by rank, and then the earlier position above the later.
func (s *selection) merit(i int) merit { return merit{s.rank(i), i} }

type merit struct {
	rank     int32
	position int
}

func (m merit) below(n merit) bool {
	return m.rank < n.rank || m.rank == n.rank && m.position > n.position
}

func (s *selection) passes(i int) bool { return uint32(s.rank(i)-s.bar) <= uint32(highestRank-s.bar) }

// next returns the first position from there on that reaches the bar, or end.
func (s *selection) next(from, end int) int {
	if s.bar > highestRank {
		return end
	}
	for from < end && !s.passes(from) {
		rest, bar := s.x[from:min(end, from+tier.Piece)], math.Float32frombits(uint32(mirror(s.bar^s.flip)))
		if s.flip == 0 {
			from += skipBelow(rest, bar)
		} else {
			from += skipAbove(rest, bar)
		}
		for stop := min(from+16, end); from < stop && !s.passes(from); {
			from++
		}
	}
	return from
}

// offer considers positions from to end-1, which come after all earlier ones.
func (s *selection) offer(from, end int) {
	for i := s.next(from, end); i < end; i = s.next(i+1, end) {
		s.admit(i)
	}
}

func (s *selection) admit(i int) {
	if n := len(s.heap); n < cap(s.heap) {
		s.heap = s.heap[:n+1]
		if s.heap[n] = i; n+1 < cap(s.heap) {
			return
		}
		s.order()
	} else {
		s.sink(0, i, n)
	}
	s.bar = s.rank(s.heap[0]) + 1
}

func (s *selection) order() {
	for at := len(s.heap)/2 - 1; at >= 0; at-- {
		s.sink(at, s.heap[at], len(s.heap))
	}
}

// sink puts position i in the heap's first n places, at the hole given or below it.
func (s *selection) sink(hole, i, n int) {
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

// sort puts the best first, and returns the count.
func (s *selection) sort() int {
	if len(s.heap) < cap(s.heap) {
		s.order()
	}
	for n := len(s.heap) - 1; n > 0; n-- {
		last := s.heap[n]
		s.heap[n] = s.heap[0]
		s.sink(0, last, n)
	}
	return len(s.heap)
}
