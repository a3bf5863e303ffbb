package nn

import (
	"sync"
	"unsafe"

	"github.com/hilo/hilo/internal/tier"
)

// workspace is what one call keeps on the heap, for the next call to reuse.
type workspace struct {
	scratch
	jobs []any // one pointer for each type of job
	plan attentionPlan

	shelf int // where it goes back
	next  *workspace
}

// lease returns a workspace, and a copy of j in it.
func lease[J any](j *J) (*workspace, *J) {
	own := ownShelf()
	w := takeWorkspace(own)
	shared := slot[J](w)
	w.shelf, *shared = own, *j
	return w, shared
}

func giveBack[J any](w *workspace, shared *J) {
	*shared = *new(J) // so that the caller's memory can be collected
	w.release()
	w.plan.release()
	s := &shelves[w.shelf]
	s.Lock()
	w.next, s.first = s.first, w
	s.Unlock()
}

// A shelf holds idle workspaces. Unlike a sync.Pool, it survives collections, so a warm call never allocates.
type shelf struct {
	sync.Mutex
	first *workspace
	_     [2 * tier.CacheLine]byte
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
func takeWorkspace(own int) *workspace {
	for i := range shelves {
		s := &shelves[(own+i)%len(shelves)]
		s.Lock()
		w := s.first
		if w != nil {
			s.first = w.next
		}
		s.Unlock()
		if w != nil {
			return w
		}
	}
	return new(workspace)
}

// slot returns w's place for a job of type J.
func slot[J any](w *workspace) *J {
	for _, job := range w.jobs {
		if job, ok := job.(*J); ok {
			return job
		}
	}
	job := new(J)
	w.jobs = append(w.jobs, job)
	return job
}

// scratch is one goroutine's working memory. It keeps what ordinary shapes need.
// More is borrowed from a sync.Pool, which lets go of it after two collections.
type scratch struct {
	memory, kept []float32
	borrowed     *[]float32
}

const mostKept = 1 << 20 // 4 MiB

var lent sync.Pool

// reserve makes memory at least n long, until release.
func (s *scratch) reserve(n int) {
	if s.release(); n > mostKept {
		if s.borrowed, _ = lent.Get().(*[]float32); s.borrowed == nil || len(*s.borrowed) < n {
			s.borrowed = new(aligned[float32](n))
		}
		s.memory = *s.borrowed
		return
	}
	if len(s.kept) < n {
		s.kept = aligned[float32](min(max(n, 2*len(s.kept)), mostKept))
	}
	s.memory = s.kept
}

func (s *scratch) release() {
	if s.borrowed != nil {
		lent.Put(s.borrowed)
		s.memory, s.borrowed = nil, nil
	}
}

// aligned returns n zeros that start on a cache line.
func aligned[W any](n int) []W {
	s := make([]W, n+tier.CacheLine)
	return s[tier.ToCacheLine(s):][:n]
}

// carve cuts n elements off the front of scratch.
func carve(scratch *[]float32, n int) []float32 {
	part := (*scratch)[:n:n]
	*scratch = (*scratch)[n:]
	return part
}
