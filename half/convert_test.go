package half_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/hilo/hilo/half"
	"github.com/x448/float16"
)

func TestFloat16HasTheBitsOfX448(t *testing.T) {
	for b := range uint32(1 << 16) {
		x := half.Float16(b)
		if got, want := math.Float32bits(half.ToFloat32(x)), math.Float32bits(x.Float32()); got != want {
			t.Fatalf("ToFloat32(%#x) has the bits %#x, want %#x", b, got, want)
		}
		for _, low := range []uint32{0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0xFFFF} {
			u := b<<16 | low
			wide := math.Float32frombits(u)
			want := float16.Fromfloat32(wide)
			if half.FromFloat32[half.Float16](wide) != want || half.FromFloat32Round[half.Float16](wide, half.ToNearestEven) != want {
				t.Fatalf("the float32 with bits %#x doesn't become %#x", u, want.Bits())
			}
		}
	}
}

func TestKnownTraps(t *testing.T) {
	same(t, half.FromFloat64[half.Float16](1+0x1p-11+0x1p-30), 0x3C01, "rounding twice")
	same(t, half.FMA[half.Float16](0xEF46, 0x4658, 0x33F4), 0xF9C5, "fma through float32")
	same(t, half.FromFloat32[half.BFloat16](math.Float32frombits(0x3F818000)), 0x3F82, "truncating")
	same(t, half.FromFloat32Sat[half.E4M3](500), 0x7E, "saturating")
	same(t, half.FromFloat32[half.E4M3](500), 0x7F, "overflowing")
	for _, p := range [][2]half.Float16{{0x7E00, 0x4100}, {0x4100, 0x7E00}, {0x7C01, 0x4100}, {0x4100, 0xFC01}} {
		same(t, half.FMax(p[0], p[1]), 0x4100, "FMax", p)
		same(t, half.FMin(p[0], p[1]), 0x4100, "FMin", p)
	}
}

// The sample of the domain pairs holds few zeros, infinities and equal operands.
func TestSpecialPairs(t *testing.T) {
	testSpecialPairs[half.Float16](t)
	testSpecialPairs[half.BFloat16](t)
}

func testSpecialPairs[H half.Half](t *testing.T) {
	inf := half.Inf[H](1)
	values := []H{0, 1, half.SmallestNormal[H](), half.FromFloat32[H](1), half.Largest[H](), inf, inf + 1, half.NaN[H](), 0x7FFF}
	for _, x := range values {
		values = append(values, half.Neg(x))
	}
	ignoringNaN := func(x, other float64) float64 {
		if x != x {
			return other
		}
		return x
	}
	for _, a := range values {
		for _, b := range values {
			x, y := half.ToFloat64(a), half.ToFloat64(b)
			p, q := ignoringNaN(x, y), ignoringNaN(y, x)
			got := fmt.Sprint(half.ToFloat64(half.FMax(a, b)), half.ToFloat64(half.FMin(a, b)),
				half.ToFloat64(half.Max(a, b)), half.ToFloat64(half.Min(a, b)),
				half.Eq(a, b), half.Ne(a, b), half.Lt(a, b), half.Le(a, b), half.Gt(a, b), half.Ge(a, b))
			want := fmt.Sprint(max(p, q), min(p, q), max(x, y), min(x, y), x == y, x < y || x > y, x < y, x <= y, x > y, x >= y)
			if got != want {
				t.Errorf("%T %v and %v: got %s, want %s", a, a, b, got, want)
			}
		}
	}
}

func TestNaNStaysNaN(t *testing.T) {
	testNaN[half.Float16](t)
	testNaN[half.BFloat16](t)
	testNaN[half.E4M3](t)
	testNaN[half.E5M2](t)
	for _, x := range nans64 {
		for mode := range suffixes {
			if !half.IsNaN(half.FromFloat64Round[half.Float16](x, mode)) || !half.IsNaN(half.FromFloat64Round[half.BFloat16](x, mode)) {
				t.Errorf("the NaN %#x became a number in mode %v", math.Float64bits(x), mode)
			}
		}
	}
}

var nans64 = []float64{math.NaN(), math.Float64frombits(0x7FF0000000000001), math.Float64frombits(math.MaxUint64)}

func testNaN[T half.Narrow](t *testing.T) {
	results := []T{half.NaN[T]()}
	for _, u := range []uint32{0x7F800001, 0x7F800400, 0xFFC00000, 0x7FFFFFFF, 0xFFFFFFFF} {
		results = append(results, half.FromFloat32[T](math.Float32frombits(u)), half.FromFloat32Sat[T](math.Float32frombits(u)))
	}
	for _, x := range nans64 {
		results = append(results, half.FromFloat64[T](x), half.FromFloat64Sat[T](x))
	}
	for i, x := range results {
		if !half.IsNaN(x) {
			t.Errorf("result %d is the %T %v", i, x, x)
		}
	}
}

func limits[T half.Narrow]() [4]float64 {
	return [4]float64{
		half.ToFloat64(half.Largest[T]()), half.ToFloat64(half.SmallestNormal[T]()),
		half.ToFloat64(half.SmallestNonzero[T]()), half.ToFloat64(half.Epsilon[T]()),
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ got, want [4]float64 }{
		"Float16":  {limits[half.Float16](), [4]float64{65504, 0x1p-14, 0x1p-24, 0x1p-10}},
		"BFloat16": {limits[half.BFloat16](), [4]float64{0x1.FEp127, 0x1p-126, 0x1p-133, 0x1p-7}},
		"E4M3":     {limits[half.E4M3](), [4]float64{448, 0x1p-6, 0x1p-9, 0x1p-3}},
		"E5M2":     {limits[half.E5M2](), [4]float64{57344, 0x1p-14, 0x1p-16, 0x1p-2}},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	same(t, half.Inf[half.Float16](0), 0x7C00, "Inf", 0)
	same(t, half.Inf[half.BFloat16](-1), 0xFF80, "Inf", -1)
}

func panicOf(f func()) (message any) {
	defer func() { message = recover() }()
	f()
	return nil
}

func TestUnknownRoundingPanics(t *testing.T) {
	const unknown = half.ToPositiveInf + 1
	for name, f := range map[string]func(){
		"FromFloat32Round": func() { half.FromFloat32Round[half.Float16](1, unknown) },
		"FromFloat64Round": func() { half.FromFloat64Round[half.BFloat16](math.NaN(), unknown) },
		"ToInt":            func() { half.ToInt[int](half.Float16(0), unknown) },
		"FromInt":          func() { half.FromInt[half.Float16](0, unknown) },
	} {
		if got, want := panicOf(f), "half."+name+": unknown Rounding(4)"; got != want {
			t.Errorf("panic %v, want %q", got, want)
		}
	}
}

func TestNothingAllocates(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		x := half.FromFloat64[half.BFloat16](1000.5)
		half.AtomicAdd(&x, half.FMax(half.FMA(x, x, x), half.Exp(x)))
		half.AtomicStore(&x, half.FromInt[half.BFloat16](half.ToInt[int](half.AtomicLoad(&x), half.ToZero), half.ToZero))
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
