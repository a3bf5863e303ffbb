package linalg

import (
	"math"
	"strconv"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
)

// Median is the [Quantile] of 0.5: the middle element in sorted order, or halfway between the middle two.
func Median[T Real](scratch, x []T) T { return quantile("linalg.Median", scratch, x, 0.5) }

// Quantile returns the value at position q*(len(x)-1) of x in sorted order, and interpolates linearly
// between two elements, as numpy does by default. It is NaN if x is empty or holds a NaN, and between
// -Inf and +Inf. A zero comes back as +0. It takes O(n) time, and O(n log n) at worst.
//
// It leaves x as it is, and overwrites scratch. It panics if scratch is shorter
// than x or overlaps it, or unless 0 <= q <= 1.
func Quantile[T Real](scratch, x []T, q float64) T {
	if !(0 <= q && q <= 1) {
		panic(check.Message("linalg.Quantile", "q is ", strconv.FormatFloat(q, 'g', -1, 64), ", outside 0 to 1"))
	}
	return quantile("linalg.Quantile", scratch, x, q)
}

func quantile[T Real](function string, scratch, x []T, q float64) T {
	if len(scratch) < len(x) {
		panic(check.Lengths(function, "scratch", len(scratch), "len(x)", len(x)))
	}
	if check.Meet(scratch, x) {
		check.Slice("scratch", scratch).Apart(function, check.Slice("x", x))
	}
	var result T
	if q == 0 {
		result = hilo.ReduceMin(x)
	} else {
		result = hilo.ReduceMax(x)
	}
	if len(x) == 0 || result != result {
		return T(math.NaN())
	}
	if 0 < q && q < 1 {
		position := float64(q * float64(len(x)-1))
		rank := int(position)
		fraction := position - float64(rank)
		lower, upper := ranked(scratch[:len(x)], x, rank, rank+count(fraction > 0))
		result = T(interpolate(float64(lower), float64(upper), fraction))
	}
	if result == 0 {
		return 0
	}
	return result
}

// interpolate rounds each product by itself, or some CPUs would fuse it with the sum.
func interpolate(lower, upper, fraction float64) float64 {
	switch gap := upper - lower; {
	case lower == upper:
		return lower
	case gap > math.MaxFloat64:
		return float64(lower*(1-fraction)) + float64(upper*fraction)
	default:
		return min(lower+float64(gap*fraction), upper)
	}
}
