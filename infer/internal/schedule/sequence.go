package schedule

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo/infer/internal/guess"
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
	lent     result // from the logits that Wait returned on
	received time.Time

	// Guarded by the scheduler's mutex.
	tokens    []int
	table     paged.Table
	isRunning bool
	hasRoom   bool         // The table has what the next step needs.
	wanted    bool         // The reader has fed tokens, and is owed their logits. Otherwise the sequence is resting.
	pending   []*[]float32 // where the current step puts those, and the logits after each guess
	answered  time.Time
	expected  bool // The reader was waiting for its logits and is a quick one, so its next token is worth waiting for.
	isSlow    bool // The reader took long to choose its last token.

	guessUpTo int            // the length that guesses may give the text
	guesser   *guess.Guesser // nil until the prompt has been answered, and if the sequence goes without guesses
	guesses   []int          // in the current step
	confirmed int            // how many guesses have come true since the last plan

	// patience is how long the sequence may rest while others lack pages. It earns that by being computed,
	// so the more an eviction would throw away, the longer it is put off.
	patience time.Duration
}

// A result has the logits after a text's last token, and after each of the guesses at its next ones.
type result struct {
	logits  []*[]float32
	guesses []int
	err     error
}

// Start returns an empty sequence. When ctx ends, its pages are freed without any call by the reader.
// Steps may guess at its tokens until it has guessUpTo of them. That changes no logit.
func (s *Scheduler) Start(ctx context.Context, guessUpTo int) *Sequence {
	q := &Sequence{scheduler: s, results: make(chan result, 1)}
	if s.book.CanGuess() {
		q.guessUpTo = guessUpTo
	}
	q.ctx, q.cancel = context.WithCancel(ctx)
	context.AfterFunc(q.ctx, s.signal)
	return q
}

// Feed adds at least one token, and returns at once. All of the sequence's tokens must fit in the cache.
func (q *Sequence) Feed(tokens ...int) {
	wasGuessed := len(tokens) == 1 && len(q.lent.guesses) > 0 && q.lent.guesses[0] == tokens[0]
	guesser := q.follow(tokens)
	s := q.scheduler
	s.mutex.Lock()
	defer s.mutex.Unlock()
	q.isSlow = len(q.tokens) > 0 && time.Since(q.received) > s.grace
	q.tokens, q.guesser = append(q.tokens, tokens...), guesser
	if wasGuessed {
		s.logits.Put(q.lent.logits[0])
		q.lent = result{logits: q.lent.logits[1:], guesses: q.lent.guesses[1:]}
		s.stats.Tokens++
		if q.isRunning {
			q.confirmed++
		}
		return
	}
	q.giveBackLogits()
	q.wanted, q.expected = true, false
	if !q.isRunning {
		s.waiting = append(s.waiting, q)
	}
	s.signal()
}

// follow returns the guesser, which has been told of the tokens. It needs no lock: the scheduler
// reads the guesser only while the reader is owed logits, and only the reader changes the text.
func (q *Sequence) follow(tokens []int) *guess.Guesser {
	if len(q.tokens) == 0 || len(q.tokens) >= q.guessUpTo {
		return nil
	}
	guesser := q.guesser
	if guesser == nil {
		guesser = guess.New(q.tokens)
	}
	for _, token := range tokens {
		guesser.Add(token)
	}
	return guesser
}

// Wait returns the logits after the last token. They are the reader's until it calls Feed or Close.
// After an error, only Close may be called.
func (q *Sequence) Wait() ([]float32, error) {
	if len(q.lent.logits) == 0 {
		q.listening.Store(true)
		select {
		case q.lent = <-q.results:
		case <-q.ctx.Done():
		case <-q.scheduler.stop:
		}
		q.listening.Store(false)
		q.received = time.Now()
	}

	switch {
	case q.ctx.Err() != nil:
		return nil, q.ctx.Err()
	case q.scheduler.stopping():
		return nil, ErrStopped
	case q.lent.err != nil:
		return nil, q.lent.err
	}
	return *q.lent.logits[0], nil
}

// Close frees the sequence's pages, at the latest when the current step ends.
func (q *Sequence) Close() {
	q.giveBackLogits()
	q.cancel()
}

func (q *Sequence) giveBackLogits() {
	for _, logits := range q.lent.logits {
		q.scheduler.logits.Put(logits)
	}
	q.lent = result{}
}

func (q *Sequence) isLive() bool { return q.ctx.Err() == nil }

// remaining is the number of tokens that are not in the cache yet.
func (q *Sequence) remaining() int { return len(q.tokens) - q.table.Filled }

// answer never blocks: the channel has room for the one result that is owed.
func (q *Sequence) answer(r result, now time.Time) {
	q.wanted, q.pending, q.guesses, q.answered = false, nil, nil, now
	q.expected = q.listening.Load() && !q.isSlow
	q.results <- r
}
