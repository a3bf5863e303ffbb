package pool

import (
	"runtime"
	"runtime/debug"
)

// A failure is how a task ended on a helper's goroutine, kept for the caller's.
type failure struct {
	value any // nil for runtime.Goexit
	stack []byte
}

// newFailure must be called by the deferred function that recovered the value, while the task's frames are still there.
func newFailure(value any) *failure { return &failure{value, debug.Stack()} }

// raise ends the caller as the task ended. It panics twice: recover returns
// only the second value, which is the task's own, and a crash prints both.
func (f *failure) raise() {
	if f.value == nil {
		runtime.Goexit()
	}
	defer func() { panic(f.value) }()
	panic("on a worker of a hilo Pool, " + string(f.stack))
}
