package nn_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestPoolForTakesEachRangeOnce(t *testing.T) {
	for workers, pool := range map[int]*nn.Pool{1: nil, 2: newPool(t, 2), 5: newPool(t, 5)} {
		if pool.Workers() != workers {
			t.Errorf("Workers is %d, want %d", pool.Workers(), workers)
		}
		for _, c := range [][2]int{{0, 1}, {1, 9}, {100, 1}, {100, 7}, {21, 7}, {math.MaxInt, math.MaxInt/2 + 1}} {
			n, grain := c[0], c[1]
			var want [][2]int
			for lo := 0; lo < n; lo += min(grain, n-lo) {
				want = append(want, [2]int{lo, lo + min(grain, n-lo)})
			}
			got, busy := make([][2]int, len(want)), make([]atomic.Bool, workers)
			pool.For(n, grain, func(worker, lo, hi int) {
				if busy[worker].Swap(true) {
					t.Errorf("two ranges share worker %d", worker)
				}
				runtime.Gosched()
				got[lo/grain] = [2]int{got[lo/grain][0] + lo, got[lo/grain][1] + hi}
				busy[worker].Store(false)
			})
			if !slices.Equal(got, want) {
				t.Errorf("%d workers took %v, want %v", workers, got, want)
			}
		}
		kt.Panics(t, func() { pool.For(3, 0, nil) }, "nn.Pool.For", "grain is 0")
		kt.Panics(t, func() { pool.For(-1, 1, nil) }, "nn.Pool.For", "n is -1")
	}
}

func TestPoolForNests(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	x, w := randomMatrix[float32](t, random, 24, 64), nn.Pack(randomMatrix[float32](t, random, 300, 64))
	got := zeros(24, 300)
	pool.For(24, 8, func(_, lo, hi int) {
		pool.For(hi-lo, 4, func(_, first, end int) {
			nn.Linear(pool, rowsOf(got, lo+first, lo+end), rowsOf(x, lo+first, lo+end), w, nn.LinearOptions{})
		})
	})
	kt.Equal(t, "the product", got.Data, linearOf(nil, x, w))
}

// onWorker runs f on one of two workers, while the other is at work too.
func onWorker(pool *nn.Pool, chosen int, f func()) {
	var arrived sync.WaitGroup
	arrived.Add(2)
	pool.For(2, 1, func(worker, _, _ int) {
		arrived.Done()
		if arrived.Wait(); worker == chosen {
			f()
		}
	})
}

func TestPoolForPassesOnPanicsAndExits(t *testing.T) {
	pool, failure := newPool(t, 2), errors.New("in a range")
	for worker := range 2 {
		func() {
			defer func() {
				if got := recover(); got != failure {
					t.Errorf("worker %d's panic arrived as %v", worker, got)
				}
			}()
			onWorker(pool, worker, func() { panic(failure) })
		}()
		var caller sync.WaitGroup
		caller.Go(func() {
			onWorker(pool, worker, runtime.Goexit)
			t.Errorf("For returned after worker %d's Goexit", worker)
		})
		caller.Wait()
		onWorker(pool, worker, func() {}) // Both workers have survived.
	}
}

func TestClosedPool(t *testing.T) {
	p, none := nn.NewPool(0), nn.Matrix[float32]{}
	p.Close()
	p.Close()
	(*nn.Pool)(nil).Close()
	kt.Panics(t, func() { nn.MatVec(p, nil, none, []float32{}) }, "nn.MatVec", "closed")
	kt.Panics(t, func() { nn.MatMul(p, none, none, none) }, "nn.MatMul", "closed")
	kt.Panics(t, func() { nn.Linear(p, none, none, new(nn.Packed), nn.LinearOptions{}) }, "nn.Linear", "closed")
	kt.Panics(t, func() { nn.Attention(p, none, none, none, none, nn.AttentionOptions{Heads: 1}) }, "nn.Attention", "closed")
	kt.Panics(t, func() { p.For(0, 1, nil) }, "nn.Pool.For", "closed")
	kt.Panics(t, func() { nn.NewPool(-1) }, "nn.NewPool", "-1")
}

func TestNoAllocationOnceWarm(t *testing.T) {
	const n = 48
	square := func() nn.Matrix[float32] { return nn.Matrix[float32]{Rows: n, Cols: n, Data: make([]float32, n*n)} }
	dst, x, pool := square(), square(), nn.NewPool(2)
	defer pool.Close()
	w, nothing := nn.Pack(x), func(_, _, _ int) {}
	batch := []nn.Sequence{{Queries: n - 1, Keys: 9, Pages: []int32{2}}, {Queries: 1, Keys: 20, Pages: []int32{1, 0}}}
	kt.NoAllocation(t, func() {
		for _, p := range []*nn.Pool{nil, pool} {
			nn.MatVec(p, dst.Row(0), x, x.Row(0))
			nn.MatMul(p, dst, x, x)
			nn.MatMulT(p, dst, x, x)
			nn.Linear(p, dst, x, w, nn.LinearOptions{})
			nn.Attention(p, dst, x, x, x, nn.AttentionOptions{Heads: 2, Causal: true})
			nn.AttentionBatch(p, dst, x, x, x, 16, batch, nn.AttentionOptions{Heads: 3})
			nn.RowLayerNorm(p, dst, x, nil, nil, 1)
			p.For(n, 1, nothing)
		}
	})
}
