package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
)

// config is a model's settings, from either kind of source.
type config struct {
	Type                               string
	Width, InnerWidth, Layers          int
	Heads, KVHeads, HeadDim            int
	Vocabulary, Context                int
	Epsilon, RepetitionPenalty         float32
	RoPE                               rope
	Tied, QKVBias, OutputBias, MLPBias bool
	Stops                              settings.List[int]

	sampling    string // the flags that generation_config.json suggests, if it is not greedy
	interleaved bool   // RoPE pairs neighbours, and not a head's two ends
}

func checkArchitecture(name string) error {
	if name != "llama" && name != "qwen2" && name != "qwen3" {
		return fmt.Errorf(`unsupported architecture %q; generate runs "llama", "qwen2" and "qwen3" models, such as %s`, name, defaultModel)
	}
	return nil
}

// readConfig reads config.json and generation_config.json, with the defaults of transformers.
func readConfig(ctx context.Context, files *hub.Model) (config, error) {
	kind, err := settings.ModelType(ctx, files)
	if err != nil {
		return config{}, err
	}
	if err := checkArchitecture(kind); err != nil {
		return config{}, fmt.Errorf("%s: %w", files.Name, err)
	}
	c := config{Type: kind, Context: 32768, Epsilon: 1e-6, RepetitionPenalty: 1}
	theta, scaling, layerTypes := 10000.0, rope{}, []string{}
	samples, temperature, topK, topP := false, 1.0, 50, 1.0
	generation := settings.Known{
		"eos_token_id": &c.Stops, "repetition_penalty": &c.RepetitionPenalty,
		"do_sample": &samples, "temperature": &temperature, "top_k": &topK, "top_p": &topP,
	}
	known := settings.Known{
		"hidden_size": &c.Width, "intermediate_size": &c.InnerWidth, "num_hidden_layers": &c.Layers,
		"num_attention_heads": &c.Heads, "num_key_value_heads": &c.KVHeads, "head_dim": &c.HeadDim,
		"vocab_size": &c.Vocabulary, "max_position_embeddings": &c.Context, "rms_norm_eps": &c.Epsilon, "tie_word_embeddings": &c.Tied,
		"rope_theta": &theta, "rope_parameters": c.RoPE.known(), "rope_scaling": scaling.known(), "layer_types": &layerTypes,
		"attention_bias": &c.OutputBias, "mlp_bias": &c.MLPBias,
		"hidden_act": settings.Only{`"silu"`, `"swish"`}, "partial_rotary_factor": settings.Only{"1"}, "is_causal": settings.Only{"true"},
		"use_sliding_window": settings.Only{"false"}, "rope_interleaved": settings.Only{"false"}, "use_mrope": settings.Only{"false"},
	}.Ignoring("is_decoder is_llama_config pretraining_tp max_window_layers").With(generation)
	switch c.Type {
	case "llama":
		c.Context, known["sliding_window"] = 2048, settings.Only{}
	case "qwen3":
		c.HeadDim = 128
	}
	err = known.Ignoring("sliding_window").With(settings.Model()).Read(ctx, files, "config.json")
	if err == nil {
		err = hub.Optional(generation.With(settings.Generation()).Read(ctx, files, "generation_config.json"))
	}

	if samples {
		c.sampling = fmt.Sprintf("-temperature %v -top-k %d -top-p %v", temperature, cmp.Or(topK, c.Vocabulary), topP)
	}
	c.QKVBias = c.OutputBias || c.Type == "qwen2"
	c.OutputBias, c.MLPBias = c.OutputBias && c.Type != "qwen2", c.MLPBias && c.Type == "llama"
	c.KVHeads, c.HeadDim = cmp.Or(c.KVHeads, c.Heads), cmp.Or(c.HeadDim, c.Width/max(c.Heads, 1))
	c.RoPE = cmp.Or(scaling, c.RoPE)
	c.RoPE.Type, c.RoPE.Theta = cmp.Or(c.RoPE.Type, c.RoPE.OldType, "default"), cmp.Or(c.RoPE.Theta, theta)
	c.RoPE.Original = cmp.Or(c.RoPE.Original, float64(c.Context))
	if err != nil {
		return c, errors.Join(err, c.RoPE.check()) // An unknown scaling has unknown keys too.
	}
	if i := slices.IndexFunc(layerTypes, func(layer string) bool { return layer != "full_attention" }); i >= 0 {
		err = fmt.Errorf("unsupported setting layer_types, of %q", layerTypes[i])
	}
	if err = cmp.Or(err, c.check()); err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}
	return c, nil
}

func (c *config) check() error {
	err := settings.CheckSizes(map[string]int{
		"hidden_size": c.Width, "intermediate_size": c.InnerWidth, "num_hidden_layers": c.Layers, "vocab_size": c.Vocabulary,
		"num_attention_heads": c.Heads, "num_key_value_heads": c.KVHeads, "the context, max_position_embeddings,": c.Context,
	})
	switch {
	case err != nil:
		return err
	case c.Heads%c.KVHeads != 0 || c.HeadDim < 2 || c.HeadDim%2 != 0 || c.HeadDim > settings.LargestSize/c.Heads:
		return fmt.Errorf("a size is missing or impossible: %d heads, %d for keys and values, with a head_dim of %d", c.Heads, c.KVHeads, c.HeadDim)
	case !(c.Epsilon >= 0 && c.RepetitionPenalty > 0):
		return errors.New("rms_norm_eps or repetition_penalty is impossible")
	}
	return c.RoPE.check()
}
