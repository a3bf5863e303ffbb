package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

const gateBound = 1e-6

func sigmoid64(x float32) float64 { return 1 / (1 + math.Exp(-float64(x))) }

// gateValues mixes ordinary values with tiny, saturating and, if wanted, infinite ones and NaNs.
func gateValues(random *rand.Rand, n int, special bool) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * pick(random, 1, 1, 1, 0.2, 4, 4, 40, 1e-4, 1e-25, 1e-41, 1e30, 0))
		if special && random.IntN(20) == 0 {
			values[i] = pick(random, nan, inf, -inf)
		}
	}
	return values
}

func expectGate(t *testing.T, what string, i int, got float32, want, tolerance float64) {
	t.Helper()
	if math.IsNaN(want) != (got != got) || float64(got) != want && math.Abs(float64(got)-want) > tolerance+0x1p-148 {
		t.Fatalf("element %d of %s is %v, want %v", i, what, got, want)
	}
}

// eachGateShape includes, even under -short, a width with every length of step on every tier.
func eachGateShape(f func(rows, width int)) {
	f(1, 1)
	f(3, 64+16+15)
	if testing.Short() {
		return
	}
	for width := 2; width < 70; width++ {
		f(1+width%4, width)
	}
	f(150, 256)
	f(1, 1<<14+9)
}

func TestLSTMGates(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	eachGateShape(func(rows, width int) {
		what := fmt.Sprint(rows, " x ", width)
		gates := laidOut(t, gateValues(random, 4*rows*width, true), 4*width, random.IntN(3))
		old := laidOut(t, gateValues(random, rows*width, false), width, random.IntN(3))
		blank := laidOut(t, make([]float32, rows*width), width, random.IntN(3))
		step := func(cellBefore matrix, call func(hidden, cell matrix)) (both []float32) {
			cells := written(t, cellBefore, func(cell matrix) {
				both = written(t, blank, func(hidden matrix) { call(hidden, cell) })
			})
			return append(both, cells...)
		}
		got := kt.SameOnEveryTier(t, what, func() []float32 {
			return step(blank, func(hidden, cell matrix) { nn.LSTMGates(nil, hidden, cell, gates, old) })
		})
		kt.Equal(t, what+" in place", step(old, func(hidden, cell matrix) { nn.LSTMGates(pool, hidden, cell, gates, cell) }), got)

		for i := range rows * width {
			gate := func(block int) float32 { return gates.Row(i / width)[block*width+i%width] }
			hidden, cell, oldCell := got[i], got[rows*width+i], float64(old.Row(i / width)[i%width])
			candidate, squashed := math.Tanh(float64(gate(2))), math.Tanh(float64(cell))
			kept, added, shown := sigmoid64(gate(1))*oldCell, sigmoid64(gate(0))*candidate, sigmoid64(gate(3))*squashed
			tolerance := gateBound*(math.Abs(kept)+math.Abs(added)) + 1e-29*(math.Abs(oldCell)+math.Abs(candidate))
			expectGate(t, "cell of "+what, i, cell, kept+added, tolerance)
			expectGate(t, "hidden of "+what, i, hidden, shown, gateBound*math.Abs(shown)+1e-29*math.Abs(squashed))
		}
	})
}

// A gruElement is one element's inputs, with both gates worked out.
type gruElement struct{ reset, update, xCandidate, hCandidate, old float64 }

func (e gruElement) hidden() (want, tolerance float64) {
	want = (1-e.update)*math.Tanh(e.xCandidate+e.reset*e.hCandidate) + e.update*e.old
	return want, gateBound * (1 + math.Abs(e.old) + math.Abs(e.reset*e.hCandidate))
}

var gruSteps = []struct {
	name       string
	call       func(p *nn.Pool, dst, fromInput, fromState, old matrix)
	definition func(gruElement) (want, tolerance float64)
}{
	{"nn.GRUGates", nn.GRUGates, gruElement.hidden},
	{"nn.GRUReset", nn.GRUReset, func(e gruElement) (want, tolerance float64) {
		return e.reset * e.old, (gateBound*e.reset + 1e-38) * math.Abs(e.old)
	}},
	{"nn.GRUUpdate", nn.GRUUpdate, func(e gruElement) (want, tolerance float64) {
		e.reset = 1
		return e.hidden()
	}},
}

func TestGRUGates(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	eachGateShape(func(rows, width int) {
		x := laidOut(t, gateValues(random, 3*rows*width, true), 3*width, random.IntN(3))
		h := laidOut(t, gateValues(random, 3*rows*width, false), 3*width, random.IntN(3))
		old := laidOut(t, gateValues(random, rows*width, false), width, random.IntN(3))
		blank := laidOut(t, make([]float32, rows*width), width, random.IntN(3))
		for _, step := range gruSteps {
			what := fmt.Sprint(step.name, " of ", rows, " x ", width)
			got := kt.SameOnEveryTier(t, what, func() []float32 {
				return written(t, blank, func(dst matrix) { step.call(nil, dst, x, h, old) })
			})
			kt.Equal(t, what+" in place", written(t, old, func(dst matrix) { step.call(pool, dst, x, h, dst) }), got)
			for i := range got {
				x, h, old := x.Row(i / width)[i%width:], h.Row(i / width)[i%width:], old.Row(i / width)[i%width]
				reset, update := sigmoid64(x[0]+h[0]), sigmoid64(x[width]+h[width])
				want, tolerance := step.definition(gruElement{reset, update, float64(x[2*width]), float64(h[2*width]), float64(old)})
				expectGate(t, what, i, got[i], want, tolerance)
			}
		}
	})
}

