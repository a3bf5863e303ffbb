package product

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// This file gets the memory that packed weights lie in.

const (
	hugePage       = 2 << 20
	worthHugePages = 128 << 10
)

// NewWeights returns n zeros that start on a cache line, and are ready to be written.
func NewWeights[W Weight | byte](p *pool.Pool, n int) []W {
	data := reserveWeights[W](n)
	populateOn(p, hilo.View[byte](data))
	return data
}

// reserveWeights is NewWeights for a caller who will populate each part before writing it.
func reserveWeights[W Weight | byte](n int) []W {
	data := layout.Aligned[W](n)
	if bytes := hilo.View[byte](data); len(bytes) >= worthHugePages {
		adviseHugePages(bytes)
	}
	return data
}

// populateOn shares the work by whole huge pages, since two workers that ask for one would both zero it.
func populateOn(p *pool.Pool, memory []byte) {
	if len(memory) < worthHugePages {
		return
	}
	const zeroingCost = 8 // for each byte
	job := hugePages{memory, int(uintptr(unsafe.Pointer(&memory[0])) % hugePage)}
	if !pool.ShareRows(p, &job, layout.CeilDiv(job.offset+len(memory), hugePage), 1, zeroingCost*hugePage) {
		populate(memory)
	}
}

// hugePages is memory that starts at some offset in a huge page.
type hugePages struct {
	memory []byte
	offset int
}

// Take populates the pages from first to end.
func (h *hugePages) Take(first, end int) {
	populate(h.memory[max(first*hugePage-h.offset, 0):min(end*hugePage-h.offset, len(h.memory))])
}
