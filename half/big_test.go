package half_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"sort"
	"testing"

	"github.com/hilo/hilo/half"
)

// A grid lists a format's values from its definition, and rounds by searching
// them, so it shares no arithmetic with the package.
type grid[T half.Narrow] struct {
	// values[b] has the encoding b. The last is the value that overflows:
	// what Inf, or E4M3's NaN, would be if it were a number.
	values []float64
	sign   T
}

func newGrid[T half.Narrow](exponentBits, fractionBits int, overflow T) grid[T] {
	g := grid[T]{sign: 1 << (exponentBits + fractionBits)}
	bias := 1<<(exponentBits-1) - 1
	for b := range int(overflow) + 1 {
		exponent, significand := b>>fractionBits, b%(1<<fractionBits)
		if exponent > 0 {
			significand += 1 << fractionBits
		}
		g.values = append(g.values, math.Ldexp(float64(significand), max(exponent, 1)-bias-fractionBits))
	}
	return g
}

var (
	float16Grid  = newGrid[half.Float16](5, 10, 0x7C00)
	bfloat16Grid = newGrid[half.BFloat16](8, 7, 0x7F80)
	e4m3Grid     = newGrid[half.E4M3](4, 3, 0x7F)
	e5m2Grid     = newGrid[half.E5M2](5, 2, 0x7C)
)

func (g grid[T]) overflow() T { return T(len(g.values) - 1) }

func (g grid[T]) round(x *big.Float, mode half.Rounding) T {
	var sign T
	away := mode == half.ToPositiveInf
	if x.Signbit() {
		sign, away = g.sign, mode == half.ToNegativeInf
	}
	if x.IsInf() {
		return sign | g.overflow()
	}
	var magnitude, other big.Float
	magnitude.Abs(x)
	compare := func(v float64) int { return magnitude.Cmp(other.SetFloat64(v)) }
	below := sort.Search(len(g.values)-1, func(b int) bool { return compare(g.values[b]) < 0 }) - 1
	if mode == half.ToNearestEven {
		side := compare((g.values[below] + g.values[below+1]) / 2)
		away = side > 0 || side == 0 && below%2 == 1
	}
	if away && compare(g.values[below]) != 0 {
		return sign | T(below+1)
	}
	return sign | T(below)
}

// boundaries returns each value and each tie, with the float64 and float32
// values on either side, and some far out of range; in both signs.
func (g grid[T]) boundaries() []float64 {
	xs := []float64{math.Inf(1), math.MaxFloat64, 1e39, math.MaxFloat32, 1e6, 0x1p-150, 1e-60}
	stride := 1
	if len(g.values) > 256 {
		stride = 7
		if testing.Short() {
			stride = 331
		}
	}
	for b, v := range g.values[1:] {
		if b%stride != 0 && b < len(g.values)-4 {
			continue
		}
		for _, x := range []float64{g.values[b], (g.values[b] + v) / 2, v} {
			xs = append(xs, x, math.Nextafter(x, 0), math.Nextafter(x, math.Inf(1)))
			if x < math.MaxFloat32 {
				xs = append(xs, float64(math.Nextafter32(float32(x), 0)), float64(math.Nextafter32(float32(x), math.MaxFloat32)))
			}
		}
	}
	for _, x := range xs {
		xs = append(xs, -x)
	}
	return xs
}

func same[T half.Narrow](t *testing.T, got, want T, call string, operands ...any) {
	if got != want {
		t.Helper()
		t.Fatalf("%s%v = %#x as %T, want %#x", call, operands, uint16(got), got, uint16(want))
	}
}

func TestWideningGivesTheFormatsValues(t *testing.T) {
	testWidening(t, float16Grid)
	testWidening(t, bfloat16Grid)
	testWidening(t, e4m3Grid)
	testWidening(t, e5m2Grid)
}

func testWidening[T half.Narrow](t *testing.T, g grid[T]) {
	_, noInf := any(g.sign).(half.E4M3)
	for b := range 2 * int(g.sign) {
		x, want := T(b), math.NaN()
		switch magnitude := x &^ g.sign; {
		case magnitude < g.overflow():
			want = g.values[magnitude]
		case magnitude == g.overflow() && !noInf:
			want = math.Inf(1)
		}
		if x&g.sign != 0 {
			want = -want
		}
		method := any(x).(interface{ Float32() float32 })
		for _, got := range []float64{half.ToFloat64(x), float64(half.ToFloat32(x)), float64(method.Float32())} {
			if math.Float64bits(got) != math.Float64bits(want) && (got == got || want == want) {
				t.Fatalf("%T %#x is %v, want %v", x, b, got, want)
			}
		}
		if half.IsNaN(x) != math.IsNaN(want) {
			t.Fatalf("IsNaN(%T %#x) = %v", x, b, half.IsNaN(x))
		}
		for sign := -1; sign <= 1; sign++ {
			if half.IsInf(x, sign) != math.IsInf(want, sign) {
				t.Fatalf("IsInf(%T %#x, %d) = %v", x, b, sign, half.IsInf(x, sign))
			}
		}
	}
}

func TestNarrowingToNearest(t *testing.T) {
	testNearest(t, float16Grid)
	testNearest(t, bfloat16Grid)
	testNearest(t, e4m3Grid)
	testNearest(t, e5m2Grid)
}

func testNearest[T half.Narrow](t *testing.T, g grid[T]) {
	for _, x := range g.boundaries() {
		want := g.round(big.NewFloat(x), half.ToNearestEven)
		saturated := want&g.sign | min(want&^g.sign, g.overflow()-1)
		same(t, half.FromFloat64[T](x), want, "FromFloat64", x)
		same(t, half.FromFloat64Sat[T](x), saturated, "FromFloat64Sat", x)
		if float64(float32(x)) == x {
			same(t, half.FromFloat32[T](float32(x)), want, "FromFloat32", x)
			same(t, half.FromFloat32Sat[T](float32(x)), saturated, "FromFloat32Sat", x)
		}
	}
}

