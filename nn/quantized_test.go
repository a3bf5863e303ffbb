package nn_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

var blockFormats = kt.BlockFormats[quant.Format]()

func randomBlocks(t *testing.T, random *rand.Rand, f quant.Format, rows, cols int) quant.Matrix {
	return quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: kt.Guarded(t, kt.Blocks(random, f, rows*cols), random.IntN(2) == 0)}
}

func dequantized(matrices ...quant.Matrix) (rows [][]float32) {
	for _, m := range matrices {
		for i := range m.Rows {
			rows = append(rows, result(m.Cols, func(dst []float32) { quant.Dequantize(dst, m.Row(i), m.Format) }))
		}
	}
	return rows
}

func linearOf(pool *nn.Pool, x nn.Matrix[float32], w *nn.Packed) []float32 {
	out, _ := w.Dims()
	dst := zeros(x.Rows, out)
	nn.Linear(pool, dst, x, w, nn.LinearOptions{})
	return dst.Data
}

func oneRow(x []float32) nn.Matrix[float32] {
	return nn.Matrix[float32]{Rows: 1, Cols: len(x), Data: x}
}

// inEveryKernel multiplies a few rows together, and checks that each has the same bits alone and among many. Those are three kernels.
func inEveryKernel(t *testing.T, what string, x nn.Matrix[float32], w *nn.Packed) []float32 {
	t.Helper()
	few := kt.SameOnEveryTier(t, what, func() []float32 { return linearOf(nil, x, w) })
	var alone []float32
	for i := range x.Rows {
		alone = append(alone, linearOf(nil, rowsOf(x, i, i+1), w)...)
	}
	kt.Equal(t, what+", each row alone", alone, few)
	const copies = 3
	many := nn.Matrix[float32]{Rows: copies * x.Rows, Cols: x.Cols, Data: slices.Repeat(x.Data, copies)}
	kt.Equal(t, what+", among many rows", linearOf(nil, many, w), slices.Repeat(few, copies))
	return few
}

// holdToFloat64 checks Linear's bound, and more closely that it rounds x as it says and loses nothing else.
func holdToFloat64(t *testing.T, what string, got []float32, x nn.Matrix[float32], weights [][]float32) {
	t.Helper()
	for i := range x.Rows {
		for j, w := range weights {
			var exact, rounded, bound, magnitude float64
			for k := 0; k < len(w); k += 32 {
				block := x.Row(i)[k : k+32]
				largest, heaviest := hilo.ReduceAbsMax(block), float64(hilo.ReduceAbsMax(w[k:k+32]))
				for e, v := range block {
					weight := float64(w[k+e])
					exact, bound = exact+float64(v)*weight, bound+float64(largest)/254*math.Abs(weight)
					if magnitude += math.Abs(float64(v)) * heaviest; largest > 0 {
						rounded += math.RoundToEven(float64(float32(v*(127/largest)))) * float64(largest/127) * weight
					}
				}
			}
			y, slack := float64(got[i*len(weights)+j]), 1e-6*magnitude+0x1p-149*float64(len(w))
			if !(math.Abs(y-exact) <= bound+slack) || !(math.Abs(y-rounded) <= slack) {
				t.Fatalf("%s: output %d of row %d is %v, want %v within %v, and %v within %v", what, j, i, y, exact, bound, rounded, slack)
			}
		}
	}
}

