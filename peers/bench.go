package main

import (
	"runtime"
	"time"
)

// A bench is what one work's setup fills in: buffers, hilo's call, and the peers with their targets.
type bench struct {
	*lab
	buffers  []buffer
	timers   []*timer
	subject  *timer // hilo's
	rivals   []rival
	cleanups []func()
	twoCores bool // the work needs a second core, so it can't be held to one

	sampleTime time.Duration // if it is not the usual one
	mean       *mean         // that the first ratio is part of, if any

	headline string  // the work's label in the chart, if it is there
	amount   float64 // operations or bytes in one call, if a rate is worth printing
	rateUnit string  // of amount per nanosecond

	remark func() string // printed after the ratios, if set; valid after the rounds
}

// A peer is something that hilo is held against.
type peer struct {
	name string
	// A yardstick is a hardware limit or hilo itself: no library that a user could choose instead.
	yardstick   bool
	nanoseconds func() (float64, error) // valid after the rounds
}

type rival struct {
	peer
	target float64
}

// noTarget is for a ratio that is only shown.
const noTarget = 0

// Results go to the sinks so that the compiler keeps the calls.

//lint:ignore U1000 it is only written
var sinkFloat float32

//lint:ignore U1000 it is only written
var sinkInt int

//lint:ignore U1000 it is only written
var sinkDouble float64

func (b *bench) hilo(call func()) { b.subject = b.newTimer(inProcess(call)) }

// against asks hilo to be target times as fast as each of the peers.
func (b *bench) against(target float64, peers ...peer) {
	for _, p := range peers {
		b.rivals = append(b.rivals, rival{p, target})
	}
}

func (b *bench) countFlops(n float64) { b.amount, b.rateUnit = n, "GFLOP/s" }
func (b *bench) countBytes(n float64) { b.amount, b.rateUnit = n, "GB/s" }

func (b *bench) goPeer(name string, call func()) peer {
	return peer{name: name, nanoseconds: b.newTimer(inProcess(call)).result}
}

func (b *bench) vek(call func()) peer      { return b.goPeer("vek", call) }
func (b *bench) tphakala(call func()) peer { return b.goPeer("tphakala/simd", call) }

// onOneThread is goPeer for a library that starts goroutines of its own.
func (b *bench) onOneThread(name string, call func()) peer {
	return peer{name: name, nanoseconds: b.newTimer(func(calls int) (time.Duration, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		return inProcess(call)(calls)
	}).result}
}

func yardstick(name string, p peer) peer { return peer{name, true, p.nanoseconds} }

// markOtherWork says that the last peer leaves other results than hilo.
func (b *bench) markOtherWork() { b.timers[len(b.timers)-1].otherWork = true }

// ourselves is another call of hilo's, as a yardstick.
func (b *bench) ourselves(name string, call func()) peer {
	defer b.markOtherWork()
	return yardstick(name, b.goPeer(name, call))
}

// fastest stands for the best of one peer's ways to do a work, among those that ran.
func fastest(first peer, others ...peer) peer {
	return peer{first.name, first.yardstick, func() (float64, error) {
		best, err := first.nanoseconds()
		for _, p := range others {
			if t, e := p.nanoseconds(); e == nil && (err != nil || t < best) {
				best, err = t, nil
			}
		}
		return best, err
	}}
}

// onX86 is a target that holds only there.
func onX86(target float64) float64 {
	if runtime.GOARCH != "amd64" {
		return noTarget
	}
	return target
}

func (b *bench) close() {
	for _, cleanup := range b.cleanups {
		cleanup()
	}
}
