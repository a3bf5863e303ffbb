package checkpoint

import (
	"syscall"
	"unsafe"
)

// adviseHugePages asks for huge pages under as much of data as they cover. Filling new memory is then over twice as fast.
func adviseHugePages(data []byte) {
	const hugePage = 2 << 20
	if len(data) < 2*hugePage {
		return
	}
	data = data[-uintptr(unsafe.Pointer(&data[0]))%hugePage:]
	_ = syscall.Madvise(data[:len(data)/hugePage*hugePage], syscall.MADV_HUGEPAGE) // A refusal costs only speed.
}
