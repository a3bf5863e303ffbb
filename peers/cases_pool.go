package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/pool"
	engine "github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func init() { register(family{13, "pool", "The pool", poolWorks}) }

// A pooled call is ready to run on any pool. Each use of it has results of its own.
type pooled func(*nn.Pool) func()

func poolWorks(add addWork) {
	calls := []struct {
		name    string
		prepare func(b *bench, parts int) pooled
	}{
		{"Linear 1 by 4096 x 4096, float32", pooledLinear(quant.F32, 1, 4096, 4096)},
		{"Linear 256 by 4096 x 4096, float32", pooledLinear(quant.F32, 256, 4096, 4096)},
		{"Linear 1 by 4096 x 4096, Q4_0", pooledLinear(quant.Q4_0, 1, 4096, 4096)},
		{"Linear 256 by 4096 x 4096, Q4_0", pooledLinear(quant.Q4_0, 256, 4096, 4096)},
		{"Linear 64 by 4096 x 1024, Q4_0", pooledLinear(quant.Q4_0, 64, 4096, 1024)},
		{"Attention causal 2048", pooledAttention(2048, 2048, heads, heads, headDim)},
		{"Attention one query, 32768 keys", pooledAttention(1, 32768, 32, 8, 128)},
	}
	for _, c := range calls {
		for _, workers := range []int{16, 64} {
			add(fmt.Sprintf("CPU time of %s, %d workers", c.name, workers), func(b *bench) { cpuOfACall(b, c.prepare, workers) })
		}
	}
	for _, c := range calls {
		for _, cores := range []int{16, 64} {
			add(fmt.Sprintf("%s, cut for %d cores", c.name, cores), func(b *bench) { cutForCores(b, c.prepare(b, 1), cores) })
		}
	}
	for _, f := range []quant.Format{quant.F32, quant.Q4_0} {
		for _, rows := range []int{1, 32} {
			for _, workers := range []int{2, 16} {
				name := fmt.Sprintf("8 goroutines, Linear %d by 768 x 2048, %v, %d workers", rows, f, workers)
				add(name, func(b *bench) { manyCallers(b, pooledLinear(f, rows, 768, 2048)(b, 1), workers) })
			}
		}
	}
	for _, workers := range []int{2, 16, 64} {
		add(fmt.Sprintf("a small call during a long one, %d workers", workers), smallBesideLong(workers))
	}
	for _, workers := range []int{2, 16, 64} {
		for _, rows := range []int{4, 16} {
			add(fmt.Sprintf("CPU time of 300 calls of %d by 768 x 768, 2 ms apart, %d workers", rows, workers), seldomCalls(rows, workers))
		}
	}
	for _, f := range []quant.Format{quant.F32, quant.Q4_0} {
		for _, rows := range []int{1, 4, 8} {
			for _, workers := range []int{1, 2} {
				add(fmt.Sprintf("64 products of %d by 768 x 2048 as one job, %v, %d workers", rows, f, workers), oneJob(f, rows, workers))
			}
		}
	}
}

func (b *bench) newPool(workers int) *nn.Pool {
	p := nn.NewPool(workers)
	b.cleanups, b.twoCores = append(b.cleanups, p.Close), true
	return p
}

func storedWeights(b *bench, f quant.Format, out, in int) quant.Matrix {
	if f == quant.F32 {
		return quant.Matrix{Format: f, Rows: out, Cols: in, Data: hilo.View[byte](input[float32](b, "w", out, in))}
	}
	return blocks(b, f, out, in)
}

// pooledLinear and pooledAttention prepare one of that many equal parts of a call.

func pooledLinear(f quant.Format, rows, in, out int) func(*bench, int) pooled {
	return func(b *bench, parts int) pooled {
		out := out / parts
		w, x := nn.PackQuantized(storedWeights(b, f, out, in)), matrix(input[float32](b, "x", rows, in), in)
		return func(p *nn.Pool) func() {
			dst := matrix(zeros[float32](b, "dst", rows, out), out)
			return func() { nn.Linear(p, dst, x, w, nn.LinearOptions{}) }
		}
	}
}

func pooledAttention(queries, keys, heads, kvHeads, dim int) func(*bench, int) pooled {
	return func(b *bench, parts int) pooled {
		if queries == 1 {
			return newAttention[hilo.Float16](b, queries, keys/parts, heads, kvHeads, dim).on
		}
		return newAttention[hilo.Float16](b, queries, keys, heads/parts, kvHeads/parts, dim).on
	}
}

// cpuTime samples the time of all the process's threads, until the helpers have gone to sleep.
func cpuTime(s sampler) sampler {
	return func(calls int) (time.Duration, error) {
		const settle = 2 * time.Millisecond
		time.Sleep(settle)
		start, err := processTime()
		_, _ = s(calls)
		time.Sleep(settle)
		end, _ := processTime()
		return end - start, err
	}
}

