package infer

import "github.com/hilo/hilo/infer/internal/settings"

// qwen2 is the decoder of Yang et al., "Qwen2 Technical Report": Llama's, with biases on the queries, keys and values.
func qwen2(c *decoderConfig) architecture {
	c.qkvBias = true
	a := qwen(c)
	a.keys.Ignoring("attention_bias")
	return a
}

// qwen3 is that of the "Qwen3 Technical Report". It drops those biases, and puts each head's queries and keys through an RMSNorm.
func qwen3(c *decoderConfig) architecture {
	c.headDim, c.headNorms = 128, true
	a := qwen(c)
	a.keys["attention_bias"] = &c.attentionBias
	return a
}

// qwen has what both share. With use_sliding_window, the later layers see only a window.
func qwen(c *decoderConfig) architecture {
	c.context, c.window = 32768, 4096
	slides, fullLayers := false, 28
	return architecture{
		keys: settings.Known{
			"use_sliding_window": &slides, "sliding_window": (*settings.NullIsZero)(&c.window), "max_window_layers": &fullLayers,
		}.Ignoring("mlp_bias"),
		afterKeys: func() error {
			if !slides || c.window == 0 {
				return nil
			}
			c.otherType = slidingAttention
			c.typeOf = func(layer int) string {
				if layer < fullLayers {
					return fullAttention
				}
				return slidingAttention
			}
			return nil
		},
		loadBlock: llamaBlock,
	}
}
