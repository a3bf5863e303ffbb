// Package schedule computes many texts with one model, a step at a time. Each step takes the next token of every
// text that is being decoded, and some tokens of the prompts, so the weights are read once for all of them.
// That is the continuous batching of Yu et al., "Orca", with the prompts cut up as in Agrawal et al., "Sarathi".
//
// The scheduler only turns tokens into logits. Choosing a token and passing it on happen on each reader's own
// goroutine, so nothing that a reader does can block the others.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hilo/hilo/infer/internal/paged"
)

// A Part is one text's share of a step. In a model without recurrent layers, more parts of the same text may follow it.
type Part struct {
	Tokens   []int
	Position int       // of the first of them
	Logits   []float32 // if not nil, the model sets it to the logits after the last of them
}

// A Model computes a step, of at most [StepTokens] tokens in [StepParts] parts, with the store that was given to [New].
// It calls abandoned now and then, and returns [ErrAbandoned] if that reports true.
type Model func(parts []Part, abandoned func() bool) error

var (
	// ErrAbandoned ends a step whose results nobody wants any more.
	ErrAbandoned = errors.New("the step was abandoned")
	// ErrStopped is a sequence's error once the scheduler has been told to stop.
	ErrStopped = errors.New("the scheduler has stopped")
)

// Stats describe a scheduler at one moment.
type Stats struct {
	Running, Waiting         int
	BytesInUse, BytesTaken   int64 // of the cache: what running sequences have, and that with all that is kept for later ones
	Steps, Tokens, Evictions int   // so far
	Guesses                  int   // the tokens that steps have taken on a guess. Those that came true count as Tokens too.
}

// A Scheduler is safe for concurrent use.
type Scheduler struct {
	model  Model
	stop   <-chan struct{}
	wake   chan struct{}
	logits sync.Pool // of *[]float32

	mutex   sync.Mutex // guards what follows, and the sequences. It is not held while the model computes.
	book    *paged.Book
	running []*Sequence // those that have pages, in the order that they got them
	waiting []*Sequence // for pages, the next first
	short   bool        // The last plan left a sequence without the pages that it needs.
	planned time.Time
	grace   time.Duration // how long a reader may take to answer, and still be waited for
	rowCost rowCost
	stats   Stats

	// The current step. Only Run's goroutine uses these.
	members []*Sequence
	parts   []Part
	spans   []paged.Span // for each member
}

// New returns a scheduler for a model with that many logits, and its cache. It computes nothing until [Scheduler.Run].
func New(model Model, vocabulary int, cache *paged.Store, stop <-chan struct{}) *Scheduler {
	s := &Scheduler{model: model, stop: stop, wake: make(chan struct{}, 1), book: paged.NewBook(cache)}
	s.rowCost.share = firstRowCost
	s.logits.New = func() any { return new(make([]float32, vocabulary)) }
	return s
}

// Stats returns the present figures.
func (s *Scheduler) Stats() Stats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	stats := s.stats
	stats.Running, stats.Waiting = len(s.running), len(s.waiting)
	stats.BytesInUse, stats.BytesTaken = s.book.Bytes()
	return stats
}

// Run computes steps until stop is closed.
func (s *Scheduler) Run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	abandoned := s.abandoned
	for !s.stopping() {
		idle := s.plan()
		if len(s.parts) == 0 {
			s.sleep(timer, idle)
			continue
		}
		start := time.Now()
		err := s.compute(abandoned)
		s.finish(err, time.Since(start))
		s.awaitAnswers(timer)
	}
	s.model = nil // lets its weights be collected
}

func (s *Scheduler) stopping() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// signal tells Run that a sequence has changed.
func (s *Scheduler) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// sleep returns after a signal, a stop, or that long.
func (s *Scheduler) sleep(timer *time.Timer, longest time.Duration) {
	if longest != forever {
		timer.Reset(longest)
	} else {
		timer.Stop()
	}
	select {
	case <-s.wake:
	case <-s.stop:
	case <-timer.C:
	}
}

func (s *Scheduler) abandoned() bool {
	return s.stopping() || !slices.ContainsFunc(s.members, (*Sequence).isLive)
}

// compute turns a panic, such as that of a pool that was closed too soon, into an error: no caller could recover from it here.
func (s *Scheduler) compute(abandoned func() bool) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the model failed: %v", failure)
		}
	}()
	if err := s.book.Begin(s.spans); err != nil {
		return err
	}
	return s.model(s.parts, abandoned)
}

// finish notes what the step has put in the cache, and hands out its logits or its error.
func (s *Scheduler) finish(err error, took time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stats.Steps++
	s.grace = max(took/4, shortestGrace)
	now := time.Now()
	for i, q := range s.members {
		if err != nil {
			s.release(q)
			q.answer(result{err: err}, now)
			continue
		}
		span := s.spans[i]
		s.stats.Tokens += span.Count
		s.stats.Guesses += span.Guesses
		s.book.Fill(&q.table, q.tokens[:q.table.Filled+span.Count])
		q.patience = min(q.patience+took, longestPatience)
		if len(q.pending) > 0 {
			q.answer(result{logits: q.pending, guesses: q.guesses}, now)
		}
	}
	if err == nil && len(s.spans) == 1 && s.spans[0].Count == 1 {
		s.rowCost.observe(s.spans[0].Guesses, took)
	}
}

// awaitAnswers gives the readers a moment to choose their tokens. Without it, the next step would
// start with only the quickest of them, and the batch would fall apart into groups that take turns.
func (s *Scheduler) awaitAnswers(timer *time.Timer) {
	deadline := time.Now().Add(s.grace)
	for s.expectsAnswer() && !s.stopping() {
		left := time.Until(deadline)
		if left <= 0 {
			return
		}
		s.sleep(timer, left)
	}
}

func (s *Scheduler) expectsAnswer() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.members, func(q *Sequence) bool { return q.expected && q.isLive() })
}
