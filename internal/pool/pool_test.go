package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

type funcJob struct{ f func(task int) }

func (j *funcJob) Run(task, _ int, _ []float32) { j.f(task) }

func TestEveryTaskRunsOnce(t *testing.T) {
	for _, processors := range []int{1, 2} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
		p := NewPool(8)
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				for round := range 300 {
					counts := make([]int, 1+round%20)
					Execute(p, &funcJob{func(task int) { counts[task]++ }}, len(counts), 0)
					for task, count := range counts {
						if count != 1 {
							t.Errorf("task %d ran %d times", task, count)
						}
					}
				}
			})
		}
		callers.Wait()
		p.Close()
	}
}

// meeting returns a job whose two tasks can't finish unless they run at once.
func meeting(then func()) *funcJob {
	var arrived atomic.Int32
	return &funcJob{func(int) {
		for arrived.Add(1); arrived.Load() < 2; {
			runtime.Gosched()
		}
		then()
	}}
}

func TestHelpersSleepAndWake(t *testing.T) {
	p := NewPool(2)
	defer p.Close()
	for range 2 {
		for deadline := time.Now().Add(time.Minute); p.sleepers.Load() != 1; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the helper never fell asleep")
			}
		}
		Execute(p, meeting(func() {}), 2, 0)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	p := NewPool(2)
	defer p.Close()
	kt.Panics(t, func() { Execute(p, meeting(func() { panic("in a task") }), 2, 0) }, "in a task")
	Execute(p, meeting(func() {}), 2, 0) // The helper has survived.
}
