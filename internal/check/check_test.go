package check

import (
	"math/rand/v2"
	"testing"
	"unsafe"
)

func TestMisfitAtEveryDistance(t *testing.T) {
	words := make([]uint32, 16)
	halves := unsafe.Slice((*uint16)(unsafe.Pointer(&words[0])), 32)
	for n := range 4 {
		for at := range 12 {
			shared := n > 0 && at < 4+n && 4 < at+n
			if got := Misfit(words[at:][:n], words[4:][:n]); got != (shared && at != 4) {
				t.Errorf("%d words at %d and at 4: %v", n, at, got)
			}
			shared = n > 0 && at < 4+2*n && 4 < at+n
			if Misfit(halves[at:][:n], words[2:][:n]) != shared || Misfit(words[2:][:n], halves[at:][:n]) != shared {
				t.Errorf("%d halves at %d, and words at 2: want %v", n, at, shared)
			}
		}
	}
}

func TestOverlapMeansSharedElements(t *testing.T) {
	random, data := rand.New(rand.NewPCG(1, 2)), make([]float32, 64)
	draw := func() (Region, uint64) {
		start, rows, cols := random.IntN(20), random.IntN(5), random.IntN(4)
		stride := cols + random.IntN(6)
		var elements uint64
		for i := range rows {
			elements |= (1<<cols - 1) << (start + i*stride)
		}
		r, _ := Matrix("test", "m", data[start:], rows, cols, stride)
		return r, elements
	}
	for range 20000 {
		a, inA := draw()
		b, inB := draw()
		if a.Overlaps(&b) != (inA&inB != 0) {
			t.Fatalf("elements %b and %b: overlaps is %v", inA, inB, a.Overlaps(&b))
		}
	}
}
