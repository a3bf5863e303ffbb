package attention_test

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/ops/attention"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// These tests hold ONNX Runtime's operators to the standard ones.

type attributes = graph.Attributes

const microsoft = "com.microsoft."

var operators = ops.Table().Operators

func run(t *testing.T, op string, outputs int, a attributes, inputs ...*tensor.Tensor) []*tensor.Tensor {
	t.Helper()
	return onnxtest.Node{Op: op, Attributes: a, Inputs: inputs, Outputs: outputs}.Run(t, operators)
}

func seeded() (*rand.Rand, func(shape ...int) *tensor.Tensor) {
	random := rand.New(rand.NewPCG(1, 1))
	return random, func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
}

func TestAttentionWithItsProjections(t *testing.T) {
	random, some := seeded()
	const batch, heads, queries, past, width = 2, 2, 3, 2, 4
	flags := []int32{1, 1, 1, 1, 1, 1, 1, 1, 1, 0}
	shown := run(t, "Cast", 1, attributes{"to": int64(tensor.Bool)}, tensor.Of(flags, batch, 1, 1, past+queries))[0]
	masks := onnxtest.Inputs(tensor.Of(flags, batch, past+queries), tensor.Vector[int32](5, 4), tensor.Vector[int32](5, 4, 0, 0))
	for i := range 6 {
		causal, mask, scale := int64(i%2), masks[i%3], tensor.Scalar[float32](1.0/128)
		xCodes, wCodes := onnxtest.Random(random, tensor.Int8, batch, queries, 5), onnxtest.Random(random, tensor.Int8, 5, 3*heads*width)
		x, w := run(t, "DequantizeLinear", 1, nil, xCodes, scale)[0], run(t, "DequantizeLinear", 1, nil, wCodes, scale)[0]
		bias, pasts := some(3*heads*width), some(2, batch, heads, past, width)
		pastOf := func(i int) *tensor.Tensor {
			return pasts.Sliced(0, i, 1, 1).Clone().Reshaped(batch, heads, past, width)
		}

		split := attributes{"axis": int64(2), "num_outputs": int64(3)}
		qkv := run(t, "Split", 3, split, run(t, "MatMul", 1, nil, x, w)[0])
		biased := run(t, "Split", 3, split, run(t, "Gemm", 1, nil, x, w, bias)[0])
		standard := attributes{"q_num_heads": int64(heads), "kv_num_heads": int64(heads), "is_causal": causal}
		want := run(t, "Attention", 3, standard, biased[0], biased[1], biased[2], shown, pastOf(0), pastOf(1))

		a := attributes{"num_heads": int64(heads), "unidirectional": causal}
		for i, got := range run(t, microsoft+"MultiHeadAttention", 3, a, qkv[0], qkv[1], qkv[2], bias, mask, nil, pastOf(0), pastOf(1)) {
			onnxtest.Near(t, got, want[i], 1e-5)
		}
		ofFloats := run(t, microsoft+"Attention", 2, a, x, w, bias, mask, pasts)
		ofBytes := run(t, microsoft+"QAttention", 2, a, xCodes, wCodes, bias, scale, scale, mask, nil, nil, pasts)
		for _, got := range [][]*tensor.Tensor{ofFloats, ofBytes} {
			onnxtest.Near(t, got[0], want[0], 1e-5)
			for i := range 2 {
				onnxtest.Near(t, got[1].Sliced(0, i, 1, 1).Reshaped(want[1+i].Shape...), want[1+i], 1e-5)
			}
		}
	}
}

func TestGroupQueryAttention(t *testing.T) {
	random, some := seeded()
	const batch, heads, kvHeads, width = 2, 4, 2, 4
	for range 30 {
		queries, past, window, interleaved := 1+random.IntN(3), random.IntN(3), random.Int64N(3), random.Int64N(2)
		q, k, v := some(batch, queries, heads*width), some(batch, queries, kvHeads*width), some(batch, queries, kvHeads*width)
		pastK, pastV, cos, sin := some(batch, kvHeads, past, width), some(batch, kvHeads, past, width), some(6, width/2), some(6, width/2)
		rotated := func(x *tensor.Tensor) *tensor.Tensor {
			a := attributes{"interleaved": interleaved}
			return run(t, microsoft+"RotaryEmbedding", 1, a, x, tensor.Vector(int64(past)), cos, sin)[0]
		}
		want := run(t, "Attention", 3, attributes{
			"q_num_heads": int64(heads), "kv_num_heads": int64(kvHeads), "is_causal": int64(1), "left_window_size": window - 1,
		}, rotated(q), rotated(k), v, nil, pastK, pastV)

		if random.IntN(2) == 0 {
			q, k, v = run(t, "Concat", 1, attributes{"axis": int64(2)}, q, k, v)[0], nil, nil
		}
		total := int32(past + queries)
		for i, got := range run(t, microsoft+"GroupQueryAttention", 3, attributes{
			"num_heads": int64(heads), "kv_num_heads": int64(kvHeads), "local_window_size": window,
			"do_rotary": int64(1), "rotary_interleaved": interleaved,
		}, q, k, v, pastK, pastV, tensor.Vector(total-1, total-1), tensor.Scalar(total), cos, sin) {
			onnxtest.Near(t, got, want[i], 1e-5)
		}
	}
}

