package quantized_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

const (
	matMulNBits  = "com.microsoft.MatMulNBits"
	gatherBlocks = "com.microsoft.GatherBlockQuantized"
)

// randomCodes returns rows of them, packed and plain.
func randomCodes(random *rand.Rand, rows, columns, bits int) (packed *tensor.Tensor, plain []float32) {
	rowBytes := (columns*bits + 7) / 8
	packed = tensor.Zeros(tensor.Uint8, rows, rowBytes)
	for i := range rows * columns {
		code, bit := random.IntN(1<<bits), i%columns*bits
		packed.Raw()[i/columns*rowBytes+bit/8] |= byte(code << (bit % 8))
		plain = append(plain, float32(code))
	}
	return packed, plain
}

// randomBlocked returns a matrix's inputs, and the weights that they stand for. The zero points are absent, packed or floats.
func randomBlocked(random *rand.Rand, out, in, bits, block int, zeroType tensor.Type) (codes, scales, zeros, weights *tensor.Tensor) {
	blocks := (in + block - 1) / block
	codes, plainCodes := randomCodes(random, out, blocks*block, bits)
	zeros, plainZeros := randomCodes(random, out, blocks, bits)
	switch zeroType {
	case tensor.Undefined:
		zeros = nil
		for i := range plainZeros {
			plainZeros[i] = float32(int(1) << (bits - 1))
		}
	case tensor.Float32:
		zeros = matrix(out, plainZeros...)
	}
	scales, weights = onnxtest.Random(random, tensor.Float32, out, blocks), tensor.Zeros(tensor.Float32, out, in)
	for i, scale := range tensor.Data[float32](scales) {
		scale /= float32(int(1) << bits)
		tensor.Data[float32](scales)[i] = scale
		row := tensor.Matrix[float32](weights).Row(i / blocks)[i%blocks*block:]
		for j := range min(block, len(row)) {
			row[j] = (plainCodes[i*block+j] - plainZeros[i]) * scale
		}
	}
	return codes, scales, zeros, weights
}

func TestMatMulNBits(t *testing.T) {
	random, rounded := rand.New(rand.NewPCG(1, 1)), 0
	for range 100 {
		bits, block := 2<<random.IntN(3), 16<<random.IntN(5)
		out, in := []int{1, 5, 131}[random.IntN(3)], []int{7, 32, 40, 96, 288}[random.IntN(5)]
		zeroType := []tensor.Type{tensor.Undefined, tensor.Uint8, tensor.Float32}[random.IntN(3)]
		codes, scales, zeros, weights := randomBlocked(random, out, in, bits, block, zeroType)
		x := onnxtest.Random(random, tensor.Float32, []int{1, 3, 3, 67}[random.IntN(4)], in)
		bias := onnxtest.Random(random, tensor.Float32, out)
		a := attributes{"N": int64(out), "K": int64(in), "bits": int64(bits), "block_size": int64(block)}
		want := run(t, "Gemm", attributes{"transB": int64(1)}, x, weights, bias)
		exact := run(t, matMulNBits, a, x, codes, scales, zeros, nil, bias)
		onnxtest.Near(t, exact, want, 1e-5)

		a["accuracy_level"] = int64(4)
		b, zerosOrNil := &graph.Builder{}, any(nil)
		if zeros != nil {
			zerosOrNil = zeros
		}
		g := b.Finish(b.Op(matMulNBits, b.Input("x", x.Type), codes, scales, zerosOrNil, nil, bias, a))
		got := onnxtest.Run(t, onnxtest.Compile(t, operators, nil, g), x)[0]
		onnxtest.Near(t, got, want, 0.005*math.Sqrt(float64(in)))
		if got.Floats()[0] != exact.Floats()[0] {
			rounded++
		}
	}
	if rounded < 10 {
		t.Errorf("only %d products took the kernels of bytes", rounded)
	}
}

func TestMatMulBnb4(t *testing.T) {
	// Two rows of 12, so that the second has parts of both blocks. x picks a weight at a time.
	codes := tensor.Vector[uint8](0x35, 0x7b, 0, 0, 0, 0x0d, 0x30, 0x05, 0xf3, 0, 0, 0x07)
	x := tensor.Zeros(tensor.Float32, 4, 12)
	for i, input := range []int{0, 3, 4, 11} {
		tensor.Matrix[float32](x).Row(i)[input] = 1
	}
	sizes := func(in, kind int64) attributes {
		return attributes{"N": int64(2), "K": in, "block_size": int64(16), "quant_type": kind}
	}
	const op = "com.microsoft.MatMulBnb4"
	onnxtest.Check(t, operators, []onnxtest.Case{
		{Op: op, Inputs: of(x, codes, floats(2, 8)), Attributes: sizes(12, 0), Want: matrix[float32](4, 2, 2, -2, 1, 0, -2, -1, 2)},
		{Op: op, Inputs: of(x.Sliced(0, 2, 1, 1), codes, floats(2, 8)), Attributes: sizes(12, 1), Want: matrix[float32](1, -2, 8)},
		{Op: op, Inputs: of(x, codes, floats(2)), Attributes: sizes(12, 1), Error: "don't suit"},
		{Op: op, Inputs: of(x, codes, floats(2, 8)), Attributes: sizes(11, 1), Error: "odd"},
		{Op: op, Inputs: of(x, codes, floats(2, 8)), Attributes: sizes(12, 2), Error: "quant_type is 2"},
	})
}

func TestGatherBlockQuantized(t *testing.T) {
	random, indices := rand.New(rand.NewPCG(1, 1)), matrix[int64](2, 3, 0, -1, 3)
	for _, bits := range []int{2, 4, 8} {
		for _, zeroType := range []tensor.Type{tensor.Undefined, tensor.Uint8} {
			codes, scales, zeros, weights := randomBlocked(random, 5, 48, bits, 16, zeroType)
			got := run(t, gatherBlocks, attributes{"bits": int64(bits), "block_size": int64(16)}, codes, indices, scales, zeros)
			onnxtest.Near(t, got, run(t, "Gather", nil, weights, indices), 0)
		}
	}
}

func TestBadBlocks(t *testing.T) {
	x, codes := tensor.Zeros(tensor.Float32, 1, 16), tensor.Zeros(tensor.Uint8, 1, 8)
	sizes := func(out, bits int64) attributes {
		return attributes{"N": out, "K": int64(16), "bits": bits, "block_size": int64(16)}
	}
	onnxtest.Check(t, operators, []onnxtest.Case{
		{Op: matMulNBits, Inputs: of(x, codes, one), Attributes: sizes(2, 4), Error: "don't suit 2 x 16"},
		{Op: matMulNBits, Inputs: of(x, codes, one), Attributes: sizes(1, 3), Error: "bits is 3"},
		{Op: matMulNBits, Inputs: of(x, codes, one, codes), Attributes: sizes(1, 4), Error: "don't suit"},
		{Op: matMulNBits, Inputs: of(x, codes, one, nil, tensor.Vector[int32](0)), Attributes: sizes(1, 4), Error: "g_idx"},
		{Op: matMulNBits, Inputs: of(floats(1), codes, one), Attributes: sizes(1, 4), Error: "can't be multiplied"},
		{Op: gatherBlocks, Inputs: of(codes, tensor.Vector[int64](1), matrix[float32](1, 1)), Error: "out of range"},
	})
}
