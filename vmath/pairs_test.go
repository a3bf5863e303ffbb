package vmath_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

// The functions of two operands: Pow and Atan2.

// referencePow leaves only the special cases and the sign to math.Pow, whose error grows with y.
func referencePow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if rough == 0 || rough == 1 || math.IsInf(rough, 0) || math.IsNaN(rough) {
		return rough
	}
	return math.Copysign(math.Exp(y*math.Log(math.Abs(x))), rough)
}

func pairsOnEveryTier[T hilo.Float](t *testing.T, f func(dst, a, b []T), a, b []T) []T {
	t.Helper()
	return onEveryTier(t, func(dst, a []T) { f(dst, a, b) }, a)
}

func withBothSigns[T hilo.Float](values ...float64) (list []T) {
	for _, v := range values {
		list = append(list, format.Round[T](v), format.Round[T](-v))
	}
	return list
}

// landmarks has every kind of value that Pow or Atan2 tells apart.
func landmarks[T hilo.Float]() []T {
	smallest := format.Float64(format.FromBits[T](1))
	list := withBothSigns[T](0, smallest, 0.5, 1, 1.5, 2, 3, 5, 1<<24-1, 0x1p31, format.Largest[T](), math.Inf(1))
	return append(list, format.Round[T](math.NaN()), format.FromBits[T](format.Bits(format.Round[T](math.Inf(1)))+1))
}

func everyPair[T any](values []T) (a, b []T) {
	for _, v := range values {
		a, b = append(a, slices.Repeat([]T{v}, len(values))...), append(b, values...)
	}
	return a, b
}

func TestSpecialPairs(t *testing.T) {
	specialPairs[float32](t)
	specialPairs[hilo.Float16](t)
	specialPairs[hilo.BFloat16](t)
}

func specialPairs[T float32 | hilo.Half](t *testing.T) {
	a, b := everyPair(landmarks[T]())
	powers, angles := pairsOnEveryTier(t, vmath.Pow, a, b), pairsOnEveryTier(t, vmath.Atan2, a, b)
	holds := func(function string, i int, got T, want float64) {
		rounded := format.Round[T](want)
		// Ordinary results have their own tests, which allow for an emulator that rounds wrongly.
		ordinary := want != 0 && math.Abs(want) != 1 && !math.IsInf(want, 0) && want == want
		neighbour := format.Bits(got)+1-format.Bits(rounded) <= 2
		if !format.SameValue(got, rounded) && !(ordinary && neighbour) {
			t.Errorf("%T: %s(%v, %v) is %v, want %v", got, function, format.Float64(a[i]), format.Float64(b[i]), format.Float64(got), want)
		}
	}
	for i := range a {
		holds("Pow", i, powers[i], referencePow(format.Float64(a[i]), format.Float64(b[i])))
		holds("Atan2", i, angles[i], math.Atan2(format.Float64(a[i]), format.Float64(b[i])))
	}
}

func TestPowScalarHasPowsBits(t *testing.T) {
	powScalarHasPowsBits[float32](t)
	powScalarHasPowsBits[hilo.Float16](t)
	powScalarHasPowsBits[hilo.BFloat16](t)
}

func powScalarHasPowsBits[T float32 | hilo.Half](t *testing.T) {
	random, n := kt.Random(), 6400/kt.Stride(100)
	x := slices.Concat(kt.Mixed[T](random, 4, n), kt.Mixed[T](random, 0, n), landmarks[T]()) // positive ones, and then any
	got, want := make([]T, len(x)), make([]T, len(x))
	exponents := []float64{0.3, 2 + 1e-10}
	for _, y := range landmarks[T]() {
		exponents = append(exponents, format.Float64(y))
	}
	kt.OnEveryTier(func() {
		for _, y := range exponents {
			vmath.PowScalar(got, x, y)
			vmath.Pow(want, x, slices.Repeat([]T{format.Round[T](y)}, len(x)))
			kt.Equal(t, "PowScalar", got, want)
		}
	})
}

