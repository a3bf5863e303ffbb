package infer

import (
	"cmp"
	"fmt"

	"github.com/hilo/hilo/infer/internal/settings"
)

// qwen35 is the decoder of Qwen3.5. Three layers of linear attention come before each of full attention. That is Qwen3's, but
// turns only part of each head, and has a gate on its output. Its RoPE has sections for an image's axes, which a text treats alike.
func qwen35(c *decoderConfig) architecture {
	c.width, c.innerWidth, c.layers, c.vocabulary, c.context = 4096, 12288, 32, 248320, 32768
	c.heads, c.kvHeads, c.headDim = 16, 4, 256
	c.otherType = linearAttention
	c.headNorms, c.gainsLessOne, c.gatedAttention = true, true, true
	d := deltaNetConfig{keyHeads: 16, valueHeads: 32, keyDim: 128, valueDim: 128, taps: 4}
	interval, turnedShare, ropeShare := 4, 0.25, 0.0

	settle := func() error {
		if err := cmp.Or(d.check(), c.fullEvery(interval)); err != nil {
			return err
		}
		c.recurrentState = d.stateSize()
		return nil
	}
	ropeKeys := func(r *rope) settings.Known {
		return settings.Known{"partial_rotary_factor": &ropeShare}.With(r.known()).Ignoring("mrope_section mrope_interleaved")
	}
	return architecture{
		keys: settings.Known{
			"linear_num_key_heads": &d.keyHeads, "linear_num_value_heads": &d.valueHeads,
			"linear_key_head_dim": &d.keyDim, "linear_value_head_dim": &d.valueDim, "linear_conv_kernel_dim": &d.taps,
			"full_attention_interval": &interval, "attention_bias": &c.attentionBias, "partial_rotary_factor": &turnedShare,
			"rope_parameters": ropeKeys(&c.positions.parameters), "rope_scaling": ropeKeys(&c.positions.scaling),
			"attn_output_gate": settings.Only{"true"}, "output_gate_type": settings.Only{`"swish"`, `"silu"`},
		}.Ignoring("mlp_only_layers mamba_ssm_dtype mtp_num_hidden_layers mtp_use_dedicated_embeddings"),
		afterKeys: func() error {
			share := cmp.Or(ropeShare, turnedShare)
			if !(share > 0 && share <= 1) {
				return fmt.Errorf("partial_rotary_factor of %v is impossible", share)
			}
			c.rotaryDim = int(float64(c.headDim) * share)
			return settle()
		},
		readGGUF: func(k *ggufKeys) {
			d.readGGUF(k)
			c.rotaryDim, interval = k.sizeOr("rope.dimension_count", c.headDim), k.sizeOr("full_attention_interval", interval)
			k.Ignore(k.at + "rope.dimension_sections")
			c.readGGUFLayerTypes(k)
			k.fail(settle())
		},
		ggufNames: append([]string{"post_attention_layernorm", "post_attention_norm"}, deltaNetGGUFNames...),
		loadBlock: func(f layerFile) decoderBlock {
			if f.layerType(f.index) == linearAttention {
				return f.prenorm(f.deltaNet(d), f.mlp(swiGLURow))
			}
			return llamaBlock(f)
		},
	}
}

// readGGUFLayerTypes leaves out the last layers of a file, if they are for predicting further tokens. A file may list which are recurrent.
func (c *decoderConfig) readGGUFLayerTypes(k *ggufKeys) {
	const listKey = "attention.recurrent_layers"
	all := c.layers
	c.spareLayers = k.sizeOr("nextn_predict_layers", 0)
	if c.spareLayers < 0 || c.spareLayers > min(all, mostLayers) {
		k.fail(fmt.Errorf("%snextn_predict_layers is %d, of %d layers", k.at, c.spareLayers, all))
		return
	}
	c.layers -= c.spareLayers
	if len(k.Unasked(k.at+listKey)) == 0 {
		return
	}
	recurrent := k.Bools(k.at + listKey)
	if len(recurrent) != all {
		k.fail(fmt.Errorf("%s lists %d layers, and the file has %d", k.at+listKey, len(recurrent), all))
		return
	}
	for _, isRecurrent := range recurrent[:c.layers] {
		layerType := fullAttention
		if isRecurrent {
			layerType = linearAttention
		}
		c.layerTypes = append(c.layerTypes, layerType)
	}
}
