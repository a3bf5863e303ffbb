package engine

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A buffer is the engine's record of a storage.
type buffer struct {
	storage *tensor.Storage
	kind    bufferKind
	size    int
	readers int // that have yet to run, in this run

	block   *block  // while it has memory from the arena
	donor   *buffer // whose block it takes, if its node is that one's last reader
	escapes bool    // It became an output of the graph last time, so it gets fresh memory.
	unique  bool    // Its memory is on the heap, and nobody outside this run has it.
}

type bufferKind int

const (
	transient bufferKind = iota // gets memory on each run, until its last reader is done
	held                        // keeps its values from one run to the next: a constant, or computed from those and shapes
	borrowed                    // is someone else's memory for one run: an input, or what a node made while it planned
)

func newBuffer() *buffer {
	b := &buffer{storage: &tensor.Storage{}}
	b.storage.Owner = b
	return b
}

// bufferOf returns nil for a container, and for memory that the engine doesn't manage.
func bufferOf(t *tensor.Tensor) *buffer {
	if t == nil || t.Storage == nil {
		return nil
	}
	b, _ := t.Storage.Owner.(*buffer)
	return b
}

// An arena is the memory of one run at a time. It serves any plan, so that the number of plans costs no memory.
type arena struct {
	free   []*block // the last to be freed at the end
	blocks int      // ever made
	runs   int
}

type block struct {
	bytes   []byte
	lastRun int
}

const (
	cacheLine = 64
	// A block serves sizes down to this fraction of its own, so that a small tensor doesn't occupy what a large one needs.
	loosestFit    = 4
	smallestBlock = 1 << 10
	// keptRuns is how long a block outlasts its use. One large input then doesn't cost memory for ever.
	keptRuns = 32
)

// take prefers the block that was freed last, which is the likeliest to be in the cache.
func (a *arena) take(pool *nn.Pool, size int) *block {
	outgrown := -1
	for i, b := range slices.Backward(a.free) {
		switch room := len(b.bytes); {
		case room >= size && room/loosestFit <= max(size, smallestBlock):
			a.free = slices.Delete(a.free, i, i+1)
			return b
		case room < size && room > size/2 && outgrown < 0:
			outgrown = i
		}
	}
	if outgrown >= 0 { // A cache of keys grows a little on each run, so leave it room.
		a.free = slices.Delete(a.free, outgrown, outgrown+1)
		size += size / 8
	}
	return a.newBlock(pool, max(size, smallestBlock))
}

// newBlock starts large blocks at different places in a page, since buffers a multiple of 4 KiB apart slow each other down.
func (a *arena) newBlock(pool *nn.Pool, size int) *block {
	a.blocks++
	stagger := 0
	if size >= 16<<10 {
		stagger = a.blocks * 9 % 64 * cacheLine
	}
	return &block{bytes: nn.MakeLarge[byte](pool, stagger+size)[stagger:]}
}

func (a *arena) give(b *block) {
	b.lastRun = a.runs
	a.free = append(a.free, b)
}

func (a *arena) endRun() {
	a.runs++
	a.free = slices.DeleteFunc(a.free, func(b *block) bool { return a.runs-b.lastRun > keptRuns })
}

// reserve counts bytes against the run's limit.
func (r *run) reserve(bytes int) {
	r.checkRoom(bytes)
	r.inUse += bytes
}

func (r *run) checkRoom(bytes int) {
	if bytes > r.MemoryLimit-r.inUse {
		tensor.Fail("%d more bytes, with %d in use, are past the memory limit of %d", bytes, r.inUse, r.MemoryLimit)
	}
}

// bind gives a transient buffer its memory.
func (r *run) bind(b *buffer) {
	if donor := b.donor; donor != nil && donor.readers == 1 && donor.block != nil && !b.escapes {
		b.block, donor.block = donor.block, nil
		b.storage.Bytes, b.unique = b.block.bytes[:b.size:b.size], false
		r.inUse += b.size // and the donor's goes when the node is done
		return
	}
	r.reserve(b.size)
	b.unique = b.escapes
	if b.escapes {
		b.storage.Bytes = tensor.Allocate(b.size)
		return
	}
	b.block = r.arena.take(r.Pool, b.size)
	b.storage.Bytes = b.block.bytes[:b.size:b.size]
}

// release takes a buffer's memory away once it has no reader left.
func (r *run) release(b *buffer) {
	if b.kind == held || b.readers > 0 || b.storage.Bytes == nil {
		return
	}
	if b.block != nil {
		r.arena.give(b.block)
	}
	r.inUse -= b.size
	b.block, b.storage.Bytes = nil, nil
}
