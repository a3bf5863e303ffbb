package docs_test

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// This file has the other layers of nn.md.

// A block is ReLU(x + conv(ReLU(conv(x)))), with its batch norms folded into the weights and the biases.
type block struct {
	first, second         *conv.Filter
	firstBias, secondBias []float32
}

// The weights are PyTorch's, as [channels, channels*3*3].
func newBlock(w1, w2 matrix, b1, b2 []float32) block {
	return block{conv.Pack(w1, 3, 3, 1), conv.Pack(w2, 3, 3, 1), b1, b2}
}

// apply works in place, on any number of images. hidden has x's shape.
func (b block) apply(pool *nn.Pool, x, hidden matrix, lines, pixelsPerLine int) {
	window := conv.Window{
		Y: conv.Axis{Size: lines, Kernel: 3, Before: 1, After: 1},
		X: conv.Axis{Size: pixelsPerLine, Kernel: 3, Before: 1, After: 1},
	}
	conv.Convolve(pool, hidden, x, b.first, window, conv.Options{Bias: b.firstBias, Activation: nn.WithReLU})
	conv.Convolve(pool, x, hidden, b.second, window, conv.Options{Bias: b.secondBias, Residual: x, Activation: nn.WithReLU})
}

func filled(rows, cols int, value float32) matrix {
	return matrix{Rows: rows, Cols: cols, Data: slices.Repeat([]float32{value}, rows*cols)}
}

func Example_residualBlock() {
	const side, channels = 4, 8
	bias := filled(1, channels, -4).Data
	b := newBlock(filled(channels, channels*3*3, 0.125), filled(channels, channels*3*3, 0.25), bias, bias)
	x := filled(side*side, channels, 1)
	b.apply(nil, x, filled(side*side, channels, 0), side, side)
	fmt.Println(x.Row(0)[0], x.Row(1)[0], x.Row(side + 1)[0]) // a corner, an edge, and the middle
	// Output: 15 29 53
}

// A state is all that a layer of linear attention remembers of one text. It starts as zeros.
type state struct{ recent, memory []float32 }

func newState(taps int) state {
	return state{make([]float32, (taps-1)*3*queryCols), make([]float32, nn.DeltaStateSize(heads, headDim, headDim))}
}

// recall takes the text's next tokens. decay and beta have a gate for each token and head.
func (s state) recall(pool *nn.Pool, dst, qkv, taps, decay, beta matrix) {
	mixed := newMatrix[float32](qkv.Rows, qkv.Cols)
	nn.CausalConvolve(pool, mixed, qkv, taps, []nn.Recurrence{{Rows: qkv.Rows, State: s.recent}}, nn.CausalOptions{SiLU: true})
	q, k, v := columns(mixed, 0, queryCols), columns(mixed, queryCols, 2*queryCols), columns(mixed, 2*queryCols, 3*queryCols)
	o := nn.DeltaRuleOptions{Heads: heads, NormEps: 1e-6}
	nn.GatedDeltaRule(pool, dst, q, k, v, decay, beta, []nn.Recurrence{{Rows: qkv.Rows, State: s.memory}}, o)
}

// Each token has the value silu(20) = 20 under one key, and moves the memory half way to it. Queries are scaled by a quarter.
func Example_linearAttention() {
	taps := filled(2, 3*queryCols, 1)
	clear(taps.Row(0))
	s, dst := newState(taps.Rows), filled(1, queryCols, 0)
	for range 3 {
		s.recall(nil, dst, filled(1, 3*queryCols, 20), taps, filled(1, heads, 1), filled(1, heads, 0.5))
		fmt.Printf("%.3f\n", dst.Data[0])
	}
	// Output:
	// 2.500
	// 3.750
	// 4.375
}

func Example_bytes() {
	var pool *nn.Pool
	weights, scales := nn.Matrix[int8]{Rows: 2, Cols: 2, Data: []int8{100, 0, 10, 20}}, []float32{0.01, 0.1}
	x, codes, y, bias := filled(1, 2, 3), newMatrix[uint8](1, 2), filled(1, 2, 0), []float32{0, 1}

	w := nn.PackBytes(pool, weights, quant.Affine[int8]{Scales: scales}) // [out, in], with a scale for each output

	scale, zero := quant.DynamicQuantizeLinear(codes, x)
	q := quant.Affine[uint8]{Scales: []float32{scale}, ZeroPoints: []uint8{zero}}
	nn.LinearBytes(pool, y, codes, q, w, nn.LinearOptions{Bias: bias})

	fmt.Printf("%.2f\n", y.Data)
	// Output: [3.00 10.00]
}
