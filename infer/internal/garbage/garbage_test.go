package garbage

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

const megabyte = 1 << 20

func TestWhenACollectionIsDue(t *testing.T) {
	for _, c := range []struct {
		name                            string
		garbage, live, weights, percent int64
		want                            bool
	}{
		{"a little garbage", 3, 101, 100, 100, false},
		{"more than the smallest heap", 5, 101, 100, 100, true},
		{"a small share of large weights", 30, 1025, 1024, 100, false},
		{"a larger share", 33, 1025, 1024, 100, true},
		{"less than the program's own heap", 400, 600, 100, 100, false},
		{"more than that", 501, 600, 100, 100, true},
		{"the same, with a lazier collector", 501, 600, 100, 200, false},
		{"no collector", 5000, 101, 100, -1, false},
	} {
		if got := isDue(c.garbage*megabyte, c.live*megabyte, c.weights*megabyte, c.percent); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

var sink []byte

// highestHeap makes that much garbage, a little at a time, as requests do.
func highestHeap(garbage int) (highest uint64) {
	var stats runtime.MemStats
	for range garbage / megabyte {
		sink = make([]byte, megabyte)
		Limit()
		looking.Lock() // waits for the collection
		runtime.ReadMemStats(&stats)
		looking.Unlock()
		highest = max(highest, stats.HeapAlloc)
	}
	return highest
}

func TestWeightsMakeNoRoomForGarbage(t *testing.T) {
	const size = 64 * megabyte
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	model := &struct{ weights []byte }{make([]byte, size)}
	Loaded(model, size)
	if heap := highestHeap(size); heap > size*6/5 {
		t.Errorf("the heap grew to %d bytes, with %d of weights", heap, size)
	}
	debug.SetGCPercent(-1)
	if heap := highestHeap(size / 2); heap < size*3/2 {
		t.Errorf("the collector is off, but the heap stayed at %d bytes", heap)
	}
	runtime.KeepAlive(model)
	awaitRelease(t)
}

func awaitRelease(t *testing.T) {
	for deadline := time.Now().Add(time.Minute); held.Load() != 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("weights that are gone still count")
		}
	}
}

func TestOneProcessorCollectsAtOnce(t *testing.T) {
	const size = 64 * megabyte
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	model := &struct{ weights []byte }{make([]byte, size)}
	Loaded(model, size)
	sink = make([]byte, size/4)
	sink = nil
	Limit()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if stats.HeapAlloc > size*6/5 {
		t.Errorf("the heap still has %d bytes, with %d of weights", stats.HeapAlloc, size)
	}
	runtime.KeepAlive(model)
	awaitRelease(t)
}
