package nn_test

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

// A mixture's layer is the router's product, Route and Experts.
func ExampleExperts() {
	const tokens, width, chosen = 2, 2, 2
	matrix := func(cols int, data ...float32) nn.Matrix[float32] {
		return nn.Matrix[float32]{Rows: len(data) / cols, Cols: cols, Data: data}
	}
	router := nn.Pack(matrix(width, 2, 0, 1, 1, 0, 2))
	gate, up := matrix(width, 20, 20), matrix(width, 0.05, 0.05)
	experts := []nn.Expert{
		{GateUp: nn.Pack(gate, up), Down: nn.Pack(matrix(1, 1, 0))},
		{GateUp: nn.Pack(gate, up), Down: nn.Pack(matrix(1, 10, 10))},
		{GateUp: nn.Pack(gate, up), Down: nn.Pack(matrix(1, 0, 1))},
	}

	x := matrix(width, 1, 0, 0, 1)
	logits := matrix(len(experts), make([]float32, tokens*len(experts))...)
	nn.Linear(nil, logits, x, router, nn.LinearOptions{})

	ids := nn.Matrix[uint32]{Rows: tokens, Cols: chosen, Data: make([]uint32, tokens*chosen)}
	weights := matrix(chosen, make([]float32, tokens*chosen)...)
	nn.Route(nil, ids, weights, logits, nn.RouteOptions{Renormalize: true})

	y := matrix(width, make([]float32, tokens*width)...)
	nn.Experts(nil, y, x, experts, ids, weights, nn.ExpertsOptions{})
	for token := range tokens {
		fmt.Printf("experts %d, weights %.2f, result %.2f\n", ids.Row(token), weights.Row(token), y.Row(token))
	}
	// Output:
	// experts [0 1], weights [0.73 0.27], result [3.42 2.69]
	// experts [2 1], weights [0.73 0.27], result [2.69 3.42]
}
