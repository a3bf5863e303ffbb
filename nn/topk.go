package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/top"
	"github.com/hilo/hilo/internal/work"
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
	s := top.OfFloats(indices, x, flip)
	// The k best of the blocks' extremes are k elements, so the worst of those is a
	// bar that every winner reaches. Few blocks do, and only they are read again.
	const mostBlocks, shortest = 512, 128
	size := max(work.RoundUp(work.CeilDiv(len(x), 3*min(max(k, 16), mostBlocks/3)), 32), shortest) // about 3k blocks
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
		rough := top.OfFloats(indices, extremes, flip)
		if rough.Offer(0, blocks); rough.Full() {
			// Other code may have set flush-to-zero, and then a zero may stand for a subnormal below it.
			if s.Bar = rough.Worst(); s.Bar == 0 || s.Bar == -1 {
				s.Bar = -1 << 23
			}
		}
		rough.Bar = s.Bar
		for i := rough.Next(0, blocks); i < blocks; i = rough.Next(i+1, blocks) {
			s.Offer(i*size, (i+1)*size)
			rough.Bar = s.Bar
		}
	}
	s.Offer(blocks*size, len(x))
	return s.Sort()
}
