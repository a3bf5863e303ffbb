package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{5, "nnmatrix", "Inference: matrices", nnMatrixWorks}) }

func nnMatrixWorks(add addWork) {
	add("MatMul 512 cubed", matMul(512, ""))
	add("MatMul 1024 cubed", matMul(1024, "Matrix product, 1024 cubed"))
	add("MatMul 1024 cubed, two workers", matMulScaling)
	for _, w := range []struct{ in, out int }{{576, 1536}, {768, 3072}} {
		for _, r := range []struct {
			rows   int
			target float64
		}{{1, 1}, {8, 1.15}, {32, 1.15}, {256, 1}} {
			add(fmt.Sprintf("Linear %d by %d x %d", r.rows, w.in, w.out), linear(r.rows, w.in, w.out, r.target))
		}
	}
	add("MatVec Float16 8192 x 4096", streamWeights(0.85, matVec[hilo.Float16]))
	add("MatVec BFloat16 8192 x 4096", streamWeights(0.85, matVec[hilo.BFloat16]))
	add("Linear one row, Float16 8192 x 4096", streamWeights(0.9, oneRowLinear[hilo.Float16]))
	add("Linear one row, BFloat16 8192 x 4096", streamWeights(0.9, oneRowLinear[hilo.BFloat16]))
	add("DotAt 32 rows of 384 Float16 in 1 GB", dotAt)
	add("GC wait in MatMul 1024 cubed", func(b *bench) { b.gcWait(newProduct(b, 1024).on(nil)) })
	add("GC wait in MatVec 8192 x 4096", func(b *bench) {
		dst, w, x := streamBuffers[hilo.Float16](b)
		b.gcWait(matVec(dst, w, x))
	})
}

// A product is dst = x y on square matrices.
type product struct {
	n         int
	dst, x, y []float32
}

func newProduct(b *bench, n int) product {
	return product{n, zeros[float32](b, "dst", n, n), input[float32](b, "x", n, n), input[float32](b, "y", n, n)}
}

func (p product) on(pool *nn.Pool) func() {
	return func() { nn.MatMul(pool, matrix(p.dst, p.n), matrix(p.x, p.n), matrix(p.y, p.n)) }
}

func (p product) openBLAS(b *bench, threads int) peer {
	return b.openBLAS("gemm", p.dst, p.x, p.y, p.n, p.n, p.n, threads)
}

func matMul(n int, headline string) func(*bench) {
	return func(b *bench) {
		b.headline = headline
		b.countFlops(2 * float64(n*n*n))
		p := newProduct(b, n)
		b.hilo(p.on(nil))
		b.against(0.95, p.openBLAS(b, 1))
		b.against(0.85, yardstick("peak FMA", b.bare("peak_fma", n*n*n)))
		b.against(3,
			b.onOneThread("vek", func() { vek32.MatMul_Into(p.dst, p.x, p.y, n) }),
			b.onOneThread("gonum", func() {
				gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, p.x, n, p.y, n, 0, p.dst, n)
			}))
		b.against(noTarget, b.torch("torch.mm(x, y, out=dst)"))
	}
}

func matMulScaling(b *bench) {
	const n = 1024
	b.countFlops(2 * n * n * n)
	p, pool := newProduct(b, n), nn.NewPool(2)
	b.cleanups = append(b.cleanups, func() { pool.Close() })
	b.hilo(p.on(pool))
	alone, theirOne, theirTwo := b.ourselves("one worker", p.on(nil)), p.openBLAS(b, 1), p.openBLAS(b, 2)
	for _, t := range b.timers {
		t.calls = 4 // long enough for the system to move a waking thread to its own core
	}
	b.twoCores = true
	// The time that two workers would take if they gained what OpenBLAS's second thread does.
	b.against(1, peer{"OpenBLAS's scaling", true, func() (float64, error) {
		ours, _ := alone.nanoseconds()
		one, errOne := theirOne.nanoseconds()
		two, errTwo := theirTwo.nanoseconds()
		if err := cmp.Or(errOne, errTwo); err != nil {
			return 0, err
		}
		if one < 1.25*two {
			return 0, fmt.Errorf("no second core was free: OpenBLAS gained only %.2fx", one/two)
		}
		return ours * two / one, nil
	}})
	b.against(noTarget, alone, yardstick("OpenBLAS on two threads", theirTwo))
}

