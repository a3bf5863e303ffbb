package linalg

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
)

// This file finds the elements that sorting would put at given positions, their ranks. None may be NaN.

// ranked returns the elements of two ranks, which are the same or neighbours. scratch is as long as x.
//
// As in Floyd and Rivest's method, a sample gives two bounds that very likely enclose them, and
// only the elements between those are looked at closely. The results never depend on the sample.
func ranked[T Real](scratch, x []T, first, last int) (T, T) {
	const shortestSampled = 200
	if ascending(x) {
		return x[first], x[last]
	}
	if len(x) >= shortestSampled {
		lo, hi := bounds(scratch, x, first)
		below, within := sift(scratch, x, lo, hi)
		switch {
		case first < below || last >= below+within:
		case lo == hi:
			return lo, lo
		default:
			return rankedInPlace(scratch[:within], first-below, last-below)
		}
	}
	scalar.Copy(scratch, x)
	return rankedInPlace(scratch, first, last)
}

// ascending is slices.IsSorted, without its care for NaNs.
func ascending[T Real](x []T) bool {
	previous := x[0]
	for _, v := range x {
		if v < previous {
			return false
		}
		previous = v
	}
	return true
}

// bounds takes the elements of a sample that are three standard deviations to each side of the rank.
func bounds[T Real](scratch, x []T, rank int) (lo, hi T) {
	sample := scratch[:1<<(2*bits.Len(uint(len(x)))/3-1)]
	stride, random := len(x)/len(sample), dice(1)
	for i := range sample {
		sample[i] = x[i*stride+random.below(stride)]
	}
	size, share := float64(len(sample)), float64(rank)/float64(len(sample)*stride)
	center, margin := int(share*size), int(3*math.Sqrt(size*share*max(1-share, 0)))+2
	lo, hi = T(math.Inf(-1)), T(math.Inf(1))
	if upper := center + margin; upper < len(sample) {
		place(sample, upper)
		hi, sample = sample[upper], sample[:upper]
	}
	if lower := min(center-margin, len(sample)-1); lower >= 0 {
		place(sample, lower)
		lo = sample[lower]
	}
	return lo, hi
}

// sift counts the elements below lo, and those from lo to hi. It copies the latter to kept, unless they are all equal.
func sift[T Real](kept, x []T, lo, hi T) (below, within int) {
	var masks [2][512]bool
	for i := 0; i < len(x); i += len(masks[0]) {
		run := x[i:min(i+len(masks[0]), len(x))]
		inside, atMost := masks[0][:len(run)], masks[1][:len(run)]
		vmath.CompareScalar(inside, run, float64(lo), vmath.Ge)
		below += len(run) - vmath.Count(inside)
		vmath.CompareScalar(atMost, run, float64(hi), vmath.Le)
		vmath.And(inside, inside, atMost)
		found := vmath.Count(inside)
		if found > 0 && lo != hi {
			compress(kept[within:], run, format.Cast[byte](inside))
		}
		within += found
	}
	return below, within
}

// compress copies the elements whose mask is 1, without a branch. It may write to len(x) elements of dst.
func compress[T Real](dst, x []T, mask []byte) {
	n := 0
	for i, v := range x[:len(mask)] {
		dst[n] = v
		n += int(mask[i])
	}
}

func rankedInPlace[T Real](x []T, first, last int) (T, T) {
	place(x, first)
	if last == first {
		return x[first], x[first]
	}
	return x[first], hilo.ReduceMin(x[last:])
}

// place is quickselect. It moves the element of that rank to x[rank], with none larger before it, and none smaller after.
func place[T Real](x []T, rank int) {
	const longestSorted = 6
	random := dice(1)
	for tries := 2 * bits.Len(uint(len(x))); tries > 0 && len(x) > longestSorted; tries-- {
		pivot := middle(x[random.below(len(x))], x[random.below(len(x))], x[random.below(len(x))])
		cut := moveSmallerFirst(x, pivot)
		if cut == 0 { // The pivot is the least, and perhaps one of many.
			if cut = moveEqualFirst(x, pivot); rank < cut {
				return
			}
		}
		if rank < cut {
			x = x[:cut]
		} else {
			x, rank = x[cut:], rank-cut
		}
	}
	slices.Sort(x)
}

func middle[T Real](a, b, c T) T { return max(min(a, b), min(max(a, b), c)) }

// moveSmallerFirst returns how many it moved. It swaps every element, since a branch would be mispredicted half the time.
func moveSmallerFirst[T Real](x []T, pivot T) (moved int) {
	for i, v := range x {
		x[i], x[moved] = x[moved], v
		moved += count(v < pivot)
	}
	return moved
}

func moveEqualFirst[T Real](x []T, pivot T) (moved int) {
	for i, v := range x {
		x[i], x[moved] = x[moved], v
		moved += count(v == pivot)
	}
	return moved
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// dice picks positions that follow no pattern which data is likely to have.
type dice uint64

func (d *dice) below(n int) int {
	*d = *d*0x9e3779b97f4a7c15 + 1
	position, _ := bits.Mul64(uint64(*d), uint64(n))
	return int(position)
}
