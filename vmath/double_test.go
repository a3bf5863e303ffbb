package vmath_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

func precise(x float64) *big.Float { return new(big.Float).SetPrec(192).SetFloat64(x) }

// preciseExp sums the series at x/2^16, and squares that 16 times.
func preciseExp(x *big.Float) *big.Float {
	r, sum := precise(0).SetMantExp(x, -16), precise(1)
	for k := 18.0; k > 0; k-- {
		sum.Add(precise(1), sum.Quo(sum.Mul(sum, r), precise(k)))
	}
	for range 16 {
		sum.Mul(sum, sum)
	}
	return sum
}

// preciseLog takes Newton's step from an estimate, which doubles its digits.
func preciseLog(x *big.Float, estimate float64) *big.Float {
	y := preciseExp(precise(-estimate))
	return y.Add(y.Sub(y.Mul(y, x), precise(1)), precise(estimate))
}

func holdToOneULP(t *testing.T, f func(dst, x []float64), inputs []float64, exact func(x, got float64) *big.Float) {
	got := onEveryTier(t, f, inputs)
	var worst, at float64
	for i, x := range inputs {
		want := exact(x, got[i])
		lastPlace := max(want.MantExp(nil)-53, -1074)
		difference := want.Sub(want, precise(got[i]))
		if ulps, _ := difference.SetMantExp(difference, -lastPlace).Float64(); math.Abs(ulps) > worst {
			worst, at = math.Abs(ulps), x
		}
	}
	if t.Logf("%.3f ULP at %v, of %d inputs", worst, at, len(inputs)); worst >= 1 {
		t.Fail()
	}
}

// around returns some floats on both sides of x.
func around(x float64) (near []float64) {
	for i := range uint64(7) {
		near = append(near, math.Float64frombits(math.Float64bits(x)+i-3))
	}
	return near
}

func TestFloat64ExpWithinOneULP(t *testing.T) {
	random, inputs := kt.Random(), []float64{709.782712893384, -745.1332191019411, -708.3964185322641, 704, -704, 5e-324, 0x1p-53, -0x1p-54}
	for n := -1074.0; n < 1023; n += float64(7 * kt.Stride(40)) { // where the reduction changes its step, and where it cancels
		inputs = append(append(inputs, around((n+0.5)*math.Ln2)...), around((n+0x1p-30)*math.Ln2)...)
	}
	for range 10000 / kt.Stride(100) {
		edge := (float64(random.IntN(40)-20) + 0.45 + 0.1*random.Float64()) * math.Ln2
		inputs = append(inputs, 1454*random.Float64()-745, math.Ldexp(random.NormFloat64(), -random.IntN(60)), edge)
	}
	holdToOneULP(t, vmath.Exp, inputs, func(x, _ float64) *big.Float { return preciseExp(precise(x)) })
}

func TestFloat64LogWithinOneULP(t *testing.T) {
	random, inputs := kt.Random(), append(around(1), 5e-324, math.MaxFloat64)
	for n := -1060; n < 1023; n += 7 * kt.Stride(40) {
		inputs = append(append(inputs, around(math.Ldexp(math.Sqrt2, n))...), around(math.Ldexp(1, n))...)
	}
	for range 10000 / kt.Stride(100) {
		edge := math.Ldexp(1.35+0.15*random.Float64(), -random.IntN(2))
		anyPositive := math.Float64frombits(1 + random.Uint64N(0x7ff<<52-1))
		inputs = append(inputs, anyPositive, 1+math.Ldexp(random.Float64()-0.5, -random.IntN(50)), edge)
	}
	holdToOneULP(t, vmath.Log, inputs, func(x, estimate float64) *big.Float { return preciseLog(precise(x), estimate) })
}

func TestFloat64Expm1WithinOneULP(t *testing.T) {
	random, inputs := kt.Random(), []float64{709.782712893384, 709.5, -40, -745, 0x1p-53, -0x1p-54}
	for n := -60.0; n < 60; n += float64(kt.Stride(7)) {
		inputs = append(inputs, around((n+0.5)*math.Ln2)...)
	}
	for range 5000 / kt.Stride(100) {
		edge := (float64(random.IntN(4)-2) + 0.45 + 0.1*random.Float64()) * math.Ln2
		inputs = append(inputs, 749*random.Float64()-40, 80*random.Float64()-40, math.Ldexp(random.NormFloat64(), -random.IntN(60)), edge)
	}
	holdToOneULP(t, vmath.Expm1, inputs, func(x, _ float64) *big.Float {
		power := preciseExp(precise(x))
		return power.Sub(power, precise(1))
	})
}

func TestFloat64Log1pWithinOneULP(t *testing.T) {
	random, inputs := kt.Random(), slices.Concat(around(0x1p-53), around(-0x1p-54), around(0x1p53), []float64{0x1p-53 - 1, math.MaxFloat64})
	for range 5000 / kt.Stride(100) {
		edge := math.Ldexp(1.35+0.15*random.Float64(), -random.IntN(2)) - 1 + 0x1p-52*random.Float64()
		large, nearPole := math.Ldexp(random.Float64(), random.IntN(1024)), math.Ldexp(random.Float64(), -random.IntN(30))-1
		inputs = append(inputs, large, nearPole, math.Ldexp(2*random.Float64()-1, -random.IntN(60)), edge)
	}
	holdToOneULP(t, vmath.Log1p, inputs, func(x, estimate float64) *big.Float {
		return preciseLog(precise(1).Add(precise(1), precise(x)), estimate)
	})
}

func TestFloat64SpecialCases(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		inf, nan, negativeZero := math.Inf(1), math.NaN(), math.Copysign(0, -1)
		x := []float64{0, negativeZero, inf, -inf, nan, 709.7827128933841, 1e300, -745.1332191019412, -1e300}
		vmath.Exp(x, x)
		kt.Equal(t, "Exp", x, []float64{1, 1, inf, 0, nan, inf, inf, 0, 0})
		x = []float64{1, 0, negativeZero, inf, -inf, nan, -5e-324, -1}
		vmath.Log(x, x)
		kt.Equal(t, "Log", x, []float64{0, -inf, -inf, inf, nan, nan, nan, nan})
		x = []float64{0, negativeZero, inf, -inf, nan, 5e-324, -1e-300, 709.7827128933841, -38}
		vmath.Expm1(x, x)
		kt.Equal(t, "Expm1", x, []float64{0, negativeZero, inf, -1, nan, 5e-324, -1e-300, inf, -1})
		x = []float64{0, negativeZero, inf, -inf, nan, 5e-324, -1e-300, -1, -1 - 0x1p-52}
		vmath.Log1p(x, x)
		kt.Equal(t, "Log1p", x, []float64{0, negativeZero, inf, nan, nan, 5e-324, -1e-300, -inf, nan})
	})
}

func TestFloat64SameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		x := make([]float64, 3000)
		for i := range x {
			x[i] = float64(i-1500) / 2.01
		}
		vmath.Exp(x, x)
		sum.AddWide(x...)
		vmath.MulScalar(x, x, 0.9)
		vmath.Log(x, x)
		sum.AddWide(x...)
		vmath.Expm1(x, x)
		sum.AddWide(x...)
		vmath.Log1p(x, x)
		if sum.AddWide(x...); sum != 0x14601bc33050ae97 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}
