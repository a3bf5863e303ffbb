package top

import (
	"math"
	"slices"
)

// Few elements are ranked by comparing every pair. That has no branch to mispredict, and so beats a heap.
const Few = 512

// sortFew is Sort for places that were never all taken, and so are still in order of position.
func (s *Selection) sortFew() int {
	var ranks, above [Few]int32
	var ties [Few]uint16
	var positions [Few]int
	n := copy(positions[:], s.heap)
	for i, position := range s.heap {
		ranks[i] = int32(s.Rank(position))
	}
	countAbove(above[:n], ranks[:n])
	for i, place := range above[:n] {
		s.heap[int(place)+int(ties[place])] = positions[i]
		ties[place]++
	}
	return n
}

// Kth returns the rank of the k-th best of a few elements, or the bar if fewer reach that.
func (s *Selection) Kth(k int) int64 {
	var ranks, above [Few]int32
	for i, highest := 0, s.highest; i < len(s.x); i++ {
		rank := s.Rank(i)
		if rank > highest {
			rank = math.MinInt32
		}
		ranks[i] = int32(rank)
	}
	countAbove(above[:len(s.x)], ranks[:len(s.x)])
	lowest := int32(math.MaxInt32)
	for i, rank := range ranks[:len(s.x)] {
		if int(above[i]) >= k {
			rank = math.MaxInt32
		}
		lowest = min(lowest, rank)
	}
	return max(int64(lowest), s.Bar)
}

// countBySorting counts, for each of a few elements, those that are greater. It is countAbove's scalar twin.
func countBySorting(counts, x []int32) {
	var descending [Few]int32 // complemented
	for i, rank := range x {
		descending[i] = ^rank
	}
	slices.Sort(descending[:len(x)])
	for i, rank := range x {
		count, _ := slices.BinarySearch(descending[:len(x)], ^rank)
		counts[i] = int32(count)
	}
}
