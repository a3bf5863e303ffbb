package nn_test

import (
	"math"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestSoftmaxAgainstFloat64(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, n := range []int{1, 5, 128, 5000} {
			x := kt.Ordinary[float32](kt.Random(), n)
			var total, cooled float64
			for _, v := range x {
				total, cooled = total+math.Exp(float64(v)), cooled+math.Exp(float64(v)*-0.5)
			}
			plain, logs := applied(nn.Softmax, x...), applied(nn.LogSoftmax, x...)
			scaled := result(n, func(dst []float32) { nn.SoftmaxScaled(dst, x, -0.5) })
			for i, v := range x {
				near(t, "Softmax", plain[i], math.Exp(float64(v))/total, 2e-6, 0)
				near(t, "LogSoftmax", logs[i], float64(v)-math.Log(total), 1e-6, 1)
				near(t, "SoftmaxScaled", scaled[i], math.Exp(float64(v)*-0.5)/cooled, 2e-6, 0)
			}
		}
	})
}

func TestSoftmaxEdges(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		const huge = math.MaxFloat32
		for _, c := range [][2][]float32{
			{kt.Guarded(t, make([]float32, 5), true), {0.2, 0.2, 0.2, 0.2, 0.2}},
			{{-inf, 3, -inf}, {0, 1, 0}}, {{-inf, -inf}, {0, 0}}, {{huge, -huge, huge}, {0.5, 0, 0.5}}, {{-huge, -huge}, {0.5, 0.5}},
			{{1, nan}, {nan, nan}}, {{-inf, nan}, {nan, nan}}, {{1, inf}, {nan, nan}},
		} {
			kt.Equal(t, "Softmax", applied(nn.Softmax, c[0]...), c[1])
		}
		far := applied(nn.Softmax, 100, 0, 99)
		near(t, "the largest", far[0], 0.7310586, 1e-7, 0)
		near(t, "a subnormal", far[1], 2.7e-44, 0.06, 0)
		near(t, "the second", far[2], 0.2689414, 2e-7, 0)
		kt.Equal(t, "LogSoftmax", applied(nn.LogSoftmax, 1000, 0, -inf), []float32{0, -1000, -inf})
		kt.Equal(t, "LogSoftmax, all masked", applied(nn.LogSoftmax, -inf, -inf), []float32{-inf, -inf})
		kt.Equal(t, "LogSoftmax of NaN", applied(nn.LogSoftmax, 1, nan), []float32{nan, nan})
		near(t, "the log of nearly 1", applied(nn.LogSoftmax, 0, -20)[0], -2.0611536e-9, 1e-6, 0)
		near(t, "the same in a later run", applied(nn.LogSoftmax, append(slices.Repeat([]float32{-40}, 1000), 0)...)[1000], -1000*math.Exp(-40), 1e-5, 0)
		kt.Equal(t, "LogSoftmax of +Inf", applied(nn.LogSoftmax, 1, inf), []float32{nan, nan})
		scaled := func(scale float32, x ...float32) []float32 {
			return result(len(x), func(dst []float32) { nn.SoftmaxScaled(dst, x, scale) })
		}
		near(t, "a difference past float32", scaled(2e-38, 2e38, -2e38)[1], 3.3535e-4, 1e-4, 0)
		near(t, "and a negative scale", scaled(-2e-38, 2e38, -2e38)[0], 3.3535e-4, 1e-4, 0)
		kt.Equal(t, "and a scale of 0", scaled(0, 3e38, -3e38, -inf), []float32{0.5, 0.5, 0})
		kt.Equal(t, "the least difference, scaled by Inf", scaled(inf, 1e-45, 0, 1e-45), []float32{0.5, 0, 0.5})
		for scale, want := range map[float32][]float32{inf: {0, 1, 0}, 0: {0.5, 0.5, 0}, nan: {nan, nan, nan}} {
			kt.Equal(t, "SoftmaxScaled", result(3, func(dst []float32) { nn.SoftmaxScaled(dst, []float32{1, 2, -inf}, scale) }), want)
		}
	})
}

