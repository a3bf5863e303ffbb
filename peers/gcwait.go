package main

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// gcWait makes the work's figure the time that a garbage collection waits for call, and holds it
// to hilo's promise.
func (b *bench) gcWait(call func()) {
	b.subject = b.pauseTimer(call)
	b.against(1, peer{"the limit", true, func() (float64, error) { return float64(time.Millisecond), nil }})
	// On a busy machine even this waits long, and then hilo's figure says nothing.
	b.against(noTarget, peer{"an idle Go loop", true, b.pauseTimer(func() {}).result})
}

func (b *bench) pauseTimer(call func()) *timer {
	b.twoCores = true
	t := b.newTimer(func(int) (time.Duration, error) { return highPause(call), nil })
	t.calls = 1
	return t
}

// highPause collects garbage again and again while another goroutine gets through call twice.
// A pause is both of a collection's stops, each from the moment that it asks the world to stop.
// It returns the ninth decile: whatever the call, a few pauses last one of the operating system's
// time slices.
func highPause(call func()) time.Duration {
	const minCollections = 30
	var (
		finished atomic.Int64
		stop     atomic.Bool
		caller   sync.WaitGroup
	)
	caller.Go(func() {
		for !stop.Load() {
			call()
			finished.Add(1)
		}
	})
	var pauses []time.Duration
	var stats debug.GCStats
	for n := 0; n < minCollections || finished.Load() < 2; n++ {
		time.Sleep(time.Millisecond) // lets the call get under way again
		runtime.GC()
		debug.ReadGCStats(&stats)
		pauses = append(pauses, stats.Pause[0])
	}
	stop.Store(true)
	caller.Wait()
	slices.Sort(pauses)
	return pauses[len(pauses)*9/10]
}
