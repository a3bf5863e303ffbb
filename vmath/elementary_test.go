package vmath_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

var references = map[string]func(float64) float64{
	"Exp":   math.Exp,
	"Exp2":  func(x float64) float64 { return math.Exp(x * math.Ln2) },
	"Exp10": func(x float64) float64 { return math.Exp(x * math.Ln10) },
	"Log":   math.Log,
	"Log2":  func(x float64) float64 { return math.Log(x) * math.Log2E },
	"Log10": func(x float64) float64 { return math.Log(x) * math.Log10E },
	"Sin":   math.Sin, "Cos": math.Cos, "Tanh": math.Tanh,
	"Rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
	"Expm1": math.Expm1, "Log1p": math.Log1p, "Erf": math.Erf, "Atan": math.Atan,
	"Softplus": func(x float64) float64 {
		if x > 700 {
			return x
		}
		return math.Log1p(math.Exp(x))
	},
}

// hardInputs starts with the input of each function's largest error. The others are where its formula changes or cancels.
var hardInputs = map[string][]float32{
	"Sin":      {3.941133e24, math.Pi / 4, math.Pi, 0x1p20, 0x1p39, 0x1.f37c8ap95},
	"Cos":      {8.274491e22, math.Pi / 4, math.Pi / 2, 0x1.f9cbe2p7, 0x1p20, 0x1p39, 0x1.f37c8ap95},
	"Expm1":    {0.34904683, math.Ln2 / 2, 17, 17.33, 20, 88.38, 88.72284, 89},
	"Log1p":    {0.3454568, 0x1p-24, 0.328125, 0.34375, 0.5, 1, 0x1p24, 0x1p127},
	"Softplus": {0.017684728, 17, 87.33655, 103.97208, 110},
	"Tanh":     {1.757313, 0.6037736, 1.8113208, 3.018868, 4.226415, 5.433962, 6.6415094, 7.8490566, 9.010913, 9.03125},
	"Erf":      {0.9983188, 1, 3.9192059, 4},
	"Atan":     {1.542509, 0.625, 1, 2, 0x1p40},
}

func TestErrorsInULPs(t *testing.T) {
	for name, f := range allElementary[float32]() {
		bound := 1.0
		if name == "Softplus" {
			bound = 2
		}
		t.Run(name, func(t *testing.T) {
			kt.Accuracy(t, f, references[name], bound)
			var x []float32
			for _, hard := range hardInputs[name] {
				for i := range uint32(7) {
					near := math.Float32frombits(math.Float32bits(hard) + i - 3)
					x = append(x, near, -near)
				}
			}
			for i, got := range onEveryTier(t, f, x) {
				if e := kt.ULPs(got, references[name](float64(x[i]))); e > bound {
					t.Errorf("%.3f ULP at %v", e, x[i])
				}
			}
		})
	}
}

// onEveryTier returns f's results, which must be the same on every tier.
func onEveryTier[T hilo.Float](t *testing.T, f func(dst, x []T), x []T) []T {
	t.Helper()
	return kt.SameOnEveryTier(t, "the result", func() []T {
		dst := make([]T, len(x))
		f(dst, x)
		return dst
	})
}

func TestSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		functions := allElementary[float32]()
		for _, name := range slices.Sorted(maps.Keys(functions)) {
			sum.AddSweep(functions[name])
		}
		if sum != 0x3010371734c57a45 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}

func TestExactResults(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		holds := func(f func(dst, x []float32), x, want []float32) {
			got := make([]float32, len(x))
			f(got, x)
			kt.Equal(t, "the result", got, want)
		}
		holds(vmath.Exp, []float32{0, -100, -104, 89}, []float32{1, 27 * 0x1p-149, 0, float32(math.Inf(1))})
		holds(vmath.Exp2, []float32{-149, -1, 10, 127}, []float32{0x1p-149, 0.5, 1024, 0x1p127})
		holds(vmath.Log2, []float32{0x1p-149, 0.5, 1, 0x1p127}, []float32{-149, -1, 0, 127})
		holds(vmath.Log10, []float32{1, 10, 100, 1000, 1e10}, []float32{0, 1, 2, 3, 10})
		holds(vmath.Rsqrt, []float32{0x1p-148, 0.25, 1, 16}, []float32{0x1p74, 2, 1, 0.25})
		holds(vmath.Cos, []float32{0}, []float32{1})

		inf, negativeZero := float32(math.Inf(1)), float32(math.Copysign(0, -1))
		ends := []float32{0, negativeZero, inf, -inf, inf - inf, 0x1p-149, -0x1p-149}
		holds(vmath.Sin, ends, []float32{0, negativeZero, inf - inf, inf - inf, inf - inf, 0x1p-149, -0x1p-149})
		holds(vmath.Expm1, ends, []float32{0, negativeZero, inf, -1, inf - inf, 0x1p-149, -0x1p-149})
		holds(vmath.Log1p, ends, []float32{0, negativeZero, inf, inf - inf, inf - inf, 0x1p-149, -0x1p-149})
		holds(vmath.Log1p, []float32{-1, -1 - 0x1p-23}, []float32{-inf, inf - inf})
		holds(vmath.Softplus, ends, []float32{math.Ln2, math.Ln2, inf, 0, inf - inf, math.Ln2, math.Ln2})
		holds(vmath.Softplus, []float32{-100, -104, 20, math.MaxFloat32}, []float32{27 * 0x1p-149, 0, 20, math.MaxFloat32})
		holds(vmath.Erf, ends, []float32{0, negativeZero, 1, -1, inf - inf, 0x1p-149, -0x1p-149})
		holds(vmath.Atan, ends, []float32{0, negativeZero, math.Pi / 2, -math.Pi / 2, inf - inf, 0x1p-149, -0x1p-149})
		holds(vmath.Atan, []float32{1}, []float32{math.Pi / 4})
	})
}
