package tokenizer

import (
	"math/bits"
	"math/rand/v2"
)

type pair struct{ left, right int32 }

// merged is what a pair becomes. The lowest rank is merged first.
type merged struct{ rank, id int32 }

type numberedMerge struct {
	pair
	merged
}

// A mergeTable is a hash table with linear probing. BPE spends most of its time here, and a Go map is slower.
type mergeTable struct {
	slots      []mergeSlot // at most half are used
	multiplier uint64      // random, so that no file can be made to collide
	shift      int
}

type mergeSlot struct {
	key uint64 // 0 in a free slot
	merged
}

func newMergeTable(count int) mergeTable {
	width := bits.Len(uint(count)) + 1
	return mergeTable{make([]mergeSlot, 1<<width), rand.Uint64() | 1, 64 - width}
}

// slot returns the slot that has the pair, or else the free one that would get it.
func (t *mergeTable) slot(p pair) (slot *mergeSlot, key uint64) {
	key = uint64(p.left+1)<<32 | uint64(p.right)
	hash := key * t.multiplier
	hash = (hash ^ hash>>32) * t.multiplier // One round leaves consecutive ids in clusters.
	for at := int(hash >> t.shift); ; at = (at + 1) & (len(t.slots) - 1) {
		if slot = &t.slots[at]; slot.key == key || slot.key == 0 {
			return slot, key
		}
	}
}

func (t *mergeTable) set(p pair, m merged) {
	slot, key := t.slot(p)
	*slot = mergeSlot{key, m}
}

func (t *mergeTable) get(p pair) (m merged, ok bool) {
	slot, _ := t.slot(p)
	return slot.merged, slot.key != 0
}

// A mergeQueue is a binary heap with the lowest rank first, and then the leftmost place. container/heap would allocate.
type mergeQueue []uint64

func (q *mergeQueue) push(rank, place int32) {
	item := uint64(rank)<<32 | uint64(place)
	heap := append(*q, item)
	at := len(heap) - 1
	for ; at > 0 && heap[(at-1)/2] > item; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at], *q = item, heap
}

func (q *mergeQueue) pop() (rank, place int32) {
	heap, last := *q, len(*q)-1
	top, item, at := heap[0], heap[last], 0
	for child := 1; child < last; child = 2*at + 1 {
		// The smaller child, without a branch that no CPU could predict. heap[last] is item, which ends the loop.
		_, rightIsSmaller := bits.Sub64(heap[child+1], heap[child], 0)
		child += int(rightIsSmaller)
		if item <= heap[child] {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at], *q = item, heap[:last]
	return int32(top >> 32), int32(top)
}
