// Encode serves the scripts that check and time infer's Embedder and Reranker.
// It reads a request from each line of its input, and answers on a line, both in JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer"
)

type request struct {
	Work    string // documents, queries or scores
	Texts   []string
	Query   string // for scores
	Callers int    // for queries: the goroutines that share the texts
	Quiet   bool   // answer with the time alone
}

type answer struct {
	Tier    string
	Seconds float64
	Vectors [][]float32
	Scores  []float32
}

type server struct {
	embedder *infer.Embedder
	reranker *infer.Reranker
}

func main() {
	log.SetFlags(0)
	weights := flag.String("weights", "", "infer.Options.Weights")
	rerank := flag.Bool("rerank", false, "the model is a reranker")
	flag.Parse()

	ctx, o := context.Background(), infer.Options{Weights: *weights, Truncate: true}
	var s server
	var err error
	if *rerank {
		s.reranker, err = infer.OpenReranker(ctx, flag.Arg(0), o)
	} else {
		s.embedder, err = infer.OpenEmbedder(ctx, flag.Arg(0), o)
	}
	for in := json.NewDecoder(os.Stdin); err == nil; {
		err = s.serve(ctx, in)
	}
	if err != io.EOF {
		log.Fatal(err)
	}
}

func (s server) serve(ctx context.Context, in *json.Decoder) (err error) {
	var r request
	if err := in.Decode(&r); err != nil {
		return err
	}
	a, start := answer{Tier: hilo.ActiveTier().String()}, time.Now()
	switch {
	case r.Work == "documents" && s.embedder != nil:
		a.Vectors, err = s.embedder.EmbedDocuments(ctx, r.Texts)
	case r.Work == "queries" && s.embedder != nil:
		a.Vectors, err = s.queries(ctx, r.Texts, max(r.Callers, 1))
	case r.Work == "scores" && s.reranker != nil:
		a.Scores, err = s.reranker.Score(ctx, r.Query, r.Texts)
	default:
		err = fmt.Errorf("this model has no work %q", r.Work)
	}
	a.Seconds = time.Since(start).Seconds()
	if err != nil {
		return err
	}
	if r.Quiet {
		a.Vectors, a.Scores = nil, nil
	}
	return json.NewEncoder(os.Stdout).Encode(a)
}

// queries has each caller embed one text at a time.
func (s server) queries(ctx context.Context, texts []string, callers int) ([][]float32, error) {
	vectors, errs := make([][]float32, len(texts)), make([]error, len(texts))
	var taken atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(texts); i = int(taken.Add(1)) - 1 {
				vectors[i], errs[i] = s.embedder.EmbedQuery(ctx, texts[i])
			}
		})
	}
	group.Wait()
	return vectors, errors.Join(errs...)
}
