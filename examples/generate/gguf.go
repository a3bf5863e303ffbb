package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/checkpoint"
	"github.com/hilo/hilo/examples/internal/gguf"
	"github.com/hilo/hilo/examples/internal/tokenizer"
)

// ggufSource is a model in one of llama.cpp's files.
type ggufSource struct{ *gguf.File }

// ggufNames turns transformers' names for tensors into llama.cpp's.
var ggufNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"self_attn.q_norm", "attn_q_norm", "self_attn.k_norm", "attn_k_norm",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

// ggufDivisors is the tensor in which llama.cpp keeps Llama 3's scaling of RoPE.
const ggufDivisors = "rope_freqs.weight"

// ggufRemarks matches the settings that describe a file, and those that package tokenizer checks.
var ggufRemarks = regexp.MustCompile(`^(general|quantize|split|tokenizer|mradermacher)\.`)

func (s ggufSource) config(context.Context) (c config, err error) {
	c = config{Type: gguf.Need[string](s.File, "general.architecture"), Tied: true, RepetitionPenalty: 1}
	if err = checkArchitecture(c.Type); err == nil {
		err = s.readSettings(&c)
	}
	if s.Err() != nil {
		return c, s.Err()
	}
	if err = cmp.Or(err, c.check()); err != nil {
		return c, fmt.Errorf("%s: %w", s.Name, err)
	}
	return c, nil
}

func (s ggufSource) readSettings(c *config) error {
	f, at := s.File, c.Type+"."
	bounded := func(n int64) int { return int(min(max(n, -1), math.MaxInt)) }
	size := func(key string) int { return bounded(gguf.Need[int64](f, at+key)) }
	sizeOr := func(key string, fallback int) int { return bounded(gguf.Get(f, at+key, int64(fallback))) }
	for _, t := range f.Tensors {
		if t.Name == "token_embd.weight" {
			c.Vocabulary = bounded(t.Shape[0])
		}
	}
	c.Vocabulary = sizeOr("vocab_size", c.Vocabulary)
	c.Width, c.InnerWidth, c.Layers = size("embedding_length"), size("feed_forward_length"), size("block_count")
	c.Context, c.Heads = size("context_length"), size("attention.head_count")
	c.KVHeads, c.HeadDim = sizeOr("attention.head_count_kv", c.Heads), sizeOr("attention.key_length", c.Width/max(c.Heads, 1))
	c.Epsilon = float32(gguf.Need[float64](f, at+"attention.layer_norm_rms_epsilon"))
	c.QKVBias, c.OutputBias, c.MLPBias = f.Has("blk.0.attn_q.bias"), f.Has("blk.0.attn_output.bias"), f.Has("blk.0.ffn_up.bias")
	c.interleaved = c.Type == "llama" // llama.cpp reorders the rows of its Q and K.
	c.RoPE = rope{Theta: gguf.Get(f, at+"rope.freq_base", 10000.0), Type: gguf.Get(f, at+"rope.scaling.type", "linear"), Factor: gguf.Get(f, at+"rope.scaling.factor", 1.0)}
	if c.RoPE.Type == "none" {
		c.RoPE.Type = "default"
	}
	for _, name := range []string{"eos", "eot", "eom"} {
		if id := gguf.Get[int64](f, "tokenizer.ggml."+name+"_token_id", -1); id >= 0 {
			c.Stops = append(c.Stops, bounded(id))
		}
	}
	for _, only := range []struct {
		key   string
		value int
	}{{"attention.value_length", c.HeadDim}, {"rope.dimension_count", c.HeadDim}, {"expert_count", 0}, {"expert_used_count", 0}} {
		if got := sizeOr(only.key, only.value); got != only.value {
			return fmt.Errorf("unsupported setting %s of %d; only %d works here", at+only.key, got, only.value)
		}
	}
	if others := slices.DeleteFunc(f.Unasked(""), ggufRemarks.MatchString); len(others) > 0 {
		return cmp.Or(c.RoPE.check(), fmt.Errorf("unsupported setting %s", strings.Join(others, ", ")))
	}
	return nil
}

func (s ggufSource) tokenizer(_ context.Context, vocabulary int) (*tokenizer.Tokenizer, error) {
	return tokenizer.FromGGUF(s.File, vocabulary)
}

func (s ggufSource) model(ctx context.Context, c config) (*model, error) {
	return readWeights(ctx, checkpoint.FromGGUF(s.File), c, ggufNames)
}