func checkQuantizedLinear(t *testing.T, random *rand.Rand, pool *nn.Pool, rows int, matrices ...quant.Matrix) {
	t.Helper()
	w, weights := nn.PackQuantized(matrices...), dequantized(matrices...)
	out, in := w.Dims()
	what := fmt.Sprintf("%d rows by %d x %d of %v", rows, out, in, matrices[0].Format)
	if out != len(weights) || in != matrices[0].Cols {
		t.Fatalf("%s: want %d x %d", what, len(weights), matrices[0].Cols)
	}
	x, old := randomMatrix[float32](t, random, rows, in), randomMatrix[float32](t, random, rows, out)
	run := func(pool *nn.Pool, o nn.LinearOptions) []float32 {
		return written(t, old, func(dst nn.Matrix[float32]) { nn.Linear(pool, dst, x, w, o) })
	}
	plain := kt.SameOnEveryTier(t, what, func() []float32 { return run(nil, nn.LinearOptions{}) })
	holdToFloat64(t, what, plain, x, weights)

	o := nn.LinearOptions{Accumulate: random.IntN(2) == 0}
	if random.IntN(3) > 0 {
		o.Bias = kt.Guarded(t, kt.Ordinary[float32](random, out), true)
	}
	want := slices.Clone(plain)
	for i := range want {
		if o.Bias != nil {
			want[i] += o.Bias[i%out]
		}
		if o.Accumulate {
			want[i] += old.Row(i / out)[i%out]
		}
	}
	kt.InEveryReading(func() {
		kt.Equal(t, what+" with a pool and options", run(pool, o), want)
		checkActivation(t, random, pool, old, x, w, o.Bias)
		if rows > 0 {
			i := random.IntN(rows)
			kt.Equal(t, what+", a row alone", linearOf(pool, rowsOf(x, i, i+1), w), plain[i*out:][:out])
		}
	})
	for j, want := range weights {
		kt.Equal(t, what+", Row", result(in, func(dst []float32) { w.Row(dst, j) }), want)
	}
}

func TestQuantizedProducts(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for _, f := range blockFormats {
		unit, _ := f.Block()
		shapes := [][3]int{{1, 9, 3}, {7, 33, 1}, {0, 5, 1}, {2, 0, 1}, {3, 5, 0}, {1, 163, 1}, {2, 3, 17}, {4, 48, 2}}
		if !testing.Short() {
			shapes = append(shapes, [][3]int{{133, 70, 1}, {1, 4200, 1}, {13, 350, 2}, {5, 35, 16640 / unit}, {19, 35, 4352 / unit}}...)
			for rows := 1; rows <= 18; rows++ {
				shapes = append(shapes, [3]int{rows, 1 + random.IntN(70), 1 + random.IntN(1024/unit)})
			}
		}
		for _, s := range shapes {
			checkQuantizedLinear(t, random, pool, s[0], randomBlocks(t, random, f, s[1], s[2]*unit))
		}
	}
}

func TestQuantizedStacks(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 4)
	for range 24 / kt.Stride(8) {
		var matrices []quant.Matrix
		for f := quant.Q4_K; len(matrices) < 5; {
			if random.IntN(3) > 0 {
				f = blockFormats[random.IntN(len(blockFormats))]
			}
			matrices = append(matrices, randomBlocks(t, random, f, random.IntN(4)*random.IntN(33), 256))
		}
		checkQuantizedLinear(t, random, pool, 1+random.IntN(9), matrices...)
	}
}

// Equal codes of the largest magnitude are what overflows a narrow sum.
func TestQuantizedExtremes(t *testing.T) {
	const cols = 256
	patterns := [][]float32{
		{127}, {-127}, {127, -127}, {127, 127, -127, -127}, {127, 120}, {-127, -120, -121, 119}, {127, 0.5, 1.5, -2.5, 8, -8, 7, -9},
		append(slices.Repeat([]float32{-127}, 16), slices.Repeat([]float32{127}, 16)...), // The halves' sums share a word.
	}
	for _, f := range blockFormats {
		unit, size := f.Block()
		m := quant.Matrix{Format: f, Cols: cols}
		for _, fill := range []byte{0, 0xff, 0x80, 0x7f, 0x77, 0x81, 0xf0} {
			m.Rows, m.Data = m.Rows+1, append(m.Data, slices.Repeat([]byte{fill}, cols/unit*size)...)
		}
		cases := [][2]float32{{1, 1}, {-65504, 0x1p70}, {0x1p-24, 0x1p-100}, {0x1p-24, 0x1p116}, {1, 0x1p-125}}
		if f == quant.MXFP4 {
			cases = append(cases, [2]float32{0x1p123, 0x1p-100}, [2]float32{0, 0x1p100})
		}
		for _, c := range cases {
			kt.SetScales(f, m.Data, func() float32 { return c[0] })
			x := zeros(len(patterns), cols)
			for i := range x.Data {
				pattern := patterns[i/cols]
				x.Data[i] = pattern[i%len(pattern)] * c[1]
			}
			w, what := nn.PackQuantized(m), fmt.Sprint(f, " with scales ", c)
			holdToFloat64(t, what, inEveryKernel(t, what, x, w), x, dequantized(m))
		}
	}
}

