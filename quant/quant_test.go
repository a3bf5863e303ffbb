package quant_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/h100"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/quant"
)

var writable = []quant.Format{quant.Q4_0, quant.Q4_1, quant.Q5_0, quant.Q5_1, quant.Q8_0}

func allFormats() []quant.Format {
	return append(kt.BlockFormats[quant.Format](), quant.F32, quant.F16, quant.BF16)
}

func bytesFor(f quant.Format, n int) int {
	elements, size := f.Block()
	return n / elements * size
}

// padded fills the last block with zeros.
func padded(x ...float32) []float32 { return append(x, make([]float32, -len(x)&31)...) }

func quantized(t *testing.T, f quant.Format, x ...float32) []byte {
	t.Helper()
	x = padded(x...)
	dst := kt.Guarded(t, bytes.Repeat([]byte{0xa5}, bytesFor(f, len(x))), len(x)%64 == 0)
	if err := quant.Quantize(dst, kt.Guarded(t, x, len(x)%96 != 0), f); err != nil {
		t.Fatal(err)
	}
	return dst
}

func TestFormats(t *testing.T) {
	var got []string
	for _, f := range []quant.Format{
		quant.F32, quant.F16, quant.Q4_0, quant.Q4_1, quant.Q5_0, quant.Q5_1, quant.Q8_0, quant.Q4_K, quant.Q5_K, quant.Q6_K,
		quant.IQ4_NL, quant.BF16, quant.MXFP4, quant.Q2_K, quant.Q3_K, quant.IQ4_XS, 16, 40, math.MaxUint32,
	} {
		elements, size := f.Block()
		got = append(got, fmt.Sprint(f, elements, size))
	}
	const want = "F32 1 4,F16 1 2,Q4_0 32 18,Q4_1 32 20,Q5_0 32 22,Q5_1 32 24,Q8_0 32 34,Q4_K 256 144,Q5_K 256 176,Q6_K 256 210," +
		"IQ4_NL 32 18,BF16 1 2,MXFP4 32 17,Q2_K 256 84,Q3_K 256 110,IQ4_XS 256 136,Format(16) 0 0,Format(40) 0 0,Format(4294967295) 0 0"
	if got := strings.Join(got, ","); got != want {
		t.Errorf("got %s", got)
	}
}

// counts has every length of a last group of blocks, and more than one piece.
func counts(f quant.Format) (list []int) {
	elements, _ := f.Block()
	for n := 0; n <= 34; n += kt.Stride(3) {
		list = append(list, n*elements)
	}
	return append(list, layout.Piece+elements)
}

func TestDequantizeOnEveryTier(t *testing.T) {
	random := kt.Random()
	for _, f := range allFormats() {
		for i, n := range counts(f) {
			src := kt.Guarded(t, kt.Noise(random, bytesFor(f, n)), i%2 == 0)
			kt.SameOnEveryTier(t, fmt.Sprint(n, " of ", f), func() []float32 {
				dst := kt.Guarded(t, make([]float32, n), i%3 > 0)
				quant.Dequantize(dst, src, f)
				return dst
			})
		}
	}
}

func TestQuantizeOnEveryTier(t *testing.T) {
	random, reference := kt.Random(), tier.Scalar
	if h100.EmulatorMisrounds[hilo.Float16]() {
		reference = tier.AVX2
	}
	for _, f := range writable {
		for i, n := range counts(f) {
			x := kt.Mixed[float32](random, i, n)
			for j, v := range x {
				if !(math.Abs(float64(v)) < 65504) {
					x[j] = float32(j%5 - 2)
				}
			}
			var want []byte
			tier.With(reference, func() { want = quantized(t, f, x...) })
			kt.OnEveryTier(func() {
				if got := quantized(t, f, x...); !bytes.Equal(got, want) {
					t.Fatalf("%v, %d of %v:\ngot  %x\nwant %x", tier.Active, n, f, got, want)
				}
			})
		}
	}
}

func TestInputsThatBrokeOthers(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		if got := quantized(t, quant.Q8_0, 127, 0.5, 2.5, -2.5, 0.49999997)[2:7]; !bytes.Equal(got, []byte{127, 1, 3, 256 - 3, 0}) {
			t.Errorf("ties: got %v", got)
		}
		values := make([]float32, 256)
		for _, f := range writable {
			quant.Dequantize(values, quantized(t, f, make([]float32, 256)...), f)
			if slices.ContainsFunc(values, func(v float32) bool { return v != 0 }) {
				t.Errorf("zeros as %v: got %v", f, values)
			}
		}
		quant.Dequantize(values[:32], append([]byte{0, 0x3c, 0xf0}, make([]byte, 15)...), quant.Q4_0)
		if values[0] != -8 || values[16] != 7 {
			t.Errorf("the order of nibbles: got %v", values[:32])
		}
	})
}

