package kerneltest

import (
	"flag"
	"math"
	"testing"

	"github.com/hilo/hilo/internal/format"
)

// ULPs is the error of got in units of the last place of a float32 near want.
// A zero, Inf or NaN in the wrong place, or of the wrong sign, is infinitely wrong.
func ULPs(got float32, want float64) float64 {
	g := float64(got)
	switch {
	case g != g || want != want || want == 0 || math.IsInf(float64(float32(want)), 0):
		if format.SameValue(got, float32(want)) {
			return 0
		}
		return math.Inf(1)
	case math.Signbit(g) != math.Signbit(want):
		return math.Inf(1)
	}
	exponent := max(int(math.Float64bits(want)>>52&0x7ff)-1023, -126)
	return math.Abs(g-want) * math.Float64frombits(uint64(1023+23-exponent)<<52)
}

// sweep calls visit with blocks of every step-th float32, and f's results for them.
func sweep(step uint64, f func(dst, x []float32), visit func(x, results []float32)) {
	x, results := make([]float32, 4096), make([]float32, 4096)
	for bits := uint64(0); bits < 1<<32; {
		n := 0
		for ; n < len(x) && bits < 1<<32; n, bits = n+1, bits+step {
			x[n] = math.Float32frombits(uint32(bits))
		}
		f(results[:n], x[:n])
		visit(x[:n], results[:n])
	}
}

// Accuracy fails t if f is ever further than bound ULPs from the reference,
// and logs the largest error. It samples the float32 values, or with -whole tries all.
func Accuracy(t *testing.T, f func(dst, x []float32), reference func(float64) float64, bound float64) {
	step := uint64(4093 * Stride(31))
	if flag.Lookup("whole").Value.String() == "true" { // the flag of package h100
		step = 1
	}
	var worst float64
	var at float32
	visit := func(x, results []float32) {
		for i, v := range x {
			if e := ULPs(results[i], reference(float64(v))); e > worst {
				worst, at = e, v
			}
		}
	}
	sweep(step, f, visit)
	var edges []float32
	for _, bits := range describe[float32]().specials {
		edges = append(edges, math.Float32frombits(uint32(bits)))
	}
	results := make([]float32, len(edges))
	f(results, edges)
	visit(edges, results)
	if t.Logf("largest error %.4f ULP, at %v (%#x)", worst, at, math.Float32bits(at)); worst > bound {
		t.Errorf("the bound is %v ULP", bound)
	}
}

// Checksum accumulates float32 results, with all NaNs alike. One recorded value
// then shows the same bits on every tier and architecture.
type Checksum uint64

// Add takes in more results.
func (c *Checksum) Add(results ...float32) {
	for _, v := range results {
		bits := math.Float32bits(v)
		if v != v {
			bits = math.MaxUint32
		}
		mixed := (uint64(*c) ^ uint64(bits) + 1) * 0x9e3779b97f4a7c15
		*c = Checksum(mixed ^ mixed>>32)
	}
}

// AddWide is Add for float64s, whose bits it takes in three parts.
func (c *Checksum) AddWide(results ...float64) {
	for _, v := range results {
		bits := math.Float64bits(v)
		if v != v {
			bits = 1
		}
		c.Add(float32(bits>>44), float32(bits>>22&(1<<22-1)), float32(bits&(1<<22-1)))
	}
}

// AddSweep takes in f's results on a sample of all float32 values.
func (c *Checksum) AddSweep(f func(dst, x []float32)) {
	sweep(65521, f, func(_, results []float32) { c.Add(results...) })
}
