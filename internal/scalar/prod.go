package scalar

import (
	"math"
	"slices"
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// Prod multiplies at most a piece, in the order in which Sum adds. The product is total * 2^exponent.
// If that order gives no finite total it takes ScaledProd, and otherwise the exponent is 0.
func Prod[T format.Real](x []T) (total T, exponent int32) {
	var running, folded [layout.Sums]T
	products := lanes(&running)
	for i := range products {
		products[i] = 1
	}
	for i, v := range x {
		products[i&(len(products)-1)] *= v
	}
	folded = running
	total = foldProducts(lanes(&folded))
	switch {
	case total-total == 0:
		return total, 0
	case slices.ContainsFunc(products, extremeSize):
		return ScaledProd(x)
	}
	return ScaledProd(products) // Only the fold overflowed.
}

func foldProducts[T format.Real](products []T) T {
	for n := len(products) / 2; n > 0; n /= 2 {
		for i := range n {
			products[i] *= products[n+i]
		}
	}
	return products[0]
}

// extremeSize reports whether x is NaN, Inf, or below twice the smallest normal number in magnitude.
func extremeSize[T format.Real](x T) bool {
	least := 0x1p-1021
	if format.IsF32[T]() {
		least = 0x1p-125
	}
	return x-x != 0 || math.Abs(float64(x)) < least
}

// ScaledProductBytes is the size of all of ScaledProd's running products.
const ScaledProductBytes = 64

// ScaledProd is Prod with the exponent kept apart, so that nothing overflows or underflows. If the
// total is a zero, an Inf or a NaN, the exponent means nothing.
func ScaledProd[T format.Real](x []T) (total T, exponent int32) {
	var running [ScaledProductBytes / 4]T
	products := running[:ScaledProductBytes/unsafe.Sizeof(total)]
	for i := range products {
		products[i] = 1
	}
	for i, v := range x {
		product := &products[i&(len(products)-1)]
		next := *product * v
		if extremeSize(next) { // Scaling is exact, so it can wait until it is needed.
			a, aExponent := splitFloat(*product)
			b, bExponent := splitFloat(v)
			next = a * b
			exponent += aExponent + bExponent
		}
		*product = next
	}
	for i, product := range products {
		fraction, shift := splitFloat(product)
		products[i] = fraction
		exponent += shift
	}
	return foldProducts(products), exponent
}

// splitFloat returns a fraction from 1 to 2 in magnitude, and an exponent. A zero, an Inf or a NaN is its own fraction.
func splitFloat[T format.Real](x T) (T, int32) {
	fraction, exponent := math.Frexp(float64(x))
	return T(2 * fraction), int32(exponent - 1)
}

// AbsDifferences is the Sum of |a[i] - b[i]|.
func AbsDifferences[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range b[:len(a)] {
		sums[i&(len(sums)-1)] += T(math.Abs(float64(a[i] - v)))
	}
	return Fold(sums)
}
