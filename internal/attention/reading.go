package attention

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tuning"
)

// This file lists the rows of the cache that decode.go reads and prefetches.
//
// A sweep is some successive rows. While the kernels read one, they prefetch the next, as four streams with a quarter of it each.
// The CPU's own prefetcher does most of the work, and gets up to speed only on a stream that goes on for several pages of memory.
// So short rows need many to a sweep.

const (
	longestSweep    = tuning.Streams * layout.Panel // rows
	listedRows      = keyBlock + longestSweep
	readingElements = 4 * 2 * listedRows // two rowLists
)

// rowLists say where the rows of a block, and of the sweep after it, start in bytes.
type rowLists struct{ inOrder, inStreams []int }

// carveLists lets the keys and the values share their lists if it can.
func (s *keyStep[W]) carveLists(scratch *[]float32) {
	s.keyRows = rowLists{carveInts(scratch, listedRows), carveInts(scratch, listedRows)}
	s.valueRows = s.keyRows
	if s.V.Stride != s.K.Stride {
		s.valueRows = rowLists{carveInts(scratch, listedRows), carveInts(scratch, listedRows)}
	}
}

// A reading is how a block of the cache is read.
type reading[W Weight] struct {
	k, v        []W // from the task's first head on
	start, stop int // the block's keys that are seen, in whole calls
	sweep       int
	lead        int // rows, from the one that is read to the one that is prefetched
}

// startReading prepares for a task that reads so many elements of each head in a row.
func (s *keyStep[W]) startReading(width int) reading[W] {
	size := int(unsafe.Sizeof(W(0)))
	r := reading[W]{k: s.K.Data[s.firstHead*s.dim:], v: s.V.Data[s.firstHead*s.valueDim+s.firstColumn:]}
	r.start, r.stop = wholeCalls(s.from, s.to)
	r.sweep = sweepOf(s.spanEnd-s.spanStart, s.heads*width*size)
	r.lead = min(r.sweep, r.stop-r.start)
	r.list(s.keyRows, s.cacheRows, s.K.Stride*size)
	if s.V.Stride != s.K.Stride {
		r.list(s.valueRows, s.cacheRows, s.V.Stride*size)
	}
	return r
}

// sweepOf returns the rows in a sweep, which divide a block. A task waits for its first sweep, so few keys get short ones.
func sweepOf(keys, rowBytes int) int {
	const fewestBytes, enoughBytes, fewestSweeps = 8 << 10, 64 << 10, 16
	wanted := min(max(min(keys, keyRun)/fewestSweeps*rowBytes, fewestBytes), enoughBytes)
	rows := keysPerCall()
	for rows < longestSweep && rows*rowBytes < wanted {
		rows *= 2
	}
	return rows
}

// prefetchFirst asks for a task's first sweep, which has no sweep before it to do so. Long rows gain nothing by that.
func (s *keyStep[W]) prefetchFirst(cache []W, offsets []int, rowBytes int) {
	if !s.prefetching && rowBytes < longRow {
		prefetchHead(offsets, hilo.View[byte](cache), 1, rowBytes)
	}
	s.prefetching = true
}

// list fills l for rows that are so many bytes apart.
func (r *reading[W]) list(l rowLists, cacheRows []int, stride int) {
	offsets := l.inOrder[r.start : r.stop+r.sweep]
	for j, row := range cacheRows[r.start:][:len(offsets)] {
		offsets[j] = row * stride
	}
	for first := r.start; first < r.stop; first += r.sweep {
		interleave(l.inStreams[first:], l.inOrder[first:min(first+r.sweep, r.stop)])
	}
	interleave(l.inStreams[r.stop:], l.inOrder[r.stop:][:r.sweep])
}

// interleave copies a sweep to dst, with a row of each stream in turn.
func interleave(dst, sweep []int) {
	n := len(sweep) / tuning.Streams
	a, b, c, d := sweep[:n], sweep[n:][:n], sweep[2*n:][:n], sweep[3*n:][:n]
	for i := range a {
		turn := (*[tuning.Streams]int)(dst[tuning.Streams*i:])
		turn[0], turn[1], turn[2], turn[3] = a[i], b[i], c[i], d[i]
	}
}
