package infer

import (
	"cmp"
	"slices"

	"github.com/hilo/hilo/infer/internal/settings"
)

// qwen3MoE is the sparse decoder of the "Qwen3 Technical Report": Qwen3's attention, and a mixture of experts
// in place of the MLP. A config may keep the MLP in some layers.
func qwen3MoE(c *decoderConfig) architecture {
	c.context, c.innerWidth, c.kvHeads, c.headNorms = 32768, 6144, 4, true
	e := expertsConfig{count: 128, perToken: 8, width: 768}
	interval := 1
	var denseLayers []int
	return architecture{
		keys: settings.Known{
			"num_experts": &e.count, "num_local_experts": &e.count, "num_experts_per_tok": &e.perToken,
			"moe_intermediate_size": &e.width, "norm_topk_prob": &e.renormalize,
			"decoder_sparse_step": &interval, "mlp_only_layers": &denseLayers, "attention_bias": &c.attentionBias,
		}.Ignoring("sliding_window mlp_bias qkv_bias"), // The window's size counts only with use_sliding_window, which is refused.
		afterKeys: func() error {
			return cmp.Or(e.check(), settings.CheckSizes(map[string]int{"decoder_sparse_step": interval}))
		},
		readGGUF: func(k *ggufKeys) {
			e.renormalize = true // A file doesn't tell, and llama.cpp always does.
			e.readGGUF(k, k.size("expert_feed_forward_length"))
		},
		loadBlock: func(f layerFile) decoderBlock {
			isSparse := (f.index+1)%interval == 0 && !slices.Contains(denseLayers, f.index)
			if !isSparse || f.isGGUF && f.has("mlp.gate_proj") {
				return llamaBlock(f)
			}
			return f.prenorm(f.attention(), f.mixture(e, usualExperts))
		},
	}
}