// A state must not drift or leak over thousands of steps whose gates are saturated.
func TestSaturatedGatesAreExact(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, level := range [][3]float32{{20, -89, 10}, {1e30, -1e30, 1e30}, {inf, -inf, inf}} {
			open, shut, far := level[0], level[1], level[2]
			hidden, cell := zeros(1, 3), oneRow([]float32{0.3, 1e30, 11})
			gates := []float32{
				shut, open, open,
				open, shut, open,
				1, -far, far,
				shut, shut, open,
			}
			nn.LSTMGates(nil, hidden, cell, oneRow(gates), cell)
			kt.Equal(t, "cell", cell.Data, []float32{0.3, -1, 12})
			kt.Equal(t, "hidden", hidden.Data, []float32{0, negativeZero, 1})

			state := oneRow([]float32{1e-9, 5})
			nn.GRUGates(nil, state, oneRow([]float32{0, shut, open, shut, 1, -far}), oneRow([]float32{0, 0, 0, 0, 0, 1e30}), state)
			kt.Equal(t, "a GRU's state", state.Data, []float32{1e-9, -1})
		}
	})
}

func TestGatesOfNothing(t *testing.T) {
	memory := []float32{7}
	for _, shape := range [][2]int{{0, 1}, {5, 0}} {
		rows, width := shape[0], shape[1]
		dst, old := matrix{Rows: rows, Cols: width, Data: memory}, zeros(rows, width)
		nn.LSTMGates(nil, dst, old, zeros(rows, 4*width), old)
		for _, step := range gruSteps {
			step.call(nil, dst, zeros(rows, 3*width), zeros(rows, 3*width), old)
		}
	}
	kt.Equal(t, "the memory", memory, []float32{7})
}

func TestGatesAllocateNothing(t *testing.T) {
	const rows = 2
	width, pool := 2048/kt.Stride(512), newPool(t, 2)
	hidden, cell, four, three := zeros(rows, width), zeros(rows, width), zeros(rows, 4*width), zeros(rows, 3*width)
	kt.NoAllocation(t, func() {
		nn.LSTMGates(pool, hidden, cell, four, cell)
		nn.GRUGates(pool, hidden, three, three, hidden)
	})
}

func TestGatesMisuse(t *testing.T) {
	all, cell, old, four, three := zeros(3, 2), zeros(2, 2), zeros(2, 2), zeros(2, 8), zeros(2, 6)
	all.Data[0] = 7
	dst, shifted := rowsOf(all, 0, 2), rowsOf(all, 1, 3)
	for words, m := range map[string][4]matrix{
		"hidden is 3 x 2 but should be 2 x 2": {all, cell, four, old},
		"cell is 2 x 3":                       {dst, zeros(2, 3), four, old},
		"gates is 2 x 6 but should have 4":    {dst, cell, three, old},
		"gates is 2 x 9":                      {dst, cell, zeros(2, 9), old},
		"gates is 1 x 8":                      {dst, cell, zeros(1, 8), old},
		"overlaps cell":                       {dst, dst, four, old},
		"hidden (2 x 2) overlaps oldCell":     {dst, cell, four, dst},
		"cell (2 x 2) overlaps oldCell":       {cell, dst, four, shifted},
		"cell (2 x 2) overlaps gates":         {dst, four.Slice(0, 2, 0, 2), four, old},
		"hidden (2 x 2) overlaps gates":       {four.Slice(0, 2, 0, 2), cell, four, old},
	} {
		kt.Panics(t, func() { nn.LSTMGates(nil, m[0], m[1], m[2], m[3]) }, "nn.LSTMGates", words)
	}
	for words, m := range map[string][4]matrix{
		"is 3 x 2 but should be 2 x 2":         {all, three, three, old},
		"fromInput is 2 x 8 but should have 3": {dst, four, three, old},
		"fromState is 2 x 8":                   {dst, three, four, old},
		"overlaps old":                         {dst, three, three, shifted},
		"overlaps fromInput":                   {three.Slice(0, 2, 4, 6), three, zeros(2, 6), old},
		"overlaps fromState":                   {three.Slice(0, 2, 4, 6), zeros(2, 6), three, old},
	} {
		for _, step := range gruSteps {
			kt.Panics(t, func() { step.call(nil, m[0], m[1], m[2], m[3]) }, step.name, words)
		}
	}
	if all.Data[0] != 7 {
		t.Error("a call that panicked wrote to a result")
	}
}
