package nn_test

import (
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func pairRows[A, B nn.Weight]() []kt.Row {
	return []kt.Row{
		kt.Reduction2("nn.Dot", nn.Dot[A, B]), kt.Reduction2("nn.Cosine", nn.Cosine[A, B]),
		kt.Reduction2("nn.SquaredDistance", nn.SquaredDistance[A, B]), kt.Reduction2("nn.L1Distance", nn.L1Distance[A, B]),
	}
}

func sumRows[W nn.Weight]() []kt.Row {
	return slices.Concat(pairRows[W, float32](), pairRows[W, hilo.Float16](), pairRows[W, hilo.BFloat16](),
		[]kt.Row{kt.Reduction("nn.Sum", nn.Sum[W]), kt.Reduction("nn.Norm", nn.Norm[W])})
}

func TestSumKernels(t *testing.T) {
	kt.Run(t, slices.Concat(sumRows[float32](), sumRows[hilo.Float16](), sumRows[hilo.BFloat16]())...)
}

func TestLayerKernels(t *testing.T) {
	const eps = 1e-5
	kt.Run(t,
		kt.Unary("nn.Sigmoid", nn.Sigmoid), kt.Unary("nn.SiLU", nn.SiLU), kt.Binary("nn.SwiGLU", nn.SwiGLU),
		kt.Unary("nn.ReLU", nn.ReLU), kt.Unary("nn.GELU", nn.GELU), kt.Unary("nn.GELUTanh", nn.GELUTanh),
		kt.Unary("nn.Normalize", nn.Normalize), kt.Unary("nn.CumSum", nn.CumSum),
		kt.Unary("nn.Softmax", nn.Softmax), kt.Unary("nn.LogSoftmax", nn.LogSoftmax),
		kt.Unary("nn.SoftmaxScaled", func(dst, x []float32) { nn.SoftmaxScaled(dst, x, 7) }),
		kt.Unary("nn.RMSNorm", func(dst, x []float32) { nn.RMSNorm(dst, x, nil, eps) }),
		kt.Binary("nn.RMSNorm", func(dst, x, gain []float32) { nn.RMSNorm(dst, x, gain, eps) }).With("gain"),
		kt.Unary("nn.LayerNorm", func(dst, x []float32) { nn.LayerNorm(dst, x, nil, nil, eps) }),
		kt.Binary("nn.LayerNorm", func(dst, x, gain []float32) { nn.LayerNorm(dst, x, gain, nil, eps) }).With("gain"),
		kt.Binary("nn.LayerNorm", func(dst, x, bias []float32) { nn.LayerNorm(dst, x, nil, bias, eps) }).With("bias"),
		kt.Ternary("nn.LayerNorm", func(dst, x, gain, bias []float32) { nn.LayerNorm(dst, x, gain, bias, eps) }).With("both"),
	)
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var dst, x [80]float32
		var h [80]hilo.Float16
		var cos, sin [4]float32
		var indices [3]int
		var rows [2]uint32
		m := nn.Matrix[float32]{Rows: 2, Cols: 40, Data: x[:]}
		dst[0] = nn.Sum(h[:]) + nn.Norm(x[:]) + nn.Dot(h[:], x[:]) + nn.Cosine(x[:], h[:]) + nn.SquaredDistance(x[:], x[:])
		nn.Normalize(dst[:], x[:])
		nn.CumSum(dst[:], x[:])
		nn.ColSum(dst[:40], m)
		nn.TopK(indices[:], x[:])
		nn.TopP(indices[:], x[:], 0.5)
		nn.ReLU(dst[:], x[:])
		nn.Softmax(dst[:], x[:])
		nn.SoftmaxScaled(dst[:], x[:], 2)
		nn.LogSoftmax(dst[:], x[:])
		nn.RowSoftmax(m, m)
		nn.RMSNorm(dst[:], x[:], x[:], 1)
		nn.LayerNorm(dst[:], x[:], x[:], x[:], 1)
		nn.SwiGLU(dst[:], x[:], x[:])
		nn.GELU(dst[:], x[:])
		nn.RoPETable(cos[:], sin[:], 3, 1e4)
		var frequencies [4]float64
		nn.RoPEFrequencies(frequencies[:], 1e4)
		nn.RoPEAngles(cos[:], sin[:], 3, frequencies[:])
		nn.RoPE(dst[:], x[:], cos[:], sin[:], 8)
		nn.RoPEInterleaved(dst[:], x[:], cos[:], sin[:], 10)
		nn.DotAt(dst[:2], m, rows[:], h[:40])
		nn.CosineEach(dst[:2], [][]float32{x[:40], x[40:]}, h[:40])
	})
}

// The scalar tiers of two architectures could differ, and each still match its own assembly.
func TestSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		for _, f := range []func(dst, x []float32){nn.Sigmoid, nn.SiLU, nn.GELU, nn.GELUTanh} {
			sum.AddSweep(f)
		}
		x, dst := make([]float32, 3000), make([]float32, 3000)
		for _, scale := range []float32{0x1p-8, 0x1p-90, 0x1p70} {
			for i := range x {
				x[i] = float32(i*i%2003-900) * scale
			}
			sum.Add(nn.Sum(x), nn.Norm(x), nn.Dot(x[1:], x[:2999]), nn.Cosine(x[1:], x[:2999]), nn.SquaredDistance(x[1:], x[:2999]))
			for _, f := range []func(){
				func() { nn.Softmax(dst, x) }, func() { nn.LogSoftmax(dst, x) }, func() { nn.Normalize(dst, x) },
				func() { nn.RMSNorm(dst, x, x, 0) }, func() { nn.LayerNorm(dst, x, x, x, 1e-5) },
				func() { nn.RoPETable(dst[:1500], dst[1500:], 123456, 5e5) }, func() { nn.RoPE(dst, x, x[:20], x[20:40], 50) },
			} {
				f()
				sum.Add(dst...)
			}
		}
		if sum != 0x76ed71d47fba2ec7 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}
