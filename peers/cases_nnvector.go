package main

import (
	"fmt"
	"math"

	"github.com/tphakala/simd/f16"
	"github.com/tphakala/simd/f32"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{4, "nnvector", "Inference: vectors", nnVectorWorks}) }

func nnVectorWorks(add addWork) {
	for _, m := range []metric{dot, cosine, squaredDistance} {
		for _, n := range []int{96, 100} {
			add(fmt.Sprint(m, " float32 ", n), func(b *bench) { m.onFloat32(b, n) })
		}
		for _, n := range []int{384, 768, 1536, 4096} {
			add(fmt.Sprint(m, " float32 ", n), func(b *bench) { m.onFloat32(b, n) })
			add(fmt.Sprint(m, " Float16 ", n), func(b *bench) { m.onFloat16(b, n) })
			add(fmt.Sprint(m, " BFloat16 ", n), func(b *bench) { onHalves[hilo.BFloat16](b, m, n) })
		}
	}
	add("RowSoftmax 512 x 128", rowSoftmax(512, 128, ""))
	add("RowSoftmax 16 x 4096", rowSoftmax(16, 4096, "Softmax, rows of 4096"))
	add("Softmax 50000", func(b *bench) {
		dst, x := softmaxPeers(b, 1, vocabulary)
		b.hilo(func() { nn.Softmax(dst, x) })
	})
	for _, l := range layers {
		add(l.name+" 85 x 768", l.onRows(85, 768))
		add(l.name+" 16 x 4096", l.onRows(16, 4096))
	}
	add("TopK 40 of 50000", topK)
}

const vocabulary = 50000

type metric string

const (
	dot             metric = "Dot"
	cosine          metric = "Cosine"
	squaredDistance metric = "SquaredDistance"
)

// metricCall is hilo's metric of x and y.
func metricCall[W nn.Weight](m metric, x, y []W) func() {
	return map[metric]func(){
		dot:             func() { sinkFloat = nn.Dot(x, y) },
		cosine:          func() { sinkFloat = nn.Cosine(x, y) },
		squaredDistance: func() { sinkFloat = nn.SquaredDistance(x, y) },
	}[m]
}

// cosineByDots is for libraries that have no cosine.
func cosineByDots[T any](dot func(x, y []T) float32, x, y []T) func() {
	return func() { sinkFloat = dot(x, y) / float32(math.Sqrt(float64(dot(x, x)*dot(y, y)))) }
}

func (m metric) numkong(b *bench) peer {
	return b.numkong(map[metric]string{dot: "dot", cosine: "angular", squaredDistance: "sqeuclidean"}[m], "x, y")
}

// numkong runs a batch in its own loop, since one call is far shorter than Python's overhead.
func (b *bench) numkong(function, arguments string) peer {
	const rows = 4096
	code := fmt.Sprintf("x, y = repeated(x, %d), repeated(y, %[1]d)\nout = numkong.%s(%s)\nnumkong.%[2]s(%[3]s, out=out)", rows, function, arguments)
	batch := b.newTimer(b.pythonSampler("numkong", code, false))
	return peer{name: "numkong", nanoseconds: func() (float64, error) { return batch.best / rows, batch.err }}
}

func (m metric) onFloat32(b *bench, n int) {
	x, y := input[float32](b, "x", n), input[float32](b, "y", n)
	b.hilo(map[metric]func(){ // In metricCall's closures the calls are not inlined, as they are in a user's code.
		dot:             func() { sinkFloat = nn.Dot(x, y) },
		cosine:          func() { sinkFloat = nn.Cosine(x, y) },
		squaredDistance: func() { sinkFloat = nn.SquaredDistance(x, y) },
	}[m])
	var blas gonum.Implementation
	switch m {
	case dot:
		b.against(0.95,
			b.vek(func() { sinkFloat = vek32.Dot(x, y) }),
			b.tphakala(func() { sinkFloat = f32.DotProduct(x, y) }),
			b.goPeer("gonum", func() { sinkFloat = blas.Sdot(n, x, 1, y, 1) }),
			b.openBLAS("dot", x, y, n))
	case cosine:
		if n == 768 {
			b.headline = "Cosine of 768 float32"
		}
		b.against(0.95,
			b.vek(func() { sinkFloat = vek32.CosineSimilarity(x, y) }),
			b.tphakala(cosineByDots(f32.DotProduct, x, y)),
			b.goPeer("gonum", cosineByDots(func(x, y []float32) float32 { return blas.Sdot(n, x, 1, y, 1) }, x, y)),
			b.openBLAS("cosine", x, y, n))
	case squaredDistance:
		b.against(1,
			b.vek(func() { sinkFloat = vek32.Distance(x, y) }),
			b.tphakala(func() { sinkFloat = f32.EuclideanDistance(x, y) }))
	}
	b.against(1, m.numkong(b))
}

