package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/i8"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{9, "ann", "Search: compressed vectors", annWorks}) }

func annWorks(add addWork) {
	for _, n := range []int{100, 128, 768, 1536} {
		add(fmt.Sprint("Dot int8 ", n), func(b *bench) { onBytes[int8](b, dot, n) })
		add(fmt.Sprint("Dot uint8 ", n), func(b *bench) { onBytes[uint8](b, dot, n) })
		add(fmt.Sprint("SquaredDistance int8 ", n), func(b *bench) { onBytes[int8](b, squaredDistance, n) })
		add(fmt.Sprint("SquaredDistance uint8 ", n), func(b *bench) { onBytes[uint8](b, squaredDistance, n) })
	}
	add("Hamming 768 bits", hamming(768))
	add("Hamming 4096 bits", hamming(4096))
	add("RowHamming 2000 x 768 bits", rowHamming)
	add("RowBitPlaneDot 2000 x 768 bits, 4 planes", rowBitPlaneDot)
	add("RowHamming and BottomK 10 of 10000 x 768 bits", searchBits)
	add("RowDot int8, 256 MB of 768", scanFromMemory(0.9, 768, ann.RowDot[int8, int8]))
	add("RowSquaredDistance uint8, 256 MB of 768", scanFromMemory(0.9, 768, ann.RowSquaredDistance[uint8]))
	add("RowHamming, 256 MB of 768 bits", scanFromMemory(0.85, 12, ann.RowHamming))
	add("RowLookupSum and BottomK 10 of 20000 x 96", searchProductCodes)
	add("Nearest 10000 x 128 of 1024", nearest(128, 1024))
	add("Nearest 10000 x 4 of 256", nearest(4, 256))
	add("DotEach 32 rows of 768 in 1 GB", dotEach)
	add("Hadamard 1024", hadamard)
	add("Quantize 768", quantizeVector)
	add("SignBits 768", signBits)
}

// noise returns a new buffer of seeded random bits.
func noise[T int8 | uint8 | uint64](b *bench, name string, shape ...int) []T {
	s := zeros[T](b, name, shape...)
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(len(b.buffers)))
	rand.NewChaCha8(seed).Read(hilo.View[byte](s))
	return s
}

// faiss has its call's overhead counted, since an index of one element makes no sense.
func (b *bench) faiss(lines ...string) peer {
	return peer{name: "Faiss", nanoseconds: b.newTimer(b.pythonSampler("faiss", strings.Join(lines, "\n"), false)).result}
}

func onBytes[B ann.Byte](b *bench, m metric, n int) {
	x, y := noise[B](b, "x", n), noise[B](b, "y", n)
	if m == dot && n == 768 && typeName[B]() == "int8" {
		b.headline = "Dot product of 768 int8"
	}
	b.hilo(bytesCall(m, x, y))
	b.against(1, m.numkong(b))
	switch x := any(x).(type) {
	case []int8:
		if y := hilo.View[int8](y); m == dot {
			b.against(1, b.tphakala(func() { sinkInt = int(i8.DotProduct(x, y)) }))
		}
	case []uint8:
		target := 1.0
		if tier.Active.Has(tier.AVX512VNNI) && n >= 768 {
			target = 2
		}
		b.against(target, b.weaviateOnBytes(m, x, hilo.View[uint8](y))...)
	}
}

// bytesCall names the types, as a user's code does. A generic closure would pay for its dictionary.
func bytesCall[B ann.Byte](m metric, x, y []B) func() {
	sx, sy, ux, uy := hilo.View[int8](x), hilo.View[int8](y), hilo.View[uint8](x), hilo.View[uint8](y)
	return map[string]func(){
		"Dot int8":              func() { sinkInt = int(ann.Dot(sx, sy)) },
		"Dot uint8":             func() { sinkInt = int(ann.Dot(ux, uy)) },
		"SquaredDistance int8":  func() { sinkInt = int(ann.SquaredDistance(sx, sy)) },
		"SquaredDistance uint8": func() { sinkInt = int(ann.SquaredDistance(ux, uy)) },
	}[string(m)+" "+typeName[B]()]
}

