package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

var functions = map[string][2]func(float64) float64{
	"Exp": {Exp, math.Exp}, "Expm1": {Expm1, math.Expm1}, "Log": {Log, math.Log}, "Log1p": {Log1p, math.Log1p},
	"Sinh": {Sinh, math.Sinh}, "Cosh": {Cosh, math.Cosh}, "Tanh": {Tanh, math.Tanh},
	"Asinh": {Asinh, math.Asinh}, "Acosh": {Acosh, math.Acosh}, "Atanh": {Atanh, math.Atanh},
	"Sin": {Sin, math.Sin}, "Cos": {Cos, math.Cos}, "Tan": {Tan, math.Tan}, "Atan": {Atan, math.Atan},
	"Asin": {Asin, func(x float64) float64 { return math.Atan2(x, math.Sqrt(math.FMA(-x, x, 1))) }},
	"Acos": {Acos, func(x float64) float64 { return math.Atan2(math.Sqrt(math.FMA(-x, x, 1)), x) }},
	"Erf":  {Erf, math.Erf}, "Erfc": {Erfc, math.Erfc},
	"Sigmoid": {Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
}

var specials = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e300, -1e300, math.Inf(1), math.Inf(-1), math.NaN()}

func near(got, want, tolerance float64) bool {
	if want == 0 || math.IsInf(want, 0) {
		return math.Float64bits(got) == math.Float64bits(want)
	}
	return math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance*math.Abs(want)
}

// samples has the same values on every architecture.
func samples() []float64 {
	random, values := rand.New(rand.NewPCG(1, 1)), specials[:len(specials):len(specials)]
	for range 3000 {
		values = append(values, math.Ldexp(float64(random.Int64N(1<<53)-1<<52), random.IntN(16)-63))
	}
	return values
}

func TestFunctionsAgreeWithPackageMath(t *testing.T) {
	for name, f := range functions {
		for _, x := range samples() {
			if got, want := f[0](x), f[1](x); !near(got, want, 2e-15) {
				t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
				break
			}
		}
	}
}

func TestEveryArchitectureGivesTheseBits(t *testing.T) {
	var digest uint64
	note := func(y float64) {
		if !math.IsNaN(y) {
			digest += math.Float64bits(y) * 0x9e3779b97f4a7c15 >> 7
		}
	}
	for i, x := range samples() {
		for _, f := range functions {
			note(f[0](x))
		}
		note(Softplus(x))
		note(Pow(x, float64(i%100)/7))
		sin, _ := SinCosOfTurn(i, 1234)
		note(sin)
	}
	if want := uint64(0x64fd4a6226639418); digest != want {
		t.Errorf("the digest is %#x, want %#x", digest, want)
	}
}

func TestAnglesOfAnySize(t *testing.T) {
	for exponent := 40; exponent < 1024; exponent++ {
		x := math.Ldexp(0.7390851332151607, exponent)
		if math.Abs(Sin(x)-math.Sin(x)) > 1e-15 {
			t.Errorf("Sin(%v) = %v, want %v", x, Sin(x), math.Sin(x))
		}
	}
	for k := -20; k < 20; k++ {
		sin, cos := SinCosOfTurn(k, 12)
		wantSin, wantCos := math.Sincos(float64(k) * math.Pi / 6)
		if math.Abs(sin-wantSin)+math.Abs(cos-wantCos) > 4e-15 || k%3 == 0 && sin*cos != 0 {
			t.Errorf("%d twelfths of a turn give %v and %v", k, sin, cos)
		}
	}
}

func TestPow(t *testing.T) {
	for _, x := range specials {
		for _, y := range specials {
			if !near(Pow(x, y), math.Pow(x, y), 1e-15) {
				t.Errorf("Pow(%v, %v) = %v, want %v", x, y, Pow(x, y), math.Pow(x, y))
			}
		}
	}
	for n := range 23 {
		if Pow(10, float64(n)) != math.Pow10(n) {
			t.Errorf("Pow(10, %d) = %v", n, Pow(10, float64(n)))
		}
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		x, halves := 0.1+4*random.Float64(), random.IntN(500)
		power := big.NewFloat(1).SetPrec(200)
		for range halves {
			power.Mul(power, big.NewFloat(x))
		}
		want, _ := power.Sqrt(power).Float64()
		if got := Pow(x, float64(halves)/2); !near(got, want, 1e-15) {
			t.Errorf("Pow(%v, %d/2) = %v, want %v", x, halves, got, want)
		}
	}
}
