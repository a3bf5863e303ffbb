package nn

import "github.com/hilo/hilo/internal/check"

// For calls f on each range [i*grain, min(n, (i+1)*grain)), and returns when all
// are done. The ranges are the same for any pool, nil included, so a caller's sums keep their bits too.
//
// worker is below [Pool.Workers], and no two running ranges of one call share it.
// Nested and concurrent calls reuse the numbers. f may call hilo, with this pool
// too, but must not close it. If f panics, ranges that haven't begun are
// dropped, and For panics with the same value once the others have ended.
//
// For allocates nothing once warm, but f escapes: build a closure once, outside
// a hot loop. It panics if n is negative or grain is below 1.
func (p *Pool) For(n, grain int, f func(worker, lo, hi int)) {
	const function = "nn.Pool.For"
	workers := p.workers(function)
	if n < 0 || grain < 1 {
		panic(check.Message(function, "n is ", n, " and grain is ", grain, ", but n must not be negative, and grain must be positive"))
	}
	r, count := ranges{n, grain, f}, countRanges(n, grain)
	if workers > 1 && count > 1 {
		execute(p, &r, count, 0)
		return
	}
	for i := range count {
		r.run(i, 0, nil)
	}
}

// countRanges is ceilDiv for any sizes.
func countRanges(n, size int) int { return n/size + min(n%size, 1) }

type ranges struct {
	n, grain int
	f        func(worker, lo, hi int)
}

func (r *ranges) run(i, worker int, _ []float32) {
	lo := i * r.grain
	r.f(worker, lo, lo+min(r.grain, r.n-lo))
}
