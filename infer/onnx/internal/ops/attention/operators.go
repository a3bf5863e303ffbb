// Package attention has the operators of attention, and the one that rewrites make of its steps.
package attention

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{
		Name: "Attention", Since: 23, Build: standard,
		Signature: "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen? -> Y present_key? present_value? qk_matmul_output?",
	},
	{
		Domain: graph.Fused, Name: "Attention", Since: 1, Build: fused,
		Signature: "q transposed_k v mask? second_mask? q_factor? k_factor? factor? divisor? -> y",
	},
}
