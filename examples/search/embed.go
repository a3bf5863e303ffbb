package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/nn"
)

// batchTokens is enough rows to hide the reading of the weights, and few enough to share a short
// file among the threads.
const batchTokens = 384

// embedAll returns a unit vector for each text. Every worker takes whole batches, so that none waits for
// another. A lone batch leaves the pool free, and then the workers share each of its steps.
func embedAll(ctx context.Context, m *model, texts []string, pool *nn.Pool, stderr io.Writer) (hilo.Matrix[hilo.Float16], error) {
	vectors := matrix.New[hilo.Float16](len(texts), m.Width)
	capacity := max(batchTokens, m.MaxTokens)
	var batches []batch
	for i, tokens := range tokenizeAll(ctx, m, texts, pool, stderr) {
		if len(tokens) == 0 {
			continue
		}
		if len(batches) == 0 || len(batches[len(batches)-1].tokens)+len(tokens) > capacity {
			batches = append(batches, batch{})
		}
		batches[len(batches)-1].add(tokens, vectors.Row(i))
	}

	bar := cli.Progress(stderr, "embedding", int64(len(texts)))
	defer bar.Clear()
	encoders := make([]*encoder, pool.Workers())
	pool.For(len(batches), 1, func(worker, i, _ int) {
		if encoders[worker] == nil {
			encoders[worker] = newEncoder(m, pool, capacity)
		}
		if ctx.Err() == nil {
			encoders[worker].encode(batches[i])
			bar.Add(len(batches[i].sentences))
		}
	})
	return vectors, ctx.Err()
}

func tokenizeAll(ctx context.Context, m *model, texts []string, pool *nn.Pool, stderr io.Writer) [][]int {
	tokens := make([][]int, len(texts))
	var truncated atomic.Int64
	pool.For(len(texts), 16, func(_, lo, hi int) {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			if tokens[i] = m.tokenizer.Encode(texts[i]); len(tokens[i]) > m.MaxTokens {
				tokens[i] = slices.Clone(m.tokenizer.Truncate(tokens[i], m.MaxTokens)) // lets go of the rest
				truncated.Add(1)
			}
		}
	})
	if truncated.Load() > 0 {
		fmt.Fprintf(stderr, "warning: the model reads only the first %d tokens of a text, which cuts %d short\n", m.MaxTokens, truncated.Load())
	}
	return tokens
}
