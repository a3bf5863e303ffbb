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
		Name: "LinearAttention", Since: 27, Build: linearAttention,
		Signature: "query key value past_state? decay? beta? -> output present_state states?",
	},
	{Name: "RotaryEmbedding", Since: 23, Signature: "X cos_cache sin_cache position_ids? -> Y", Build: rotary(1, 3)},
	{
		Domain: graph.Microsoft, Name: "RotaryEmbedding", Since: 1, Build: rotary(2, 1),
		Signature: "input position_ids cos_cache sin_cache -> output",
	},
	{
		Domain: graph.Microsoft, Name: "MultiHeadAttention", Since: 1, Build: multiHead,
		Signature: "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value? past_sequence_length? " +
			"cache_indirection? -> output present_key? present_value?",
	},
	{
		Domain: graph.Microsoft, Name: "GroupQueryAttention", Since: 1, Build: groupQuery,
		Signature: "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? sin_cache? position_ids? " +
			"attention_bias? head_sink? k_scale? v_scale? q_norm_weight? k_norm_weight? query_seqlens? " +
			"-> output present_key? present_value?",
	},
	{
		Domain: graph.Microsoft, Name: "Attention", Since: 1, Expand: projected,
		Signature: "input weights bias? mask_index? past? attention_bias? past_sequence_length? -> output present?",
	},
	{
		Domain: graph.Microsoft, Name: "QAttention", Since: 1, Expand: projectedBytes,
		Signature: "input weight bias input_scale weight_scale mask_index? input_zero_point? weight_zero_point? past? -> output present?",
	},
	{
		Domain: graph.Fused, Name: "Attention", Since: 1, Build: fused,
		Signature: "q transposed_k v mask? second_mask? q_factor? k_factor? factor? divisor? -> y",
	},
}
