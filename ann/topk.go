package ann

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/top"
)

// TopK fills indices with the positions of the largest scores, the largest first and
// equal ones by position. It returns how many it found: len(indices), unless there
// are fewer scores. It takes O(n log k) time at worst.
func TopK(indices []int, scores []int32) int { return best("ann.TopK", indices, scores, 0) }

// BottomK is [TopK] for the smallest scores.
func BottomK(indices []int, scores []int32) int { return best("ann.BottomK", indices, scores, -1) }

func best(function string, indices []int, scores []int32, flip int32) int {
	check.Slice("indices", indices).Apart(function, check.Slice("scores", scores))
	if len(indices) == 0 {
		return 0
	}
	race.Read(scores)
	s := top.OfIntegers(indices, scores, flip)
	s.Offer(0, len(scores))
	return s.Sort()
}