const bitLoop = "a loop of OnesCount64"

func plainHamming(x, y []uint64) (count int) {
	y = y[:len(x)]
	for i, word := range x {
		count += bits.OnesCount64(word ^ y[i])
	}
	return count
}

func hamming(n int) func(*bench) {
	return func(b *bench) {
		x, y := hilo.View[uint64](noise[uint8](b, "x", n/8)), hilo.View[uint64](noise[uint8](b, "y", n/8))
		b.hilo(func() { sinkInt = ann.Hamming(x, y) })
		b.against(1, b.numkong("hamming", "x, y, 'uint1'"), b.goPeer(bitLoop, func() { sinkInt = plainHamming(x, y) }))
		b.against(1, b.weaviateOnBits(x, y)...)
	}
}

const words, rowsInCache = 768 / 64, 2000

func overBitLoop() float64 {
	if tier.Active.Has(tier.AVX512Count) {
		return 2.5
	}
	return 1.2
}

func rowHamming(b *bench) {
	dst, m, x := zeros[int32](b, "dst", rowsInCache), noise[uint64](b, "m", rowsInCache, words), noise[uint64](b, "x", words)
	b.hilo(func() { ann.RowHamming(nil, dst, matrix(m, words), x) })
	b.against(overBitLoop(), b.goPeer(bitLoop, func() {
		for i := range dst {
			dst[i] = int32(plainHamming(x, m[i*len(x):]))
		}
	}))
}

func rowBitPlaneDot(b *bench) {
	const planes = 4
	dst, m, x := zeros[int32](b, "dst", rowsInCache), noise[uint64](b, "m", rowsInCache, words), noise[uint64](b, "x", planes, words)
	b.hilo(func() { ann.RowBitPlaneDot(nil, dst, matrix(m, words), matrix(x, words)) })
	b.against(overBitLoop(), b.goPeer(bitLoop, func() {
		n := len(x) / planes
		p0, p1, p2, p3 := x[:n], x[n:][:n], x[2*n:][:n], x[3*n:][:n]
		for i := range dst {
			sum := 0
			for j, w := range m[i*n:][:n] {
				sum += bits.OnesCount64(w&p0[j]) + bits.OnesCount64(w&p1[j])<<1 + bits.OnesCount64(w&p2[j])<<2 + bits.OnesCount64(w&p3[j])<<3
			}
			dst[i] = int32(sum)
		}
	}))
}

func searchBits(b *bench) {
	const rows = 10_000
	b.headline = "Nearest 10 of 10,000 vectors of 768 bits"
	m, x := hilo.View[uint64](noise[uint8](b, "m", rows, 8*words)), hilo.View[uint64](noise[uint8](b, "x", 1, 8*words))
	distances, best := make([]int32, rows), make([]int, 10)
	b.hilo(func() {
		ann.RowHamming(nil, distances, matrix(m, words), x)
		ann.BottomK(best, distances)
	})
	const index = "index = faiss.IndexBinaryFlat(768)\nindex.add(m)"
	b.against(1, fastest(b.faiss(index, "index.search(x, 10)"), b.faiss(index, "index.use_heap = False", "index.search(x, 10)")))
}

func scanFromMemory[T int8 | uint8 | uint64](target float64, cols int, scan func(*nn.Pool, []int32, hilo.Matrix[T], []T)) func(*bench) {
	return func(b *bench) {
		x := noise[T](b, "x", cols)
		rows := 256 << 20 / len(hilo.View[byte](x)) &^ 127
		dst, m := zeros[int32](b, "dst", rows), noise[T](b, "m", rows, cols)
		b.hilo(func() { scan(nil, dst, matrix(m, cols), x) })
		b.against(target, b.readBandwidth(m, len(hilo.View[byte](m))))
	}
}

