package main

import (
	"fmt"
	"math"
	"testing"

	"github.com/hilo/hilo/nn"
)

// tiny allows for results that are subnormal in float32.
const tiny = 1e-37

func TestVectorKernelsMatchTorch(t *testing.T) {
	type kernel func(dst, x, y, z []float32)
	unary := func(f func(dst, x []float32)) kernel { return func(dst, x, _, _ []float32) { f(dst, x) } }
	for _, c := range []struct {
		name               string
		call               kernel
		torch              string
		relative, absolute float64
	}{
		{"Softmax", unary(nn.Softmax), "x.softmax(0)", 1e-5, tiny},
		{"LogSoftmax", unary(nn.LogSoftmax), "x.log_softmax(0)", 1e-6, 2e-6},
		{"SoftmaxScaled", func(dst, x, _, _ []float32) { nn.SoftmaxScaled(dst, x, 1.25) }, "(x * 1.25).softmax(0)", 1e-5, tiny},
		{"RMSNorm", func(dst, x, y, _ []float32) { nn.RMSNorm(dst, x, y, 0.125) }, "F.rms_norm(x, x.shape, y, 0.125)", 2e-6, tiny},
		{"LayerNorm", func(dst, x, y, z []float32) { nn.LayerNorm(dst, x, y, z, 0.125) }, "F.layer_norm(x, x.shape, y, z, 0.125)", 2e-6, 2e-6},
		{"Normalize", unary(nn.Normalize), "F.normalize(x, dim=0)", 2e-6, tiny},
		{"SiLU", unary(nn.SiLU), "F.silu(x)", 2e-6, tiny},
		{"Sigmoid", unary(nn.Sigmoid), "x.sigmoid()", 2e-6, tiny},
		// Far below zero torch's 1 + erf and 1 + tanh cancel, even in float64.
		{"GELU", unary(nn.GELU), "F.gelu(x)", 1e-5, 1e-14},
		{"GELUTanh", unary(nn.GELUTanh), "F.gelu(x, approximate='tanh')", 1e-5, 1e-14},
		{"SwiGLU", func(dst, x, y, _ []float32) { nn.SwiGLU(dst, x, y) }, "F.silu(x) * y", 2e-6, tiny},
		{"CumSum", func(dst, x, _, _ []float32) { nn.CumSum(dst, x) }, "x.cumsum(0)", 1e-5, 2e-3},
	} {
		for _, n := range []int{1, 7, 64, 129, 768, 4099} {
			t.Run(fmt.Sprint(c.name, "/", n), func(t *testing.T) {
				b, got := newBench(t), make([]float32, n)
				c.call(got, uniform[float32](b, "x", -12, 12, n), input[float32](b, "y", n), input[float32](b, "z", n))
				checkTorch(t, b, got, c.relative, c.absolute, c.torch)
			})
		}
	}
}

func TestMaskedRowSoftmaxMatchesTorch(t *testing.T) {
	for _, cols := range []int{5, 128, 1001} {
		b, got := newBench(t), make([]float32, 9*cols)
		x := uniform[float32](b, "x", 90, 110, 9, cols)
		for i := 0; i < len(x); i += 3 {
			x[i] = float32(math.Inf(-1))
		}
		nn.RowSoftmax(matrix(got, cols), matrix(x, cols))
		checkTorch(t, b, got, 1e-5, 0, "x.softmax(1)")
	}
}

// The reference turns each pair as a complex number.
func TestRoPEMatchesTorch(t *testing.T) {
	const heads, dim, position, theta = 3, 64, 1234, 10000
	for _, c := range []struct {
		name   string
		call   func(dst, x, cos, sin []float32, headDim int)
		re, im string
	}{
		{"RoPE", nn.RoPE, "x[:, :pairs]", "x[:, pairs:2*pairs]"},
		{"RoPEInterleaved", nn.RoPEInterleaved, "x[:, 0:2*pairs:2]", "x[:, 1:2*pairs:2]"},
	} {
		for _, pairs := range []int{dim / 2, 10} {
			t.Run(fmt.Sprint(c.name, "/", pairs), func(t *testing.T) {
				b, got := newBench(t), make([]float32, heads*dim)
				cos, sin := make([]float32, pairs), make([]float32, pairs)
				nn.RoPETable(cos, sin, position, theta)
				c.call(got, input[float32](b, "x", heads, dim), cos, sin, dim)
				checkTorch(t, b, got, 0, 1e-6,
					fmt.Sprintf("pairs, position, theta = %d, %d, %d", pairs, position, theta),
					"angles = position * theta ** (-torch.arange(pairs).double() / pairs)",
					fmt.Sprintf("z = torch.complex(%s, %s) * torch.exp(1j * angles)", c.re, c.im),
					fmt.Sprintf("%s, %s = z.real, z.imag", c.re, c.im),
					"x")
			})
		}
	}
}

// Values are compared, since torch leaves the order of ties open.
func TestTopKMatchesTorch(t *testing.T) {
	for largest, choose := range map[string]func([]int, []float32) int{"True": nn.TopK, "False": nn.BottomK} {
		for _, c := range []struct{ k, n int }{{1, 9}, {40, vocabulary}, {300, 300}} {
			b, indices := newBench(t), make([]int, c.k)
			x := input[float32](b, "x", c.n)
			if count := choose(indices, x); count != c.k {
				t.Fatalf("chose %d of %d, want %d", count, c.n, c.k)
			}
			var got []float32
			for _, i := range indices {
				got = append(got, x[i])
			}
			checkTorch(t, b, got, 0, 0, fmt.Sprintf("x.topk(%d, largest=%s).values", c.k, largest))
		}
	}
}
