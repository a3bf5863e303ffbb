package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// everyActivation has each kind, and the bounds that a clamp treats differently.
var everyActivation = []nn.LinearOptions{
	{}, {Activation: nn.WithReLU}, {Activation: nn.WithReLU6}, {Activation: nn.WithHardSwish},
	{Activation: nn.WithLeakyReLU, Slope: 0.1}, {Activation: nn.WithLeakyReLU, Slope: -2},
	{Activation: nn.WithHardSigmoid}, {Activation: nn.WithHardSigmoid, Slope: 0.2, Offset: negativeZero},
	{Activation: nn.WithGELU}, {Activation: nn.WithGELUTanh}, {Activation: nn.WithSiLU}, {Activation: nn.WithSigmoid},
	{Activation: nn.WithClamp, Min: -1, Max: 2}, {Activation: nn.WithClamp, Min: negativeZero, Max: inf},
	{Activation: nn.WithClamp, Min: -inf}, {Activation: nn.WithClamp, Min: -1, Max: negativeZero},
	{Activation: nn.WithClamp, Min: 2, Max: 1}, {Activation: nn.WithClamp, Min: nan, Max: 1},
}

// activate is the separate call.
func activate(x []float32, o nn.LinearOptions) {
	switch o.Activation {
	case nn.NoActivation:
	case nn.WithLeakyReLU:
		nn.LeakyReLU(x, x, o.Slope)
	case nn.WithClamp:
		hilo.Clamp(x, x, float64(o.Min), float64(o.Max))
	case nn.WithHardSigmoid:
		if o.Slope == 0 {
			o.Slope, o.Offset = 1.0/6, 0.5
		}
		nn.HardSigmoid(x, x, o.Slope, o.Offset)
	default:
		map[nn.Activation]func(dst, x []float32){
			nn.WithReLU: nn.ReLU, nn.WithReLU6: nn.ReLU6, nn.WithHardSwish: nn.HardSwish,
			nn.WithGELU: nn.GELU, nn.WithGELUTanh: nn.GELUTanh, nn.WithSiLU: nn.SiLU, nn.WithSigmoid: nn.Sigmoid,
		}[o.Activation](x, x)
	}
}

// checkEpilogue holds Linear to the separate steps, given its bare sums. With inPlace, dst is the residual.
func checkEpilogue(t *testing.T, pool *nn.Pool, old, x matrix, w *nn.Packed, sums []float32, o nn.LinearOptions, inPlace bool) {
	if inPlace {
		o.Residual = old
	}
	want := slices.Clone(sums)
	add := func(m matrix) {
		for i := range m.Rows {
			for j, v := range m.Row(i) {
				want[i*m.Cols+j] += v
			}
		}
	}
	for i := 0; i < len(want) && o.Bias != nil; i++ {
		want[i] += o.Bias[i%old.Cols]
	}
	add(o.Residual)
	activate(want, o)
	if o.Accumulate {
		add(old)
	}
	got := written(t, old, func(dst matrix) {
		if inPlace {
			o.Residual = dst
		}
		nn.Linear(pool, dst, x, w, o)
	})
	kt.Equal(t, fmt.Sprint("activation ", o.Activation, " on ", x.Rows, " x ", x.Cols, " by ", old.Cols), got, want)
}

// checkActivation is checkEpilogue for random options.
func checkActivation(t *testing.T, random *rand.Rand, pool *nn.Pool, old, x matrix, w *nn.Packed, bias []float32) {
	o := pick(random, everyActivation...)
	o.Bias, o.Accumulate = pick(random, bias, bias, nil), random.IntN(2) == 0
	if random.IntN(2) == 0 {
		o.Residual = randomMatrix[float32](t, random, old.Rows, old.Cols)
	}
	sums := written(t, old, func(dst matrix) { nn.Linear(nil, dst, x, w, nn.LinearOptions{}) })
	checkEpilogue(t, pool, old, x, w, sums, o, random.IntN(4) == 0)
}

