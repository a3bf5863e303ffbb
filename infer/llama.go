package infer

import "github.com/hilo/hilo/infer/internal/settings"

// llama is the decoder of Touvron et al., "LLaMA: Open and Efficient Foundation Language Models", with the grouped-query
// attention of Llama 2. Each layer has an RMSNorm before it, positions are rotary, and the activation is SwiGLU.
func llama(c *decoderConfig) architecture {
	c.context = 2048
	c.interleavedInGGUF = true
	return architecture{
		keys:      settings.Known{"attention_bias": &c.attentionBias, "mlp_bias": &c.mlpBias, "sliding_window": settings.Only{}},
		loadBlock: llamaBlock,
	}
}

func llamaBlock(f layerFile) decoderBlock { return f.prenorm(f.attention(), f.mlp(swiGLURow)) }

// mistral is that of Jiang et al., "Mistral 7B": Llama's, with a sliding window in every layer. Later versions have no window.
// llama.cpp's converter drops it, and calls the model a Llama.
func mistral(c *decoderConfig) architecture {
	c.context, c.kvHeads, c.window = 131072, 8, 4096
	return architecture{
		keys: settings.Known{
			"sliding_window": (*settings.NullIsZero)(&c.window), "num_key_value_heads": (*settings.NullIsZero)(&c.kvHeads),
			"layer_types": settings.Only{}, "attention_bias": settings.Only{"false"}, "mlp_bias": settings.Only{"false"},
		},
		afterKeys: func() error {
			if c.window != 0 {
				c.typeOf = func(int) string { return slidingAttention }
			}
			return nil
		},
		loadBlock: llamaBlock,
	}
}
