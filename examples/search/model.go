package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hilo/hilo/examples/internal/checkpoint"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/tokenizer"
	"github.com/hilo/hilo/nn"
)

// A model is a BERT encoder with its tokenizer. Nothing changes it once it is loaded.
type model struct {
	config
	tokenizer                  *tokenizer.Tokenizer
	words, positions, segments *nn.Packed
	embeddingNorm              layerNorm
	layers                     []layer
}

type layer struct {
	qkv, attentionOut, up, down checkpoint.Linear
	attentionNorm, outputNorm   layerNorm
}

type layerNorm struct{ gain, bias []float32 }

var olderNames = strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias")

// spareTensors has the heads of pretraining and two lists of indices, which sentence-transformers leaves unused too.
var spareTensors = regexp.MustCompile(`^(pooler\.dense|cls\.predictions|cls\.seq_relationship)\.|^embeddings\.(position|token_type)_ids$`)

func loadModel(ctx context.Context, files *hub.Model) (m *model, err error) {
	m = new(model)
	if m.config, err = readConfig(ctx, files); err != nil {
		return nil, err
	}
	if m.tokenizer, err = tokenizer.Load(ctx, files, m.Vocabulary); err != nil {
		return nil, err
	}
	m.MaxTokens = min(cmp.Or(m.MaxTokens, m.tokenizer.MaxTokens, m.Positions), m.Positions)
	if m.Lowercase {
		if err := m.tokenizer.Lowercase(); err != nil {
			return nil, err
		}
	}
	load, err := checkpoint.Open(ctx, files)
	if err != nil {
		return nil, err
	}
	defer load.Close()
	load.Rename(func(name string) string { return olderNames.Replace(strings.TrimPrefix(name, "bert.")) })

	norm := func(name string) layerNorm {
		return layerNorm{load.Vector(m.Width, name+".LayerNorm.weight"), load.Vector(m.Width, name+".LayerNorm.bias")}
	}
	stack := func(inputs, outputs int, names ...string) checkpoint.Linear {
		var parts []checkpoint.Part
		for _, name := range names {
			parts = append(parts, checkpoint.Part{Name: name, Rows: outputs})
		}
		return load.Linear(inputs, true, parts...)
	}
	m.words = load.Table("embeddings.word_embeddings.weight", m.Vocabulary, m.Width)
	m.positions = load.Table("embeddings.position_embeddings.weight", m.Positions, m.Width)
	m.segments = load.Table("embeddings.token_type_embeddings.weight", m.Segments, m.Width)
	m.embeddingNorm = norm("embeddings")
	for i := 0; i < m.Layers && load.Err() == nil && ctx.Err() == nil; i++ {
		at := fmt.Sprintf("encoder.layer.%d.", i)
		m.layers = append(m.layers, layer{
			qkv:           stack(m.Width, m.Width, at+"attention.self.query", at+"attention.self.key", at+"attention.self.value"),
			attentionOut:  stack(m.Width, m.Width, at+"attention.output.dense"),
			attentionNorm: norm(at + "attention.output"),
			up:            stack(m.Width, m.InnerWidth, at+"intermediate.dense"),
			down:          stack(m.InnerWidth, m.Width, at+"output.dense"),
			outputNorm:    norm(at + "output"),
		})
	}
	return m, cmp.Or(ctx.Err(), load.Finish(spareTensors))
}
