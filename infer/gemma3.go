package infer

import (
	"cmp"
	"math"

	"github.com/hilo/hilo/infer/internal/settings"
)

// gemma3 is the decoder of the "Gemma 3 Technical Report". Five layers with a sliding window come before each that sees
// the whole text, and the two kinds have their own RoPE. Each layer has an RMSNorm before and after it, and the activation is GeGLU.
func gemma3(c *decoderConfig) architecture {
	// The published files leave out whatever has its default.
	c.width, c.innerWidth, c.layers, c.vocabulary, c.context = 2304, 9216, 26, 262208, 131072
	c.heads, c.kvHeads, c.headDim = 8, 4, 256
	c.otherType, c.window = slidingAttention, 4096
	c.tied, c.headNorms, c.gainsLessOne = true, true, true
	c.positions.theta = 1e6
	local, interval, queryScalar := ropeKeys{theta: 10000}, 6, float32(256)

	settle := func() error {
		c.embeddingScale = float32(math.Sqrt(float64(c.width)))
		c.attentionScale = float32(1 / math.Sqrt(float64(queryScalar)))
		capErr := checkScale("final_logit_softcapping", cmp.Or(c.logitCap, 1))
		return cmp.Or(c.fullEvery(interval), checkScale("query_pre_attn_scalar", queryScalar), capErr)
	}
	global, geluTanh := c.positions.parameters.known(), settings.Only{`"gelu_pytorch_tanh"`}
	return architecture{
		keys: settings.Known{
			"sliding_window": (*settings.NullIsZero)(&c.window), "sliding_window_pattern": &interval,
			"rope_parameters": settings.Known{fullAttention: global, slidingAttention: local.parameters.known()},
			"rope_scaling":    global, "rope_local_base_freq": &local.theta,
			"query_pre_attn_scalar": &queryScalar, "attention_bias": &c.attentionBias, "hidden_activation": geluTanh, "hidden_act": nil,
			"final_logit_softcapping": &c.logitCap, "attn_logit_softcapping": settings.Only{},
			"use_bidirectional_attention": settings.Only{"false"},
		},
		afterKeys: func() error {
			c.slidingRoPE = local.resolve(c.context)
			return settle()
		},
		readGGUF: func(k *ggufKeys) {
			c.window, c.logitCap = k.sizeOr("attention.sliding_window", 0), float32(k.floatOr("final_logit_softcapping", 0))
			c.slidingRoPE = rope{kind: "default", theta: k.floatOr("rope.freq_base_swa", local.theta)}
			interval = k.sizeOr("attention.sliding_window_pattern", interval)
			if c.window == 0 {
				interval = 1
			}
			// A file doesn't tell the scale. Only the 27B model's differs from its heads' size, and llama.cpp knows it by its depth.
			queryScalar = float32(c.headDim)
			if c.layers == 62 {
				queryScalar = float32(c.width / max(c.heads, 1))
			}
			k.fail(settle())
		},
		ggufNames: []string{
			"post_attention_layernorm", "post_attention_norm",
			"pre_feedforward_layernorm", "ffn_norm", "post_feedforward_layernorm", "post_ffw_norm",
		},
		loadBlock: gemma3Block,
	}
}

func gemma3Block(f layerFile) decoderBlock {
	between := func(before string, layer sublayer, after string) residual {
		return residual{before: f.norm(before, f.width), layer: layer, after: f.norm(after, f.width)}
	}
	return decoderBlock{
		mixer:       between("input_layernorm", f.attention(), "post_attention_layernorm"),
		feedForward: between("pre_feedforward_layernorm", f.mlp(geGLURow), "post_feedforward_layernorm"),
	}
}
