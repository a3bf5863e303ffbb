package infer

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/infer/tokenizer"
)

// An encoder is what an Embedder and a Reranker have in common: all but the head, which turns a passage's
// last states into its result.
type encoder struct {
	name      string
	life      *lifetime.Lifetime
	batcher   *batcher
	model     *encoderModel
	size      int64 // of its weights, in bytes
	tokenizer *tokenizer.Tokenizer
	maxTokens int
	truncate  bool
	release   sync.Once

	head      func(p *passage, states activations) []float32
	firstOnly bool // The head reads only the first token's state.
}

// An encoderModel's forward pass holds its weights.
type encoderModel struct {
	encoderConfig
	forward forwardPass
}

// An encoderLoader gives an encoder its tokenizer, weights and head.
type encoderLoader func(ctx context.Context, e *encoder, source *checkpoint.Source, c encoderConfig, o Options) error

func openEncoder(ctx context.Context, name string, o Options, load encoderLoader) error {
	e := &encoder{name: name, life: lifetime.New(o.Pool), truncate: o.Truncate}
	e.batcher = newBatcher(e.life, e.compute)
	if err := e.open(ctx, o, load); err != nil {
		e.life.Close()
		return err
	}
	garbage.Loaded(e.model, e.size)
	return nil
}

func (e *encoder) open(ctx context.Context, o Options, load encoderLoader) error {
	source, err := o.open(ctx, e.name, e.life)
	if err != nil {
		return err
	}
	defer source.Close()
	var c encoderConfig
	if source.GGUF != nil {
		c, err = readEncoderFile(source.GGUF)
	} else {
		c, err = readEncoderConfig(ctx, source.Files)
	}
	if err != nil {
		return err
	}
	return load(ctx, e, source, c, o)
}

func (e *encoder) loadTokenizer(ctx context.Context, source *checkpoint.Source, c encoderConfig, s transformerSettings) (err error) {
	o := tokenizer.Options{Vocabulary: c.Vocabulary, Lowercase: s.Lowercase}
	if source.GGUF != nil {
		e.tokenizer, err = tokenizer.FromGGUF(source.GGUF, o)
	} else {
		e.tokenizer, err = tokenizer.Load(source.Files.FS(ctx), o)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	e.maxTokens = c.tokenLimit(s.MaxTokens, e.tokenizer.MaxTokens)
	return nil
}

var olderEncoderNames = strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias")

// loadWeights returns the loader, from which a head may take its own weights before Finish.
func (e *encoder) loadWeights(ctx context.Context, source *checkpoint.Source, c encoderConfig, o Options) (*checkpoint.Loader, error) {
	load, err := source.Weights(ctx)
	if err != nil {
		return nil, err
	}
	if source.GGUF != nil {
		load.Rename(modernBERTNames.Replace)
	} else {
		load.Rename(func(name string) string { return olderEncoderNames.Replace(strings.TrimPrefix(name, c.prefix)) })
	}
	e.model = &encoderModel{c, c.load(load, c)}
	e.size = load.Size()
	o.warnUnquantized(load)
	load.Quantize = 0 // What is left is small, so few bits would cost accuracy and save nothing.
	return load, load.Err()
}

func (e *encoder) compute(b *encoderBatch) bool {
	garbage.Limit()
	pool := e.life.Pool
	b.layOut(&e.model.encoderConfig)
	if !e.model.forward(pool, b, e.firstOnly) {
		return false
	}
	b.eachPassage(pool, func(p *passage) { p.result = e.head(p, p.rows(b.x)) })
	return true
}

// close lets go of the weights, even if the caller keeps the model.
func (e *encoder) close() error {
	e.life.Close()
	e.release.Do(func() { e.model, e.head, e.batcher.batches = nil, nil, nil })
	return nil
}
