package pool

import (
	"sync"

	"github.com/hilo/hilo/internal/layout"
)

// Scratch is one goroutine's working memory. It keeps what ordinary shapes need.
// More is borrowed from a sync.Pool, which lets go of it after two collections.
type Scratch struct {
	Memory, kept []float32
	borrowed     *[]float32
}

const mostKept = 1 << 20 // 4 MiB

var lent sync.Pool

// Reserve makes Memory at least n long, until Release.
func (s *Scratch) Reserve(n int) {
	s.Release()
	if n > mostKept {
		s.borrowed, _ = lent.Get().(*[]float32)
		if s.borrowed == nil || len(*s.borrowed) < n {
			s.borrowed = new(layout.Aligned[float32](n))
		}
		s.Memory = *s.borrowed
		return
	}
	if len(s.kept) < n {
		s.kept = layout.Aligned[float32](grown(len(s.kept), n))
	}
	s.Memory = s.kept
}

// grown doubles a size that is too small, so that slowly growing needs allocate seldom.
func grown(size, needed int) int { return min(max(needed, 2*size), mostKept) }

// Release gives back what was borrowed.
func (s *Scratch) Release() {
	if s.borrowed != nil {
		lent.Put(s.borrowed)
		s.Memory, s.borrowed = nil, nil
	}
}
