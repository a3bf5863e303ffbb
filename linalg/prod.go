package linalg

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scan"
)

// Prod returns the product of x, or 1 if it is empty. It keeps running products, in the order of [Sum].
//
// It is NaN only if x holds a NaN, or both a zero and an Inf. It is Inf only if x holds one, or the whole product
// overflows. But as in a plain loop, a running product that underflows loses its digits for good.
func Prod[T Real](x []T) T {
	race.Read(x)
	total := 1.0
	for i := 0; i < len(x); i += layout.Piece {
		total *= float64(prod(x[i:min(i+layout.Piece, len(x))]))
	}
	if scan.Finite(float64(T(total))) {
		return T(total)
	}
	if largest := hilo.ReduceMax(x); largest != largest {
		return largest
	}
	return T(rescaledProd(x))
}

// rescaledProd keeps the exponent apart, so that nothing overflows or underflows on the way.
func rescaledProd[T Real](x []T) float64 {
	const least, most, beyondRange = 0x1p-500, 0x1p500, 1 << 12
	fraction, exponent := 1.0, int64(0)
	for _, v := range x {
		next := fraction * float64(v)
		if size := math.Abs(next); size < least || size > most {
			a, aExponent := math.Frexp(fraction)
			b, bExponent := math.Frexp(float64(v))
			next = a * b
			exponent += int64(aExponent + bExponent)
		}
		fraction = next
	}
	return math.Ldexp(fraction, int(min(max(exponent, -beyondRange), beyondRange)))
}
