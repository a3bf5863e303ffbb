package scalar

import (
	"math"
	"testing"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/poly"
)

// The generator corrects the halves' results from Exp, Exp2 and Exp10, so those must have the bits of the batches.
func TestBatchesHaveTheBitsOfSinglePowers(t *testing.T) {
	x := []float32{float32(math.Inf(1)), float32(math.Inf(-1)), NegativeZero()}
	for bits := uint64(0); bits < 1<<32; bits += 100_003 {
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	for base, single := range map[*poly.Power]func(float32) float32{&poly.PowerE: Exp, &poly.Power2: Exp2, &poly.Power10: Exp10} {
		got := make([]float32, len(x))
		Powers(base, got, x)
		for i, v := range x {
			if want := single(v); !format.SameValue(got[i], want) {
				t.Fatalf("2^(%v * %x) is %x in a batch, and %x alone", base.Log2, v, got[i], want)
			}
		}
	}
}