func onHalves[H hilo.Half](b *bench, m metric, n int) (x, y []H) {
	x, y = input[H](b, "x", n), input[H](b, "y", n)
	b.hilo(metricCall(m, x, y))
	b.against(1, m.numkong(b))
	return x, y
}

func (m metric) onFloat16(b *bench, n int) {
	if m == dot && n == 768 {
		b.headline = "Dot product of 768 float16"
	}
	halfX, halfY := onHalves[hilo.Float16](b, m, n)
	x, y := hilo.View[uint16](halfX), hilo.View[uint16](halfY)
	b.against(onX86(20), b.tphakala(map[metric]func(){
		dot:             func() { sinkFloat = f16.DotProductF32(x, y) },
		cosine:          cosineByDots(f16.DotProductF32, x, y),
		squaredDistance: func() { sinkFloat = f16.EuclideanDistance(x, y) },
	}[m]))
}

func activations(b *bench, rows, cols int) (dst, x []float32) {
	return zeros[float32](b, "dst", rows, cols), uniform[float32](b, "x", -5, 5, rows, cols)
}

func softmaxPeers(b *bench, rows, cols int) (dst, x []float32) {
	dst, x = activations(b, rows, cols)
	b.against(1.5, b.torch("torch.softmax(x, -1, out=dst)"))
	b.against(1, b.python("onnxruntime", "run = onnx_call('Softmax', dst, x)", "run()"))
	return dst, x
}

func rowSoftmax(rows, cols int, headline string) func(*bench) {
	return func(b *bench) {
		b.headline = headline
		dst, x := softmaxPeers(b, rows, cols)
		b.hilo(func() { nn.RowSoftmax(matrix(dst, cols), matrix(x, cols)) })
	}
}

// A layer is something that hilo does to one row, and torch to a batch.
type layer struct {
	name  string
	call  func(dst, x, gain, bias []float32)
	torch string
}

var layers = []layer{
	{"RMSNorm", func(dst, x, gain, _ []float32) { nn.RMSNorm(dst, x, gain, 1e-5) }, "torch.rms_norm(x, gain.shape, gain, 1e-5)"},
	{"LayerNorm", func(dst, x, gain, bias []float32) { nn.LayerNorm(dst, x, gain, bias, 1e-5) }, "torch.layer_norm(x, gain.shape, gain, bias, 1e-5)"},
	{"SiLU", func(dst, x, _, _ []float32) { nn.SiLU(dst, x) }, "torch.ops.aten.silu.out(x, out=dst)"},
	{"GELU", func(dst, x, _, _ []float32) { nn.GELU(dst, x) }, "F.gelu(x, out=dst)"},
}

func (l layer) onRows(rows, cols int) func(*bench) {
	return func(b *bench) {
		if l.name == "LayerNorm" && cols == 768 {
			b.headline = "LayerNorm, rows of 768"
		}
		dst, x := activations(b, rows, cols)
		gain, bias := input[float32](b, "gain", cols), input[float32](b, "bias", cols)
		b.hilo(func() {
			for i := 0; i < len(x); i += cols {
				l.call(dst[i:i+cols], x[i:i+cols], gain, bias)
			}
		})
		b.against(1.5, b.torch(l.torch))
	}
}

func topK(b *bench) {
	x, indices := input[float32](b, "x", vocabulary), make([]int, 40)
	b.hilo(func() { sinkInt = nn.TopK(indices, x) })
	b.against(3, b.torch("k = min(40, len(x))", "out = tuple(torch.topk(x, k))", "torch.topk(x, k, out=out)"))
	b.against(0.333, b.ourselves("one ReduceFMax", func() { sinkFloat = hilo.ReduceFMax(x) }))
}
