package nn

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

type funcJob struct{ f func(task int) }

func (j *funcJob) run(task, _ int, _ []float32) { j.f(task) }

func TestEveryTaskRunsOnce(t *testing.T) {
	for _, processors := range []int{1, 2} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
		p := NewPool(8)
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				for round := range 300 {
					counts := make([]int, 1+round%20)
					execute(p, &funcJob{func(task int) { counts[task]++ }}, len(counts), 0)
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
		execute(p, meeting(func() {}), 2, 0)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	p := NewPool(2)
	defer p.Close()
	kt.Panics(t, func() { execute(p, meeting(func() { panic("in a task") }), 2, 0) }, "in a task")
	execute(p, meeting(func() {}), 2, 0) // The helper has survived.
}

func TestClosedPool(t *testing.T) {
	p, none := NewPool(0), Matrix[float32]{}
	p.Close()
	p.Close()
	(*Pool)(nil).Close()
	kt.Panics(t, func() { MatVec(p, nil, none, []float32{}) }, "nn.MatVec", "closed")
	kt.Panics(t, func() { MatMul(p, none, none, none) }, "nn.MatMul", "closed")
	kt.Panics(t, func() { Linear(p, none, none, new(Packed), LinearOptions{}) }, "nn.Linear", "closed")
	kt.Panics(t, func() { Attention(p, none, none, none, none, AttentionOptions{Heads: 1}) }, "nn.Attention", "closed")
	kt.Panics(t, func() { p.For(0, 1, nil) }, "nn.Pool.For", "closed")
	kt.Panics(t, func() { NewPool(-1) }, "nn.NewPool", "-1")
}

func TestNoAllocationOnceWarm(t *testing.T) {
	const n = 48
	square := func() Matrix[float32] { return Matrix[float32]{Rows: n, Cols: n, Data: make([]float32, n*n)} }
	dst, x, pool := square(), square(), NewPool(2)
	defer pool.Close()
	w, nothing := Pack(x), func(_, _, _ int) {}
	batch := []Sequence{{Queries: n - 1, Keys: 9, Pages: []int32{2}}, {Queries: 1, Keys: 20, Pages: []int32{1, 0}}}
	kt.NoAllocation(t, func() {
		for _, p := range []*Pool{nil, pool} {
			MatVec(p, dst.Row(0), x, x.Row(0))
			MatMul(p, dst, x, x)
			MatMulT(p, dst, x, x)
			Linear(p, dst, x, w, LinearOptions{})
			Attention(p, dst, x, x, x, AttentionOptions{Heads: 2, Causal: true})
			AttentionBatch(p, dst, x, x, x, 16, batch, AttentionOptions{Heads: 3})
			RowLayerNorm(p, dst, x, nil, nil, 1)
			p.For(n, 1, nothing)
		}
	})
}
