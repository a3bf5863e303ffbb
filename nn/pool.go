package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pool"
)

// Pool spreads the work of calls over several goroutines. It never changes a
// result. A nil *Pool means the calling goroutine alone.
//
// One Pool serves a whole program. Concurrent calls share its workers, and a short
// call is helped while a long one runs. A kernel uses no more workers than there
// are processors for. Idle workers sleep within a fraction of a millisecond.
type Pool pool.Pool

// open panics if p is closed.
func (p *Pool) open(function string) *pool.Pool { return (*pool.Pool)(p).Check(function) }

// NewPool returns a pool that computes on that many goroutines, the caller's among them.
// 0 means GOMAXPROCS, also after that changes. A negative number panics. Close it when done.
func NewPool(workers int) *Pool {
	if workers < 0 {
		panic(check.Message("nn.NewPool", "workers is ", workers))
	}
	return (*Pool)(pool.New(workers))
}

// Close waits for the calls that have workers, and stops those. Any later use
// of p panics, except another Close. Closing nil does nothing.
func (p *Pool) Close() { (*pool.Pool)(p).Close() }

// Workers returns how many goroutines p computes on, the caller's among them. It is 1 for nil.
func (p *Pool) Workers() int { return p.open("nn.Pool.Workers").Workers() }

// For calls f on each range [i*grain, min(n, (i+1)*grain)), and returns when all
// are done. The ranges are the same for any pool, nil included, so a caller's sums keep their bits too.
//
// worker is below what [Pool.Workers] last returned, even if GOMAXPROCS has risen since, and no two running
// ranges of one call share it. Nested and concurrent calls reuse the numbers. f may call hilo, with this pool
// too, but must not close it. If f panics, ranges that haven't begun are dropped, and For panics with the
// same value once the others have ended. If nothing recovers that, the crash shows the worker's stack too.
//
// For allocates nothing once warm, but f escapes: build a closure once, outside
// a hot loop. It panics if n is negative or grain is below 1.
func (p *Pool) For(n, grain int, f func(worker, lo, hi int)) {
	const function = "nn.Pool.For"
	workers := p.open(function)
	if n < 0 || grain < 1 {
		panic(check.Message(function, "n is ", n, " and grain is ", grain, ", but n must not be negative, and grain must be positive"))
	}
	r, count := ranges{n, grain, f}, countRanges(n, grain)
	if workers != nil && count > 1 {
		pool.RunEach(workers, &r, count)
		return
	}
	for i := range count {
		r.Run(i, 0, nil)
	}
}

// countRanges is layout.CeilDiv for any sizes.
func countRanges(n, size int) int { return n/size + min(n%size, 1) }

type ranges struct {
	n, grain int
	f        func(worker, lo, hi int)
}

func (r *ranges) Run(i, worker int, _ []float32) {
	lo := i * r.grain
	r.f(worker, lo, lo+min(r.grain, r.n-lo))
}
