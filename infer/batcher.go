package infer

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/hilo/hilo/infer/internal/lifetime"
)

const (
	// batchTokens is enough rows to hide the reading of the weights, and few enough to keep a batch in the caches.
	batchTokens = 192
	// smallestBatch is the fewest tokens that are worth a batch of their own. Workers share the steps of a smaller one.
	smallestBatch = 96
)

// A batcher computes the passages of all callers together. It works in waves, of a batch for each of the
// pool's workers. Its goroutine runs only while there is work.
type batcher struct {
	life *lifetime.Lifetime
	// compute sets the passages' results, or returns false if it gave up.
	compute    func(*encoderBatch) bool
	poolClosed chan struct{} // is closed when the goroutine has ended for good, because the pool was closed too soon

	mutex   sync.Mutex
	waiting []*call // in the order of their turns
	running bool

	// The running goroutine's own.
	wave    []*passage
	batches []encoderBatch
}

func newBatcher(life *lifetime.Lifetime, compute func(*encoderBatch) bool) *batcher {
	return &batcher{life: life, compute: compute, poolClosed: make(chan struct{})}
}

// A call is the passages that one caller waits for.
type call struct {
	ctx        context.Context
	untaken    []passage
	unfinished int
	done       chan struct{}
}

// run returns once the passages have their results, or at once when ctx ends or the model closes.
// After an error the passages may still be written to.
func (b *batcher) run(ctx context.Context, passages []passage) error {
	c := &call{ctx: ctx, untaken: passages, unfinished: len(passages), done: make(chan struct{})}
	if err := b.submit(c); err != nil {
		return err
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-b.life.Closing:
		return ErrClosed
	case <-b.poolClosed:
		return b.life.CheckPool()
	}
}

func (b *batcher) submit(c *call) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.running {
		if err := b.life.Enter(); err != nil {
			return err
		}
		b.running = true
		go b.serve()
	}
	b.waiting = append(b.waiting, c)
	return nil
}

func (b *batcher) serve() {
	defer b.life.Leave()
	if b.computeWaves() != nil {
		close(b.poolClosed)
	}
}

func (b *batcher) computeWaves() (err error) {
	defer b.life.CatchClosedPool(&err) // No caller could recover on this goroutine.
	for b.takeWave() {
		batches := b.deal()
		if len(batches) == 1 {
			b.computeBatch(&batches[0])
		} else {
			b.life.Pool.For(len(batches), 1, func(_, i, _ int) { b.computeBatch(&batches[i]) })
		}
		b.deliver(batches)
		// The callers that just woke often come back with their next text. Let them join the next wave.
		runtime.Gosched()
	}
	return nil
}

// takeWave takes a passage from each call in turn, so that a short query never waits for a long list.
// If there is none, it returns false, and the goroutine must end.
func (b *batcher) takeWave() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.life.IsClosing() {
		b.waiting = nil
	}
	for room := batchTokens * b.life.Pool.Workers(); room > 0 && len(b.waiting) > 0; {
		c := b.waiting[0]
		b.waiting[0], b.waiting = nil, b.waiting[1:]
		if c.ctx.Err() != nil {
			continue
		}
		p := &c.untaken[0]
		p.call, c.untaken = c, c.untaken[1:]
		b.wave = append(b.wave, p)
		room -= max(len(p.ids), 1)
		if len(c.untaken) > 0 {
			b.waiting = append(b.waiting, c)
		}
	}
	b.running = len(b.wave) > 0
	return b.running
}

// deal shares the wave among batches of about equal size: the longest passage first, to the smallest batch.
func (b *batcher) deal() []encoderBatch {
	tokens := 0
	for _, p := range b.wave {
		tokens += len(p.ids)
	}
	count := max(min(b.life.Pool.Workers(), len(b.wave), tokens/smallestBatch), 1)
	for len(b.batches) < count {
		b.batches = append(b.batches, encoderBatch{life: b.life})
	}
	batches := b.batches[:count]

	slices.SortFunc(b.wave, func(p, q *passage) int { return cmp.Compare(len(q.ids), len(p.ids)) })
	for _, p := range b.wave {
		smallest := &batches[0]
		for i := range batches {
			if batches[i].tokens < smallest.tokens {
				smallest = &batches[i]
			}
		}
		smallest.add(p)
	}
	clear(b.wave)
	b.wave = b.wave[:0]
	return batches
}

func (b *batcher) computeBatch(batch *encoderBatch) {
	if !b.compute(batch) {
		batch.reset()
	}
}

func (b *batcher) deliver(batches []encoderBatch) {
	for i := range batches {
		for _, p := range batches[i].passages {
			p.call.unfinished--
			if p.call.unfinished == 0 {
				close(p.call.done)
			}
		}
		batches[i].reset()
	}
}
