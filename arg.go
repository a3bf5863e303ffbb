package hilo

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// ArgFMax returns the first index that holds [ReduceFMax] of x, or -1 if x is
// empty or all NaN.
func ArgFMax[T Float](x []T) int { return arg(scalar.FMax, x) }

// ArgFMin returns the first index that holds [ReduceFMin] of x, or -1 if x is
// empty or all NaN.
func ArgFMin[T Float](x []T) int { return arg(scalar.FMin, x) }

// ArgMax returns the first index that holds [ReduceMax] of x: that of the first
// NaN if there is one, and -1 if x is empty.
func ArgMax[T Float](x []T) int { return arg(scalar.Max, x) }

// ArgMin returns the first index that holds [ReduceMin] of x: that of the first
// NaN if there is one, and -1 if x is empty.
func ArgMin[T Float](x []T) int { return arg(scalar.Min, x) }

// arg reduces x block by block, and then searches only the block that won.
func arg[T Float](r scalar.Rule, x []T) int {
	const block = 2048 // large enough to hide the cost of a call, and quick to read again
	if len(x) == 0 {
		return -1
	}
	if r.IgnoresNaN() && unsafe.Sizeof(x[0]) >= 4 && len(x) >= layout.Chunk && tier.Vectorized() {
		if i, sure := argInOnePass(r, x); sure {
			return i
		}
	}
	start, best := 0, reduce(r, x[:min(block, len(x))])
	for i := block; i < len(x) && (r.IgnoresNaN() || !scalar.IsNaN(best)); i += block {
		candidate := reduce(r, x[i:][:min(block, len(x)-i)])
		if winner := scalar.Pick(r, best, candidate); format.Bits(winner) != format.Bits(best) {
			start, best = i, winner
		}
	}
	all := x
	x = x[start:][:min(block, len(x)-start)]
	skipped := 0
	switch {
	case !scalar.IsNaN(best):
		skipped = skipToBits(x, best)
	case r.IgnoresNaN():
		return -1
	default:
		skipped = skipToNaN(x, best)
	}
	if i := scalar.Index(x[skipped:], best); i >= 0 {
		return start + skipped + i
	}
	return scalar.IndexOfFlushed(r, all)
}

// argInOnePass is sure unless a piece's extreme is NaN or zero, on which the bare instruction can be wrong.
func argInOnePass[T Float](r scalar.Rule, x []T) (index int, sure bool) {
	race.Read(x)
	var best T
	var step int
	for i := 0; i < len(x); i += layout.Piece {
		first := min(i, len(x)-layout.Chunk)
		candidate, from, by := locate(r, x[first:min(i+layout.Piece, len(x))])
		if !(candidate > 0 || candidate < 0) {
			return 0, false
		}
		if i == 0 || candidate != best && candidate > best == (r == scalar.FMax) {
			index, step, best = first+int(from), int(by), candidate
		}
	}
	if step == 0 {
		index, step = max(index-layout.Panel, 0), 1
		index += skipToBits(x[index:][:layout.Chunk], best)
	}
	for x[index] != best {
		index += step
	}
	return index, true
}

func locate[T Float](r scalar.Rule, x []T) (best T, from, step uint32) {
	if r == scalar.FMax {
		return locateFMax(x)
	}
	return locateFMin(x)
}

func reduce[T Float](r scalar.Rule, x []T) T {
	switch r {
	case scalar.FMax:
		return reduceFMax(x, 0)
	case scalar.FMin:
		return reduceFMin(x, 0)
	case scalar.Max:
		return reduceMax(x, 0)
	}
	return reduceMin(x, 0)
}
