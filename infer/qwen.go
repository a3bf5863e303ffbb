package infer

import "github.com/hilo/hilo/infer/internal/settings"

// qwen2 is the decoder of Yang et al., "Qwen2 Technical Report": Llama's, with biases on the queries, keys and values.
func qwen2(c *decoderConfig) settings.Known {
	c.context = 32768
	c.qkvBias = true
	return qwenKeys().Ignoring("attention_bias")
}

// qwen3 is that of the "Qwen3 Technical Report". It drops those biases, and puts each head's queries and keys through an RMSNorm.
func qwen3(c *decoderConfig) settings.Known {
	c.context, c.headDim = 32768, 128
	c.headNorms = true
	return settings.Known{"attention_bias": &c.attentionBias}.With(qwenKeys())
}

// The window's size counts only with use_sliding_window, which is refused.
func qwenKeys() settings.Known { return settings.Known{}.Ignoring("sliding_window mlp_bias") }
