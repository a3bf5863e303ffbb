// Package h100 lets tests hold an implementation against digests of what an
// NVIDIA H100 returns. README.md describes the recording.
package h100

import (
	_ "embed"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var whole = flag.Bool("whole", false, "check the H100's digests on all 2^32 inputs, not on a sample")

//go:embed digests.txt
var digests string

const (
	sampleStride = 4093
	// MaxBatch is the most indices that Check passes in one call.
	MaxBatch = 1 << 11
)

type operation struct {
	name, domain string
	all, sample  uint64
}

var operations = sync.OnceValue(func() (list []operation) {
	for line := range strings.Lines(digests) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var op operation
		if _, err := fmt.Sscanf(line, "%s %s %x %x", &op.name, &op.domain, &op.all, &op.sample); err != nil {
			panic(fmt.Sprintf("h100: digests.txt: %q: %v", line, err))
		}
		list = append(list, op)
	}
	return list
})

// Operations returns the names of the recorded operations, such as "f16.add".
func Operations() []string {
	var names []string
	for _, op := range operations() {
		names = append(names, op.name)
	}
	return names
}

// Check fails t unless batch, which sets results[k] to the result for index
// indices[k], gives the digest recorded for the operation op.
//
// A domain of 2^32 inputs is sampled. With the flag -whole it is swept, and
// batch is called from several goroutines at once. With -short, Check skips t
// for a random domain, so call it in a subtest of its own.
func Check(t *testing.T, op string, batch func(indices, results []uint64)) {
	t.Helper()
	at := slices.IndexFunc(operations(), func(o operation) bool { return o.name == op })
	if at < 0 {
		t.Fatalf("h100: no operation %q was recorded", op)
	}
	recorded := operations()[at]
	want, size, stride, workers := recorded.all, uint64(1<<16), uint64(1), 1
	switch recorded.domain {
	case "every16":
	case "every32", "pairs":
		size = 1 << 32
		if *whole {
			workers = runtime.GOMAXPROCS(0)
		} else {
			want, stride = recorded.sample, sampleStride
		}
	default:
		size = 1 << 22
		if testing.Short() {
			t.Skipf("-short: skipping the 2^22 random inputs of %s", op)
		}
	}
	if got := digest(size, stride, workers, batch); got != want {
		t.Errorf("%s: digest %016x, but the H100 gives %016x", op, got, want)
	}
}

// Each makes a batch function for [Check] from a function of one index.
func Each(result func(i uint64) uint64) func(indices, results []uint64) {
	return func(indices, results []uint64) {
		for k, i := range indices {
			results[k] = result(i)
		}
	}
}

// digest sums over the multiples of stride below size.
func digest(size, stride uint64, workers int, batch func(indices, results []uint64)) uint64 {
	var next, total atomic.Uint64
	count := (size + stride - 1) / stride
	sweep := func() {
		indices, results := make([]uint64, MaxBatch), make([]uint64, MaxBatch)
		for {
			first := next.Add(MaxBatch) - MaxBatch
			if first >= count {
				return
			}
			n := min(MaxBatch, count-first)
			total.Add(digestBatch(first*stride, stride, indices[:n], results[:n], batch))
		}
	}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(sweep)
	}
	sweep()
	others.Wait()
	return total.Load()
}

func digestBatch(first, stride uint64, indices, results []uint64, batch func(indices, results []uint64)) (sum uint64) {
	for k := range indices {
		indices[k] = first + uint64(k)*stride
	}
	batch(indices, results)
	term, step := first*golden, stride*golden
	for _, r := range results {
		sum += mix(term + r)
		term += step
	}
	return sum
}
