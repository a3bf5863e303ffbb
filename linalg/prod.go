package linalg

import (
	"math"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
)

// Prod returns the product of x, or 1 if it is empty. It keeps running products, in the order of [Sum].
//
// An overflow on the way does no harm: the result is NaN only if x holds a NaN, or both a zero and an Inf. But as in
// a plain loop, a running product that underflows loses its digits for good, and the result may then be far off, 0 or Inf.
func Prod[T Real](x []T) T {
	race.Read(x)
	if len(x) > layout.Piece {
		total, overflowed := longProd(x, false)
		if overflowed && (total == 0 || total != total) { // A piece that underflowed may have hidden the true product.
			total, _ = longProd(x, true)
		}
		return total
	}
	total, exponent := prod(x)
	if exponent == 0 {
		return total
	}
	return scale[T](float64(total), int64(exponent))
}

// longProd multiplies the pieces' products in float64, with the exponent kept apart. If careful, that is so within the pieces too.
// It also reports whether the product of a piece, or of the first few, is beyond T's range.
func longProd[T Real](x []T, careful bool) (total T, overflowed bool) {
	fraction, exponent := 1.0, int64(0)
	for i := 0; i < len(x); i += layout.Piece {
		piece := x[i:min(i+layout.Piece, len(x))]
		var factor T
		var shift int32
		if careful {
			factor, shift = scaledProd(piece)
		} else {
			factor, shift = prod(piece)
		}
		factorFraction, factorExponent := math.Frexp(float64(factor))
		next, carry := math.Frexp(fraction * factorFraction)
		fraction = next
		exponent += int64(shift) + int64(factorExponent+carry)
		total = scale[T](fraction, exponent)
		overflowed = overflowed || math.IsInf(float64(total), 0) || math.IsInf(float64(scale[T](float64(factor), int64(shift))), 0)
	}
	return total, overflowed
}

// scale returns fraction * 2^exponent.
func scale[T Real](fraction float64, exponent int64) T {
	const beyondRange = 1 << 12
	return T(math.Ldexp(fraction, int(min(max(exponent, -beyondRange), beyondRange))))
}