func TestRowSoftmax(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		random := kt.Random()
		for _, shape := range [][2]int{{0, 4}, {4, 0}, {70, 9}, {19, 128}, {2, 2500}} {
			x := randomMatrix[float32](t, random, shape[0], shape[1])
			var want []float32
			for i := range x.Rows {
				if i%3 == 1 {
					copy(x.Row(i), kt.Mixed[float32](random, i, x.Cols))
				}
				want = append(want, applied(nn.Softmax, x.Row(i)...)...)
			}
			dst := randomMatrix[float32](t, random, x.Rows, x.Cols)
			kt.Equal(t, "RowSoftmax", written(t, dst, func(dst nn.Matrix[float32]) { nn.RowSoftmax(dst, x) }), want)
			kt.Equal(t, "in place", written(t, x, func(x nn.Matrix[float32]) { nn.RowSoftmax(x, x) }), want)
		}
	})
	m := zeros(3, 4)
	nn.RowSoftmax(m.Slice(0, 3, 0, 2), m.Slice(0, 3, 2, 4))
	kt.Equal(t, "columns side by side", m.Row(2), []float32{0.5, 0.5, 0, 0})
	kt.Panics(t, func() { nn.RowSoftmax(m.Slice(0, 3, 0, 2), m.Slice(0, 3, 1, 3)) }, "nn.RowSoftmax", "overlaps")
	kt.Panics(t, func() { nn.RowSoftmax(zeros(4, 3), m) }, "nn.RowSoftmax", "4 x 3", "3 x 4")
}

func TestNormsAgainstFloat64(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		random := kt.Random()
		for _, c := range []struct{ offset, scale, eps float32 }{{0, 1, 1e-5}, {1e6, 1, 1e-5}, {1e7, 0.2, 0}, {0, 1e30, 1e-5}, {3e38, 1e33, 0}, {0, 1e-30, 0}} {
			const n = 777
			x, gain, bias := kt.Ordinary[float32](random, n), kt.Ordinary[float32](random, n), kt.Ordinary[float32](random, n)
			var mean, squares, variance float64
			for i := range x {
				x[i] = c.offset + x[i]*c.scale
				mean, squares = mean+float64(x[i])/n, squares+float64(x[i])*float64(x[i])/n
			}
			for _, v := range x {
				variance += (float64(v) - mean) * (float64(v) - mean) / n
			}
			rms := result(n, func(dst []float32) { nn.RMSNorm(dst, x, gain, c.eps) })
			layer := result(n, func(dst []float32) { nn.LayerNorm(dst, x, gain, bias, c.eps) })
			for i, v := range x {
				near(t, "RMSNorm", rms[i], float64(v)/math.Sqrt(squares+float64(c.eps))*float64(gain[i]), 1e-6, 0)
				near(t, "LayerNorm", layer[i], (float64(v)-mean)/math.Sqrt(variance+float64(c.eps))*float64(gain[i])+float64(bias[i]), 3e-6, 2)
			}
		}
		plain := func(dst, x []float32) { nn.LayerNorm(dst, x, nil, nil, 1e-5) }
		for i, got := range applied(plain, 30000, 30002, 30004) {
			near(t, "with a large mean, LayerNorm", got, 1.2247426*float64(i-1), 1e-7, 0)
		}
		kt.Equal(t, "LayerNorm of an Inf", applied(plain, 1, inf), []float32{nan, nan})
		for _, c := range [][2][]float32{{{1, nan}, {nan, nan}}, {{1, inf}, {0, nan}}, {{0, 0}, {nan, nan}}} {
			kt.Equal(t, "RMSNorm", applied(func(dst, x []float32) { nn.RMSNorm(dst, x, nil, 0) }, c[0]...), c[1])
		}
		kt.Equal(t, "no variance", applied(plain, slices.Repeat([]float32{1e9 / 7}, 77)...), make([]float32, 77))
	})
}

func TestRowNormsWithAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for _, shape := range [][2]int{{0, 4}, {3, 0}, {5, 33}, {301, 130}} {
		x, dst := randomMatrix[float32](t, random, shape[0], shape[1]), randomMatrix[float32](t, random, shape[0], shape[1])
		gain, bias := kt.Ordinary[float32](random, x.Cols), pick(random, nil, kt.Ordinary[float32](random, x.Cols))
		var rms, layer []float32
		for i := range x.Rows {
			rms = append(rms, result(x.Cols, func(dst []float32) { nn.RMSNorm(dst, x.Row(i), gain, 0.1) })...)
			layer = append(layer, result(x.Cols, func(dst []float32) { nn.LayerNorm(dst, x.Row(i), gain, bias, 0.1) })...)
		}
		for _, p := range []*nn.Pool{nil, pool} {
			kt.Equal(t, "RowRMSNorm", written(t, dst, func(dst matrix) { nn.RowRMSNorm(p, dst, x, gain, 0.1) }), rms)
			kt.Equal(t, "RowLayerNorm in place", written(t, x, func(x matrix) { nn.RowLayerNorm(p, x, x, gain, bias, 0.1) }), layer)
		}
	}
	x := zeros(3, 4)
	kt.Panics(t, func() { nn.RowRMSNorm(nil, zeros(2, 4), x, nil, 0) }, "nn.RowRMSNorm", "2 x 4", "3 x 4")
	kt.Panics(t, func() { nn.RowRMSNorm(nil, x, x, x.Row(2), 0) }, "nn.RowRMSNorm", "overlaps gain")
	kt.Panics(t, func() { nn.RowLayerNorm(nil, rowsOf(x, 0, 2), rowsOf(x, 1, 3), nil, nil, 0) }, "nn.RowLayerNorm", "overlaps x")
	kt.Panics(t, func() { nn.RowLayerNorm(nil, x, x, nil, []float32{1}, 0) }, "nn.RowLayerNorm", "len(bias) is 1")
}