func TestNarrowingInEachMode(t *testing.T) {
	testModes(t, float16Grid)
	testModes(t, bfloat16Grid)
}

func testModes[H half.Half](t *testing.T, g grid[H]) {
	for _, x := range g.boundaries() {
		for mode := range suffixes {
			want := g.round(big.NewFloat(x), mode)
			same(t, half.FromFloat64Round[H](x, mode), want, "FromFloat64Round", x, mode)
			if float64(float32(x)) == x {
				same(t, half.FromFloat32Round[H](float32(x), mode), want, "FromFloat32Round", x, mode)
			}
		}
	}
}

func TestIntegers(t *testing.T) {
	testIntegers[int8](t, math.MinInt8, math.MaxInt8)
	testIntegers[int16](t, math.MinInt16, math.MaxInt16)
	testIntegers[int32](t, math.MinInt32, math.MaxInt32)
	testIntegers[int64](t, math.MinInt64, math.MaxInt64)
	testIntegers[int](t, math.MinInt, math.MaxInt)
	testIntegers[uint8](t, 0, math.MaxUint8)
	testIntegers[uint16](t, 0, math.MaxUint16)
	testIntegers[uint32](t, 0, math.MaxUint32)
	testIntegers[uint64](t, 0, math.MaxUint64)
	testIntegers[uint](t, 0, math.MaxUint)
	testIntegers(t, 0, ^uintptr(0))
}

func testIntegers[I half.Integer](t *testing.T, lowest, highest I) {
	t.Run(fmt.Sprintf("%T", lowest), func(t *testing.T) {
		testFromInt(t, float16Grid, lowest, highest)
		testFromInt(t, bfloat16Grid, lowest, highest)
		testToInt[half.Float16](t, lowest, highest)
		testToInt[half.BFloat16](t, lowest, highest)
	})
}

func bigInt[I half.Integer](x I) *big.Int {
	if x < 0 {
		return big.NewInt(int64(x))
	}
	return new(big.Int).SetUint64(uint64(x))
}

func testFromInt[H half.Half, I half.Integer](t *testing.T, g grid[H], lowest, highest I) {
	xs := []I{lowest, lowest + 1, highest - 1, highest}
	random := rand.New(rand.NewPCG(1, 2))
	for shift := range 64 {
		// Ties have 9 or 12 bits; one far below must still count.
		for _, head := range []uint64{1, 0x101, 0x103, 0x1FF, 0x801, 0xFFF, random.Uint64N(1 << 12)} {
			x := I(head << shift)
			xs = append(xs, x-1, x, x+1, -x-1, -x, -x+1)
		}
	}
	for _, x := range xs {
		exact := new(big.Float).SetInt(bigInt(x))
		for mode := range suffixes {
			same(t, half.FromInt[H](x, mode), g.round(exact, mode), "FromInt", x, mode)
		}
	}
}

func testToInt[H half.Half, I half.Integer](t *testing.T, lowest, highest I) {
	stride := 13
	if testing.Short() {
		stride = 211
	}
	for b := range 1 << 16 {
		if b%stride != 0 && (b+1)%128 > 1 { // always try the powers of two, and just below
			continue
		}
		for mode := range suffixes {
			want := wantInt(half.ToFloat64(H(b)), mode, lowest, highest)
			if got := half.ToInt[I](H(b), mode); got != want {
				t.Fatalf("ToInt(%T %#x, %v) = %d, want %d", H(b), b, mode, got, want)
			}
		}
	}
}

func wantInt[I half.Integer](x float64, mode half.Rounding, lowest, highest I) I {
	if x != x {
		top := uint64(1) << 63
		return I(top) // 0 in a narrower type
	}
	ratio := new(big.Rat).SetFloat64(min(max(x, -1e30), 1e30))
	floor, rest := new(big.Int).DivMod(ratio.Num(), ratio.Denom(), new(big.Int))
	up := mode == half.ToPositiveInf || mode == half.ToZero && x < 0
	if mode == half.ToNearestEven {
		side := new(big.Int).Lsh(rest, 1).Cmp(ratio.Denom())
		up = side > 0 || side == 0 && floor.Bit(0) == 1
	}
	if up && rest.Sign() != 0 {
		floor.Add(floor, big.NewInt(1))
	}
	switch {
	case floor.Cmp(bigInt(lowest)) < 0:
		return lowest
	case floor.Cmp(bigInt(highest)) > 0:
		return highest
	case floor.Sign() < 0:
		return I(floor.Int64())
	}
	return I(floor.Uint64())
}

// Random bits seldom make a product that is a tie, with an addend far too small
// for a float64 sum to keep.
func TestFMABreaksTiesWithTinyAddends(t *testing.T) {
	testFMA(t, float16Grid)
	testFMA(t, bfloat16Grid)
}

func testFMA[H half.Half](t *testing.T, g grid[H]) {
	exact := func(x H) *big.Float { return big.NewFloat(half.ToFloat64(x)).SetPrec(600) }
	a := half.FromFloat32[H](1.5)
	for b := H(1); b < g.overflow(); b += 37 {
		for _, c := range []H{1, g.sign | 1, b, g.sign | b} {
			sum := exact(a)
			sum.Mul(sum, exact(b)).Add(sum, exact(c))
			same(t, half.FMA(a, b, c), g.round(sum, half.ToNearestEven), "FMA", a, b, c)
		}
	}
}
