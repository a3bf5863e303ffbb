package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hilo/hilo/examples/internal/hub"
)

// config gathers a BERT model's config.json, and the files that sentence-transformers adds to it.
type config struct {
	Width        int     `json:"hidden_size"`
	InnerWidth   int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`

	MaxTokens int  `json:"max_seq_length"`
	PoolMean  bool `json:"pooling_mode_mean_tokens"`
	PoolFirst bool `json:"pooling_mode_cls_token"`
}

func readConfig(ctx context.Context, files *hub.Model) (config, error) {
	c := config{Segments: 2, Epsilon: 1e-12, Activation: "gelu", PositionType: "absolute", PoolMean: true}
	if err := files.ReadJSON(ctx, "config.json", &c); err != nil {
		return c, err
	}
	for _, file := range []string{"sentence_bert_config.json", "1_Pooling/config.json"} {
		if err := hub.Optional(files.ReadJSON(ctx, file, &c)); err != nil {
			return c, err
		}
	}
	c.MaxTokens = min(cmp.Or(c.MaxTokens, c.Positions), c.Positions)
	if err := c.check(); err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}
	return c, nil
}

func (c *config) check() error {
	switch {
	case c.Type != "bert":
		return fmt.Errorf("unsupported architecture %q; search runs \"bert\" models such as %s", c.Type, defaultModel)
	case c.Activation != "gelu" || c.PositionType != "absolute":
		return fmt.Errorf("unsupported activation %q or position embedding %q", c.Activation, c.PositionType)
	case c.PoolMean == c.PoolFirst:
		return errors.New("unsupported pooling; it must be either the mean or the first token")
	case min(c.Width, c.InnerWidth, c.Layers, c.Heads, c.Vocabulary, c.Segments, c.MaxTokens) < 1 || c.Width%c.Heads != 0 || c.Epsilon < 0:
		return errors.New("a size in config.json is missing or impossible")
	}
	return nil
}
