package pool

import (
	"sync/atomic"
	"time"
)

// pace tells a run of calls, such as a model's layers, from calls that come now and then.
// Only a run repays waking a helper for a short call, or keeping it awake afterwards.
type pace struct {
	epoch  time.Time
	last   atomic.Int64 // when a call last started or stopped
	streak atomic.Int64 // rises with each call that closely follows another, and is halved by each that doesn't
}

const (
	closely       = 300 * time.Microsecond
	briskStreak   = 8
	longestStreak = 64
)

func (p *pace) init() { p.epoch = time.Now() }

// start notes a call, and reports whether it is part of a run.
func (p *pace) start() bool {
	now := time.Since(p.epoch)
	gap := now - time.Duration(p.last.Swap(int64(now)))
	streak := p.streak.Load()
	if gap > closely {
		streak /= 2
	} else {
		streak = min(streak+1, longestStreak)
	}
	p.streak.Store(streak)
	return streak >= briskStreak
}

func (p *pace) stop() { p.last.Store(int64(time.Since(p.epoch))) }
