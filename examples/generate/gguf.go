package main

import (
	"context"
	"fmt"
	"math"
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
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

func (s ggufSource) config(context.Context) (c config, err error) {
	f := s.File
	// llama.cpp reorders the rows of Q and K, so that RoPE turns neighbours.
	c = config{Type: gguf.Need[string](f, "general.architecture"), Activation: "silu", Tied: true, interleaved: true}
	if c.Type == "llama" {
		err = s.readLlama(&c)
	}
	if f.Err() != nil {
		return c, f.Err()
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", f.Name, err)
	}
	return c, nil
}

func (s ggufSource) readLlama(c *config) error {
	f := s.File
	bounded := func(n int64) int { return int(min(max(n, -1), math.MaxInt32)) }
	size := func(key string) int { return bounded(gguf.Need[int64](f, "llama."+key)) }
	sizeOr := func(key string, fallback int) int { return bounded(gguf.Get(f, "llama."+key, int64(fallback))) }
	for _, t := range f.Tensors {
		c.Tied = c.Tied && t.Name != "output.weight"
		if t.Name == "token_embd.weight" {
			c.Vocabulary = bounded(t.Shape[0])
		}
	}
	c.Vocabulary = sizeOr("vocab_size", c.Vocabulary)
	c.Width, c.InnerWidth, c.Layers = size("embedding_length"), size("feed_forward_length"), size("block_count")
	c.Context, c.Heads = size("context_length"), size("attention.head_count")
	c.KVHeads, c.HeadDim = sizeOr("attention.head_count_kv", c.Heads), sizeOr("attention.key_length", c.Width/max(c.Heads, 1))
	c.Epsilon = float32(gguf.Need[float64](f, "llama.attention.layer_norm_rms_epsilon"))
	c.Theta = gguf.Get(f, "llama.rope.freq_base", 10000.0)
	if scaling := gguf.Get(f, "llama.rope.scaling.type", "none"); scaling != "none" {
		return fmt.Errorf("unsupported RoPE scaling %q", scaling)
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
			return fmt.Errorf("unsupported setting llama.%s of %d; only %d works here", only.key, got, only.value)
		}
	}
	if others := f.Unasked("llama."); len(others) > 0 {
		return fmt.Errorf("unsupported setting %s", strings.Join(others, ", "))
	}
	return nil
}

func (s ggufSource) tokenizer(_ context.Context, vocabulary int) (*tokenizer.Tokenizer, error) {
	return tokenizer.FromGGUF(s.File, vocabulary)
}

func (s ggufSource) asChat(_ context.Context, prompt string) (string, error) {
	template := gguf.Get(s.File, "tokenizer.chat_template", "")
	if template == "" {
		return prompt, s.Err()
	}
	return chatML(s.Name, template, prompt)
}

func (s ggufSource) model(ctx context.Context, c config) (*model, error) {
	load := checkpoint.FromGGUF(s.File)
	m, err := readWeights(ctx, load, c, ggufNames)
	if unused := load.Unused(); err == nil && len(unused) > 0 {
		return nil, fmt.Errorf("%s: unsupported tensor %q, which a plain Llama of %d layers lacks", s.Name, unused[0], c.Layers)
	}
	return m, err
}
