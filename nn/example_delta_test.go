package nn_test

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

// A head stores a value under a key, and a later query with that key finds it, faded by the decay.
func ExampleGatedDeltaRule() {
	row := func(values ...float32) nn.Matrix[float32] {
		return nn.Matrix[float32]{Rows: 1, Cols: len(values), Data: values}
	}
	batch := []nn.Recurrence{{Rows: 1, State: make([]float32, nn.DeltaStateSize(1, 2, 3))}}
	dst, o := row(0, 0, 0), nn.DeltaRuleOptions{Heads: 1, Scale: 1}
	first, second := row(1, 0), row(0, 1)

	nn.GatedDeltaRule(nil, dst, first, first, row(2, 4, 6), row(1), row(1), batch, o)
	fmt.Println(dst.Data)
	nn.GatedDeltaRule(nil, dst, first, second, row(7, 8, 9), row(0.5), row(1), batch, o)
	fmt.Println(dst.Data)
	// Output:
	// [2 4 6]
	// [1 2 3]
}

// One call takes a prompt of three tokens, and one token of a sequence that began earlier.
func ExampleCausalConvolve() {
	column := func(values ...float32) nn.Matrix[float32] {
		return nn.Matrix[float32]{Rows: len(values), Cols: 1, Data: values}
	}
	batch := []nn.Recurrence{{Rows: 3, State: []float32{0, 0}}, {Rows: 1, State: []float32{7, 8}}}
	dst := column(0, 0, 0, 0)
	nn.CausalConvolve(nil, dst, column(1, 2, 3, 9), column(100, 10, 1), batch, nn.CausalOptions{})
	fmt.Println(dst.Data, batch[0].State, batch[1].State)
	// Output: [1 12 123 789] [2 3] [8 9]
}
