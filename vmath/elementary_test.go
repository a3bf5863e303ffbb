package vmath_test

import (
	"maps"
	"math"
	"slices"
	"testing"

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
}

func TestWithinOneULP(t *testing.T) {
	for name, f := range elementary[float32]() {
		t.Run(name, func(t *testing.T) { kt.Accuracy(t, f, references[name], 1) })
	}
}

func TestSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		functions := elementary[float32]()
		for _, name := range slices.Sorted(maps.Keys(functions)) {
			sum.AddSweep(functions[name])
		}
		if sum != 0x603a211ae7fa5ba2 {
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
	})
}
