package pool

import (
	"iter"
	"math/bits"
	"sync/atomic"
)

// queueLength is the most jobs that get help at one time. More run on their callers' goroutines.
const queueLength = 32

// A queue holds the jobs that helpers may join. It has no lock, since all of them look at it at once.
type queue struct {
	entries [queueLength]entry
	drained chan struct{}

	taken atomic.Uint64 // a bit for each entry that a caller holds, and draining
	_     padding
	// Idle helpers watch this one word. It has a bit for each entry with tasks left, and above those a count of arrivals.
	board atomic.Uint64
	_     padding
}

const (
	allEntries = 1<<queueLength - 1
	draining   = 1 << queueLength // in taken
	oneArrival = 1 << queueLength // on the board
)

func arrivals(board uint64) uint32 { return uint32(board / oneArrival) }

func (q *queue) init() {
	q.drained = make(chan struct{})
	for i := range q.entries {
		q.entries[i].init(q, 1<<i)
	}
}

// each goes through the entries whose bits are set.
func (q *queue) each(set uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for set &= allEntries; set != 0; set &= set - 1 {
			if !yield(&q.entries[bits.TrailingZeros64(set)]) {
				return
			}
		}
	}
}

// take returns a free entry, or nil if the queue is full or draining.
func (q *queue) take() *entry {
	for {
		taken := q.taken.Load()
		if taken >= allEntries {
			return nil
		}
		e := &q.entries[bits.TrailingZeros64(^taken)]
		if q.taken.CompareAndSwap(taken, taken|e.bit) {
			return e
		}
	}
}

func (q *queue) free(e *entry) {
	if q.taken.And(^e.bit) == draining|e.bit {
		close(q.drained)
	}
}

// drain admits no more jobs, and waits for those that are there.
func (q *queue) drain() {
	if q.taken.Or(draining) == 0 {
		close(q.drained)
	}
	<-q.drained
}

// neediest returns the job with a vacant seat that has the fewest helpers, or nil.
// Among equals the newest wins, so that a short call is helped while a long one runs.
func (q *queue) neediest(board uint64) *entry {
	var best *entry
	var fewest int64
	var youngest uint32
	for e := range q.each(board) {
		if e.vacancies() <= 0 {
			continue
		}
		helpers, age := e.helpers(), arrivals(board)-e.arrival.Load()
		if best == nil || helpers < fewest || helpers == fewest && age < youngest {
			best, fewest, youngest = e, helpers, age
		}
	}
	return best
}

// share runs a job with whichever helpers come. The caller takes tasks too, and waits only
// for those that a helper has begun. So a job finishes even if no helper gets a processor.
func (p *Pool) share(o order, scratch []float32) {
	e := p.queue.take()
	if e == nil {
		runAlone(o.job, o.tasks, scratch)
		return
	}
	returned := false
	defer func() { // also if one of the caller's tasks panics, or ends the goroutine
		failed := e.finish()
		p.queue.free(e)
		if returned && failed != nil {
			failed.raise()
		}
	}()
	e.post(o)
	p.recruit()
	c := e.cursor(0)
	for task, ok := c.next(); ok; task, ok = c.next() {
		o.job.Run(task, 0, scratch)
	}
	returned = true
}