// The sums here are each of the special values, -0 too, which only an underflow gives. The columns fill every width of tile, and a tail.
func TestEpilogueOnSpecialValues(t *testing.T) {
	random, cols := kt.Random(), 64+32+16+11
	specials := []float32{nan, inf, -inf, 0, -1e-30, -1e-30, -1e-30, 1e30, -3e30, 3e30, -2e30, 7e30}
	for rows := 6; rows > 0; rows -= kt.Stride(6) {
		x := matrix{Rows: rows, Cols: 1, Data: slices.Repeat([]float32{1e-30}, rows)}
		weights, old := zeros(cols, 1), randomMatrix[float32](t, random, rows, cols)
		for j := range cols {
			weights.Data[j] = pick(random, specials...)
		}
		bias, residual := make([]float32, cols), zeros(rows, cols)
		for _, terms := range [][]float32{bias, residual.Data} {
			for i := range terms {
				terms[i] = pick(random, negativeZero, negativeZero, 0, 0.5)
			}
		}
		w := nn.Pack(weights)
		sums := written(t, old, func(dst matrix) { nn.Linear(nil, dst, x, w, nn.LinearOptions{}) })
		kt.OnEveryTier(func() {
			for _, o := range everyActivation {
				checkEpilogue(t, nil, old, x, w, sums, o, false)
				o.Bias, o.Residual = bias, residual
				checkEpilogue(t, nil, old, x, w, sums, o, false)
			}
		})
	}
}

func TestEpilogueMisuse(t *testing.T) {
	wide, x, w := zeros(2, 8), zeros(2, 3), nn.Pack(zeros(4, 3))
	dst := wide.Slice(0, 2, 0, 4)
	for words, o := range map[string]nn.LinearOptions{
		"unknown Activation 11":                 {Activation: nn.WithClamp + 1},
		"unknown Activation -1":                 {Activation: -1},
		"Residual is 2 x 3 but should be 2 x 4": {Residual: x},
		"Residual doesn't fit its data":         {Residual: matrix{Rows: 2, Cols: 4}},
		"overlaps Residual":                     {Residual: wide.Slice(0, 2, 1, 5)},
	} {
		kt.Panics(t, func() { nn.Linear(nil, dst, x, w, o) }, "nn.Linear", words)
	}
	kt.NoAllocation(t, func() {
		nn.Linear(nil, dst, x, w, nn.LinearOptions{Residual: wide.Slice(0, 2, 4, 8), Activation: nn.WithReLU6})
	})
}

func TestPiecewiseActivations(t *testing.T) {
	leaky := func(dst, x []float32) { nn.LeakyReLU(dst, x, 0.25) }
	ramp := func(dst, x []float32) { nn.HardSigmoid(dst, x, 0.25, 0.5) }
	kt.Run(t, kt.Unary("nn.ReLU6", nn.ReLU6), kt.Unary("nn.HardSwish", nn.HardSwish),
		kt.Unary("nn.LeakyReLU", leaky), kt.Unary("nn.HardSigmoid", ramp))
	kt.Tiers(t, func(t *testing.T) {
		x := []float32{nan, -inf, -4, negativeZero, 0, 1, 3, 7, inf}
		kt.Equal(t, "ReLU6", applied(nn.ReLU6, x...), []float32{nan, 0, 0, 0, 0, 1, 3, 6, 6})
		kt.Equal(t, "LeakyReLU", applied(leaky, x...), []float32{nan, -inf, -1, negativeZero, 0, 1, 3, 7, inf})
		kt.Equal(t, "HardSigmoid", applied(ramp, x...), []float32{nan, 0, 0, 0.5, 0.5, 0.75, 1, 1, 1})
		want := []float32{nan, negativeZero, negativeZero, negativeZero, 0, 2.0 / 3, 3, 7, inf}
		kt.Equal(t, "HardSwish", applied(nn.HardSwish, x...), want)
	})
}

func TestHardSwishIsWithinItsBound(t *testing.T) {
	var x []float32
	for bits := math.Float32bits(0x1p-10); bits < math.Float32bits(3); bits += uint32(101 * kt.Stride(1000)) {
		x = append(x, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	for i, got := range applied(nn.HardSwish, x...) {
		want := float64(x[i]) * (float64(x[i]) + 3) / 6
		if ulp := math.Ldexp(1, math.Ilogb(want)-23); !(math.Abs(float64(got)-want) <= 3*ulp) {
			t.Fatalf("HardSwish(%v) is %v, want %v", x[i], got, want)
		}
	}
}