// linear lets the peers lay out the weights beforehand too, as Pack does for hilo.
func linear(rows, in, out int, target float64) func(*bench) {
	return func(b *bench) {
		if rows == 32 && in == 768 {
			b.headline = "Linear layer, 32 rows by 768 x 3072"
		}
		b.countFlops(2 * float64(rows*in*out))
		dst, x := zeros[float32](b, "dst", rows, out), input[float32](b, "x", rows, in)
		w, transposed := input[float32](b, "w", out, in), zeros[float32](b, "transposed", in, out)
		for i, v := range w {
			transposed[i%in*out+i/in] = v
		}
		packed := nn.Pack(matrix(w, in))
		b.hilo(func() { nn.Linear(nil, matrix(dst, out), matrix(x, in), packed, nn.LinearOptions{}) })
		openBLAS := fastest(
			b.openBLAS("gemm_transposed", dst, x, w, rows, out, in, 1),
			b.openBLAS("gemm", dst, x, transposed, rows, out, in, 1))
		if rows == 1 {
			openBLAS = fastest(openBLAS, b.openBLAS("gemv", dst, w, x, out, in))
		}
		b.against(target, openBLAS, fastest(
			b.torch("w = w.T", "torch.mm(x, w, out=dst)"),
			b.torch("torch.mm(x, transposed, out=dst)")))
		// What torch.compile does with frozen weights. These operators are private, hence no target.
		b.against(noTarget, peer{"torch prepacked", false, b.torch(
			"w = torch.ops.mkldnn._reorder_linear_weight(w, len(x))",
			"torch.ops.mkldnn._linear_pointwise(x, w, None, 'none', [], '')").nanoseconds})
	}
}

const streamRows, streamCols = 8192, 4096

func streamBuffers[H hilo.Half](b *bench) (dst []float32, w hilo.Matrix[H], x []float32) {
	return zeros[float32](b, "dst", streamRows), matrix(input[H](b, "w", streamRows, streamCols), streamCols), input[float32](b, "x", streamCols)
}

func matVec[H hilo.Half](dst []float32, w hilo.Matrix[H], x []float32) func() {
	return func() { nn.MatVec(nil, dst, w, x) }
}

func oneRowLinear[H hilo.Half](dst []float32, w hilo.Matrix[H], x []float32) func() {
	packed := nn.Pack(w)
	return func() { nn.Linear(nil, matrix(dst, len(dst)), matrix(x, len(x)), packed, nn.LinearOptions{}) }
}

// streamWeights is a product whose weights don't fit in the caches. OpenBLAS gets them as float32,
// so its rate counts half of the bytes that it reads.
func streamWeights[H hilo.Half](target float64, call func(dst []float32, w hilo.Matrix[H], x []float32) func()) func(*bench) {
	return func(b *bench) {
		dst, w, x := streamBuffers[H](b)
		wide := zeros[float32](b, "wide", streamRows, streamCols)
		hilo.Convert(wide, w.Data)
		b.hilo(call(dst, w, x))
		b.against(target, b.readBandwidth(w.Data, 2*len(w.Data)))
		b.against(1.4, b.openBLAS("gemv", dst, wide, x, streamRows, streamCols))
	}
}

func dotAt(b *bench) {
	const cols, rows, chosen = 384, 1 << 30 / (2 * 384), 32
	m, x := matrix(input[hilo.Float16](b, "m", rows, cols), cols), input[float32](b, "x", cols)
	scores := zeros[float32](b, "scores", chosen)
	// Every call takes the next rows of a long shuffle, so that none is still in a cache.
	order := make([]uint32, rows/chosen*chosen)
	for i, row := range rand.New(rand.NewPCG(1, 1)).Perm(len(order)) {
		order[i] = uint32(row)
	}
	at := 0
	next := func() []uint32 {
		at = (at + chosen) % len(order)
		return order[at : at+chosen]
	}
	b.hilo(func() { nn.DotAt(scores, m, next(), x) })
	b.against(1.5, b.ourselves("a loop of Dot", func() {
		for i, row := range next() {
			scores[i] = nn.Dot(m.Row(int(row)), x)
		}
	}))
}