func TestTheOrderOfSubScales(t *testing.T) {
	one := []byte{0, 0x3c}
	q2 := slices.Concat([]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, bytes.Repeat([]byte{0xe4}, 64), one, []byte{0, 0})
	iq4 := slices.Concat(one, []byte{33 >> 4, 0, 33 & 15, 0, 0, 0}, bytes.Repeat([]byte{0xf0}, 128))
	kt.Tiers(t, func(t *testing.T) {
		w := make([]float32, 256)
		quant.Dequantize(w, q2, quant.Q2_K)
		kt.Equal(t, "Q2_K", []float32{w[32], w[48], w[64], w[255]}, []float32{2, 3, 8, 45})
		quant.Dequantize(w, iq4, quant.IQ4_XS)
		kt.Equal(t, "IQ4_XS", w[:32], append(slices.Repeat([]float32{-127}, 16), slices.Repeat([]float32{113}, 16)...))
	})
}

func TestQuantizeRefusesWithNothingWritten(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	kt.Tiers(t, func(t *testing.T) {
		for _, c := range []struct {
			f    quant.Format
			last []float32
			want string
		}{
			{quant.Q8_0, []float32{1e7, 1}, "src[16384:16416] is too large for Q8_0"},
			{quant.Q8_0, []float32{127 * 65520}, "overflows"},
			{quant.Q8_0, []float32{127 * 65519}, ""},
			{quant.Q4_0, []float32{-8 * 65520}, "overflows"},
			{quant.Q4_0, []float32{8 * 65519}, ""},
			{quant.Q5_0, []float32{16 * 65520}, "overflows"},
			{quant.Q4_1, []float32{-65520}, "overflows"},
			{quant.Q4_1, []float32{15 * 65519}, ""},
			{quant.Q5_1, []float32{3e38, -3e38}, "overflows"},
			{quant.Q4_0, []float32{1, nan}, "src[16385] is NaN or Inf"},
			{quant.Q5_1, []float32{-inf}, "src[16384] is NaN or Inf"},
			{quant.Q4_K, make([]float32, 256), "can't write Q4_K"},
			{quant.F16, nil, "can't write F16"},
		} {
			x := append(slices.Repeat([]float32{1}, layout.Piece), padded(c.last...)...)
			dst := make([]byte, bytesFor(c.f, len(x)))
			err := quant.Quantize(dst, x, c.f)
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || (slices.Max(dst) == 0) != (err != nil) {
				t.Errorf("%v as %v: the error is %v, want %q; the largest byte is %d", c.last, c.f, err, c.want, slices.Max(dst))
			}
		}
	})
	if err := quant.Quantize(nil, make([]float32, 3), 99); !strings.Contains(fmt.Sprint(err), "quant.Quantize: can't write Format(99)") {
		t.Errorf("the error is %v", err)
	}
}

func TestMisuse(t *testing.T) {
	x, data := make([]float32, 576), make([]byte, 324)
	kt.Panics(t, func() { quant.Dequantize(x, data, 16) }, "quant.Dequantize:", "format 16", "576", "324")
	kt.Panics(t, func() { quant.Dequantize(x, data, quant.Q4_K) }, "quant.Dequantize:", "Q4_K", "576", "256")
	kt.Panics(t, func() { quant.Dequantize(x, data[1:], quant.Q4_0) }, "quant.Dequantize:", "Q4_0", "576", "324", "323")
	kt.Panics(t, func() { quant.Dequantize(x, hilo.View[byte](x)[:324], quant.Q4_0) }, "quant.Dequantize:", "overlaps")
	kt.Panics(t, func() { _ = quant.Quantize(data, x[1:], quant.Q4_0) }, "quant.Quantize:", "Q4_0", "575", "32")
	kt.Panics(t, func() { _ = quant.Quantize(data, x, quant.Q8_0) }, "quant.Quantize:", "Q8_0", "612", "324")
	kt.Panics(t, func() { _ = quant.Quantize(hilo.View[byte](x)[:324], x, quant.Q4_0) }, "quant.Quantize:", "overlaps")

	m := quant.Matrix{Format: quant.Q4_0, Rows: 9, Cols: 64, Data: data}
	if row := m.Row(8); &row[0] != &data[288] || len(row) != 36 || cap(m.Row(0)) != 36 {
		t.Errorf("the last row has %d bytes", len(row))
	}
	kt.Panics(t, func() { m.Row(9) }, "quant.Matrix.Row:", "no row 9 in 9 x 64")
	kt.Panics(t, func() { m.Row(-1) }, "quant.Matrix.Row:", "no row -1")
	kt.Panics(t, func() { quant.Matrix{Format: quant.Q4_0, Rows: -9, Cols: -64, Data: data}.Row(0) }, "negative")
	kt.Panics(t, func() { quant.Matrix{Format: quant.F32, Rows: math.MaxInt/2 + 1, Cols: 4}.Row(0) }, "overflows")
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var x [64]float32
		var data [128]byte
		if err := quant.Quantize(data[:44], x[:], quant.Q5_0); err != nil {
			t.Error(err)
		}
		quant.Dequantize(x[:32], quant.Matrix{Format: quant.Q5_0, Rows: 2, Cols: 32, Data: data[:44]}.Row(1), quant.Q5_0)
		quant.Dequantize(x[:63], data[1:127], quant.BF16)
	})
}
