package nn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/exact"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// laidOut returns the values as a matrix with that many NaNs between its rows, and a guard page after the last.
func laidOut(t *testing.T, values []float32, cols, gap int) matrix {
	m := matrix{Rows: len(values) / cols, Cols: cols, Stride: cols + gap}
	m.Data = kt.Guarded(t, slices.Repeat([]float32{nan}, m.Rows*m.Stride-gap), true)
	for i := range m.Rows {
		copy(m.Row(i), values[i*cols:])
	}
	return m
}

// vectorOrNil returns a guarded value for each column, if wanted.
func vectorOrNil(t *testing.T, random *rand.Rand, cols int, wanted bool) []float32 {
	if !wanted {
		return nil
	}
	return kt.Guarded(t, kt.Ordinary[float32](random, cols), true)
}

// separateActivations has each activation as a call of its own, for a Slope of 0.25, an Offset of 0.5, and a clamp from -1 to 2.
var separateActivations = []func(dst, x []float32){
	nn.NoActivation:    func(_, _ []float32) {},
	nn.WithReLU:        nn.ReLU,
	nn.WithGELU:        nn.GELU,
	nn.WithGELUTanh:    nn.GELUTanh,
	nn.WithSiLU:        nn.SiLU,
	nn.WithReLU6:       nn.ReLU6,
	nn.WithLeakyReLU:   func(dst, x []float32) { nn.LeakyReLU(dst, x, 0.25) },
	nn.WithHardSwish:   nn.HardSwish,
	nn.WithHardSigmoid: func(dst, x []float32) { nn.HardSigmoid(dst, x, 0.25, 0.5) },
	nn.WithSigmoid:     nn.Sigmoid,
	nn.WithClamp:       func(dst, x []float32) { hilo.Clamp(dst, x, -1, 2) },
}

// checkScaleShift gives the options a scale if bit 0 of vectors is set, and a shift if bit 1 is.
func checkScaleShift(t *testing.T, random *rand.Rand, pool *nn.Pool, rows, cols, vectors int, activation nn.Activation) {
	o := nn.ScaleShiftOptions{Activation: activation, Slope: 0.25, Offset: 0.5, Min: -1, Max: 2}
	o.Scale, o.Shift = vectorOrNil(t, random, cols, vectors&1 != 0), vectorOrNil(t, random, cols, vectors&2 != 0)
	values := kt.Mixed[float32](random, random.IntN(8), rows*cols)
	want := make([]float32, len(values))
	for i, v := range values {
		scale, shift := float32(1), negativeZero
		if o.Scale != nil {
			scale = o.Scale[i%cols]
		}
		if o.Shift != nil {
			shift = o.Shift[i%cols]
		}
		want[i] = exact.FMA32(v, scale, shift)
	}
	separateActivations[activation](want, want)

	x := laidOut(t, values, cols, pick(random, 0, 0, 0, 3))
	blank := laidOut(t, make([]float32, len(values)), cols, pick(random, 0, 0, 0, 5))
	kt.OnEveryTier(func() {
		what := fmt.Sprintf("%d x %d, vectors %d, activation %d on %v", rows, cols, vectors, activation, hilo.ActiveTier())
		kt.Equal(t, what, written(t, blank, func(dst matrix) { nn.ScaleShift(nil, dst, x, o) }), want)
		kt.Equal(t, what+" in place", written(t, x, func(dst matrix) { nn.ScaleShift(pool, dst, dst, o) }), want)
	})
}

func TestScaleShift(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for activation := range separateActivations {
		for vectors := range 4 {
			checkScaleShift(t, random, pool, 5, 64+16+15, vectors, nn.Activation(activation))
		}
	}
	checkScaleShift(t, random, pool, 135, 3, 3, nn.WithSiLU)
	checkScaleShift(t, random, pool, 1, 4100, 3, nn.NoActivation)
	for i := 0; i < 400 && !testing.Short(); i++ {
		cols := 1 + random.IntN(pick(random, 4, 40, 300, 5000))
		rows := 1 + random.IntN(1+pick(random, 100, 3000, 90_000)/cols)
		checkScaleShift(t, random, pool, rows, cols, random.IntN(4), nn.Activation(random.IntN(2)*random.IntN(len(separateActivations))))
	}
}

func TestScaleShiftOfNothing(t *testing.T) {
	memory := []float32{7}
	nn.ScaleShift(nil, matrix{Cols: 1, Data: memory}, zeros(0, 1), nn.ScaleShiftOptions{Shift: []float32{1}})
	nn.ScaleShift(nil, matrix{Rows: 5, Data: memory}, zeros(5, 0), nn.ScaleShiftOptions{Scale: []float32{}})
	kt.Equal(t, "the memory", memory, []float32{7})
}

func TestScaleShiftAllocatesNothing(t *testing.T) {
	x, pool := zeros(12_000/kt.Stride(100), 3), newPool(t, 2)
	o := nn.ScaleShiftOptions{Scale: make([]float32, 3), Shift: make([]float32, 3), Activation: nn.WithReLU}
	kt.NoAllocation(t, func() { nn.ScaleShift(pool, x, x, o) })
}

func TestScaleShiftMisuse(t *testing.T) {
	all := zeros(4, 3)
	all.Data[0] = 7
	dst, x := rowsOf(all, 0, 2), zeros(2, 3)
	for words, o := range map[string]nn.ScaleShiftOptions{
		"len(Scale) is 2":       {Scale: make([]float32, 2)},
		"len(Shift) is 0":       {Shift: []float32{}},
		"overlaps Scale":        {Scale: dst.Row(1)},
		"overlaps Shift":        {Shift: dst.Row(0)},
		"unknown Activation -1": {Activation: -1},
	} {
		kt.Panics(t, func() { nn.ScaleShift(nil, dst, x, o) }, "nn.ScaleShift", words)
	}
	for words, x := range map[string]matrix{
		"dst is 2 x 3 but should be 3 x 2": zeros(3, 2),
		"overlaps x":                       rowsOf(all, 1, 3),
		"x doesn't fit":                    {Rows: 2, Cols: 3},
	} {
		kt.Panics(t, func() { nn.ScaleShift(nil, dst, x, nn.ScaleShiftOptions{}) }, "nn.ScaleShift", words)
	}
	if all.Data[0] != 7 {
		t.Error("a call that panicked wrote to dst")
	}
}
