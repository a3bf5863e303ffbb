package hilo_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"
	"unsafe"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
)

func ExampleToInt_float32() {
	x := []float32{2.7, -2.7, 1e10, float32(math.NaN())}
	whole := make([]int32, len(x))
	hilo.ToInt(whole, x, hilo.ToZero)
	fmt.Println(whole)
	// Output: [2 -2 2147483647 0]
}

func realIntegerRows[F float32 | float64, I hilo.Integer](mode hilo.Rounding) []kt.Row {
	return []kt.Row{
		kt.Unary("hilo.ToInt", func(dst []I, src []F) { hilo.ToInt(dst, src, mode) }).With(mode),
		kt.Unary("hilo.FromInt", func(dst []F, src []I) { hilo.FromInt(dst, src, hilo.ToNearestEven) }),
	}
}

// Truncation to int32 looks for NaNs and overflow after each run of elements, and then takes that run again.
func TestTruncationOfOneStrayValue(t *testing.T) {
	testTruncation[float32](t)
	testTruncation[float64](t)
}

func testTruncation[F float32 | float64](t *testing.T) {
	const n = 512 + 77
	for _, at := range []int{9, 511, 512 + 40, n - 1} {
		for stray, result := range map[float64]int32{math.NaN(): 0, 3e9: math.MaxInt32, -3e9: math.MinInt32} {
			src, want := make([]F, n), make([]int32, n)
			for i := range src {
				src[i], want[i] = -0.75-F(i), int32(-i)
			}
			src[at], want[at] = F(stray), result
			kt.OnEveryTier(func() {
				apart, input := make([]int32, n), slices.Clone(src)
				hilo.ToInt(apart, input, hilo.ToZero)
				inPlace := apart
				if unsafe.Sizeof(input[0]) == 4 {
					inPlace = hilo.View[int32](input)
					hilo.ToInt(inPlace, input, hilo.ToZero)
				}
				if !slices.Equal(apart, want) || !slices.Equal(inPlace, want) {
					t.Fatalf("%v: wrong with the %T %v at %d", tier.Active, src[at], stray, at)
				}
			})
		}
	}
}

// TestRealIntegerEdges has every pair in every mode.
func TestRealIntegerKernels(t *testing.T) {
	kt.Run(t, slices.Concat(realIntegerRows[float32, int32](hilo.ToZero), realIntegerRows[float64, int32](hilo.ToNegativeInf),
		realIntegerRows[float32, int64](hilo.ToNearestEven))...)
	if !testing.Short() {
		kt.Run(t, slices.Concat(realIntegerRows[float64, int](hilo.ToZero), realIntegerRows[float64, int8](hilo.ToPositiveInf),
			realIntegerRows[float32, uint8](hilo.ToNearestEven), realIntegerRows[float64, uint16](hilo.ToZero),
			realIntegerRows[float32, uint32](hilo.ToZero), realIntegerRows[float64, uint64](hilo.ToZero))...)
	}
}

func TestRealIntegerEdges(t *testing.T) {
	for _, test := range []func(*testing.T){
		testEdges[int8], testEdges[int16], testEdges[int32], testEdges[int64],
		testEdges[uint8], testEdges[uint16], testEdges[uint32], testEdges[uint64],
	} {
		test(t)
	}
}

func testEdges[I hilo.Integer](t *testing.T) {
	for _, mode := range []hilo.Rounding{hilo.ToNearestEven, hilo.ToZero, hilo.ToNegativeInf, hilo.ToPositiveInf} {
		testToInt[I, float32](t, mode)
		testToInt[I, float64](t, mode)
		testFromInt[I, float32](t, mode)
		testFromInt[I, float64](t, mode)
	}
}

// edgeExponents go up, so that whole steps of a kernel take its usual path before any takes the rare one.
func edgeExponents() (exponents []int) {
	if testing.Short() {
		return []int{0, 1, 7, 8, 15, 16, 24, 31, 32, 50, 51, 53, 63, 64}
	}
	for e := range 66 {
		exponents = append(exponents, e)
	}
	return exponents
}

// holdEdges runs a conversion against guard pages. Without -short, the scalar tier is held to the reference as well.
func holdEdges[D comparable, S any](t *testing.T, src []S, mode hilo.Rounding, convert func([]D, []S, hilo.Rounding), reference func(S) D) {
	want := make([]D, len(src))
	if testing.Short() {
		tier.With(tier.Scalar, func() { convert(want, src, mode) })
	} else {
		for i, x := range src {
			want[i] = reference(x)
		}
	}
	got, src := kt.Guarded(t, want, true), kt.Guarded(t, src, true)
	kt.OnEveryTier(func() {
		clear(got)
		convert(got, src, mode)
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("%v, mode %d: the %T %[3]v gives the %T %[4]v, want %v", tier.Active, mode, src[i], got[i], want[i])
			}
		}
	})
}

func testToInt[I hilo.Integer, F float32 | float64](t *testing.T, mode hilo.Rounding) {
	var src []F
	for _, e := range edgeExponents() {
		p := F(math.Ldexp(1, e))
		for _, x := range []F{p, p - 1, p + 0.5, p - 0.5, p + 0.75, p * (1 - 0x1p-24), p * F(1-0x1p-53)} {
			src = append(src, x, -x)
		}
	}
	src = append(src, 0, 1e-40, -1e-40, 3e38, F(math.Inf(1)), F(math.Inf(-1)), F(math.NaN()))
	width := uint(8 * unsafe.Sizeof(I(0)))
	top, lowest := I(1)<<(width-1), I(0)
	if top < 0 {
		lowest = top
	}
	round := []func(float64) float64{math.RoundToEven, math.Trunc, math.Floor, math.Ceil}[mode]
	holdEdges(t, src, mode, hilo.ToInt[I, F], func(x F) I {
		if x != x {
			return top * I(width/64)
		}
		whole := big.NewFloat(round(float64(x)))
		switch {
		case whole.Cmp(exactly(lowest)) < 0:
			return lowest
		case whole.Cmp(exactly(^lowest)) > 0:
			return ^lowest
		}
		return I(round(float64(x)))
	})
}

func testFromInt[I hilo.Integer, F float32 | float64](t *testing.T, mode hilo.Rounding) {
	src := []I{0}
	for _, e := range edgeExponents() {
		p := uint64(1) << e
		for _, x := range []uint64{p, p - 1, p + p>>24, p + p>>24 + 1, p + 3*(p>>24) - 1, p + p>>53, p + 3*(p>>53)} { // ties, and beside them
			src = append(src, I(x), -I(x))
		}
	}
	precision := map[uintptr]uint{4: 24, 8: 53}[unsafe.Sizeof(F(0))]
	bigMode := []big.RoundingMode{big.ToNearestEven, big.ToZero, big.ToNegativeInf, big.ToPositiveInf}[mode]
	holdEdges(t, src, mode, hilo.FromInt[F, I], func(i I) F {
		x, _ := exactly(i).SetMode(bigMode).SetPrec(precision).Float64()
		return F(x)
	})
}

func exactly[I hilo.Integer](i I) *big.Float {
	if i < 0 {
		return new(big.Float).SetInt64(int64(i))
	}
	return new(big.Float).SetUint64(uint64(i))
}

func TestDirectedFromIntMisuse(t *testing.T) {
	kt.Panics(t, func() { hilo.FromInt(make([]float32, 2), make([]int64, 3), hilo.ToZero) }, "hilo.FromInt:", "2", "3")
}
