// Package pool runs the tasks of concurrent calls on shared goroutines, and lends them memory.
//
// A kernel begins a Team, cuts its work for the workers that the team has, and runs the tasks.
// They wait in the queue (queue.go), where helpers (helper.go) take a share of them.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
)

// Pool is nn.Pool, and the two convert to each other. Nil means the calling goroutine alone.
type Pool struct {
	size    int
	follows bool // GOMAXPROCS, and not size
	eager   bool
	standIn func(j Job, tasks int, scratch []float32)
	closed  atomic.Bool
	closing sync.Once

	reported   atomic.Int64 // what Workers last returned
	processors atomic.Int64 // how many workers can run at once

	queue queue
	crew  crew

	_       padding
	callers atomic.Int64 // goroutines between Begin and End
	pace    pace
}

// A Job is independent tasks. Each gets its worker's number, and scratch memory with arbitrary content.
type Job interface {
	Run(task, worker int, scratch []float32)
}

// padding keeps what different cores write on different cache lines. CPUs fetch lines in pairs.
type padding [2 * layout.CacheLine]byte

// store leaves an unchanged value alone, so that other cores keep its cache line.
func store(place *atomic.Int64, value int64) {
	if place.Load() != value {
		place.Store(value)
	}
}

// New returns a pool of that many workers, or of GOMAXPROCS for 0. A call's own goroutine is one of them.
func New(workers int) *Pool {
	p := &Pool{size: workers, follows: workers == 0}
	p.crew.exited = make(chan struct{})
	p.queue.init()
	p.pace.init()
	p.measure()
	return p
}

// NewEager is New for tests. It cuts every call as if each worker had a processor and was awake.
func NewEager(workers int) *Pool {
	p := New(workers)
	p.eager = true
	return p
}

// NewStandIn is NewEager for a machine that is not at hand: it gives the tasks to run, and to no helper.
func NewStandIn(workers int, run func(j Job, tasks int, scratch []float32)) *Pool {
	p := NewEager(workers)
	p.standIn = run
	return p
}

// measure follows a change of GOMAXPROCS. It returns the number of workers, and how many of them can run at once.
func (p *Pool) measure() (workers, processors int) {
	allowed := runtime.GOMAXPROCS(0)
	workers = max(p.size, 1)
	if p.follows {
		workers = allowed
	}
	processors = min(workers, allowed, runtime.NumCPU())
	if p.eager {
		processors = workers
	}
	store(&p.processors, int64(processors))
	if p.crew.size.Load() < int64(workers-1) {
		p.hire(workers - 1)
	}
	return workers, processors
}

// Check returns p. It panics, in the name of the function, if p is closed.
func (p *Pool) Check(function string) *Pool {
	if p != nil && p.closed.Load() {
		panic(check.Message(function, "the Pool is closed"))
	}
	return p
}

// Workers returns the number of workers. Callers size arrays by it, so RunEach keeps within it until the next call.
func (p *Pool) Workers() int {
	if p == nil {
		return 1
	}
	workers, _ := p.measure()
	p.reported.Store(int64(workers))
	return workers
}

// Close waits for the jobs in the queue, and stops the helpers. Meanwhile, other jobs run on their callers' goroutines.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	if p.crew.size.Load() > 0 {
		p.queue.drain()
	}
	p.closing.Do(func() {
		p.closed.Store(true)
		p.crew.dismiss()
	})
}
