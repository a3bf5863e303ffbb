package infer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/nn"
)

// A gatedBatcher computes a batch only when its test lets it.
type gatedBatcher struct {
	*batcher
	started chan *encoderBatch
	proceed chan struct{}
}

func newGatedBatcher() *gatedBatcher {
	g := &gatedBatcher{started: make(chan *encoderBatch), proceed: make(chan struct{})}
	g.batcher = newBatcher(&lifetime.Lifetime{Closing: make(chan struct{})}, func(b *encoderBatch) bool {
		g.started <- b
		<-g.proceed
		return !b.abandoned()
	})
	return g
}

// call runs count passages of ten tokens, and returns once they wait.
func (g *gatedBatcher) call(ctx context.Context, count int) <-chan error {
	passages, result := make([]passage, count), make(chan error, 1)
	for i := range passages {
		passages[i].ids = make([]int, 10)
	}
	go func() { result <- g.run(ctx, passages) }()
	synctest.Wait()
	return result
}

// step computes one batch, and returns its number of passages.
func (g *gatedBatcher) step() int {
	count := len((<-g.started).passages)
	g.proceed <- struct{}{}
	synctest.Wait()
	return count
}

func TestBatcherJoinsConcurrentCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatedBatcher()
		for range 16 {
			g.call(t.Context(), 1)
		}
		if first, second := g.step(), g.step(); first != 1 || second != 15 {
			t.Errorf("the batches have %d and %d passages", first, second)
		}
	})
}

func TestBatcherLetsAQueryPassAListAndDropsWhatIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatedBatcher()
		ctx, cancel := context.WithCancel(t.Context())
		list := g.call(ctx, 10_000)
		query := g.call(t.Context(), 1)
		g.step()
		if size := g.step(); len(query) != 1 || size > batchTokens/10+1 {
			t.Errorf("after a batch of %d passages, the query has %d answers", size, len(query))
		}

		cancel()
		if err := <-list; !errors.Is(err, context.Canceled) { // while its third batch is still under way
			t.Errorf("got %v", err)
		}
		g.step()
		if g.running {
			t.Error("the cancelled list goes on")
		}
	})
}

func TestBatcherAnswersAtOnceWhenClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatedBatcher()
		list := g.call(t.Context(), 10_000)
		go g.life.Close()
		if err := <-list; !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
		g.step()
		if err := <-g.call(t.Context(), 1); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBatcherOutlivesItsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatedBatcher()
		g.life.Pool = nn.NewPool(1)
		long, waiting := g.call(t.Context(), 100), g.call(t.Context(), 1)
		g.life.Pool.Close()
		g.step()
		for _, result := range []<-chan error{long, waiting, g.call(t.Context(), 1)} {
			wantError(t, <-result, "Options.Pool is closed")
		}
		g.life.Close()
	})
}
