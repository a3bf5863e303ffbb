//go:build race

package race

import (
	"runtime"
	"unsafe"
)

const Enabled = true

// Slowdown is about how many times as long an atomic load takes.
const Slowdown = 64

// report passes the address through an integer, or the runtime's functions
// would make every argument escape. The stack can't move in between.
//
//go:nosplit
//go:norace
func report(p unsafe.Pointer, bytes int, write bool) {
	address := uintptr(p)
	if hidden := *(*unsafe.Pointer)(unsafe.Pointer(&address)); write {
		runtime.RaceWriteRange(hidden, bytes)
	} else {
		runtime.RaceReadRange(hidden, bytes)
	}
}
