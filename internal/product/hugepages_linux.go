package product

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for huge pages under memory that is not yet touched, as most distributions give only on request. Weights
// are read once for each token, so with small pages each costs a walk of the page table. A small model's layers are smaller than a
// huge page, but lie side by side, so the range is widened to whole ones. That stays within the heap, whose arenas are aligned more.
func adviseHugePages(start unsafe.Pointer, bytes uintptr) {
	const hugePage = 2 << 20
	first := uintptr(start) &^ (hugePage - 1)
	end := (uintptr(start) + bytes + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, unix.MADV_HUGEPAGE) // A refusal costs only speed.
}