func TestQuantizedNoise(t *testing.T) {
	random := kt.Random()
	for _, f := range blockFormats {
		unit, size := f.Block()
		m := quant.Matrix{Format: f, Rows: 70, Cols: unit, Data: kt.Noise(random, 70*size)}
		w := nn.PackQuantized(m)
		const rows = 7
		for round := range 2 / kt.Stride(2) {
			x := zeros(rows, unit)
			for i := range rows {
				copy(x.Row(i), kt.Mixed[float32](random, round*rows+i, unit))
			}
			inEveryKernel(t, f.String(), x, w)
		}
		for j, want := range dequantized(m) {
			kt.Equal(t, f.String(), result(unit, func(dst []float32) { w.Row(dst, j) }), want)
		}
	}
}

// Packing changes the scale of an MXFP4 block that is all zeros, and must change no other.
func TestQuantizedBlocksOfNearlyAllZeros(t *testing.T) {
	_, size := quant.MXFP4.Block()
	m := quant.Matrix{Format: quant.MXFP4, Rows: 32, Cols: 32, Data: make([]byte, 32*size)}
	for i := range size {
		m.Row(i)[i] = 1 << (i % 2 * 4)
	}
	kt.Tiers(t, func(t *testing.T) {
		w := nn.PackQuantized(m)
		for j, want := range dequantized(m) {
			kt.Equal(t, "Row", result(m.Cols, func(dst []float32) { w.Row(dst, j) }), want)
		}
	})
}

func TestQuantizedSpecialRows(t *testing.T) {
	random := kt.Random()
	kt.Tiers(t, func(t *testing.T) {
		for _, f := range blockFormats {
			const out, in = 5, 512
			m := randomBlocks(t, random, f, out, in)
			clear(m.Row(2))
			w, x := nn.PackQuantized(m), zeros(7, in)
			copy(x.Data, kt.Ordinary[float32](random, 5*in))
			want := linearOf(nil, x, w)
			for i, v := range []float32{nan, inf, -inf} {
				x.Row(1 + i)[random.IntN(in)] = v
				copy(want[(1+i)*out:], slices.Repeat([]float32{nan}, out))
			}
			copy(x.Row(6), slices.Repeat([]float32{0x1.fffffep-120, -1e-45}, in/2))
			clear(want[5*out:]) // zeros, and what counts as zeros
			if kt.Equal(t, f.String(), linearOf(nil, x, w), want); want[2] != 0 {
				t.Errorf("%v: weights of zero give %v", f, want[2])
			}
		}
	})
}

