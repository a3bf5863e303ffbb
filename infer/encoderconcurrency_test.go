package infer_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/nn"
)

// Goroutines share an embedder and a reranker, which share a pool. Some calls are cancelled, and both close under load.
func TestEncodersUnderConcurrentLoad(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	for _, shared := range []*nn.Pool{nil, nn.NewPool(3)} {
		o := infer.Options{Pool: shared}
		e, r := tinyEmbedder(t, "mpnet").embedder(t, o), tinyReranker(t, "bert").reranker(t, o)
		texts := encoderTexts(60, 30)
		vectors := embedAll(t, e, texts...)
		scores, err := r.Score(t.Context(), "sky", texts)
		modeltest.Must(t, err)

		// try makes one call, and checks that it gets its own results.
		try := func(ctx context.Context, random *rand.Rand) error {
			lo := random.IntN(len(texts))
			hi := min(lo+1+random.IntN(2)*random.IntN(30), len(texts))
			if random.IntN(2) == 0 {
				got, err := r.Score(ctx, "sky", texts[lo:hi])
				if err == nil && !slices.Equal(got, scores[lo:hi]) {
					t.Errorf("wrong scores for texts %d to %d", lo, hi)
				}
				return err
			}
			got, err := e.EmbedDocuments(ctx, texts[lo:hi])
			if err == nil && !slices.EqualFunc(got, vectors[lo:hi], slices.Equal) {
				t.Errorf("wrong vectors for texts %d to %d", lo, hi)
			}
			for _, vector := range got {
				clear(vector) // They are the caller's.
			}
			return err
		}
		var callers sync.WaitGroup
		var answered atomic.Int64
		for seed := range uint64(16) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for {
					patience := time.Hour
					if random.IntN(3) == 0 {
						patience = time.Duration(random.IntN(2000)) * time.Microsecond
					}
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					err := try(ctx, random)
					cancel()
					switch {
					case errors.Is(err, infer.ErrClosed):
						return
					case err != nil && !errors.Is(err, context.DeadlineExceeded):
						t.Error(err)
						return
					case err == nil && answered.Add(1) >= 300:
						modeltest.Must(t, errors.Join(e.Close(), r.Close()))
					}
				}
			})
		}
		callers.Wait()
		shared.Close()

		if _, err := e.EmbedDocuments(t.Context(), nil); !errors.Is(err, infer.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
		if pieces := e.Split("red"); len(pieces) != 1 {
			t.Errorf("after Close, Split gives %q", pieces)
		}
	}
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left over", runtime.NumGoroutine()-goroutines)
		}
	}
}

func TestEncodersWithAPoolThatWasClosed(t *testing.T) {
	const want = "Options.Pool is closed"
	o := infer.Options{Pool: nn.NewPool(2)}
	e, r := tinyEmbedder(t, "bert").embedder(t, o), tinyReranker(t, "bert").reranker(t, o)
	o.Pool.Close()
	_, err := e.EmbedQuery(t.Context(), "sky")
	modeltest.Refused(t, err, want)
	_, err = r.Score(t.Context(), "sky", []string{"red"})
	modeltest.Refused(t, err, want)
}
