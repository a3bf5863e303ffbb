package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
)

// config is a BERT model's config.json, and what sentence-transformers adds to it.
type config struct {
	Width, InnerWidth, Layers, Heads int
	Vocabulary, Positions, Segments  int
	Epsilon                          float32
	pipeline
}

func readConfig(ctx context.Context, files *hub.Model) (c config, err error) {
	kind, err := settings.ModelType(ctx, files)
	if err != nil {
		return c, err
	}
	if kind != "bert" {
		return c, fmt.Errorf(`%s: unsupported architecture %q; search runs "bert" models such as %s`, files.Name, kind, defaultModel)
	}
	c = config{Segments: 2, Positions: 512, Epsilon: 1e-12}
	err = settings.Known{
		"hidden_size": &c.Width, "intermediate_size": &c.InnerWidth, "num_hidden_layers": &c.Layers, "num_attention_heads": &c.Heads,
		"vocab_size": &c.Vocabulary, "max_position_embeddings": &c.Positions, "type_vocab_size": &c.Segments, "layer_norm_eps": &c.Epsilon,
		"hidden_act": settings.Only{`"gelu"`}, "position_embedding_type": settings.Only{`"absolute"`},
		"is_decoder": settings.Only{"false"}, "is_causal": settings.Only{"false"},
	}.Ignoring(`directionality pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head pooler_type`).
		With(settings.Model()).Read(ctx, files, "config.json")
	if err != nil {
		return c, err
	}
	if c.pipeline, err = readPipeline(ctx, files); err != nil {
		return c, err
	}
	err = settings.CheckSizes(map[string]int{
		"hidden_size": c.Width, "intermediate_size": c.InnerWidth, "num_hidden_layers": c.Layers, "num_attention_heads": c.Heads,
		"vocab_size": c.Vocabulary, "max_position_embeddings": c.Positions, "type_vocab_size": c.Segments, "max_seq_length": cmp.Or(c.MaxTokens, 1),
	})
	if err == nil && (c.Width%c.Heads != 0 || c.Epsilon < 0) {
		err = fmt.Errorf("num_attention_heads of %d, or layer_norm_eps of %v, is missing or impossible", c.Heads, c.Epsilon)
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}
	return c, nil
}
