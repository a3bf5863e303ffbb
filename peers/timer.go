package main

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"time"
)

const (
	shortSample = 2 * time.Millisecond
	// Buffers past the second cache take many calls to settle in the third, which would favour whoever came last.
	longSample, secondCacheBytes = 20 * time.Millisecond, 1 << 20
	// A timer that has used up its budget sits out the rest of the pass.
	timerBudget = 700 * time.Millisecond
)

// A sampler makes one call to warm the caches, then times as many more as it is asked to.
type sampler func(calls int) (time.Duration, error)

// A timer keeps the best time for one call that its sampler has shown.
type timer struct {
	sample    sampler
	calls     int // in one sample; 0 until calibrated
	spent     time.Duration
	best      float64   // nanoseconds
	samples   []float64 // of this pass
	otherWork bool
	err       error
}

func (b *bench) newTimer(s sampler) *timer {
	t := &timer{sample: s, best: math.Inf(1)}
	b.timers = append(b.timers, t)
	return t
}

func inProcess(call func()) sampler {
	return func(calls int) (time.Duration, error) {
		call()
		start := time.Now()
		for range calls {
			call()
		}
		return time.Since(start), nil
	}
}

func (t *timer) result() (float64, error) { return t.best, t.err }

// medianRatio compares the samples that two timers took side by side. On calls of a few nanoseconds,
// one quiet moment moves a best time by more than the difference that is sought.
func medianRatio(a, b *timer) float64 {
	ratios := make([]float64, min(len(a.samples), len(b.samples)))
	for i := range ratios {
		ratios[i] = a.samples[i] / b.samples[i]
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// calibrate finds how many calls fill a sample.
func (t *timer) calibrate(sampleTime time.Duration) {
	for calls := 1; t.calls == 0 && t.err == nil; calls *= 8 {
		var took time.Duration
		if took, t.err = t.sample(calls); took >= sampleTime/8 {
			t.calls = max(1, int(float64(calls)*float64(sampleTime)/float64(took)))
		}
	}
}

func (t *timer) takeSample() {
	start := time.Now()
	var took time.Duration
	if took, t.err = t.sample(t.calls); t.err == nil {
		each := float64(took) / float64(t.calls)
		t.samples, t.best = append(t.samples, each), min(t.best, each)
	}
	t.spent += time.Since(start)
}

// race takes the timers in turn, so that a slow spell of the machine falls on all of them.
// For the same reason all run on one core in a round, and on the next in the next.
func (b *bench) race(rounds int) {
	runtime.GC() // now, rather than in a sample
	sampleTime := shortSample
	if n := len(b.buffers); n > 0 && b.buffers[n-1].end > secondCacheBytes {
		sampleTime = longSample
	}
	for _, t := range b.timers {
		t.calibrate(cmp.Or(b.sampleTime, sampleTime))
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threads := []int{0} // this one
	for _, s := range b.servers {
		if s.cmd != nil {
			threads = append(threads, s.cmd.Process.Pid)
		}
	}
	for round := range rounds {
		release := func() {}
		if !b.twoCores {
			release = holdToCore(threads, round)
		}
		for _, t := range b.timers {
			if t.err == nil && t.spent < timerBudget {
				t.takeSample()
			}
		}
		release()
	}
}
