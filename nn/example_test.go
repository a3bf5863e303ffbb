package nn_test

import (
	"fmt"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// Vector search: score every row of a half-precision index, and keep the best.
func ExampleRowCosine() {
	index := nn.Matrix[hilo.Float16]{Rows: 3, Cols: 2, Data: make([]hilo.Float16, 6)}
	hilo.Convert(index.Data, []float32{1, 0, 3, 4, -1, 1})
	scores, best := make([]float32, index.Rows), make([]int, 2)
	nn.RowCosine(nil, scores, index, []float32{0, 2})
	for _, i := range best[:nn.TopK(best, scores)] {
		fmt.Printf("row %d: %.2f\n", i, scores[i])
	}
	// Output:
	// row 1: 0.80
	// row 2: 0.71
}

func ExampleSoftmax() {
	logits := []float32{100, 0, 99}
	nn.Softmax(logits, logits)
	fmt.Printf("%.3f\n", logits)
	// Output: [0.731 0.000 0.269]
}

func ExampleLayerNorm() {
	x := []float32{30000, 30002, 30004}
	nn.LayerNorm(x, x, nil, nil, 1e-5)
	nn.GELU(x, x)
	fmt.Printf("%.3f\n", x)
	// Output: [-0.135 0.000 1.090]
}

func ExampleLinear() {
	pool := nn.NewPool(0)
	defer pool.Close()
	w := nn.Pack(nn.Matrix[float32]{Rows: 2, Cols: 3, Data: []float32{1, 1, 1, 1, 0, -1}})
	x := nn.Matrix[float32]{Rows: 1, Cols: 3, Data: []float32{1, 2, 3}}
	y := nn.Matrix[float32]{Rows: 1, Cols: 2, Data: make([]float32, 2)}
	nn.Linear(pool, y, x, w, nn.LinearOptions{Bias: []float32{0.5, 0}})
	fmt.Println(y.Data)
	// Output: [6.5 -2]
}

func ExampleAttention() {
	column := func(x ...float32) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: len(x), Cols: 1, Data: x} }
	out := column(0, 0)
	// With equal scores, each query averages the values that it can see.
	nn.Attention(nil, out, column(0, 0), column(1, 1), column(10, 20), nn.AttentionOptions{Heads: 1, Causal: true})
	fmt.Println(out.Data)
	// Output: [10 15]
}

// A server's step: a prompt of two tokens, and the third token of another text, in a cache of pages of two rows.
func ExampleAttentionBatch() {
	column := func(x ...float32) nn.Matrix[float32] { return nn.Matrix[float32]{Rows: len(x), Cols: 1, Data: x} }
	keys, values := column(1, 1, 1, 1, 1, 1), column(300, 0, 10, 20, 100, 200)
	batch := []nn.Sequence{{Queries: 2, Keys: 2, Pages: []int32{1}}, {Queries: 1, Keys: 3, Pages: []int32{2, 0}}}
	out := column(0, 0, 0)
	nn.AttentionBatch(nil, out, column(0, 0, 0), keys, values, 2, batch, nn.AttentionOptions{Heads: 1, Causal: true, Window: 2})
	fmt.Println(out.Data)
	// Output: [10 15 250]
}

// A sum for each range, added in order, has the same bits for any number of workers.
func ExamplePool_For() {
	pool := nn.NewPool(0)
	defer pool.Close()
	const grain = 3
	x, sums := []float32{1, 2, 3, 4, 5, 6, 7}, make([]float32, 3)
	pool.For(len(x), grain, func(_, lo, hi int) { sums[lo/grain] = nn.Sum(x[lo:hi]) })
	fmt.Println(sums, nn.Sum(sums))
	// Output: [6 15 7] 28
}

func ExampleTopP() {
	probabilities, tokens := []float32{0.125, 0.5, 0.125, 0.25}, make([]int, 4)
	fmt.Println(tokens[:nn.TopP(tokens, probabilities, 0.8)])
	// Output: [1 3 0]
}

func ExamplePackQuantized() {
	weights := make([]float32, 2*32) // two outputs
	weights[0], weights[33] = 8, -4
	w := quant.Matrix{Format: quant.Q4_0, Rows: 2, Cols: 32, Data: make([]byte, 2*18)}
	if err := quant.Quantize(w.Data, weights, w.Format); err != nil {
		panic(err)
	}

	x := nn.Matrix[float32]{Rows: 1, Cols: 32, Data: make([]float32, 32)}
	x.Data[0], x.Data[1] = 127, 1.3 // The second is rounded to a 127th of the first.
	y := nn.Matrix[float32]{Rows: 1, Cols: 2, Data: make([]float32, 2)}
	nn.Linear(nil, y, x, nn.PackQuantized(w), nn.LinearOptions{})
	fmt.Println(y.Data)
	// Output: [1016 -4]
}
