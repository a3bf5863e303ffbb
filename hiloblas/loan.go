package hiloblas

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/pool"
)

// A loan is scratch memory, which costs no allocation once warm.
type loan struct {
	workspace *pool.Workspace
	job       *borrowing
}

type borrowing struct{}

// borrow returns n elements with arbitrary content.
func borrow[T number](n int) (loan, []T) {
	w, job := pool.Lease(&borrowing{})
	floats := n * int(unsafe.Sizeof(T(0))) / 4
	w.Reserve(floats)
	return loan{w, job}, hilo.View[T](w.Memory[:floats])
}

func (l loan) end() { pool.GiveBack(l.workspace, l.job) }
