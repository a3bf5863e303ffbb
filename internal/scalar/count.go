package scalar

import (
	"math/bits"

	"github.com/hilo/hilo/internal/format"
)

// DotBytes is ann.Dot.
func DotBytes[A, B format.Byte](a []A, b []B) (total int64) {
	for i, v := range b[:len(a)] {
		total += int64(int32(a[i]) * int32(v))
	}
	return total
}

// SquaredDistanceOfBytes is ann.SquaredDistance.
func SquaredDistanceOfBytes[B format.Byte](a, b []B) (total int64) {
	for i, v := range b[:len(a)] {
		d := int32(a[i]) - int32(v)
		total += int64(d * d)
	}
	return total
}

// Hamming is ann.Hamming.
func Hamming(a, b []uint64) (total int) {
	for i, v := range b[:len(a)] {
		total += bits.OnesCount64(a[i] ^ v)
	}
	return total
}

// Overlap counts the bits that are set in both, and in either.
func Overlap(a, b []uint64) (both, either int64) {
	for i, v := range b[:len(a)] {
		both += int64(bits.OnesCount64(a[i] & v))
		either += int64(bits.OnesCount64(a[i] | v))
	}
	return both, either
}

// RowStreams says which rows an integer kernel measures: one from each of tuning.Streams streams at a time. Stream s has
// the results Starts[s]+i, for every Step-th i below Count, which is at least 1. The streams may overlap.
// Result i is that of row i or, if there are Picks, of row Picks[i].
type RowStreams struct {
	Starts       []int
	Picks        []uint32
	Count, Step  int
	Cols, Stride int
	Ahead        int // if not 0, how many bytes after a row to prefetch
	// Where x's last row starts, and how far its rows are apart.
	LastPlane, PlaneStride int
}

// Contest is the state of a search for the least score, for each of some Points: a multiple of layout.Sums.
// A step takes Count centroids, numbered from First.
type Contest struct {
	Best, Second         []float32
	Index                []int32
	Points, First, Count int
}
