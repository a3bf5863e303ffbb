package pool

import (
	"sync"
	"unsafe"
)

// Workspace is what one call keeps on the heap, for the next call to reuse.
type Workspace struct {
	Scratch
	job   any   // A workspace serves one type of job, so that nested calls can't swap theirs and grow them anew.
	slots []any // one pointer for each type

	shelf int // where it goes back
	next  *Workspace
}

// Lease returns a workspace, and a copy of j in it.
func Lease[J any](j *J) (*Workspace, *J) {
	own := ownShelf()
	w := takeWorkspace[J](own)
	shared := w.job.(*J)
	w.shelf, *shared = own, *j
	return w, shared
}

// GiveBack ends a Lease.
func GiveBack[J any](w *Workspace, shared *J) {
	*shared = *new(J) // so that the caller's memory can be collected
	w.Release()
	s := &shelves[w.shelf]
	s.Lock()
	w.next, s.first = s.first, w
	s.Unlock()
}

// A shelf holds idle workspaces. Unlike a sync.Pool, it survives collections, so a warm call never allocates.
type shelf struct {
	sync.Mutex
	first *Workspace
	_     padding
}

const shelfBits = 6

var shelves [1 << shelfBits]shelf

// ownShelf is told by the address of the stack, so that goroutines seldom share a lock.
func ownShelf() int {
	var local byte
	const smallestStack = 11 // bits
	return int(uint32(uintptr(unsafe.Pointer(&local))>>smallestStack) * 0x9e3779b1 >> (32 - shelfBits))
}

// takeWorkspace looks on every shelf, from the one given on, before it makes a new one.
func takeWorkspace[J any](own int) *Workspace {
	for i := range shelves {
		s := &shelves[(own+i)%len(shelves)]
		s.Lock()
		link := &s.first
		for *link != nil && !serves[J](*link) {
			link = &(*link).next
		}
		w := *link
		if w != nil {
			*link = w.next
		}
		s.Unlock()
		if w != nil {
			return w
		}
	}
	return &Workspace{job: new(J)}
}

func serves[J any](w *Workspace) bool {
	_, ok := w.job.(*J)
	return ok
}

// Slot returns w's place for a value of type T, which lasts from one Lease to the next.
func Slot[T any](w *Workspace) *T {
	for _, slot := range w.slots {
		if slot, ok := slot.(*T); ok {
			return slot
		}
	}
	slot := new(T)
	w.slots = append(w.slots, slot)
	return slot
}
