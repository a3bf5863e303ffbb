package pool

import (
	"runtime"
	"sync/atomic"

	"github.com/hilo/hilo/internal/race"
)

// Waking a thread takes longer than a small product, so an idle goroutine first looks for work again and
// again. It counts its looks, since a clock may stand still, as in testing/synctest. A look takes about 0.4 ns.
const (
	spinsPerCall  = 1 << 13 / race.Slowdown // for each call in the pool's streak: up to 0.2 ms in all
	spinsPerYield = 16 * spinsPerCall
	callerSpins   = 32 * spinsPerCall
)

// A helper is one of a pool's goroutines.
type helper struct {
	pool   *Pool
	number int
	alarm  chan struct{} // closed to dismiss it
	memory atomic.Pointer[[]float32]
}

// serve helps with jobs until the pool is closed. A new helper starts asleep.
func (h *helper) serve(asleep bool) {
	p, dismissed := h.pool, false
	defer func() {
		if dismissed {
			p.crew.exited <- struct{}{}
		} else { // A task has called runtime.Goexit.
			go h.serve(false)
		}
	}()
	if asleep {
		dismissed = !h.awaitAlarm()
	}
	for !dismissed {
		board := p.queue.board.Load()
		if e := p.queue.neediest(board); e != nil {
			h.help(e, arrivals(board))
		} else if !h.spin(board) {
			dismissed = !h.sleep(board)
		}
	}
}

// help takes a job's tasks until there are none, or until another job arrives, which may need help more.
func (h *helper) help(e *entry, arrived uint32) {
	seat := e.enter(h.number)
	if seat == 0 {
		return
	}
	var large Scratch
	returned := false
	defer func() {
		if !returned {
			e.failure.CompareAndSwap(nil, newFailure(recover()))
			e.withdraw()
		}
		large.Release()
		e.leave(seat)
	}()
	scratch := h.scratch(e.scratch, &large)
	h.pool.recruit()
	c := e.cursor(seat)
	for task, ok := c.next(); ok; task, ok = c.next() {
		e.job.Run(task, seat, scratch)
		if arrivals(e.queue.board.Load()) != arrived {
			break
		}
	}
	returned = true
}

func (h *helper) scratch(size int, large *Scratch) []float32 {
	if size <= mostKept {
		return *h.memory.Load()
	}
	large.Reserve(size)
	return large.Memory
}

// spin reports whether the board changes soon. It gives up at once if others need the processor.
func (h *helper) spin(board uint64) bool {
	p := h.pool
	for left := (1 + p.pace.streak.Load()) * spinsPerCall; left > 0; left -= spinsPerYield {
		if p.crew.awake.Load()+max(p.callers.Load(), 1) > p.processors.Load() {
			return false
		}
		for range min(left, spinsPerYield) {
			if p.queue.board.Load() != board {
				return true
			}
		}
		if left > spinsPerYield {
			runtime.Gosched()
		}
	}
	return false
}

// sleep waits to be recruited, unless the board has changed. It reports false if the pool is closed.
func (h *helper) sleep(board uint64) bool {
	c := &h.pool.crew
	c.Lock()
	if c.dismissed {
		c.Unlock()
		return false
	}
	// The count drops before the last look, so either this helper sees a new job, or that job's caller sees it missing.
	c.awake.Add(-1)
	if h.pool.queue.board.Load() != board {
		c.awake.Add(1)
		c.Unlock()
		return true
	}
	c.asleep = append(c.asleep, h)
	c.Unlock()
	return h.awaitAlarm()
}

func (h *helper) awaitAlarm() bool {
	_, rung := <-h.alarm
	return rung
}
