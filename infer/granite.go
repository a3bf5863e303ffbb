package infer

import (
	"cmp"

	"github.com/hilo/hilo/infer/internal/settings"
)

// granite is the decoder of IBM's "Granite 3.0 Language Models": Llama's, with constant factors on the embeddings,
// on attention's scores, on each layer's result and on the logits.
func granite(c *decoderConfig) architecture {
	a := llama(c)
	c.attentionScale = 1
	a.keys = a.keys.With(settings.Known{
		"embedding_multiplier": &c.embeddingScale, "attention_multiplier": &c.attentionScale,
		"residual_multiplier": &c.residualScale, "logits_scaling": &c.logitDivisor,
	})
	check := func(attentionScale float32) error {
		return cmp.Or(
			checkScale("embedding_multiplier", c.embeddingScale), checkScale("attention_multiplier", attentionScale),
			checkScale("residual_multiplier", c.residualScale), checkScale("logits_scaling", c.logitDivisor))
	}
	a.afterKeys = func() error { return check(c.attentionScale) }
	a.readGGUF = func(k *ggufKeys) {
		c.embeddingScale, c.attentionScale = float32(k.floatOr("embedding_scale", 1)), float32(k.floatOr("attention.scale", 0))
		c.residualScale, c.logitDivisor = float32(k.floatOr("residual_scale", 1)), float32(k.floatOr("logit_scale", 1))
		onlyInGGUF(k, "rope.scaling.finetuned", true) // Here, false would mean that there is no RoPE.
		k.fail(check(cmp.Or(c.attentionScale, 1)))
	}
	return a
}

// graniteMoE is the same with a mixture of experts in each block. The weights of a token's experts add up to 1.
func graniteMoE(c *decoderConfig) architecture {
	dense := granite(c)
	e := expertsConfig{count: 8, perToken: 2, renormalize: true}
	return architecture{
		keys: settings.Known{
			"num_local_experts": &e.count, "num_experts_per_tok": &e.perToken, "mlp_bias": settings.Only{"false"},
		}.With(dense.keys),
		afterKeys: func() error {
			e.width = c.innerWidth
			return cmp.Or(dense.afterKeys(), e.check())
		},
		readGGUF: func(k *ggufKeys) {
			dense.readGGUF(k)
			e.readGGUF(k, c.innerWidth)
		},
		loadBlock: func(f layerFile) decoderBlock { return f.prenorm(f.attention(), f.mixture(e, graniteExperts(f))) },
	}
}

// graniteExperts returns the names that the file has. They changed in transformers 5.
func graniteExperts(f layerFile) expertNames {
	const at = "block_sparse_moe."
	switch {
	case f.isGGUF:
		return usualExperts
	case f.has(at + "router"):
		return expertNames{router: at + "router", gateUp: at + "experts.gate_up_proj", down: at + "experts.down_proj"}
	}
	return expertNames{router: at + "router.layer", gateUp: at + "input_linear", down: at + "output_linear"}
}
