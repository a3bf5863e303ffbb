package nn_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hilo/hilo/internal/exact"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func convolved(t *testing.T, p *nn.Pool, x, w matrix, o nn.CausalOptions, batch ...nn.Recurrence) []float32 {
	blank := laidOut(t, make([]float32, x.Rows*x.Cols), x.Cols, 1)
	return written(t, blank, func(dst matrix) { nn.CausalConvolve(p, dst, x, w, batch, o) })
}

// causalDefinition returns one sequence's results, and its new state.
func causalDefinition(state []float32, x, w matrix, o nn.CausalOptions) (results, newState []float32) {
	history := slices.Clone(state)
	for i := range x.Rows {
		history = append(history, x.Row(i)...)
	}
	results = make([]float32, x.Rows*x.Cols)
	for i := range results {
		if o.Bias != nil {
			results[i] = o.Bias[i%x.Cols]
		}
		for tap := range w.Rows {
			results[i] = exact.FMA32(history[i+tap*x.Cols], w.Row(tap)[i%x.Cols], results[i])
		}
	}
	if o.SiLU {
		nn.SiLU(results, results)
	}
	return results, history[len(results):]
}

// A state here is arbitrary, so a result that is right for it is right however the tokens are cut.
func TestCausalConvolve(t *testing.T) {
	random, pool, lengths := kt.Random(), newPool(t, 5), []int{1, 0, 6, 2, 3}
	shapes := [][2]int{{1, 3}, {4, 128 + 16 + 15}, {2, 17}}
	if !testing.Short() {
		shapes = append(shapes, [2]int{4, 6144}, [2]int{300, 300}, [2]int{4100, 9})
		for channels := 1; channels < 150; channels++ {
			shapes = append(shapes, [2]int{1 + channels%5, channels})
		}
	}
	for i, shape := range shapes {
		taps, channels := shape[0], shape[1]
		x, w := drawn(t, random, 12, channels, -2, 2), drawn(t, random, taps, channels, -1, 1)
		x.Row(2)[0] = pick(random, nan, inf, 0)
		o := nn.CausalOptions{Bias: vectorOrNil(t, random, channels, i%2 == 1), SiLU: i%3 == 1}
		kt.OnEveryTier(func() {
			var batch []nn.Recurrence
			var want []float32
			var states [][]float32
			for _, rows := range lengths {
				state, first := kt.Guarded(t, kt.Ordinary[float32](random, (taps-1)*channels), true), len(want)/channels
				results, newState := causalDefinition(state, rowsOf(x, first, first+rows), w, o)
				batch, want, states = append(batch, nn.Recurrence{Rows: rows, State: state}), append(want, results...), append(states, newState)
			}
			what := fmt.Sprint(taps, " taps of ", channels, " channels")
			kt.Equal(t, what, convolved(t, pool, x, w, o, batch...), want)
			for j, r := range batch {
				kt.Equal(t, fmt.Sprint(what, ", state ", j), r.State, states[j])
			}
		})
	}
}

func TestCausalConvolveMisuse(t *testing.T) {
	dst, x, w, state := zeros(2, 3), zeros(2, 3), zeros(2, 3), []float32{7, 7, 7}
	fails := func(words string, dst, w matrix, bias []float32, batch ...nn.Recurrence) {
		t.Helper()
		kt.Panics(t, func() { nn.CausalConvolve(nil, dst, x, w, batch, nn.CausalOptions{Bias: bias}) }, "nn.CausalConvolve", words)
	}
	one := nn.Recurrence{Rows: 2, State: state}
	fails("dst is 2 x 4", zeros(2, 4), w, nil, one)
	fails("w is 2 x 2", dst, zeros(2, 2), nil, one)
	fails("w is 0 x 3 but should be 1 x 3", dst, zeros(0, 3), nil, one)
	fails("len(Bias) is 2", dst, w, make([]float32, 2), one)
	fails("overlaps x", x, w, nil, one)
	fails("overlaps Bias", dst, w, state, one)
	fails("has a State of 3 elements, but needs 6", dst, zeros(3, 3), nil, one)
	fails("Rows add up to 0", dst, w, nil)
	fails("batch[0] and batch[2] overlap", dst, w, nil, one, nn.Recurrence{State: make([]float32, 3)}, nn.Recurrence{State: state})
	kt.Equal(t, "the state", state, []float32{7, 7, 7})
}
