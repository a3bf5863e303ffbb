package vmath

import (
	"slices"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
)

// And sets dst[i] to a[i] && b[i].
func And(dst, a, b []bool) { mapAnd(dst, a, b) }

// Or sets dst[i] to a[i] || b[i].
func Or(dst, a, b []bool) { mapOr(dst, a, b) }

// Xor sets dst[i] to a[i] != b[i].
func Xor(dst, a, b []bool) { mapXor(dst, a, b) }

// Not sets dst[i] to !x[i].
func Not(dst, x []bool) { mapNot(dst, x) }

// Count returns how many elements of mask are true.
func Count(mask []bool) int { return countTrue(mask) }

// All reports whether no element of mask is false. So it is true if mask is empty.
func All(mask []bool) bool {
	race.Read(mask)
	for ; len(mask) > layout.Piece; mask = mask[layout.Piece:] {
		if searchFalse(mask[:layout.Piece]) != 0 {
			return false
		}
	}
	return searchFalse(mask) == 0
}

// Any reports whether some element of mask is true. So it is false if mask is empty.
func Any(mask []bool) bool {
	race.Read(mask)
	for ; len(mask) > layout.Piece; mask = mask[layout.Piece:] {
		if searchTrue(mask[:layout.Piece]) != 0 {
			return true
		}
	}
	return searchTrue(mask) != 0
}

func searchPlainly(mask []bool, wanted bool) (met int) {
	if slices.Contains(mask, wanted) {
		return 1
	}
	return 0
}
