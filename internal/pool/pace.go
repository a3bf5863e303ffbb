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

// start notes a call with that much work, and reports whether it is part of a run.
// A long call lengthens the streak as several short ones would, since a spin after it is a small part of its cost.
func (p *pace) start(work float64) bool {
	now := time.Since(p.epoch)
	gap := now - time.Duration(p.last.Swap(int64(now)))
	streak := p.streak.Load() + 1
	if gap > closely {
		streak /= 2
	}
	store(&p.streak, int64(min(float64(streak)+work/worthWaking, longestStreak)))
	return streak >= briskStreak
}

func (p *pace) stop() { p.last.Store(int64(time.Since(p.epoch))) }
