package h100

import (
	"math"

	"github.com/hilo/hilo/half"
)

// NaN is the result that stands for every NaN. Any other result is the value's
// bits; for an integer x that is uint64(x).
const NaN = ^uint64(0)

// Narrow returns the result that stands for x.
func Narrow[T half.Narrow](x T) uint64 {
	if half.IsNaN(x) {
		return NaN
	}
	return uint64(x)
}

// Float32 returns the result that stands for x.
func Float32(x float32) uint64 {
	if x != x {
		return NaN
	}
	return uint64(math.Float32bits(x))
}

// Bool returns the result that stands for x.
func Bool(x bool) uint64 {
	if x {
		return 1
	}
	return 0
}

// Term returns what index i, with its result, adds to a digest.
func Term(i, result uint64) uint64 { return mix(i*golden + result) }
