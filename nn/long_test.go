package nn_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// sumBound is the promise for every sum, relative to its terms' magnitudes. Equal terms drift the most.
const sumBound = 2e-5

func TestLongSumsDoNotDrift(t *testing.T) {
	n := 1<<21/kt.Stride(16) + 77
	x, ones, dst := slices.Repeat([]float32{0.1}, n), slices.Repeat([]float32{1}, n), make([]float32, n)
	tenth, count := float64(x[0]), float64(n)
	kt.SameOnEveryTier(t, "long sums", func() (all []float32) {
		expect := func(what string, got float32, want float64) {
			t.Helper()
			near(t, what, got, want, sumBound, 0)
			all = append(all, got)
		}
		expect("Sum", nn.Sum(x), count*tenth)
		expect("Dot", nn.Dot(x, x), count*tenth*tenth)
		expect("SquaredDistance", nn.SquaredDistance(x, ones), count*(1-tenth)*(1-tenth))
		expect("L1Distance", nn.L1Distance(x, ones), count*(1-tenth))
		expect("Norm", nn.Norm(x), math.Sqrt(count)*tenth)
		expect("Cosine", nn.Cosine(x, ones), 1)
		nn.MatVec(nil, dst[:1], oneRow(x), ones)
		expect("MatVec", dst[0], count*tenth)
		nn.RMSNorm(dst, x, nil, 0)
		expect("RMSNorm", dst[0], 1)
		for i := range dst {
			dst[i] = []float32{0.1, -0.1}[i%2]
		}
		nn.LayerNorm(dst[1:], dst[1:], nil, nil, 0)
		expect("LayerNorm", dst[2], 1)
		nn.Softmax(dst, x)
		expect("Softmax", dst[0], 1/count)
		nn.ColSum(dst[:3], nn.Matrix[float32]{Rows: n / 3, Cols: 3, Data: x})
		expect("ColSum", dst[2], float64(n/3)*tenth)
		nn.CumSum(dst, x)
		expect("CumSum", dst[n-1], count*tenth)
		return all
	})
}

func TestCumSumNeverDecreases(t *testing.T) {
	x := applied(nn.Softmax, kt.Ordinary[float32](kt.Random(), 5000)...)
	sums := applied(nn.CumSum, x...)
	var plain float32
	for _, v := range x[:256] {
		plain += v
	}
	if !slices.IsSorted(sums) || sums[255] != plain {
		t.Errorf("the sums decrease, or the 256th is %v and not %v", sums[255], plain)
	}
}

func TestAttentionOverManyKeys(t *testing.T) {
	keys := 1<<18/kt.Stride(16) + 5
	k, v, q := zeros(keys, 2), zeros(keys, 2), oneRow([]float32{1, 0})
	for _, slope := range []float32{0, 0x1p-16, -0x1p-16} { // A rising maximum rescales the sums again and again.
		for i := range keys {
			k.Row(i)[0], v.Row(i)[0], v.Row(i)[1] = slope*float32(i), 0.1, float32(i%1000+i/1000)
		}
		o := nn.AttentionOptions{Heads: 1, Scale: 1}
		got := kt.SameOnEveryTier(t, "Attention", func() []float32 {
			return result(2, func(dst []float32) { nn.Attention(nil, oneRow(dst), q, k, v, o) })
		})
		shape := attentionShape{queries: 1, keys: keys, heads: 1, kvHeads: 1, dim: 2, valueDim: 2, scale: 1}
		for i, want := range (attentionCase[float32]{shape, q, k, v, o}).definition()[:2] {
			near(t, "Attention", got[i], want, sumBound, 0)
		}
	}
}

func TestAttentionOnAWideHead(t *testing.T) {
	dim := 1<<17/kt.Stride(7) + 3
	q, k := oneRow(slices.Repeat([]float32{0.1}, dim)), zeros(2, dim)
	copy(k.Row(0), q.Data)
	k.Row(1)[0] = float32(dim) / 10 // The two scores are equal.
	o := nn.AttentionOptions{Heads: 1, Scale: 100 / float32(dim)}
	got := kt.SameOnEveryTier(t, "Attention", func() []float32 {
		return result(dim, func(dst []float32) { nn.Attention(nil, oneRow(dst), q, k, k, o) })
	})
	near(t, "the last element", got[dim-1], 0.05, sumBound, 0)
}

func TestLargeScratchIsReleased(t *testing.T) {
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	if testing.Short() {
		t.Skip("takes half a gigabyte")
	}
	const dim = 1 << 18
	dst, q, k, pool := zeros(1, 2*dim), zeros(1, 2*dim), nn.Matrix[hilo.Float16]{Rows: 1, Cols: 2 * dim, Data: make([]hilo.Float16, 2*dim)}, newPool(t, 2)
	before := heap()
	nn.Attention(pool, dst, q, k, k, nn.AttentionOptions{Heads: 2})
	if after := heap(); after > before+1<<20 {
		t.Errorf("%d MiB are still held", (after-before)>>20)
	}
	runtime.KeepAlive([]any{dst, q, k})
}
