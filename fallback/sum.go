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
	var sums, left, right [layout.Sums]float32
	for i := 0; i < len(a); i += layout.Sums {
		j := min(i+layout.Sums, len(a))
		x := singles(&left, a[i:j])
		if kind == values {
			addTerms(kind, &sums, x, x)
		} else {
			addTerms(kind, &sums, x, singles(&right, b[i:j]))
		}
	}
	return scalar.Fold(sums[:])
}

// singles returns x as float32, in the buffer if it must be widened.
func singles[W format.Single](buffer *[layout.Sums]float32, x []W) []float32 {
	if format.IsF32[W]() {
		return format.Cast[float32](x)
	}
	for i, v := range x {
		buffer[i] = format.Float32(v)
	}
	return buffer[:len(x)]
}

func addTerms(kind terms, all *[layout.Sums]float32, a, b []float32) {
	sums, b := all[:len(a)], b[:len(a)]
	switch kind {
	case values:
		for i, v := range a {
			sums[i] += v
		}
	case products:
		for i, v := range a {
			sums[i] = exact.FMA32(v, b[i], sums[i])
		}
	case distances:
		for i, v := range a {
			sums[i] += math.Float32frombits(math.Float32bits(v-b[i]) &^ (1 << 31))
		}
	case squaredDifferences:
		for i, v := range a {
			d := v - b[i]
			sums[i] = exact.FMA32(d, d, sums[i])
		}
	}
}
