package infer

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/sample"
	"github.com/hilo/hilo/infer/internal/settings"
)

// ggufNames turns transformers' names for tensors into llama.cpp's.
var ggufNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"self_attn.q_norm", "attn_q_norm", "self_attn.k_norm", "attn_k_norm",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

// tensor returns the name that the model's file has for one of transformers' tensors.
func (c *decoderConfig) tensor(name string) string {
	if c.isGGUF {
		return ggufNames.Replace(name)
	}
	return name
}

// ggufRemarks matches the settings that describe a file or suggest a way to sample, and those that package tokenizer checks.
var ggufRemarks = regexp.MustCompile(`^(general|quantize|split|tokenizer|mradermacher)\.`)

// readGGUFConfig reads the settings, with the defaults of llama.cpp.
func readGGUFConfig(file *gguf.File) (decoderConfig, error) {
	c, s := decoderConfig{isGGUF: true, tied: true}, settings.FromGGUF(file)
	architecture := settings.Need[string](s, "general.architecture")
	_, err := c.setArchitecture(architecture)
	if err == nil {
		c.readGGUFTensors(file)
		c.readGGUFSampling(s)
		err = c.readGGUFSizes(s, architecture+".")
	}
	if s.Err() != nil {
		return c, s.Err()
	}
	if others := slices.DeleteFunc(s.Unasked(""), ggufRemarks.MatchString); err == nil && len(others) > 0 {
		err = cmp.Or(c.rope.checkKind(), fmt.Errorf("unsupported setting %.500s", strings.Join(others, ", ")))
	}
	if err = cmp.Or(err, c.check()); err != nil {
		return c, fmt.Errorf("%s: %w", file.Name, err)
	}
	return c, nil
}

// ggufInt keeps an impossible number impossible where int has 32 bits.
func ggufInt(n int64) int { return int(min(max(n, -1), math.MaxInt)) }

// readGGUFTensors reads what only the tensors tell.
func (c *decoderConfig) readGGUFTensors(file *gguf.File) {
	for _, t := range file.Tensors {
		if t.Name == "token_embd.weight" && len(t.Shape) > 0 {
			c.vocabulary = ggufInt(t.Shape[0])
		}
	}
	c.qkvBias, c.attentionBias, c.mlpBias = file.Has("blk.0.attn_q.bias"), file.Has("blk.0.attn_output.bias"), file.Has("blk.0.ffn_up.bias")
}

func (c *decoderConfig) readGGUFSampling(s *settings.GGUF) {
	const at = "general.sampling."
	c.penalty = sample.Penalty{
		Factor: float32(settings.Get(s, at+"penalty_repeat", 1.0)),
		Last:   ggufInt(settings.Get[int64](s, at+"penalty_last_n", 64)),
	}
	switch c.penalty.Last {
	case 0: // llama.cpp's way to turn it off
		c.penalty.Factor = 1
	case -1:
		c.penalty.Last = 0
	}

	unasked := len(s.Unasked(at))
	suggested := sample.Settings{
		Temperature: float32(settings.Get(s, at+"temp", 0.8)),
		TopK:        max(ggufInt(settings.Get[int64](s, at+"top_k", 40)), 0),
		TopP:        float32(settings.Get(s, at+"top_p", 0.95)),
	}
	if len(s.Unasked(at)) < unasked { // The file has one of those.
		c.suggested = suggested
	}
}

func (c *decoderConfig) readGGUFSizes(s *settings.GGUF, at string) error {
	size := func(key string) int { return ggufInt(settings.Need[int64](s, at+key)) }
	sizeOr := func(key string, fallback int) int { return ggufInt(settings.Get(s, at+key, int64(fallback))) }
	c.vocabulary, c.context = sizeOr("vocab_size", c.vocabulary), size("context_length")
	c.width, c.innerWidth, c.layers = size("embedding_length"), size("feed_forward_length"), size("block_count")
	c.heads = size("attention.head_count")
	c.kvHeads = sizeOr("attention.head_count_kv", c.heads)
	c.headDim = sizeOr("attention.key_length", c.width/max(c.heads, 1))
	c.epsilon = float32(settings.Need[float64](s, at+"attention.layer_norm_rms_epsilon"))
	c.rope = rope{
		kind:   settings.Get(s, at+"rope.scaling.type", "linear"),
		theta:  settings.Get(s, at+"rope.freq_base", 10000.0),
		factor: settings.Get(s, at+"rope.scaling.factor", 1.0),
	}
	if c.rope.kind == "none" {
		c.rope.kind = "default"
	}
	for _, only := range []struct {
		key   string
		value int
	}{{"attention.value_length", c.headDim}, {"rope.dimension_count", c.headDim}, {"expert_count", 0}, {"expert_used_count", 0}} {
		if got := sizeOr(only.key, only.value); got != only.value {
			return fmt.Errorf("unsupported setting %s of %d; only %d works here", at+only.key, got, only.value)
		}
	}
	return nil
}
