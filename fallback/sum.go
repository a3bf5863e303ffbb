package fallback

import (
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// Sum is nn.Sum.
func Sum[W ~float32 | half.Half](x []W) float32 {
	var sums [tier.Sums]float32
	for i, v := range x {
		sums[i%tier.Sums] += format.Float32(v)
	}
	return scalar.Fold(sums[:])
}

// Dot is nn.Dot.
func Dot[A, B ~float32 | half.Half](a []A, b []B) float32 {
	check.Length("fallback.Dot", "b", len(b), "len(a)", len(a))
	var sums [tier.Sums]float32
	for i := range a {
		sums[i%tier.Sums] = exact.FMA32(format.Float32(a[i]), format.Float32(b[i]), sums[i%tier.Sums])
	}
	return scalar.Fold(sums[:])
}

// SquaredDistance is nn.SquaredDistance.
func SquaredDistance[A, B ~float32 | half.Half](a []A, b []B) float32 {
	check.Length("fallback.SquaredDistance", "b", len(b), "len(a)", len(a))
	var sums [tier.Sums]float32
	for i := range a {
		d := format.Float32(a[i]) - format.Float32(b[i])
		sums[i%tier.Sums] = exact.FMA32(d, d, sums[i%tier.Sums])
	}
	return scalar.Fold(sums[:])
}
