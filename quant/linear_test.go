package quant_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	ct "github.com/hilo/hilo/internal/codetest"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/quant"
)

func rowOf[T any](values ...T) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: 1, Cols: len(values), Data: values}
}

func blank[D, S any](like hilo.Matrix[S]) hilo.Matrix[D] {
	return hilo.Matrix[D]{Rows: like.Rows, Cols: like.Cols, Data: make([]D, like.Rows*like.Cols)}
}

// The inputs of testdata/record_linear.py.
const recordedRows, recordedCols = 40, 53

// fromWords has f's result for each of the seeded words and its column.
func fromWords[T any](f func(word int32, col int) T) hilo.Matrix[T] {
	m, data := hilo.Matrix[T]{Rows: recordedRows, Cols: recordedCols}, noise(4*recordedRows*recordedCols)
	for i := range m.Rows * m.Cols {
		m.Data = append(m.Data, f(int32(binary.LittleEndian.Uint32(data[4*i:])), i%m.Cols))
	}
	return m
}

// recordLine is a line of testdata/linear.txt.
func recordLine(label string, results ...any) string {
	var data []byte
	for _, result := range results {
		data, _ = binary.Append(data, binary.LittleEndian, result)
	}
	return fmt.Sprintf("%s %08x", label, crc32.ChecksumIEEE(data))
}

func byteLines[T quant.Byte](sharing string, scales []float32) []string {
	q := quant.Affine[T]{Scales: scales, ZeroPoints: hilo.View[T](noise(len(scales)))}
	x := fromWords(func(word int32, col int) float32 { return float32(word>>21) / 2 * scales[col%len(scales)] })
	codes, label := blank[T](x), fmt.Sprintf("%T %s", T(0), sharing)
	quant.QuantizeLinear(codes, x, q)
	quant.DequantizeLinear(x, fromWords(func(word int32, _ int) T { return T(word) }), q)
	return []string{recordLine("QuantizeLinear "+label, codes.Data), recordLine("DequantizeLinear "+label, x.Data)}
}

func linearLines() (lines []string) {
	var scales []float32
	for j := range recordedCols {
		scales = append(scales, float32(j+1)/97)
	}
	for sharing, scales := range map[string][]float32{"tensor": scales[6:7], "columns": scales} {
		words := fromWords(func(word int32, _ int) int32 { return word })
		x := blank[float32](words)
		quant.DequantizeLinear(x, words, quant.Affine[int32]{Scales: scales})
		lines = append(lines, recordLine("DequantizeLinear int32 "+sharing, x.Data))
		lines = slices.Concat(lines, byteLines[uint8](sharing, scales), byteLines[int8](sharing, scales))
	}
	for label, f := range map[string]func(float32) float32{
		"mixed":    func(v float32) float32 { return v + 200 },
		"positive": func(v float32) float32 { return max(v, -v) },
		"negative": func(v float32) float32 { return min(v, -v) },
	} {
		x := fromWords(func(word int32, _ int) float32 { return f(float32(word>>12) / 1000) })
		codes := blank[uint8](x)
		scale, zero := quant.DynamicQuantizeLinear(codes, x)
		lines = append(lines, recordLine("DynamicQuantizeLinear "+label, codes.Data, scale, zero))
	}
	return lines
}

