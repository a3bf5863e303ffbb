package main

import (
	"fmt"
	"math"
	"sync"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{12, "cliffs", "Unfriendly inputs", cliffWorks}) }

// An unfriendly input may take this many times as long as an ordinary one, or as plain Go.
const ordinaryLimit, specialLimit, plainGoLimit = 1.5, 3, 2

func cliffWorks(add addWork) {
	for _, m := range []metric{dot, cosine} {
		for _, n := range []int{96, 100, 127} {
			add(fmt.Sprint(m, " float32 ", n, " against 128"), func(b *bench) {
				x, y := input[float32](b, "x", 128), input[float32](b, "y", 128)
				b.hilo(metricCall(m, x[:n], y[:n]))
				b.against(1/1.2, b.ourselves("128 elements", metricCall(m, x, y)))
			})
		}
	}
	nan := float32(math.NaN())
	zero, oneNaN := func(x []float32) { clear(x) }, func(x []float32) { x[len(x)/3] = nan }
	for _, c := range []struct {
		name  string
		limit float64
		spoil func(x []float32)
		call  func(dst, x []float32)
	}{
		{"Norm of zeros", specialLimit, zero, func(_, x []float32) { sinkFloat = nn.Norm(x) }},
		{"Cosine of zeros", specialLimit, zero, func(dst, x []float32) { sinkFloat = nn.Cosine(x, dst) }},
		{"Normalize of zeros", specialLimit, zero, nn.Normalize},
		{"Norm with a NaN", specialLimit, oneNaN, func(_, x []float32) { sinkFloat = nn.Norm(x) }},
		{"Cosine with a NaN", specialLimit, oneNaN, func(dst, x []float32) { sinkFloat = nn.Cosine(x, dst) }},
		{"RMSNorm with a NaN", specialLimit, oneNaN, func(dst, x []float32) { nn.RMSNorm(dst, x, nil, 1e-5) }},
		{"LayerNorm with a NaN", specialLimit, oneNaN, func(dst, x []float32) { nn.LayerNorm(dst, x, nil, nil, 1e-5) }},
		{"FMaxScalar with half NaN", specialLimit, every(2, nan), func(dst, x []float32) { hilo.FMaxScalar(dst, x, 0) }},
		{"Softmax with half -Inf", ordinaryLimit, every(2, float32(math.Inf(-1))), nn.Softmax},
		{"Softmax at temperature 0.1", ordinaryLimit, times(10), nn.Softmax},
		{"LogSoftmax with half -Inf", ordinaryLimit, every(2, float32(math.Inf(-1))), nn.LogSoftmax},
	} {
		add(c.name, func(b *bench) {
			dst, x, plain := input[float32](b, "dst", elements), uniform[float32](b, "x", -6, 6, elements), uniform[float32](b, "plain", -6, 6, elements)
			c.spoil(x)
			b.hilo(func() { c.call(dst, x) })
			b.against(1/c.limit, b.ourselves("ordinary values", func() { c.call(dst, plain) }))
		})
	}
	add("RowCosine with a zero query", func(b *bench) {
		dst, m := zeros[float32](b, "dst", 256), matrix(input[float32](b, "m", 256, 384), 384)
		x, plain := zeros[float32](b, "x", 384), input[float32](b, "plain", 384)
		b.hilo(func() { nn.RowCosine(nil, dst, m, x) })
		b.against(1./specialLimit, b.ourselves("ordinary values", func() { nn.RowCosine(nil, dst, m, plain) }))
	})
	add("Attention with peaked scores", peakedAttention)
	add("MatMulT with an inner size of 15", func(b *bench) {
		const n = 256
		dst, x, w := zeros[float32](b, "dst", 4, n), input[float32](b, "x", 4, 16), input[float32](b, "w", n, 16)
		b.hilo(func() { nn.MatMulT(nil, matrix(dst, n), matrix(x[:4*15], 15), matrix(w[:n*15], 15)) })
		b.against(1/ordinaryLimit, b.ourselves("an inner size of 16", func() { nn.MatMulT(nil, matrix(dst, n), matrix(x, 16), matrix(w, 16)) }))
	})
	add("RowSquaredDistance 256 x 4", tinyRows)
	add("MatMul 4 x 4", tinyProduct)
	add("small Linear calls on two goroutines", concurrentLinear)
}

func every(step int, value float32) func([]float32) {
	return func(x []float32) {
		for i := 0; i < len(x); i += step {
			x[i] = value
		}
	}
}

func times(factor float32) func([]float32) {
	return func(x []float32) {
		for i := range x {
			x[i] *= factor
		}
	}
}

func plainDot(x, y []float32) (sum float32) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func peakedAttention(b *bench) {
	const tokens, width = 512, 2 * headDim
	m := func(name string) hilo.Matrix[float32] { return matrix(input[float32](b, name, tokens, width), width) }
	dst, q, k, v := m("dst"), m("q"), m("k"), m("v")
	call := func(scale float32) func() {
		return func() { nn.Attention(nil, dst, q, k, v, nn.AttentionOptions{Heads: 2, Scale: scale}) }
	}
	b.hilo(call(10))
	b.against(1/ordinaryLimit, b.ourselves("ordinary values", call(0)))
}

func tinyRows(b *bench) {
	dst, m, x := zeros[float32](b, "dst", 256), input[float32](b, "m", 256, 4), input[float32](b, "x", 4)
	b.hilo(func() { nn.RowSquaredDistance(nil, dst, matrix(m, len(x)), x) })
	b.against(1./plainGoLimit, b.goPeer("plain Go", func() {
		for i := range dst {
			var sum float32
			for j, v := range m[i*len(x):][:len(x)] {
				sum += (v - x[j]) * (v - x[j])
			}
			dst[i] = sum
		}
	}))
}

func tinyProduct(b *bench) {
	p := newProduct(b, 4)
	dst, x, y := matrix(p.dst, p.n), matrix(p.x, p.n), matrix(p.y, p.n)
	b.hilo(func() { nn.MatMul(nil, dst, x, y) })
	b.against(1./plainGoLimit, b.goPeer("plain Go", func() {
		for i := range p.n {
			for j := range p.n {
				var sum float32
				for k := range p.n {
					sum += p.x[i*p.n+k] * p.y[k*p.n+j]
				}
				p.dst[i*p.n+j] = sum
			}
		}
	}))
}

// concurrentLinear gives each of two goroutines the calls that one makes alone.
func concurrentLinear(b *bench) {
	const calls = 20000
	w := nn.Pack(matrix(input[float32](b, "w", 32, 32), 32))
	repeated := func(call func()) func() {
		return func() {
			for range calls {
				call()
			}
		}
	}
	first, second := repeated(linearCall(b, "", 1, w)), repeated(linearCall(b, "2", 1, w))
	b.twoCores = true
	b.hilo(func() {
		var other sync.WaitGroup
		other.Go(second)
		first()
		other.Wait()
	})
	b.against(1/ordinaryLimit, b.ourselves("half the calls on one", first))
}
