package nn

import (
	"sync"

	"github.com/hilo/hilo/internal/tier"
)

// workspace is what one call keeps on the heap, for the next call to reuse.
type workspace struct {
	scratch []float32
	jobs    []any // one pointer for each type of job
}

// Unlike a sync.Pool, this list survives collections, so a warm call never allocates.
var idle struct {
	sync.Mutex
	workspaces []*workspace
}

func takeWorkspace() *workspace {
	idle.Lock()
	defer idle.Unlock()
	last := len(idle.workspaces) - 1
	if last < 0 {
		return new(workspace)
	}
	w := idle.workspaces[last]
	idle.workspaces = idle.workspaces[:last]
	return w
}

func (w *workspace) release() {
	idle.Lock()
	defer idle.Unlock()
	idle.workspaces = append(idle.workspaces, w)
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

// grow makes scratch at least n long.
func grow(scratch *[]float32, n int) {
	if len(*scratch) < n {
		*scratch = aligned[float32](max(n, 2*len(*scratch)))
	}
}

// aligned returns n zeros that start on a cache line.
func aligned[W any](n int) []W { return fromCacheLine(make([]W, n+tier.CacheLine))[:n] }

func fromCacheLine[W any](s []W) []W { return s[tier.ToCacheLine(s):] }

// carve cuts n elements off the front of scratch.
func carve(scratch *[]float32, n int) []float32 {
	part := (*scratch)[:n:n]
	*scratch = (*scratch)[n:]
	return part
}
