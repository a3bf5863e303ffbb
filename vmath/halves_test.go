package vmath_test

import (
	"flag"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/h100"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

// These tests hold to correct rounding the functions of which there is no GPU's digest.

func whole() bool { return flag.Lookup("whole").Value.String() == "true" }

func halvesBelow[H hilo.Half](end int) []H {
	x := make([]H, end)
	for i := range x {
		x[i] = H(i)
	}
	return x
}

// roundClearly rounds a value with that relative error, and reports whether the error can't matter.
func roundClearly[H hilo.Half](value, margin float64) (H, bool) {
	low, high := half.FromFloat64[H](value*(1-margin)), half.FromFloat64[H](value*(1+margin))
	return low, low == high
}

func TestEveryHalfWithinHalfAnULP(t *testing.T) {
	everyHalf[hilo.Float16](t)
	everyHalf[hilo.BFloat16](t)
}

func everyHalf[H hilo.Half](t *testing.T) {
	x := halvesBelow[H](1 << 16)
	for name, f := range beyondH100[H]() {
		want := make([]H, len(x))
		for i := range x {
			var certain bool
			if want[i], certain = roundClearly[H](references[name](half.ToFloat64(x[i])), 0x1p-44); !certain {
				t.Errorf("%s of %T %#x is so near a tie that package math's last bits may decide it", name, x[i], i)
			}
		}
		kt.Equal(t, name, onEveryTier(t, f, x), want)
	}
}

// The scalar tier takes these results from package math, which has assembly of its own on some CPUs.
func TestHalvesHaveTheSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		t.Run("Float16", func(t *testing.T) { halvesHaveChecksum[hilo.Float16](t, 0xa559acc5d54ad236) })
		t.Run("BFloat16", func(t *testing.T) { halvesHaveChecksum[hilo.BFloat16](t, 0x9f62727e10ba8d4e) })
	})
}

func halvesHaveChecksum[H hilo.Half](t *testing.T, want kt.Checksum) {
	if h100.EmulatorMisrounds[H]() {
		t.Skip("this emulator rounds the type wrongly")
	}
	x, functions := halvesBelow[H](1<<16), beyondH100[H]()
	results, wide := make([]H, len(x)), make([]float32, len(x))
	var sum kt.Checksum
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		functions[name](results, x)
		hilo.Convert(wide, results)
		sum.Add(wide...)
	}
	if sum != want {
		t.Errorf("the checksum is %#x", sum)
	}
}

// With -whole, the first operand is every half that isn't negative, and the second every half.
func TestPairsOfHalvesWithinHalfAnULP(t *testing.T) {
	t.Run("Pow/Float16", func(t *testing.T) { pairsOfHalves(t, vmath.Pow, vmath.Pow, roundedPow[hilo.Float16]) })
	t.Run("Pow/BFloat16", func(t *testing.T) { pairsOfHalves(t, vmath.Pow, vmath.Pow, roundedPow[hilo.BFloat16]) })
	t.Run("Atan2/Float16", func(t *testing.T) { pairsOfHalves(t, vmath.Atan2, vmath.Atan2, roundedAtan2[hilo.Float16]) })
	t.Run("Atan2/BFloat16", func(t *testing.T) { pairsOfHalves(t, vmath.Atan2, vmath.Atan2, roundedAtan2[hilo.BFloat16]) })
}

// pairsOfHalves asks for the exact answer only where the float32 function, which has its own tests, leaves a doubt.
func pairsOfHalves[H hilo.Half](t *testing.T, f func(dst, a, b []H), single func(dst, a, b []float32), exact func(a, b float64) H) {
	seconds := halvesBelow[H](1 << 16)
	if !whole() { // Ties come from the whole exponents and the halves between them.
		seconds = seconds[:0]
		for _, b := range []float64{2, 5, 1.5, -0.37, 3, -1, 0.25, 41, 1000, 0.01}[:10/kt.Stride(5)] {
			seconds = append(seconds, half.FromFloat64[H](b))
		}
	}
	const n = 1 << 15
	a, got, low, high := halvesBelow[H](n), make([]H, n), make([]H, n), make([]H, n)
	wideA, wideB, estimate, bound := make([]float32, n), make([]float32, n), make([]float32, n), make([]float32, n)
	hilo.Convert(wideA, a)
	roundNearby := func(dst []H, side float64) {
		vmath.MulScalar(bound, estimate, 1+side*0x1p-22)
		vmath.AddScalar(bound, bound, side*0x1p-148)
		vmath.Abs(bound, bound)
		hilo.Convert(dst, bound)
	}
	for _, second := range seconds {
		b := slices.Repeat([]H{second}, n)
		hilo.Convert(wideB, b)
		f(got, a, b)
		single(estimate, wideA, wideB)
		roundNearby(low, -1)
		roundNearby(high, 1)
		for i, want := range low {
			if want != high[i] {
				want = exact(float64(wideA[i]), float64(wideB[i]))
			}
			if got[i] != want && !(half.IsNaN(got[i]) && half.IsNaN(want)) {
				t.Errorf("%v and %v give %#x, want %#x", wideA[i], wideB[i], uint16(got[i]), uint16(want))
			}
		}
	}
}

func roundedPow[H hilo.Half](x, y float64) H {
	if h, certain := roundClearly[H](referencePow(x, y), 0x1p-42); certain {
		return h
	}
	exponent := preciseLog(precise(x), math.Log(x))
	power, accuracy := preciseExp(exponent.Mul(exponent, precise(y))).SetPrec(80).Float64() // At 80 bits, a tie is exact.
	if accuracy != big.Exact && math.Float64bits(power)&1 == 0 {                            // Round to odd.
		power = math.Nextafter(power, math.Inf(-int(accuracy)))
	}
	return half.FromFloat64[H](power)
}

func roundedAtan2[H hilo.Half](y, x float64) H {
	h, certain := roundClearly[H](math.Atan2(y, x), 0x1p-50)
	if !certain && math.Abs(y/x) > 0x1p-23 { // A tiny ratio may be a tie. The angle is then below it, as h is.
		panic("float64 can't decide the rounding")
	}
	return h
}
