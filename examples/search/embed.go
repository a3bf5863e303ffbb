package main

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/matrix"
)

// batchTokens is enough rows to hide the reading of the weights, and few enough to share a short
// file among the threads.
const batchTokens = 384

// embedAll returns a unit vector for each text. Every thread takes whole batches: unlike threads
// that share one product through an nn.Pool, they never wait for each other.
func embedAll(ctx context.Context, m *model, texts []string, threads int, stderr io.Writer) (hilo.Matrix[hilo.Float16], error) {
	vectors := matrix.New[hilo.Float16](len(texts), m.Width)
	capacity := max(batchTokens, m.MaxTokens)
	bar := cli.Progress(stderr, "embedding", int64(len(texts)))
	batches := make(chan batch, threads)
	var workers sync.WaitGroup
	for range threads {
		workers.Go(func() {
			e := newEncoder(m, capacity)
			for b := range batches {
				e.encode(b)
				bar.Add(len(b.sentences))
			}
		})
	}

	var b batch
	truncated := 0
	for i := 0; i < len(texts) && ctx.Err() == nil; i++ {
		tokens := m.tokenizer.Encode(texts[i])
		if len(tokens) > m.MaxTokens {
			tokens = m.tokenizer.Truncate(tokens, m.MaxTokens)
			truncated++
		}
		if len(b.tokens)+len(tokens) > capacity {
			batches <- b
			b = batch{}
		}
		if len(tokens) > 0 {
			b.add(tokens, vectors.Row(i))
		}
	}
	if len(b.tokens) > 0 {
		batches <- b
	}
	close(batches)
	workers.Wait()

	bar.Clear()
	if truncated > 0 {
		fmt.Fprintf(stderr, "warning: the model reads only the first %d tokens of a text, which cuts %d short\n", m.MaxTokens, truncated)
	}
	return vectors, ctx.Err()
}
