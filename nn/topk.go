package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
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
	s := newSelection(indices, x, flip)
	// The k best of the blocks' extremes are k elements, so the worst of those is a
	// bar that every winner reaches. Few blocks do, and only they are read again.
	const mostBlocks, shortest = 512, 128
	size := max(roundUp(ceilDiv(len(x), mostBlocks), 32), shortest)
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
			s.bar = rough.rank(rough.heap[0])
		}
		for i := range extremes {
			if rough.rank(i) >= s.bar {
				s.offer(i*size, (i+1)*size)
			}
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

func (s *selection) worse(i, j int) bool {
	a, b := s.rank(i), s.rank(j)
	return a < b || a == b && i > j
}

// offer considers positions from to end-1, which come after all earlier ones.
func (s *selection) offer(from, end int) {
	for from < end && s.bar <= highestRank {
		rest, bar := s.x[from:min(end, from+tier.Piece)], math.Float32frombits(uint32(mirror(s.bar^s.flip)))
		if s.flip == 0 {
			from += skipBelow(rest, bar)
		} else {
			from += skipAbove(rest, bar)
		}
		for stop := min(from+16, end); from < stop; from++ {
			if rank := s.rank(from); rank >= s.bar && rank <= highestRank {
				s.admit(from)
			}
		}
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
	for child := 2*hole + 1; child < n; child = 2*hole + 1 {
		if child+1 < n && s.worse(s.heap[child+1], s.heap[child]) {
			child++
		}
		if !s.worse(s.heap[child], i) {
			break
		}
		s.heap[hole], hole = s.heap[child], child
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
