package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// Prod multiplies at most a piece, in the order in which Sum adds.
func Prod[T format.Real](x []T) T {
	products := lanes(new([layout.Sums]T))
	for i := range products {
		products[i] = 1
	}
	for i, v := range x {
		products[i&(len(products)-1)] *= v
	}
	for n := len(products) / 2; n > 0; n /= 2 {
		for i := range n {
			products[i] *= products[n+i]
		}
	}
	return products[0]
}

// AbsDifferences is the Sum of |a[i] - b[i]|.
func AbsDifferences[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range b[:len(a)] {
		sums[i&(len(sums)-1)] += T(math.Abs(float64(a[i] - v)))
	}
	return Fold(sums)
}
