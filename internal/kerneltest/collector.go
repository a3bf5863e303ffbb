package kerneltest

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// CollectorWait collects garbage again and again while another goroutine gets through call twice.
// A pause is both of a collection's stops, each from the moment that it asks the world to stop.
// It returns the ninth decile: whatever the call, a few pauses last one of the operating system's
// time slices.
func CollectorWait(call func()) time.Duration {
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
