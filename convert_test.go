package hilo_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func converted[D, S hilo.Format](f func([]D, []S), src ...S) []D {
	dst := make([]D, len(src))
	f(dst, src)
	return dst
}

func TestConversionsThatBrokeOthers(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		kt.Equal(t, "one rounding", converted(hilo.Convert[hilo.Float16, float64], 1+0x1p-11+0x1p-30), []hilo.Float16{0x3c01})
		kt.Equal(t, "no truncation, and a NaN kept",
			converted(hilo.Convert[hilo.BFloat16, float32], float32At(0x3f818000), float32At(0x7f800400)), []hilo.BFloat16{0x3f82, 0x7fc0})
		kt.Equal(t, "8-bit overflow", converted(hilo.Convert[hilo.E4M3, float32], 500), []hilo.E4M3{0x7f})
		kt.Equal(t, "8-bit saturation", converted(hilo.ConvertSat[hilo.E4M3, float32], 500), []hilo.E4M3{0x7e})
		kt.Equal(t, "saturation of Inf", converted(hilo.ConvertSat[float32, hilo.Float16], 0xfc00), []float32{-math.MaxFloat32})
	})
}

func TestFloat16HasTheBitsOfX448(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		halves, singles := make([]hilo.Float16, 1<<16), make([]float32, 1<<16)
		for i := range halves {
			halves[i], singles[i] = hilo.Float16(i), float32At(uint64(i)*65537)
		}
		wide, narrow := converted(hilo.Convert[float32, hilo.Float16], halves...), converted(hilo.Convert[hilo.Float16, float32], singles...)
		for i := range halves {
			if math.Float32bits(wide[i]) != math.Float32bits(halves[i].Float32()) || narrow[i] != float16.Fromfloat32(singles[i]) {
				t.Fatalf("%#x widens to %#x; %#x narrows to %#x", i, format.Bits(wide[i]), format.Bits(singles[i]), format.Bits(narrow[i]))
			}
		}
	})
}

// Package half holds one value to math/big. These tests carry that to slices
// on inputs that the harness's random ones rarely hit.
func TestEveryNarrowSource(t *testing.T) {
	everySource[hilo.Float16](t, 16)
	everySource[hilo.BFloat16](t, 16)
	everySource[hilo.E4M3](t, 8)
	everySource[hilo.E5M2](t, 8)
}

func everySource[S hilo.Format](t *testing.T, bits int) {
	var src []S
	var nearTies []float64
	for i := 0; i < 1<<bits; i += kt.Stride(37) {
		src = append(src, format.FromBits[S](uint64(i)))
		tie := (format.Float64(src[len(src)-1]) + format.Float64(format.FromBits[S](uint64(i+1)))) / 2
		nearTies = append(nearTies, tie, math.Nextafter(tie, inf), math.Nextafter(tie, -inf))
	}
	sameConversions[S](t, nearTies)
	sameConversions[float64](t, src)
	sameConversions[float32](t, src)
	sameConversions[hilo.Float16](t, src)
	sameConversions[hilo.BFloat16](t, src)
	sameConversions[hilo.E4M3](t, src)
	sameConversions[hilo.E5M2](t, src)
}

func sameConversions[D, S hilo.Format](t *testing.T, src []S) {
	what := fmt.Sprintf("%T from %T", D(0), S(0))
	kt.SameOnEveryTier(t, what, func() []D { return converted(hilo.Convert[D, S], src...) })
	kt.SameOnEveryTier(t, what+", saturating", func() []D { return converted(hilo.ConvertSat[D, S], src...) })
}

func TestDirectedFloat32AgainstBig(t *testing.T) {
	src := slices.DeleteFunc(kt.Mixed[float64](kt.Random(), 0, 2000), math.IsNaN)
	src = append(src, 0x1p-150, -0x1p-151, 0x1.8p-149, 0x1.ffffffp127, -0x1p128)
	kt.Tiers(t, func(t *testing.T) {
		for _, mode := range modes[1:] {
			got := make([]float32, len(src))
			hilo.ConvertRound(got, src, mode)
			for i, x := range src {
				want, accuracy := big.NewFloat(x).Float32()
				if down := mode == hilo.ToNegativeInf || mode == hilo.ToZero && x > 0; down && accuracy == big.Above {
					want = math.Nextafter32(want, float32(-inf))
				} else if !down && accuracy == big.Below {
					want = math.Nextafter32(want, float32(inf))
				}
				if !format.SameValue(got[i], want) {
					t.Fatalf("%x rounds %v to %x, want %x", x, mode, got[i], want)
				}
			}
		}
	})
}

func TestConvertPastTheCache(t *testing.T) {
	if testing.Short() {
		t.Skip("converts 100 MB")
	}
	const period, n = 1001, 16<<20 + 77
	pattern := kt.Mixed[float32](kt.Random(), 0, period)
	narrowPattern := converted(hilo.Convert[hilo.BFloat16, float32], pattern...)
	widePattern := converted(hilo.Convert[float32, hilo.BFloat16], narrowPattern...)
	kt.Tiers(t, func(t *testing.T) {
		wide, narrow := kt.Guarded(t, slices.Repeat(pattern, n/period+1)[:n], true), kt.Guarded(t, make([]hilo.BFloat16, n), true)
		hilo.Convert(narrow, wide)
		hilo.Convert(wide, narrow)
		for i := range wide {
			if !format.SameValue(narrow[i], narrowPattern[i%period]) || !format.SameValue(wide[i], widePattern[i%period]) {
				t.Fatalf("element %d is wrong", i)
			}
		}
	})
}

func TestUnknownRounding(t *testing.T) {
	kt.Panics(t, func() { hilo.ConvertRound([]float64{}, []float32{}, 4) }, "hilo.ConvertRound", "rounding mode 4")
	kt.Panics(t, func() { hilo.ToInt([]int{0}, []hilo.Float16{0}, 9) }, "hilo.ToInt", "rounding mode 9")
	kt.Panics(t, func() { hilo.FromInt([]hilo.Float16{0}, []int{0}, 255) }, "hilo.FromInt", "rounding mode 255")
}