func TestQuantizedInputsThatBrokeOthers(t *testing.T) {
	// Each row of Q8_0 weights has a scale of 1, and each x a largest magnitude of 127, so the results are exact.
	kt.Tiers(t, func(t *testing.T) {
		for _, c := range []struct {
			weights []int8
			x       []float32
			want    float32
		}{
			{[]int8{127, 127}, []float32{127, 127}, 32258}, // 255 * 127 twice, once the codes are unsigned
			{[]int8{-128, -128}, []float32{-127, -127}, 32512},
			{[]int8{-128, 0}, []float32{-1, 127}, 128},
			{slices.Repeat([]int8{-1}, 64), slices.Repeat([]float32{127}, 64), -64 * 127},
			{slices.Repeat([]int8{1}, 96), slices.Repeat([]float32{127}, 96), 96 * 127},
		} {
			const rows = 9
			var row []byte
			for codes := range slices.Chunk(hilo.View[byte](c.weights), 32) {
				row = slices.Concat(row, []byte{0, 0x3c}, codes, make([]byte, 32-len(codes)))
			}
			x := append(c.x, make([]float32, -len(c.x)&31)...)
			w := nn.PackQuantized(quant.Matrix{Format: quant.Q8_0, Rows: rows, Cols: len(x), Data: slices.Repeat(row, rows)})
			kt.Equal(t, fmt.Sprint(c), linearOf(nil, oneRow(x), w), slices.Repeat([]float32{c.want}, rows))
		}
	})
}

func checkFloatFormat[W nn.Weight](t *testing.T, f quant.Format) {
	random := kt.Random()
	var plain []nn.Matrix[W]
	var stored []quant.Matrix
	for _, rows := range []int{19, 0, 6} {
		const cols = 523
		m := nn.Matrix[W]{Rows: rows, Cols: cols, Data: kt.Ordinary[W](random, rows*cols)}
		data := make([]byte, 1+binary.Size(m.Data))[1:]
		hilo.Encode[W](data, m.Data, binary.LittleEndian)
		plain, stored = append(plain, m), append(stored, quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: data})
	}
	x := randomMatrix[float32](t, random, 3, plain[0].Cols)
	kt.Equal(t, f.String(), linearOf(nil, x, nn.PackQuantized(stored...)), linearOf(nil, x, nn.Pack(plain...)))
}

func TestFloatFormatsGetWhatPackGives(t *testing.T) {
	checkFloatFormat[float32](t, quant.F32)
	checkFloatFormat[hilo.Float16](t, quant.F16)
	checkFloatFormat[hilo.BFloat16](t, quant.BF16)
	if out, in := nn.PackQuantized().Dims(); out != 0 || in != 0 {
		t.Errorf("no matrices give %d x %d", out, in)
	}
}

func TestQuantizedMisuse(t *testing.T) {
	m := func(f quant.Format, rows, cols, bytes int) quant.Matrix {
		return quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: make([]byte, bytes)}
	}
	good := m(quant.Q4_0, 2, 64, 72)
	refused := func(words []string, w ...quant.Matrix) {
		t.Helper()
		kt.Panics(t, func() { nn.PackQuantized(w...) }, append(words, "nn.PackQuantized:")...)
	}
	refused([]string{"Q4_K", "576", "256"}, m(quant.Q4_K, 1, 576, 324))
	refused([]string{"format 21", "2 x 256"}, m(21, 2, 256, 220))
	refused([]string{"Q4_0", "2 x 64", "72", "73"}, good, m(quant.Q4_0, 2, 64, 73))
	refused([]string{"Q8_0", "1 x 32", "1 x 64"}, good, m(quant.Q8_0, 1, 32, 34))
	refused([]string{"F16", "Q4_0"}, good, m(quant.F16, 1, 64, 128))
	refused([]string{"F16", "Q4_0"}, m(quant.F16, 1, 64, 128), good)
	refused([]string{"of BF16", "of F16"}, m(quant.F16, 1, 64, 128), m(quant.BF16, 1, 64, 128))

	w := nn.PackQuantized(good)
	kt.Panics(t, func() { nn.Linear(nil, zeros(1, 2), zeros(1, 32), w, nn.LinearOptions{}) }, "nn.Linear:", "x has 32 columns but should have 64")
	kt.Panics(t, func() { w.Row(make([]float32, 64), 2) }, "nn.Packed.Row:", "no row 2")
	closed := nn.NewPool(2)
	closed.Close()
	kt.Panics(t, func() { linearOf(closed, zeros(1, 64), w) }, "nn.Linear:", "closed")
}

