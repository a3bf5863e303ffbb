package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo/examples/internal/hub"
)

// config is a Llama-style model's config.json.
type config struct {
	Width         int     `json:"hidden_size"`
	InnerWidth    int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	KVHeads       int     `json:"num_key_value_heads"`
	HeadDim       int     `json:"head_dim"`
	Vocabulary    int     `json:"vocab_size"`
	Context       int     `json:"max_position_embeddings"`
	Epsilon       float32 `json:"rms_norm_eps"`
	Theta         float64 `json:"rope_theta"`
	Tied          bool    `json:"tie_word_embeddings"`
	Stops         idList  `json:"eos_token_id"`
	Type          string  `json:"model_type"`
	Activation    string  `json:"hidden_act"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
	RoPEScaling   rope    `json:"rope_scaling"`
	RoPE          rope    `json:"rope_parameters"` // replaces rope_theta and rope_scaling in newer files

	interleaved bool // RoPE pairs neighbours, and not a head's halves
}

type rope struct {
	Theta   float64 `json:"rope_theta"`
	Type    string  `json:"rope_type"`
	OldType string  `json:"type"`
}

// idList is one token id, or several.
type idList []int

func (l *idList) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]int)(l))
}

func readConfig(ctx context.Context, files *hub.Model) (config, error) {
	c := config{Context: 2048, Epsilon: 1e-6, Theta: 10000, Activation: "silu"}
	if err := files.ReadJSON(ctx, "config.json", &c); err != nil {
		return c, err
	}
	c.Theta = cmp.Or(c.RoPE.Theta, c.Theta)
	c.KVHeads = cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim = cmp.Or(c.HeadDim, c.Width/max(c.Heads, 1))
	if err := c.check(); err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}
	return c, nil
}

func (c *config) check() error {
	sizes := []int{c.Width, c.InnerWidth, c.Layers, c.Heads, c.KVHeads, c.HeadDim, c.Vocabulary, c.Context}
	switch scaling := cmp.Or(c.RoPEScaling.Type, c.RoPEScaling.OldType, c.RoPE.Type, "default"); {
	case c.Type != "llama":
		return fmt.Errorf("unsupported architecture %q; generate runs \"llama\" models such as %s", c.Type, defaultModel)
	case c.Activation != "silu":
		return fmt.Errorf("unsupported activation %q", c.Activation)
	case scaling != "default":
		return fmt.Errorf("unsupported RoPE scaling %q", scaling)
	case c.AttentionBias || c.MLPBias:
		return errors.New("unsupported architecture: its linear layers have biases")
	case slices.Min(sizes) < 1 || c.Heads%c.KVHeads != 0 || c.HeadDim%2 != 0 || !(c.Theta > 0 && c.Theta <= math.MaxFloat64) || !(c.Epsilon >= 0):
		return errors.New("a size in its settings is missing or impossible")
	}
	return nil
}
