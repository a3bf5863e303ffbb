package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/nn"
)

// batchTokens is enough rows to hide the reading of the weights, and few enough to share a short
// file among the threads.
const batchTokens = 384

type vectors = hilo.Matrix[hilo.Float16] // a unit vector for each text

// An embedder runs a model on a pool.
type embedder struct {
	*model
	pool      *nn.Pool
	encoders  []*encoder   // one for each worker
	truncated atomic.Int64 // texts that were longer than the model reads
}

func newEmbedder(m *model, pool *nn.Pool) *embedder {
	return &embedder{model: m, pool: pool, encoders: make([]*encoder, pool.Workers())}
}

// embed tells progress of each batch's texts. Every worker takes whole batches, so that none waits for
// another. A lone batch leaves the pool free, and then the workers share each of its steps.
func (e *embedder) embed(ctx context.Context, texts []string, progress func(texts int)) (vectors, error) {
	result := matrix.New[hilo.Float16](len(texts), e.Width)
	var batches []batch
	for i, tokens := range e.tokenize(ctx, texts) {
		if len(tokens) == 0 {
			continue
		}
		if len(batches) == 0 || len(batches[len(batches)-1].tokens)+len(tokens) > batchTokens {
			batches = append(batches, batch{})
		}
		batches[len(batches)-1].add(tokens, result.Row(i))
	}
	e.pool.For(len(batches), 1, func(worker, i, _ int) {
		if tokens := len(batches[i].tokens); e.encoders[worker] == nil || e.encoders[worker].x.Rows < tokens {
			e.encoders[worker] = newEncoder(e.model, e.pool, max(batchTokens, min(2*tokens, e.MaxTokens)))
		}
		if ctx.Err() == nil {
			e.encoders[worker].encode(batches[i])
			progress(len(batches[i].sentences))
		}
	})
	if hilo.ReduceMax(result.Data).IsNaN() {
		return result, errors.New("an embedding is NaN: the model's weights are damaged")
	}
	return result, ctx.Err()
}

func (e *embedder) tokenize(ctx context.Context, texts []string) [][]int {
	tokens := make([][]int, len(texts))
	e.pool.For(len(texts), 16, func(_, lo, hi int) {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			if tokens[i] = e.tokenizer.Encode(e.Prompt + texts[i]); len(tokens[i]) > e.MaxTokens {
				tokens[i] = slices.Clone(e.tokenizer.Truncate(tokens[i], e.MaxTokens)) // lets go of the rest
				e.truncated.Add(1)
			}
		}
	})
	return tokens
}