func TestQuantizedMemory(t *testing.T) {
	pool := newPool(t, 2)
	for _, f := range blockFormats {
		m := randomBlocks(t, kt.Random(), f, 500, 512)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		nn.PackQuantized(m)
		runtime.ReadMemStats(&after)
		if ratio := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(m.Data)); ratio > 1.15 {
			t.Errorf("packing %v allocates %.2fx its size", f, ratio)
		}
	}
	w, dst, x := nn.PackQuantized(randomBlocks(t, kt.Random(), quant.Q6_K, 100, 256)), zeros(3, 100), zeros(3, 256)
	kt.NoAllocation(t, func() {
		var row [256]float32
		w.Row(row[:], 7)
		nn.Linear(pool, dst, x, w, nn.LinearOptions{})
	})
}

func TestQuantizedSameBitsEverywhere(t *testing.T) {
	x := zeros(6, 768)
	for i := range x.Data {
		x.Data[i] = float32(i*i%2003-900) / 256
	}
	recorded := map[kt.Checksum][]quant.Format{
		0x564b093639c1095d: {
			quant.Q4_0, quant.Q4_1, quant.Q5_0, quant.Q5_1, quant.Q8_0, quant.Q4_K, quant.Q5_K, quant.Q6_K, quant.IQ4_NL, quant.MXFP4,
		},
		0xb285a5c2a2cd69e9: {quant.Q2_K, quant.Q3_K, quant.IQ4_XS},
	}
	kt.Tiers(t, func(t *testing.T) {
		covered := 0
		for want, formats := range recorded {
			var sum kt.Checksum
			random := kt.Random()
			for _, f := range formats {
				w := nn.PackQuantized(randomBlocks(t, random, f, 37, x.Cols))
				all := linearOf(nil, x, w)
				kt.Equal(t, f.String()+", a row alone", linearOf(nil, rowsOf(x, 0, 1), w), all[:37])
				sum.Add(all...)
			}
			if sum != want {
				t.Errorf("the checksum of %v is %#x", formats, sum)
			}
			covered += len(formats)
		}
		if covered != len(blockFormats) {
			t.Errorf("%d of %d formats have a checksum", covered, len(blockFormats))
		}
	})
}

func TestQuantizedZerosUnderScalesThatOverflow(t *testing.T) {
	_, size := quant.MXFP4.Block()
	m := quant.Matrix{Format: quant.MXFP4, Rows: 3, Cols: 64, Data: make([]byte, 6*size)}
	for i := range 6 {
		m.Data[i*size] = 140
	}
	m.Data[2*size+1] = 1                      // Output 1 has a weight of 2^12 for x's first element.
	m.Data[5*size], m.Data[5*size+1] = 128, 1 // Output 2 has a weight of 1 in its second block.
	x := zeros(3, 64)
	x.Row(0)[0], x.Row(0)[32] = 1e38, 127
	x.Row(1)[1] = -1e38
	x.Row(2)[0], x.Row(2)[40] = 1e38, nan
	w := nn.PackQuantized(m)
	kt.Tiers(t, func(t *testing.T) {
		kt.Equal(t, "the product", linearOf(nil, x, w), []float32{0, inf, 127, 0, 0, 0, nan, nan, nan})
	})
}

func TestQuantizedRowsInAlternatingFormats(t *testing.T) {
	random := kt.Random()
	stack := make([]quant.Matrix, 300)
	for i := range stack {
		f := []quant.Format{quant.Q4_0, quant.Q8_0, quant.Q5_1}[i%3]
		stack[i] = quant.Matrix{Format: f, Rows: min(i%7, 1), Cols: 64, Data: kt.Blocks(random, f, 64*min(i%7, 1))}
	}
	checkQuantizedLinear(t, random, newPool(t, 3), 9, stack...)
}
