package fallback

import (
	"math"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// Sum is nn.Sum.
func Sum[W ~float32 | half.Half](x []W) float32 { return addUp(values, x, x) }

// Dot is nn.Dot.
func Dot[A, B ~float32 | half.Half](a []A, b []B) float32 {
	check.Length("fallback.Dot", "b", len(b), "len(a)", len(a))
	return addUp(products, a, b)
}

// SquaredDistance is nn.SquaredDistance.
func SquaredDistance[A, B ~float32 | half.Half](a []A, b []B) float32 {
	check.Length("fallback.SquaredDistance", "b", len(b), "len(a)", len(a))
	return addUp(squaredDifferences, a, b)
}

// L1Distance is nn.L1Distance.
func L1Distance[A, B ~float32 | half.Half](a []A, b []B) float32 {
	check.Length("fallback.L1Distance", "b", len(b), "len(a)", len(a))
	return addUp(distances, a, b)
}

type terms int

const (
	values terms = iota
	products
	squaredDifferences
	distances
)

func addUp[A, B format.Single](kind terms, a []A, b []B) float32 {
	if len(a) > layout.Piece {
		var wide float64
		for i := 0; i < len(a); i += layout.Piece {
			j := min(i+layout.Piece, len(a))
			wide += float64(addUp(kind, a[i:j], b[i:j]))
		}
		return float32(wide)
	}
	var sums [layout.Sums]float32
	if kind == products && format.IsF32[A]() && format.IsF32[B]() {
		exact.AddProducts(sums[:], format.Cast[float32](a), format.Cast[float32](b))
	} else {
		addInStretches(kind, &sums, a, b)
	}
	return scalar.Fold(sums[:])
}

// A stretch is room for elements that must be widened or subtracted before they are added.
type stretch [4 * layout.Sums]float32

func addInStretches[A, B format.Single](kind terms, sums *[layout.Sums]float32, a []A, b []B) {
	var left, right stretch
	for i := 0; i < len(a); i += len(left) {
		j := min(i+len(left), len(a))
		x := singles(&left, a[i:j])
		if kind == values {
			for k, v := range x {
				sums[k%layout.Sums] += v
			}
			continue
		}
		y := singles(&right, b[i:j])[:len(x)]
		switch kind {
		case products:
			exact.AddProducts(sums[:], x, y)
		case distances:
			for k, v := range x {
				sums[k%layout.Sums] += math.Float32frombits(math.Float32bits(v-y[k]) &^ (1 << 31))
			}
		case squaredDifferences:
			differences := left[:len(x)]
			for k, v := range x {
				differences[k] = v - y[k]
			}
			exact.AddProducts(sums[:], differences, differences)
		}
	}
}

// singles returns x as float32, in the buffer if it must be widened.
func singles[W format.Single](buffer *stretch, x []W) []float32 {
	if format.IsF32[W]() {
		return format.Cast[float32](x)
	}
	scalar.Widen(buffer[:], x)
	return buffer[:len(x)]
}