// With scores of zero, each result is the mean of the values that its query sees.
func TestWhichKeysAreSeen(t *testing.T) {
	const multiHead, groupQuery = microsoft + "MultiHeadAttention", microsoft + "GroupQueryAttention"
	sequence := func(values ...float32) *tensor.Tensor { return tensor.Of(values, 1, len(values), 1) }
	of, ints := onnxtest.Inputs, tensor.Vector[int32]
	zeros, v, one, cache := sequence(0, 0, 0, 0), sequence(2, 4, 6, 8), sequence(0), tensor.Of([]float32{3, 5, 7}, 1, 1, 3, 1)
	causal := attributes{"num_heads": int64(1), "unidirectional": int64(1)}
	windowed := attributes{"num_heads": int64(1), "kv_num_heads": int64(1), "local_window_size": int64(2)}
	grouped := attributes{"num_heads": int64(1), "kv_num_heads": int64(1)}
	onnxtest.Check(t, attention.Operators, []onnxtest.Case{
		{Op: multiHead, Inputs: of(sequence(0, 0), zeros, v), Attributes: causal, Want: sequence(2, 5)},
		{Op: multiHead, Inputs: of(one, zeros, v, nil, ints(3, 1)), Attributes: causal, Want: sequence(5)},
		{Op: multiHead, Inputs: of(one, zeros, v, nil, ints(1, 2, 3)), Attributes: causal, Error: "mask of [3]"},
		{Op: multiHead, Inputs: of(one), Attributes: causal, Error: "packed"},
		{Op: groupQuery, Inputs: of(zeros, zeros, v, nil, nil, ints(1), ints(4)), Attributes: grouped, Want: sequence(2, 3, 3, 3)},
		{Op: groupQuery, Inputs: of(zeros, zeros, v, nil, nil, ints(1), ints(4)), Attributes: windowed, Want: sequence(2, 3, 4, 0)},
		{Op: groupQuery, Inputs: of(one, one, sequence(1), cache, cache, ints(1), ints(2)), Attributes: grouped, Want: sequence(2)},
		{Op: groupQuery, Inputs: of(one, one, one, nil, nil, ints(1), ints(1)), Attributes: grouped, Error: "last positions"},
		{Op: groupQuery, Inputs: of(zeros, zeros, v, nil, nil, ints(1), ints(5)), Attributes: grouped, Error: "no room"},
		{Op: groupQuery, Inputs: of(one, one, one, v, v, ints(0), ints(1)), Attributes: grouped, Error: "the past"},
	})
}

func TestRotaryEmbedding(t *testing.T) {
	const op = microsoft + "RotaryEmbedding"
	head := func(values ...float32) *tensor.Tensor { return tensor.Of(values, 1, 1, 1, len(values)) }
	of, x, second := onnxtest.Inputs, head(1, 2, 3, 4), tensor.Vector[int64](1)
	cos, sin := tensor.Of([]float32{1, 1, 0, 0}, 2, 2), tensor.Of([]float32{0, 0, 1, 1}, 2, 2) // no turn, and a quarter
	onnxtest.Check(t, attention.Operators, []onnxtest.Case{
		{Op: op, Inputs: of(x, second, cos, sin), Want: head(-3, -4, 1, 2)},
		{Op: op, Inputs: of(x, second, cos, sin), Attributes: attributes{"interleaved": int64(1)}, Want: head(-2, 1, -4, 3)},
		{Op: op, Inputs: of(x, second, cos, sin), Attributes: attributes{"rotary_embedding_dim": int64(2)}, Want: head(-2, 1, 3, 4)},
		{
			Op: op, Inputs: of(x, second, cos, tensor.Zeros(tensor.Float32, 2, 0)),
			Attributes: attributes{"rotary_embedding_dim": int64(1)}, Want: x,
		},
		{Op: op, Inputs: of(x, tensor.Vector[int64](2), cos, sin), Error: "out of range"},
	})
}
