package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/top"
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
	const shortest = 128
	size := max(layout.RoundUp(layout.CeilDiv(len(x), min(3*max(k, 16), top.Few)), 32), shortest) // about 3k blocks
	if blocks := len(x) / size; blocks >= 2*k {
		return bestByBlocks(indices, x, flip, Matrix[float32]{Rows: blocks, Cols: size, Data: x})
	}
	s := top.OfFloats(indices, x, flip)
	s.Offer(0, len(x))
	return s.Sort()
}

// bestByBlocks first takes the blocks' extremes. The k best of those are k elements, so the
// worst of them is a bar that every winner reaches. Few blocks do, and only they are read again.
func bestByBlocks(indices []int, x []float32, flip int32, blocks Matrix[float32]) int {
	var extremes [top.Few]float32
	if flip == 0 {
		hilo.RowFMax(extremes[:blocks.Rows], blocks)
	} else {
		hilo.RowFMin(extremes[:blocks.Rows], blocks)
	}
	// Unless many are equal, these hold all that reach the bar, and no heap is needed.
	var candidates [top.Few + 16]int
	s, rough := top.OfFloats(candidates[:2*len(indices)+16], x, flip), top.OfFloats(nil, extremes[:blocks.Rows], flip)
	// Other code may have set flush-to-zero, and then a zero may stand for a subnormal below it.
	if s.Bar = rough.Kth(len(indices)); s.Bar == 0 || s.Bar == -1 {
		s.Bar = -1 << 23
	}
	for i := range blocks.Rows {
		if rough.Rank(i) >= s.Bar {
			s.Offer(i*blocks.Cols, (i+1)*blocks.Cols)
		}
	}
	s.Offer(blocks.Rows*blocks.Cols, len(x))
	return copy(indices, candidates[:s.Sort()])
}
