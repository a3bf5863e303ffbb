// Package pages makes large slices, such as packed weights, and has the system put huge pages under them.
package pages

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

const (
	hugePage       = 2 << 20
	worthHugePages = 128 << 10
)

// Longest is the most elements whose bytes an int counts, with room for the alignment.
func Longest[T hilo.Plain]() int { return math.MaxInt/int(unsafe.Sizeof(T(0))) - layout.CacheLine }

// Make returns n zeros that start on a cache line, and are ready to be written.
func Make[T hilo.Plain](p *pool.Pool, n int) []T {
	data := Reserve[T](n)
	PopulateOn(p, hilo.View[byte](data))
	return data
}

// Reserve is Make for a caller who will populate each part before writing it.
func Reserve[T hilo.Plain](n int) []T {
	data := layout.Aligned[T](n)
	if bytes := hilo.View[byte](data); len(bytes) >= worthHugePages {
		adviseHugePages(bytes)
	}
	return data
}

// PopulateOn shares the work by whole huge pages, since two workers that ask for one would both zero it.
func PopulateOn(p *pool.Pool, memory []byte) {
	if len(memory) < worthHugePages {
		return
	}
	const zeroingCost = 8 // for each byte
	job := hugePages{memory, int(uintptr(unsafe.Pointer(&memory[0])) % hugePage)}
	if !pool.ShareRows(p, &job, layout.CeilDiv(job.offset+len(memory), hugePage), 1, zeroingCost*hugePage) {
		Populate(memory)
	}
}

// hugePages is memory that starts at some offset in a huge page.
type hugePages struct {
	memory []byte
	offset int
}

// Take populates the pages from first to end.
func (h *hugePages) Take(first, end int) {
	Populate(h.memory[max(first*hugePage-h.offset, 0):min(end*hugePage-h.offset, len(h.memory))])
}
