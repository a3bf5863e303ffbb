package hiloblas

import (
	"unsafe"

	"github.com/hilo/hilo/internal/pool"
)

// A loan is scratch memory, which costs no allocation once warm.
type loan struct {
	workspace *pool.Workspace
	job       *borrowing
}

type borrowing struct{}

// borrow returns n elements with arbitrary content.
func borrow[T number | complex64](n int) (loan, []T) {
	w, job := pool.Lease(&borrowing{})
	floats := n * int(unsafe.Sizeof(T(0))) / 4
	w.Reserve(floats)
	return loan{w, job}, unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(w.Memory[:floats]))), n)
}

// borrowCopy returns the n elements of a valid vector in a row, with room for one more after them.
func borrowCopy(n int, x []complex64, inc int) (loan, []complex64) {
	l, memory := borrow[complex64](n + 1)
	return l, gather(memory[:n], x, inc)
}

func (l loan) end() { pool.GiveBack(l.workspace, l.job) }
