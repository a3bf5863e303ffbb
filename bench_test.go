package hilo_test

import (
	"fmt"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

// These benchmarks compare tiers and commits. peers/ holds the comparisons with other libraries.

// bench times the function that prepare returns, on each tier and size.
func bench(b *testing.B, name string, sizes []int, prepare func(n int) func()) {
	for _, n := range sizes {
		kt.OnEveryTier(func() {
			b.Run(fmt.Sprintf("%s/%d/%v", name, n, tier.Active), func(b *testing.B) {
				call := prepare(n)
				for b.Loop() {
					call()
				}
			})
		})
	}
}

var lengths = []int{8, 4096, 1 << 20}

// input is shifted by its slot, since buffers a multiple of 4 KiB apart slow each other down.
func input[T any](n, slot int) []T { return kt.Ordinary[T](kt.Random(), n+320*slot)[320*slot:] }

func benchUnary[D, S any](b *testing.B, name string, f func([]D, []S)) {
	bench(b, name, lengths, func(n int) func() {
		dst, src := input[D](n, 0), input[S](n, 1)
		return func() { f(dst, src) }
	})
}

func benchBinary[T any](b *testing.B, name string, f func(dst, a, b []T)) {
	bench(b, name, lengths, func(n int) func() {
		dst, x, y := input[T](n, 0), input[T](n, 1), input[T](n, 2)
		return func() { f(dst, x, y) }
	})
}

func benchExtremes[T hilo.Float](b *testing.B) {
	benchBinary(b, "FMax", hilo.FMax[T])
	benchUnary(b, "ReduceFMax", func(dst, x []T) { dst[0] = hilo.ReduceFMax(x) })
	benchUnary(b, "ReduceMax", func(dst, x []T) { dst[0] = hilo.ReduceMax(x) })
	benchUnary(b, "ArgFMax", func(dst []int, x []T) { dst[0] = hilo.ArgFMax(x) })
	bench(b, "RowFMax", []int{32, 64, 100, 128}, func(cols int) func() {
		m := hilo.Matrix[T]{Rows: 64, Cols: cols, Data: input[T](64*cols, 0)}
		dst := make([]T, m.Rows)
		return func() { hilo.RowFMax(dst, m) }
	})
}

func BenchmarkFloat32(b *testing.B) { benchExtremes[float32](b) }
func BenchmarkFloat64(b *testing.B) { benchExtremes[float64](b) }
func BenchmarkFloat16(b *testing.B) { benchExtremes[hilo.Float16](b) }

func BenchmarkConvert(b *testing.B) {
	benchUnary(b, "ToFloat16", hilo.Convert[hilo.Float16, float32])
	benchUnary(b, "FromFloat16", hilo.Convert[float32, hilo.Float16])
	benchUnary(b, "ToBFloat16", hilo.Convert[hilo.BFloat16, float32])
	benchUnary(b, "ToE4M3", hilo.ConvertSat[hilo.E4M3, float32])
}

// BenchmarkStreaming sets streaming stores beside ordinary ones, which ConvertRound always uses.
func BenchmarkStreaming(b *testing.B) {
	for _, n := range []int{1 << 20, 1 << 22, 1 << 23, 1 << 24, 1 << 26} {
		wide, other, narrow := make([]float32, n), make([]float32, n), make([]hilo.Float16, n)
		vmath.AddScalar(wide, wide, 1) // No page is left to fault while it is timed.
		copy(other, wide)
		hilo.Convert(narrow, wide)
		for _, c := range []struct {
			name string
			call func()
		}{
			{"narrow/Convert", func() { hilo.Convert(narrow, wide) }},
			{"narrow/ordinary", func() { hilo.ConvertRound(narrow, wide, hilo.ToNearestEven) }},
			{"widen/Convert", func() { hilo.Convert(wide, narrow) }},
			{"widen/ordinary", func() { hilo.ConvertRound(wide, narrow, hilo.ToNearestEven) }},
			{"copy/CopyStreaming", func() { hilo.CopyStreaming(other, wide) }},
			{"copy/ordinary", func() { copy(other, wide) }},
		} {
			b.Run(fmt.Sprint(n, "/", c.name), func(b *testing.B) {
				for b.Loop() {
					c.call()
				}
			})
		}
	}
}

func BenchmarkVmath(b *testing.B) {
	benchBinary(b, "Add", vmath.Add[float32])
	benchBinary(b, "AddFloat16", vmath.Add[hilo.Float16])
	benchUnary(b, "Exp", vmath.Exp[float32])
	benchUnary(b, "Sin", vmath.Sin[float32])
}

func BenchmarkNN(b *testing.B) {
	benchUnary(b, "Dot", func(dst, x []float32) { nn.Dot(x, dst) })
	benchUnary(b, "Softmax", nn.Softmax)
	benchUnary(b, "GELU", nn.GELU)
	matrix := func(rows, cols int) nn.Matrix[float32] {
		return nn.Matrix[float32]{Rows: rows, Cols: cols, Data: input[float32](rows*cols, 0)}
	}
	bench(b, "Linear", []int{1, 32}, func(rows int) func() {
		dst, x, w := matrix(rows, 1536), matrix(rows, 576), nn.Pack(matrix(1536, 576))
		return func() { nn.Linear(nil, dst, x, w, nn.LinearOptions{}) }
	})
	bench(b, "Attention", []int{128}, func(tokens int) func() {
		dst, x := matrix(tokens, 768), matrix(tokens, 768)
		return func() { nn.Attention(nil, dst, x, x, x, nn.AttentionOptions{Heads: 12, Causal: true}) }
	})
}

func BenchmarkQuantized(b *testing.B) {
	const out, in = 576, 1536
	for _, f := range kt.BlockFormats[quant.Format]() {
		w := quant.Matrix{Format: f, Rows: out, Cols: in, Data: kt.Blocks(kt.Random(), f, out*in)}
		bench(b, "Linear/"+f.String(), []int{1, 8, 256}, func(rows int) func() {
			dst := nn.Matrix[float32]{Rows: rows, Cols: out, Data: input[float32](rows*out, 0)}
			x, packed := nn.Matrix[float32]{Rows: rows, Cols: in, Data: input[float32](rows*in, 1)}, nn.PackQuantized(w)
			return func() { nn.Linear(nil, dst, x, packed, nn.LinearOptions{}) }
		})
		bench(b, "PackQuantized/"+f.String(), []int{out}, func(int) func() { return func() { nn.PackQuantized(w) } })
		row, data := input[float32](in, 0), w.Row(0)
		if quant.Quantize(data, row, f) == nil {
			bench(b, "Quantize/"+f.String(), []int{in}, func(int) func() { return func() { _ = quant.Quantize(data, row, f) } })
		}
		bench(b, "Dequantize/"+f.String(), []int{in}, func(int) func() { return func() { quant.Dequantize(row, data, f) } })
	}
}
