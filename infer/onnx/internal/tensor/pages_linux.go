package tensor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages widens the range to whole huge pages, so that neighbours share one. That stays within the heap,
// whose arenas are aligned more.
func adviseHugePages(memory []byte) {
	const hugePage = 2 << 20
	start := uintptr(unsafe.Pointer(&memory[0]))
	first, end := start&^(hugePage-1), (start+uintptr(len(memory))+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, unix.MADV_HUGEPAGE) // A refusal costs only speed.
}