func TestActivationErrors(t *testing.T) {
	// times is x*factor, with the limit at -Inf.
	times := func(x, factor float64) float64 { return max(x, -1e300) * factor }
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	geluTanh := func(x float64) float64 { return times(x, sigmoid(2*math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) }
	t.Run("Sigmoid", func(t *testing.T) { kt.Accuracy(t, nn.Sigmoid, sigmoid, 3) })
	t.Run("SiLU", func(t *testing.T) {
		kt.Accuracy(t, nn.SiLU, func(x float64) float64 { return times(x, sigmoid(x)) }, 4)
	})
	t.Run("GELU", func(t *testing.T) {
		kt.Accuracy(t, nn.GELU, func(x float64) float64 { return times(x, math.Erfc(-x/math.Sqrt2)/2) }, 16)
	})
	t.Run("GELUTanh", func(t *testing.T) { kt.Accuracy(t, nn.GELUTanh, geluTanh, 256) })
	t.Run("GELUTanh above -2", func(t *testing.T) {
		kt.Accuracy(t, func(dst, x []float32) {
			for i, v := range x {
				dst[i] = max(v, -2)
			}
			nn.GELUTanh(dst, dst)
		}, func(x float64) float64 { return geluTanh(max(x, -2)) }, 12)
	})
	kt.Equal(t, "ReLU", applied(nn.ReLU, -inf, negativeZero, 2, nan), []float32{0, 0, 2, nan})
	gate := []float32{-3, 0.5, 40}
	silu := applied(nn.SiLU, gate...)
	kt.Equal(t, "SwiGLU", result(3, func(dst []float32) { nn.SwiGLU(dst, gate, []float32{2, -1, 0}) }), []float32{2 * silu[0], -silu[1], 0})
}

func TestRoPE(t *testing.T) {
	random := kt.Random()
	for _, c := range [][3]int{{0, 4, 2}, {2, 4, 0}, {3, 2, 1}, {9, 64, 32}, {2, 81, 27}, {600, 7, 3}, {1, 4200, 2100}} {
		heads, dim, pairs := c[0], c[1], c[2]
		x := kt.Guarded(t, kt.Ordinary[float32](random, heads*dim), true)
		cos, sin := kt.Guarded(t, make([]float32, pairs), true), kt.Guarded(t, make([]float32, pairs), true)
		const position, theta = 100003, 5e5
		nn.RoPETable(cos, sin, position, theta)
		for step, rope := range map[int]func(dst, x, cos, sin []float32, headDim int){1: nn.RoPE, 2: nn.RoPEInterleaved} {
			got := kt.SameOnEveryTier(t, "RoPE", func() []float32 {
				dst, inPlace := kt.Guarded(t, make([]float32, len(x)), true), slices.Clone(x)
				rope(dst, x, cos, sin, dim)
				rope(inPlace, inPlace, cos, sin, dim)
				kt.Equal(t, "in place", inPlace, dst)
				return dst
			})
			for head := 0; head < len(x); head += dim {
				for i := range pairs {
					s, c := math.Sincos(position * math.Pow(theta, -float64(i)/float64(pairs)))
					a, b := head+i*step, head+i*step+[]int{1: pairs, 2: 1}[step]
					near(t, "the first of a pair", got[a], float64(x[a])*c-float64(x[b])*s, 2e-6, 1)
					near(t, "the second", got[b], float64(x[b])*c+float64(x[a])*s, 2e-6, 1)
				}
				kt.Equal(t, "the rest", got[head+2*pairs:head+dim], x[head+2*pairs:head+dim])
			}
		}
	}
	x, table := make([]float32, 8), make([]float32, 6)
	kt.Panics(t, func() { nn.RoPE(x, x, table[:3], table[3:], 4) }, "nn.RoPE", "heads of 4")
	kt.Panics(t, func() { nn.RoPE(x, x, table[:1], table[1:2], 3) }, "nn.RoPE", "heads of 3")
	kt.Panics(t, func() { nn.RoPE(x, x, nil, nil, 0) }, "nn.RoPE", "heads of 0")
	kt.Panics(t, func() { nn.RoPEInterleaved(x, x, table[:1], table[:2], 4) }, "nn.RoPEInterleaved", "len(sin) is 2")
	kt.Panics(t, func() { nn.RoPE(x, x, x[:2], table[:2], 4) }, "nn.RoPE", "overlaps cos")
	kt.Panics(t, func() { nn.RoPETable(table[:3], table[3:], 1, 0) }, "nn.RoPETable", "theta is 0")
}

func TestRoPEInTwoSteps(t *testing.T) {
	const pairs, position, theta = 27, 70001, 1e6
	frequencies := make([]float64, pairs)
	nn.RoPEFrequencies(frequencies, theta)
	for i, got := range frequencies {
		if want := math.Pow(theta, -float64(i)/pairs); math.Abs(got/want-1) > 1e-13 {
			t.Errorf("frequency %d is %v, want %v", i, got, want)
		}
	}
	angles := func(position int, frequencies ...float64) []float32 {
		n := len(frequencies)
		return result(2*n, func(dst []float32) { nn.RoPEAngles(dst[:n], dst[n:], position, frequencies) })
	}
	kt.Equal(t, "the table", angles(position, frequencies...), result(2*pairs, func(dst []float32) { nn.RoPETable(dst[:pairs], dst[pairs:], position, theta) }))
	for _, frequency := range []float64{-0.3, 7, 1e6} {
		sin, cos := math.Sincos(-position * frequency)
		near(t, "a scaled cosine", angles(-position, frequency)[0], cos, 1e-7, 1)
		near(t, "a scaled sine", angles(-position, frequency)[1], sin, 1e-7, 1)
	}
	kt.Equal(t, "angles that aren't finite", angles(2, math.Inf(1), math.NaN()), []float32{nan, nan, nan, nan})
	kt.Panics(t, func() { nn.RoPEFrequencies(frequencies, -1) }, "nn.RoPEFrequencies", "theta is -1")
	kt.Panics(t, func() { nn.RoPEAngles(nil, nil, 0, frequencies) }, "nn.RoPEAngles", "len(frequencies) is 27")
}