func TestLinearHasPythonsBits(t *testing.T) {
	text, err := os.ReadFile("testdata/linear.txt")
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(string(text)), "\n")[1:]))
	kt.Tiers(t, func(t *testing.T) {
		if got := slices.Sorted(slices.Values(linearLines())); !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

// codeOf is the definition of QuantizeLinear.
func codeOf[T quant.Byte](x, scale float32, zero int64, lowest float64) T {
	code := min(math.RoundToEven(float64(x/scale))+float64(zero), lowest+255)
	if !(code >= lowest) {
		code = lowest
	}
	return T(code)
}

func TestLinearOfAnyShape(t *testing.T) {
	testLinear[uint8](t, 0)
	testLinear[int8](t, -128)
}

func testLinear[T quant.Byte](t *testing.T, lowest float64) {
	random, inf := kt.Random(), float32(math.Inf(1))
	signalling := math.Float32frombits(0x7f800001)
	specials := []float32{inf - inf, signalling, inf, -inf, 0, 3e38, -3e38, 1e-45, 0.5, 1.5, -2.5, 127.5, -128.5, 254.5, 255.5}
	shapes := [][2]int{{0, 3}, {3, 0}, {1, 1}}
	for cols := 1; cols < 100; cols += kt.Stride(7) {
		shapes = append(shapes, [2]int{1 + random.IntN(3), cols}, [2]int{2, 87})
	}
	if !testing.Short() {
		shapes = append(shapes, [2]int{2, 20001}, [2]int{3, 17000}, [2]int{1100, 3}, [2]int{300, 111}, [2]int{200, 200})
	}
	for _, shape := range shapes {
		rows, cols := shape[0], shape[1]
		var q quant.Affine[T]
		q.Scales, q.ZeroPoints = ct.Affine[T](t, random, cols)
		codes := ct.Matrix[T](t, random, rows, cols)
		x := hilo.Matrix[float32]{Rows: rows, Cols: cols, Stride: codes.Stride, Data: kt.Guarded(t, make([]float32, len(codes.Data)), true)}
		words := hilo.Matrix[int32]{Rows: rows, Cols: cols, Stride: codes.Stride, Data: kt.Guarded(t, make([]int32, len(codes.Data)), true)}
		wide := quant.Affine[int32]{Scales: q.Scales}
		for _, zero := range q.ZeroPoints {
			wide.ZeroPoints = append(wide.ZeroPoints, int32(zero))
		}
		var wantCodes []T
		var wantValues []float32
		for i := range rows * cols {
			at := i/cols*x.Stride + i%cols
			scale, zero := ct.AffineAt(q.Scales, q.ZeroPoints, i%cols)
			x.Data[at], words.Data[at] = (random.Float32()-0.5)*600*scale, int32(codes.Data[at])
			if random.IntN(4) == 0 {
				x.Data[at] = specials[random.IntN(len(specials))]
			}
			wantCodes = append(wantCodes, codeOf[T](x.Data[at], scale, zero, lowest))
			wantValues = append(wantValues, float32(int64(codes.Data[at])-zero)*scale)
		}
		kt.OnEveryTier(func() {
			what := fmt.Sprintf("%d x %d of %T", rows, cols, T(0))
			quantized := ct.Written(t, random, rows, cols, func(dst hilo.Matrix[T]) { quant.QuantizeLinear(dst, x, q) })
			ct.Equal(t, what, quantized, wantCodes)
			values := ct.Written(t, random, rows, cols, func(dst hilo.Matrix[float32]) { quant.DequantizeLinear(dst, codes, q) })
			kt.Equal(t, what, values, wantValues)
			values = ct.Written(t, random, rows, cols, func(dst hilo.Matrix[float32]) { quant.DequantizeLinear(dst, words, wide) })
			kt.Equal(t, what, values, wantValues)
		})
	}
}

// For most single scales the kernels multiply by a reciprocal and correct that. Only quotients beside a tie could show an error.
func TestQuantizeLinearBesideTies(t *testing.T) {
	random, inf := kt.Random(), float32(math.Inf(1))
	scales := []float32{0x1p-60, 0x1p60, 0x1p-61, 1e-42, 3e38, 0x1.fffffep0, 0x1.000002p0, -0.3, 0, inf, inf - inf}
	for i := 0; i < 3000; i += kt.Stride(1000) {
		scales = append(scales, float32(math.Ldexp(1+random.Float64(), random.IntN(130)-65)))
	}
	for _, scale := range scales {
		x, zero := []float32{inf, -inf, inf - inf, 3e38, 1e-45}, uint8(random.IntN(256))
		for code := -1; code < 256; code += kt.Stride(5) {
			tie := (float32(code-int(zero)) + 0.5) * scale
			x = append(x, tie, math.Nextafter32(tie, inf), math.Nextafter32(tie, -inf))
		}
		var want []uint8
		for _, v := range x {
			want = append(want, codeOf[uint8](v, scale, int64(zero), 0))
		}
		kt.OnEveryTier(func() {
			dst := rowOf(make([]uint8, len(x))...)
			quant.QuantizeLinear(dst, rowOf(x...), quant.Affine[uint8]{Scales: []float32{scale}, ZeroPoints: []uint8{zero}})
			ct.Equal(t, fmt.Sprint("a scale of ", scale), dst.Data, want)
		})
	}
}

func TestDynamicQuantizeLinear(t *testing.T) {
	inf := float32(math.Inf(1))
	long := make([]float32, 9000)
	long[4097], long[8999] = -55, 200
	gapped := hilo.Matrix[float32]{Rows: 2, Cols: 1, Stride: 2, Data: []float32{-51, inf, 459}}
	kt.Tiers(t, func(t *testing.T) {
		for i, c := range []struct {
			x          hilo.Matrix[float32]
			scale      float32
			zero, last uint8
		}{
			{rowOf[float32](0, 0), 1, 0, 0},
			{rowOf[float32](), 1, 0, 0},
			{rowOf(long...), 1, 55, 255},
			{gapped, 2, 26, 255},
			{rowOf[float32](-510), 2, 255, 0},
			{rowOf(inf-inf, 1), inf - inf, 0, 0},
			{rowOf(inf, 1), inf, 0, 0},
		} {
			codes, signed := blank[uint8](c.x), blank[int8](c.x)
			scale, zero := quant.DynamicQuantizeLinear(codes, c.x)
			signedScale, signedZero := quant.DynamicQuantizeLinear(signed, c.x)
			what := fmt.Sprint("case ", i)
			kt.Equal(t, what, []float32{scale, signedScale}, []float32{c.scale, c.scale})
			ct.Equal(t, what, []uint8{zero, uint8(signedZero) + 128}, []uint8{c.zero, c.zero})
			if n := len(codes.Data); n > 0 {
				ct.Equal(t, what, []uint8{codes.Data[n-1], uint8(signed.Data[n-1]) + 128}, []uint8{c.last, c.last})
			}
		}
	})
}

func TestLinearAllocatesNothing(t *testing.T) {
	kt.NoAllocation(t, func() {
		var values [40]float32
		var codes [40]int8
		x, dst := rowOf(values[:]...), rowOf(codes[:]...)
		scale, zero := quant.DynamicQuantizeLinear(dst, x)
		q := quant.Affine[int8]{Scales: []float32{scale}, ZeroPoints: []int8{zero}}
		quant.QuantizeLinear(dst, x, q)
		quant.DequantizeLinear(x, dst, q)
	})
}

func TestLinearMisuse(t *testing.T) {
	type affine = quant.Affine[uint8]
	x, codes := rowOf[float32](1, 2, 3), rowOf[uint8](1, 2, 3)
	within := rowOf(hilo.View[uint8](x.Data)[:3]...)
	kt.Panics(t, func() { quant.QuantizeLinear(rowOf[uint8](0), x, affine{}) }, "quant.QuantizeLinear", "dst is 1 x 1", "1 x 3")
	kt.Panics(t, func() { quant.QuantizeLinear(codes, x, affine{Scales: []float32{1, 2}}) }, "quant.QuantizeLinear", "q.Scales", "2", "3")
	kt.Panics(t, func() { quant.QuantizeLinear(codes, x, affine{ZeroPoints: codes.Data}) }, "quant.QuantizeLinear", "overlaps ZeroPoints")
	kt.Panics(t, func() { quant.DequantizeLinear(x, codes, affine{ZeroPoints: []uint8{1, 2}}) }, "quant.DequantizeLinear", "q.ZeroPoints")
	kt.Panics(t, func() { quant.DequantizeLinear(x, within, affine{}) }, "quant.DequantizeLinear", "overlaps src")
	kt.Panics(t, func() { quant.DynamicQuantizeLinear(hilo.Matrix[uint8]{Rows: 1, Cols: 3}, x) }, "quant.DynamicQuantizeLinear", "1 x 3")
}

func ExampleQuantizeLinear() {
	x := hilo.Matrix[float32]{Rows: 1, Cols: 4, Data: []float32{-1, 0.25, 0.75, 1000}}
	codes := hilo.Matrix[uint8]{Rows: 1, Cols: 4, Data: make([]uint8, 4)}
	q := quant.Affine[uint8]{Scales: []float32{0.5}, ZeroPoints: []uint8{128}}
	quant.QuantizeLinear(codes, x, q)
	quant.DequantizeLinear(x, codes, q)
	fmt.Println(codes.Data, x.Data)
	// Output: [126 128 130 255] [-1 0 1 63.5]
}
