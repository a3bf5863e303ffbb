// Package pool runs the tasks of one call on a pool of goroutines, and lends them memory.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
)

// Pool is nn.Pool, and the two convert to each other. Nil means the calling goroutine alone.
type Pool struct {
	serving sync.Mutex // held by the call that has the helpers
	scratch []Scratch  // one for each helper
	exited  sync.WaitGroup
	closed  atomic.Bool

	sleepers atomic.Int32
	bed      sync.Mutex
	alarm    sync.Cond

	job       Job
	tasks     int
	failure   atomic.Pointer[any] // a panic's value, or nil for runtime.Goexit
	unclaimed atomic.Int64        // Storing this publishes job and tasks.
	pending   atomic.Int64
}

// A Job is independent tasks. Each gets its worker's number, and scratch memory with arbitrary content.
type Job interface {
	Run(task, worker int, scratch []float32)
}

// NewPool starts all but one of that many workers. The caller is the last.
func NewPool(workers int) *Pool {
	p := &Pool{scratch: make([]Scratch, workers-1)}
	p.alarm.L = &p.bed
	for i := range p.scratch {
		p.startHelper(i + 1)
	}
	return p
}

func (p *Pool) startHelper(worker int) {
	p.exited.Go(func() {
		defer func() {
			if !p.closed.Load() { // A task has called runtime.Goexit.
				p.startHelper(worker)
			}
		}()
		for p.await() {
			p.work(worker, &p.scratch[worker-1])
		}
	})
}

// Close waits for the call that has the workers, and stops them.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.serving.Lock()
	defer p.serving.Unlock()
	p.closed.Store(true)
	p.wake()
	p.exited.Wait()
	clear(p.scratch)
}

// Workers panics, in the name of the function, if p is closed.
func (p *Pool) Workers(function string) int {
	if p == nil {
		return 1
	}
	if p.closed.Load() {
		panic(check.Message(function, "the Pool is closed"))
	}
	return len(p.scratch) + 1
}

// Split says how many tasks, up to perWorker for each worker, that many multiply-adds are worth.
func Split(workers, perWorker int, work float64) int {
	const worthHandingOver = 1 << 15 // about a microsecond
	if workers == 1 {
		return 1
	}
	return int(max(1, min(float64(workers*perWorker), work/worthHandingOver)))
}

// RowsPerTask shares out rows that each cost so many multiply-adds. Tasks don't share a cache line of results.
func RowsPerTask(workers, rows, cost int) int {
	if workers == 1 {
		return rows
	}
	return layout.RoundUp(layout.CeilDiv(rows, Split(workers, 2, float64(rows)*float64(cost))), layout.CacheLine/4)
}

// Execute runs a job's tasks on p, from a copy that the workers can reach.
func Execute[J any, P interface {
	*J
	Job
}](p *Pool, j *J, tasks, size int) {
	w, shared := Lease(j)
	defer GiveBack(w, shared)
	p.Run(P(shared), tasks, size, &w.Scratch)
}

// Run gives each task at least size elements of scratch.
func (p *Pool) Run(j Job, tasks, size int, own *Scratch) {
	own.Reserve(size)
	if p != nil && tasks > 1 && len(p.scratch) > 0 && p.serving.TryLock() {
		defer p.serving.Unlock()
		p.serve(j, tasks, size, own)
		return
	}
	for task := range tasks {
		j.Run(task, 0, own.Memory)
	}
}

// serve takes tasks itself, and waits only for those that a helper has begun.
// So it finishes even if no helper ever gets a processor.
func (p *Pool) serve(j Job, tasks, size int, own *Scratch) {
	for i := range p.scratch {
		p.scratch[i].Reserve(size)
	}
	p.job, p.tasks = j, tasks
	p.pending.Store(int64(tasks))
	p.unclaimed.Store(int64(tasks))
	if p.sleepers.Load() > 0 {
		p.wake()
	}
	defer p.finish() // also if a task ends this goroutine
	p.work(0, own)
}

// finish waits for the helpers' tasks, and passes on the first panic.
func (p *Pool) finish() {
	for spins := 1; p.pending.Load() > 0; spins++ {
		if spins%spinsPerYield == 0 {
			runtime.Gosched()
		}
	}
	p.job = nil
	for i := range p.scratch {
		p.scratch[i].Release()
	}
	if failure := p.failure.Swap(nil); failure != nil {
		if *failure == nil {
			runtime.Goexit()
		}
		panic(*failure)
	}
}

func (p *Pool) work(worker int, own *Scratch) {
	for p.unclaimed.Load() > 0 {
		if left := p.unclaimed.Add(-1); left >= 0 {
			p.runTask(p.tasks-1-int(left), worker, own.Memory)
		}
	}
}

func (p *Pool) runTask(task, worker int, scratch []float32) {
	returned := false
	defer func() {
		ended := int64(1)
		if !returned { // The tasks that nobody has begun are dropped.
			p.failure.CompareAndSwap(nil, new(recover()))
			ended += max(p.unclaimed.Swap(0), 0)
		}
		p.pending.Add(-ended)
	}()
	p.job.Run(task, worker, scratch)
	returned = true
}

const (
	// Waking a thread takes longer than a small product, so a helper spins across the gaps in a model's layers.
	spinTime      = 300 * time.Microsecond
	spinsPerYield = 1 << 13
)

// await reports whether there is work, or else that p is closed.
func (p *Pool) await() bool {
	for start := time.Now(); time.Since(start) < spinTime && !p.closed.Load(); runtime.Gosched() {
		for range spinsPerYield {
			if p.unclaimed.Load() > 0 {
				return true
			}
		}
	}
	p.bed.Lock()
	defer p.bed.Unlock()
	p.sleepers.Add(1)
	if p.unclaimed.Load() <= 0 && !p.closed.Load() {
		p.alarm.Wait()
	}
	p.sleepers.Add(-1)
	return !p.closed.Load()
}

func (p *Pool) wake() {
	p.bed.Lock()
	defer p.bed.Unlock()
	p.alarm.Broadcast()
}
