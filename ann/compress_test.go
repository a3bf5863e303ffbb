package ann_test

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/hilo/hilo/ann"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func quantizerRows[B ann.Byte]() (rows []kt.Row) {
	for _, line := range [][2]float32{{0.03, -1.7}, {0, 1}} {
		rows = append(rows,
			kt.Unary("ann.Quantize", func(dst []B, x []float32) { ann.Quantize(dst, x, line[0], line[1]) }).With(line),
			kt.Unary("ann.Dequantize", func(dst []float32, x []B) { ann.Dequantize(dst, x, line[0], line[1]) }).With(line))
	}
	return rows
}

func TestQuantizerKernels(t *testing.T) {
	kt.Run(t, append(quantizerRows[int8](), quantizerRows[uint8]()...)...)
}

func TestQuantizeRoundsAndSaturates(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		// A product with the reciprocal of 41 would miss the tie at 1.5.
		x := []float32{21.5, 62.5, 103.5, -101.5, 1 + 41*127.5, 1e30, -inf, nan}
		signed, unsigned, back := make([]int8, len(x)), make([]uint8, len(x)), make([]float32, 2)
		ann.Quantize(signed, x, 41, 1)
		ann.Quantize(unsigned, x, 41, 1)
		if !slices.Equal(signed, []int8{0, 2, 2, -2, 127, 127, -128, 0}) || !slices.Equal(unsigned, []uint8{0, 2, 2, 0, 128, 255, 0, 0}) {
			t.Errorf("the codes are %d and %d", signed, unsigned)
		}
		ann.Dequantize(back, []uint8{3, 255}, 1+0x1p-23, -3)
		kt.Equal(t, "rounded once", back, []float32{3 * 0x1p-23, 252 + 255*0x1p-23})
	})
}

func TestSignBits(t *testing.T) {
	random := kt.Random()
	for kind, n := range []int{0, 1, 63, 64, 65, 128, 200, 768, 40001 / kt.Stride(2)} {
		x, want := kt.Guarded(t, kt.Mixed[float32](random, kind, n), true), make([]uint64, (n+63)/64)
		for i, v := range x {
			if v > 0 {
				want[i/64] |= 1 << (i % 64)
			}
		}
		kt.OnEveryTier(func() {
			dst := kt.Guarded(t, slices.Repeat([]uint64{math.MaxUint64}, len(want)), true)
			if ann.SignBits(dst, x); !slices.Equal(dst, want) {
				t.Fatalf("the signs of %d elements are wrong", n)
			}
		})
	}
	kt.Panics(t, func() { ann.SignBits(make([]uint64, 1), make([]float32, 65)) }, "ann.SignBits", "is 1", "65 elements")
}

func TestHadamard(t *testing.T) {
	random := kt.Random()
	for n := 1; n <= 1<<17/kt.Stride(16); n *= 2 {
		x := kt.Guarded(t, kt.Ordinary[float32](random, n), n%3 == 1)
		got := kt.SameOnEveryTier(t, fmt.Sprint(n, " elements"), func() []float32 {
			dst, inPlace := kt.Guarded(t, make([]float32, n), true), slices.Clone(x)
			ann.Hadamard(dst, x)
			ann.Hadamard(inPlace, inPlace)
			kt.Equal(t, "in place", inPlace, dst)
			return dst
		})
		for range 12 {
			i, want := random.IntN(n), 0.0
			for j, v := range x {
				want += float64(v) * float64(1-bits.OnesCount(uint(i&j))%2*2) / math.Sqrt(float64(n))
			}
			if !(math.Abs(float64(got[i])-want) < 1e-5) {
				t.Fatalf("element %d of %d is %v, want %v", i, n, got[i], want)
			}
		}
	}
	x := slices.Repeat([]float32{0x1p123}, 256)
	ann.Hadamard(x, x)
	kt.Equal(t, "a result that just fits", x[:2], []float32{0x1p127, 0})
	ann.Hadamard(nil, nil)
	kt.Panics(t, func() { ann.Hadamard(x[:96], x[:96]) }, "ann.Hadamard", "96")
	kt.Panics(t, func() { ann.Hadamard(x[:64], x[:128]) }, "ann.Hadamard", "64", "128")
}

// The scalar tiers of two architectures could differ, and each still match its own assembly.
func TestSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		x, codes, y, nearest := zeros[float32](64, 32), zeros[uint8](256, 8), make([]float32, 2048), make([]int32, 48)
		for i := range x.Data {
			x.Data[i] = float32(i*i%2003-900) / 77
		}
		ann.Quantize(codes.Data, x.Data, 0.11, -12)
		ann.Dequantize(y, codes.Data, 0.11, -12)
		ann.Hadamard(y, y)
		ann.RowLookupSum(nil, y[:256], codes, ann.Matrix[float32]{Rows: 8, Cols: 256, Data: x.Data})
		ann.Nearest(nil, nearest, y[256:][:48], x.Slice(0, 48, 0, 32), x.Slice(48, 64, 0, 32))
		if sum.Add(y...); sum != 0x7e3cc014fe948e68 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}
