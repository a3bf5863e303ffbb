package half

import (
	"sync/atomic"
	"unsafe"
)

// AtomicAdd sets *p to [Add](*p, x) in one step, and returns the old value. It
// is CUDA's atomicAdd, and takes no lock.
//
// Go has no 16-bit atomics, so it works on the aligned four bytes around *p,
// and never changes the other two. It asks two things of the caller:
//
//   - p is a multiple of 2, as the address of every Go variable of the type is.
//     It panics on nil or an odd address.
//   - While it may be running, other goroutines reach *p, and what shares its
//     four bytes, only through AtomicAdd, [AtomicLoad] and [AtomicStore]. The
//     race detector reports any other access.
func AtomicAdd[H Half](p *H, x H) (old H) {
	word, lane := enclosing("AtomicAdd", p)
	for {
		before := atomic.LoadUint32(word)
		after := before
		old = lanes[H](&before)[lane]
		lanes[H](&after)[lane] = Add(old, x)
		if atomic.CompareAndSwapUint32(word, before, after) {
			return old
		}
	}
}

// AtomicLoad returns *p, read in one step. [AtomicAdd]'s conditions apply.
func AtomicLoad[H Half](p *H) H {
	word, lane := enclosing("AtomicLoad", p)
	both := atomic.LoadUint32(word)
	return lanes[H](&both)[lane]
}

// AtomicStore sets *p to x in one step. [AtomicAdd]'s conditions apply.
func AtomicStore[H Half](p *H, x H) {
	word, lane := enclosing("AtomicStore", p)
	for {
		before := atomic.LoadUint32(word)
		after := before
		lanes[H](&after)[lane] = x
		if atomic.CompareAndSwapUint32(word, before, after) {
			return
		}
	}
}

// enclosing returns the aligned word that holds *p, and p's index within it.
// The word may reach two bytes outside p's variable, which the pointer checks
// would refuse, but never into another page or another block of the heap.
//
//go:nocheckptr
func enclosing[H Half](function string, p *H) (word *uint32, lane int) {
	offset := int(uintptr(unsafe.Pointer(p)) & 3)
	if p == nil || offset&1 != 0 {
		panic("half." + function + ": the pointer is nil or not a multiple of 2")
	}
	return (*uint32)(unsafe.Add(unsafe.Pointer(p), -offset)), offset >> 1
}

// lanes views a word in memory order, whichever the CPU's byte order is.
func lanes[H Half](word *uint32) *[2]H { return (*[2]H)(unsafe.Pointer(word)) }