// together has a goroutine repeat each of the calls.
func together(callers ...func()) sampler {
	return func(calls int) (time.Duration, error) {
		var all sync.WaitGroup
		start := time.Now()
		for _, call := range callers {
			all.Go(func() {
				for range calls {
					call()
				}
			})
		}
		all.Wait()
		return time.Since(start), nil
	}
}

func (b *bench) onNilPool(s sampler) peer {
	return peer{"a nil pool", true, b.newTimer(s).result}
}

// cpuOfACall also shows what two cores cost each other in the caches and memory, with no pool between them.
func cpuOfACall(b *bench, prepare func(*bench, int) pooled, workers int) {
	call := prepare(b, 1)
	b.subject = b.newTimer(cpuTime(together(call(b.newPool(workers)))))
	b.against(1/1.15, b.onNilPool(cpuTime(together(call(nil)))))
	halves := cpuTime(together(prepare(b, 2)(nil), prepare(b, 2)(nil)))
	b.against(noTarget, peer{"two halves that never wait", true, b.newTimer(halves).result})
	b.markOtherWork()
}

func manyCallers(b *bench, call pooled, workers int) {
	eight := func(p *nn.Pool) sampler {
		callers := make([]func(), 8)
		for i := range callers {
			callers[i] = call(p)
		}
		return together(callers...)
	}
	b.subject = b.newTimer(eight(b.newPool(workers)))
	b.against(0.9, b.onNilPool(eight(nil)))
}

// smallBesideLong takes the mean of calls a millisecond apart.
func smallBesideLong(workers int) func(*bench) {
	return func(b *bench) {
		p := b.newPool(workers)
		small, long := pooledLinear(quant.Q4_0, 8, 768, 2048)(b, 1)(p), pooledLinear(quant.F32, 768, 4096, 4096)(b, 1)(p)
		spaced := func(calls int) (total time.Duration, _ error) {
			for range calls {
				time.Sleep(time.Millisecond)
				start := time.Now()
				small()
				total += time.Since(start)
			}
			return total, nil
		}
		b.subject = b.newTimer(func(calls int) (time.Duration, error) {
			var running sync.WaitGroup
			var done atomic.Bool
			running.Go(func() {
				for calls > 0 && !done.Load() {
					long()
				}
			})
			defer running.Wait()
			defer done.Store(true)
			return spaced(calls)
		})
		b.against(1./3, peer{"its time alone", true, b.newTimer(spaced).result})
		for _, t := range b.timers {
			t.calls = 20
		}
		b.against(noTarget, b.ourselves("alone and with no pause", small))
	}
}

func seldomCalls(rows, workers int) func(*bench) {
	return func(b *bench) {
		call := pooledLinear(quant.F32, rows, 768, 768)(b, 1)
		spaced := func(call func()) sampler {
			one := cpuTime(together(func() {
				call()
				time.Sleep(2 * time.Millisecond)
			}))
			return func(series int) (time.Duration, error) { return one(300 * series) }
		}
		b.subject = b.newTimer(spaced(call(b.newPool(workers))))
		b.against(0.5, b.onNilPool(spaced(call(nil))))
		for _, t := range b.timers {
			t.calls = 1
		}
	}
}

// oneJob calls the engine, since nn has no function for several products.
func oneJob(f quant.Format, rows, workers int) func(*bench) {
	return func(b *bench) {
		const count, in, out = 64, 768, 2048
		p, stored := b.newPool(workers), storedWeights(b, f, count*out, in)
		x, dst := matrix(input[float32](b, "x", count*rows, in), in), zeros[float32](b, "dst", count*rows, out)
		products := make([]engine.Linear, count)
		for i := range products {
			l := &products[i]
			l.W = packPart(stored, i*out, out)
			l.Dst = hilo.Matrix[float32]{Rows: rows, Cols: out, Stride: out, Data: dst[i*rows*out:]}
			l.A = hilo.Matrix[float32]{Rows: x.Rows, Cols: in, Stride: in, Data: x.Data}
			for row := range rows {
				l.Picks = append(l.Picks, uint32(row*count+i))
			}
		}
		b.hilo(func() { engine.ComputeAll((*pool.Pool)(p), products) })
		whole, first, wide := nn.PackQuantized(stored), x.Slice(0, rows, 0, in), matrix(dst, count*out)
		b.against(0.9, b.ourselves("one product", func() { nn.Linear(p, wide, first, whole, nn.LinearOptions{}) }))
	}
}

func packPart(m quant.Matrix, first, rows int) *engine.Packed {
	rowBytes := len(m.Data) / m.Rows
	m.Rows, m.Data = rows, m.Data[first*rowBytes:][:rows*rowBytes]
	if m.Format != quant.F32 {
		return new(engine.PackQuantized(nil, engine.Stack{rows}, []quant.Matrix{m}))
	}
	read := func(dst []float32, _, row, k int) { copy(dst, hilo.View[float32](m.Row(row))[k:]) }
	return new(engine.PackFloats(nil, engine.Stack{rows}, m.Cols, read))
}
