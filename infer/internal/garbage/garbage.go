// Package garbage keeps a model's weights from making room for as much garbage.
//
// Go starts a collection once the garbage is as large as the live heap. Weights are most of that heap, so a server would
// slowly grow to twice their size. They hold no pointers and cost a collection nothing, so this package asks for one about
// as often as the program would have it without them.
package garbage

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

const (
	// Weights allow this small a share of their size as garbage, so that a model alone in its process collects seldom.
	weightsShare = 32
	// leastAllowance is Go's own smallest heap.
	leastAllowance = 4 << 20
)

var (
	held atomic.Int64 // bytes of weights in the process

	looking sync.Mutex // guards samples, and is held until a collection has ended
	samples = []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
)

// Loaded counts so many bytes as weights, for as long as the model is reachable. It frees the buffers that loaded them.
func Loaded[T any](model *T, bytes int64) {
	held.Add(bytes)
	runtime.AddCleanup(model, func(bytes int64) { held.Add(-bytes) }, bytes)
	if bytes > leastAllowance {
		debug.FreeOSMemory()
	}
}

// Limit starts a collection if one is due, and waits for it only on a single processor. Otherwise it takes about a microsecond.
func Limit() {
	weights := held.Load()
	if weights <= leastAllowance || !looking.TryLock() {
		return
	}
	metrics.Read(samples)
	objects, live, percent := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
	if !isDue(objects-live, live, weights, percent) {
		looking.Unlock()
		return
	}
	collect := func() {
		defer looking.Unlock()
		runtime.GC()
	}
	if runtime.GOMAXPROCS(0) == 1 { // A collection yields as it sweeps, so beside a busy caller it would take seconds.
		collect()
		return
	}
	go collect()
}

// isDue follows GOGC, whose percentage is negative if the collector is off.
func isDue(garbage, live, weights, percent int64) bool {
	allowance := max(live-weights, weights/weightsShare, leastAllowance)
	return percent >= 0 && float64(garbage) > float64(allowance)*float64(percent)/100
}