func TestExactPowers(t *testing.T) {
	var x, y, want []float32
	add := func(base, exponent, power float64) {
		x, y, want = append(x, float32(base)), append(y, float32(exponent)), append(want, float32(power))
	}
	for n := -149; n < 128; n++ {
		add(2, float64(n), math.Ldexp(1, n))
		add(math.Ldexp(1, n), 1, math.Ldexp(1, n))
	}
	for base := 3.0; base < 4096; base += float64(kt.Stride(97)) {
		add(base*base, 0.5, base)
		for n, power := 1.0, base; power <= 1<<24; n, power = n+1, power*base {
			add(base, n, power)
			add(-base/16, n, math.Ldexp(power, -4*int(n))*(1-2*math.Mod(n, 2)))
			if base*base <= 1<<24 {
				add(base*base, n/2, power)
			}
		}
	}
	for _, v := range kt.Mixed[float32](kt.Random(), 0, 20000/kt.Stride(100)) {
		add(float64(v), 1, float64(v))
		add(float64(v), 2, float64(v)*float64(v))
	}
	kt.Equal(t, "Pow", pairsOnEveryTier(t, vmath.Pow, x, y), want)
}

func anyFinite(random *rand.Rand) float64 {
	return float64(math.Float32frombits(1 + random.Uint32N(0x7f7fffff)))
}

func anySign(random *rand.Rand) float64 { return float64(1 - 2*random.IntN(2)) }

// hardPower favours results near the ends of the range, which magnify the logarithm's error the most,
// and bases near 1 or near the ends of the reduced range.
func hardPower(random *rand.Rand) (x, y float64) {
	switch random.IntN(4) {
	case 0:
		x = anyFinite(random)
	case 1:
		x = 1 + math.Ldexp(random.Float64()-0.5, -random.IntN(22))
	case 2:
		x = math.Ldexp(1.3+0.2*random.Float64(), -random.IntN(2))
	default:
		x = 4 * random.Float64()
	}
	x = float64(float32(x))
	exponentOfTwo := 280*random.Float64() - 151
	if random.IntN(2) == 0 {
		exponentOfTwo = anySign(random) * (120 + 10*random.Float64())
	}
	if y = exponentOfTwo / math.Log2(x); random.IntN(4) == 0 {
		return -x, math.Round(y)
	}
	return x, y
}

// hardAngle favours ratios near 1, and those whose angle is tiny or subnormal.
func hardAngle(random *rand.Rand) (y, x float64) {
	x = anyFinite(random)
	y = []float64{anyFinite(random), 2 * x * random.Float64(), math.Ldexp(x*random.Float64(), -random.IntN(150))}[random.IntN(3)]
	return y * anySign(random), x * anySign(random)
}

// The bounds follow from the polynomials' errors: see docs/numerics.md. With -whole, 20 million pairs are tried.
func TestPairErrorsInULPs(t *testing.T) {
	t.Run("Pow", func(t *testing.T) { holdPairs(t, vmath.Pow, referencePow, hardPower, 0.58) })
	t.Run("Atan2", func(t *testing.T) { holdPairs(t, vmath.Atan2, math.Atan2, hardAngle, 0.57) })
}

func holdPairs(t *testing.T, f func(dst, a, b []float32), reference func(a, b float64) float64,
	draw func(*rand.Rand) (a, b float64), bound float64) {
	const n = 10000
	rounds := 40 / kt.Stride(40)
	if whole() {
		rounds = 20e6 / n
	}
	random, a, b, got := kt.Random(), make([]float32, n), make([]float32, n), make([]float32, n)
	var worst float64
	var at [2]float32
	for round := range rounds {
		for i := range a {
			first, second := draw(random)
			a[i], b[i] = float32(first), float32(second)
		}
		if f(got, a, b); round == 0 {
			pairsOnEveryTier(t, f, a, b)
		}
		for i := range got {
			if e := kt.ULPs(got[i], reference(float64(a[i]), float64(b[i]))); e > worst {
				worst, at = e, [2]float32{a[i], b[i]}
			}
		}
	}
	if t.Logf("largest error %.4f ULP, at %v", worst, at); worst > bound {
		t.Errorf("the bound is %v ULP", bound)
	}
}

func TestPairsHaveTheSameBitsEverywhere(t *testing.T) {
	a, b, dst := make([]float32, 3000), make([]float32, 3000), make([]float32, 3000)
	for i := range a {
		a[i], b[i] = float32(i)/701, float32(i*37%3000-1500)/31
	}
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		vmath.Pow(dst, a, b)
		sum.Add(dst...)
		vmath.Atan2(dst, b, a)
		if sum.Add(dst...); sum != 0x96fb4eaa83b369de {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}
