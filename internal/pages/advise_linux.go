package pages

import (
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for huge pages under memory that is not yet touched, as most distributions give only on request. Weights
// are read once for each token, so with small pages each costs a walk of the page table. A small model's layers are smaller than a
// huge page, but lie side by side, so the range is widened to whole ones. That stays within the heap, whose arenas are aligned more.
func adviseHugePages(memory []byte) {
	if !strings.Contains(os.Getenv("GODEBUG"), "disablethp=1") { // The advice would override the runtime's.
		advise(memory, hugePage, unix.MADV_HUGEPAGE)
	}
}

// Populate has the system supply the pages under memory, and changes no byte. A huge page can take milliseconds. A garbage
// collection goes ahead while a goroutine waits for one in a system call, but not while it waits in a page fault.
func Populate(memory []byte) { advise(memory, uintptr(unix.Getpagesize()), unix.MADV_POPULATE_WRITE) }

// advise widens memory to whole pages of that size. A refusal is ignored: the pages then come small, or when they are first written.
func advise(memory []byte, page, advice uintptr) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	first := start &^ (page - 1)
	end := (start + uintptr(len(memory)) + page - 1) &^ (page - 1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, advice)
}
