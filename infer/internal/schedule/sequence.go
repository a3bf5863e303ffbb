package schedule

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo/infer/internal/paged"
)

// A Sequence is one text. Its reader, a single goroutine, calls Feed and Wait in turn, and Close at the end.
// Whatever the reader does between Feed and Wait runs beside the model.
type Sequence struct {
	scheduler *Scheduler
	ctx       context.Context
	cancel    context.CancelFunc
	results   chan result
	listening atomic.Bool // The reader is in Wait.

	// The reader's own.
	lent     *[]float32 // the logits that Wait returned
	received time.Time

	// Guarded by the scheduler's mutex.
	tokens    []int
	table     paged.Table
	isRunning bool
	hasRoom   bool       // The table has what the next step needs.
	wanted    bool       // The reader has fed tokens, and is owed their logits. Otherwise the sequence is resting.
	pending   *[]float32 // where the current step puts those
	answered  time.Time
	expected  bool // The reader was waiting for its logits and is a quick one, so its next token is worth waiting for.
	isSlow    bool // The reader took long to choose its last token.

	// patience is how long the sequence may rest while others lack pages. It earns that by being computed,
	// so the more an eviction would throw away, the longer it is put off.
	patience time.Duration
}

type result struct {
	logits *[]float32
	err    error
}

// Start returns an empty sequence. When ctx ends, its pages are freed without any call by the reader.
func (s *Scheduler) Start(ctx context.Context) *Sequence {
	q := &Sequence{scheduler: s, results: make(chan result, 1)}
	q.ctx, q.cancel = context.WithCancel(ctx)
	context.AfterFunc(q.ctx, s.signal)
	return q
}

// Feed adds at least one token, and returns at once. All of the sequence's tokens must fit in the cache.
func (q *Sequence) Feed(tokens ...int) {
	q.giveBackLogits()
	s := q.scheduler
	s.mutex.Lock()
	q.isSlow = len(q.tokens) > 0 && time.Since(q.received) > s.grace
	q.tokens = append(q.tokens, tokens...)
	q.wanted, q.expected = true, false
	if !q.isRunning {
		s.waiting = append(s.waiting, q)
	}
	s.mutex.Unlock()
	s.signal()
}

// Wait returns the logits after the last token. They are the reader's until it calls Feed or Close.
// After an error, only Close may be called.
func (q *Sequence) Wait() ([]float32, error) {
	var r result
	q.listening.Store(true)
	select {
	case r = <-q.results:
	case <-q.ctx.Done():
	case <-q.scheduler.stop:
	}
	q.listening.Store(false)
	q.lent, q.received = r.logits, time.Now()

	switch {
	case q.ctx.Err() != nil:
		return nil, q.ctx.Err()
	case q.scheduler.stopping():
		return nil, ErrStopped
	case r.err != nil:
		return nil, r.err
	}
	return *r.logits, nil
}

// Close frees the sequence's pages, at the latest when the current step ends.
func (q *Sequence) Close() {
	q.giveBackLogits()
	q.cancel()
}

func (q *Sequence) giveBackLogits() {
	if q.lent != nil {
		q.scheduler.logits.Put(q.lent)
		q.lent = nil
	}
}

func (q *Sequence) isLive() bool { return q.ctx.Err() == nil }

// remaining is the number of tokens that are not in the cache yet.
func (q *Sequence) remaining() int { return len(q.tokens) - q.table.Filled }

// answer never blocks: the channel has room for the one result that is owed.
func (q *Sequence) answer(r result, now time.Time) {
	q.wanted, q.pending, q.answered = false, nil, now
	q.expected = q.listening.Load() && !q.isSlow
	q.results <- r
}
