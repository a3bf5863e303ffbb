package main

import (
	"time"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

// gcWait makes the work's figure the time that a garbage collection waits for call, and holds it
// to hilo's promise.
func (b *bench) gcWait(call func()) {
	b.subject = b.pauseTimer(call)
	b.against(1, peer{"the limit", true, func() (float64, error) { return float64(time.Millisecond), nil }})
	// On a busy machine even this waits long, and then hilo's figure says nothing.
	b.against(noTarget, peer{"an idle Go loop", true, b.pauseTimer(func() {}).result})
}

func (b *bench) pauseTimer(call func()) *timer {
	b.twoCores = true
	t := b.newTimer(func(int) (time.Duration, error) { return kt.CollectorWait(call), nil })
	t.calls = 1
	return t
}
