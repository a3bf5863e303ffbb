package exact

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestMaxAndMinRules(t *testing.T) {
	testRules(t, math.Float32frombits(0x7F800001))
	testRules(t, math.Float64frombits(0xFFF0000000000001))
}

func testRules[T Float](t *testing.T, signalling T) {
	inf, negativeZero := T(math.Inf(1)), T(math.Copysign(0, -1))
	ascending := []T{-inf, -1, negativeZero, 0, 0x1p-149, 1, inf}
	check := func(a, b T, want ...any) {
		t.Helper()
		if got := fmt.Sprint(FMax(a, b), FMin(a, b), Max(a, b), Min(a, b)); got != fmt.Sprint(want...) {
			t.Errorf("%T %v and %v: FMax, FMin, Max and Min are %s, want %v", a, a, b, got, want)
		}
	}
	for i, a := range ascending {
		for j, b := range ascending {
			high, low := ascending[max(i, j)], ascending[min(i, j)]
			check(a, b, high, low, high, low)
		}
	}
	for _, nan := range []T{T(math.NaN()), signalling} {
		for _, x := range append(ascending, nan) {
			check(x, nan, x, x, nan, nan)
			check(nan, x, x, x, nan, nan)
		}
	}
}

func wide(x float64) *big.Float { return big.NewFloat(x).SetPrec(2200) }

// sparse returns a float32 of few set bits, so that results often fall on ties.
func sparse(random *rand.Rand, exponent int) float32 {
	significand := 1 << 23
	for range 4 {
		significand |= 1 << random.IntN(23)
	}
	return float32(math.Ldexp(float64(significand)*float64(1-2*random.IntN(2)), exponent-23))
}

// nearTies checks n cases of a*b + c, on some of which rounding to float64 and then to float32 goes wrong.
func nearTies(t *testing.T, random *rand.Rand, n int, check func(a, b, c, want float32)) {
	var roundedTwice, subnormal int
	for i := range n {
		// The product is near c's last place, or c is far below the product's.
		exponent := []int{0, -128, -135, 126}[i%4]
		c := sparse(random, exponent)
		a, b := sparse(random, -20), sparse(random, max(exponent, -126)-4)
		switch i % 3 {
		case 0:
			nudge := float32(1+random.IntN(8)) * 0x1p-23
			a, b = (1+nudge)*0x1p-24, float32(math.Ldexp(float64(1-nudge), max(exponent, -126)))
		case 1:
			a, b, c = 1.5, c, sparse(random, exponent-random.IntN(80))
		}
		sum := wide(float64(a))
		want, _ := sum.Mul(sum, wide(float64(b))).Add(sum, wide(float64(c))).Float32()
		check(a, b, c, want)
		if float32(math.FMA(float64(a), float64(b), float64(c))) != want {
			roundedTwice++
			if math.Abs(float64(want)) < 0x1p-126 {
				subnormal++
			}
		}
	}
	if subnormal == 0 || subnormal == roundedTwice {
		t.Errorf("the inputs are too easy: two roundings fail on %d, %d of them subnormal", roundedTwice, subnormal)
	}
}

func TestFMA32RoundsOnce(t *testing.T) {
	nearTies(t, rand.New(rand.NewPCG(1, 2)), 40000, func(a, b, c, want float32) {
		if got := FMA32(a, b, c); math.Float32bits(got) != math.Float32bits(want) {
			t.Fatalf("FMA32(%x, %x, %x) = %x, want %x", a, b, c, got, want)
		}
	})
}

// specialValues checks a*b + c on zeros, extremes, infinities and NaN.
func specialValues(check func(a, b, c, want float32)) {
	inf, negativeZero := float32(math.Inf(1)), float32(math.Copysign(0, -1))
	values := []float32{0, negativeZero, 1, -1, 0x1p127, 0x1p-149, -0x1p-149, inf, -inf, inf - inf}
	for _, a := range values {
		for _, b := range values {
			for _, c := range values {
				// No sum of these is near a tie unless it is one.
				check(a, b, c, float32(math.FMA(float64(a), float64(b), float64(c))))
			}
		}
	}
}

func TestFMA32SpecialValues(t *testing.T) {
	specialValues(func(a, b, c, want float32) {
		if got := FMA32(a, b, c); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("FMA32(%v, %v, %v) = %v, want %v", a, b, c, got, want)
		}
	})
}

func TestRoundingToOdd(t *testing.T) {
	inf := math.Inf(1)
	for i, c := range []struct{ got, want float64 }{
		{AddOdd(1, 0x1p-80), 1 + 0x1p-52},
		{AddOdd(-0x1p-80, 1), 1 - 0x1p-53},
		{AddOdd(-1-0x1p-52, -0x1p-53), -1 - 0x1p-52},
		{AddOdd(1, 1), 2},
		{AddOdd(inf, 1), inf},
		{float64(Float32Odd(1 + 0x1p-50)), 1 + 0x1p-23},
		{float64(Float32Odd(-1 + 0x1p-50)), -1 + 0x1p-24},
		{float64(Float32Odd(-1e-300)), -0x1p-149},
		{float64(Float32Odd(1e300)), math.MaxFloat32},
		{float64(Float32Odd(-inf)), -inf},
		{float64(Float32Odd(6)), 6},
		{float64(UintOdd(0)), 0},
		{float64(UintOdd(1 << 24)), 1 << 24},
		{float64(UintOdd(1<<60 + 1)), 1<<60 + 1<<37},
		{float64(UintOdd(math.MaxUint64)), 1<<64 - 1<<40},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %x, want %x", i, c.got, c.want)
		}
	}
}