// searchProductCodes leaves Faiss to build its table too, which is a fiftieth of its work.
func searchProductCodes(b *bench) {
	const rows, parts, entries = 20_000, 96, 256
	dst, codes, table := zeros[float32](b, "dst", rows), noise[uint8](b, "codes", rows, parts), uniform[float32](b, "table", 0, 1, parts, entries)
	input[float32](b, "x", 1, parts)
	best := make([]int, 10)
	b.hilo(func() {
		ann.RowLookupSum(nil, dst, matrix(codes, parts), matrix(table, entries))
		nn.BottomK(best, dst)
	})
	b.against(1, b.faiss("index = faiss.IndexPQ(96, 96, 8)", "faiss.copy_array_to_vector(table.ravel(), index.pq.centroids)",
		"index.is_trained = True", "index.add_sa_codes(codes)", "index.search(x, 10)"))
	b.against(1.3, b.goPeer("plain Go", func() {
		for i := range dst {
			var sum float32
			for j, code := range codes[i*parts:][:parts] {
				sum += table[j*entries+int(code)]
			}
			dst[i] = sum
		}
	}))
}

func nearest(dims, count int) func(*bench) {
	return func(b *bench) {
		const points = 10_000
		dst, x, centroids := zeros[float32](b, "dst", points, 1), input[float32](b, "x", points, dims), input[float32](b, "centroids", count, dims)
		index := make([]int32, points)
		b.hilo(func() { ann.Nearest(nil, index, dst, matrix(x, dims), matrix(centroids, dims)) })
		b.against(1, b.faiss("faiss.cvar.distance_compute_blas_threshold = 0",
			"index = faiss.IndexFlatL2(x.shape[1])", "index.add(centroids)", "found = numpy.empty(dst.shape, 'int64')", "index.search(x, 1, D=dst, I=found)"))
	}
}

func dotEach(b *bench) {
	const cols, picks = 768, 32
	const rows = 1 << 30 / 4 / cols
	m, x, scores := input[float32](b, "m", rows, cols), input[float32](b, "x", cols), make([]float32, picks)
	random, chosen := rand.New(rand.NewPCG(1, 2)), make([][]float32, picks)
	next := func() [][]float32 {
		for i := range chosen {
			chosen[i] = m[random.IntN(rows)*cols:][:cols]
		}
		return chosen
	}
	b.hilo(func() { nn.DotEach(scores, next(), x) })
	b.against(1.4, b.ourselves("a loop of Dot", func() {
		for i, row := range next() {
			scores[i] = nn.Dot(row, x)
		}
	}))
	b.against(1, b.tphakala(func() { f32.DotProductBatch(scores, next(), x) }))
}

func hadamard(b *bench) {
	dst, x := zeros[float32](b, "dst", 1024), input[float32](b, "x", 1024)
	b.hilo(func() { ann.Hadamard(dst, x) })
	b.against(5, b.goPeer("plain Go", func() {
		for i, v := range x {
			dst[i] = v / 32
		}
		for half := 1; half < len(dst); half *= 2 {
			for i := 0; i < len(dst); i += 2 * half {
				for j := i; j < i+half; j++ {
					dst[j], dst[j+half] = dst[j]+dst[j+half], dst[j]-dst[j+half]
				}
			}
		}
	}))
}

func quantizeVector(b *bench) {
	dst, x := zeros[int8](b, "dst", 768), input[float32](b, "x", 768)
	step, offset := x[0]/100, x[1]/100
	b.hilo(func() { ann.Quantize(dst, x, step, offset) })
	b.against(5, b.goPeer("plain Go", func() {
		for i, v := range x {
			dst[i] = int8(min(max(int32(math.RoundToEven(float64((v-offset)/step))), -128), 127))
		}
	}))
}

func signBits(b *bench) {
	dst, x := zeros[uint64](b, "dst", words), input[float32](b, "x", 64*words)
	b.hilo(func() { ann.SignBits(dst, x) })
	b.against(5, b.goPeer("plain Go", func() {
		for i := range dst {
			var word uint64
			for j, v := range x[64*i:][:64] {
				if v > 0 {
					word |= 1 << j
				}
			}
			dst[i] = word
		}
	}))
}
