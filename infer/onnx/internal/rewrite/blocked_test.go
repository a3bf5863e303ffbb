package rewrite

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// narrowCodes returns bytes that fit so many bits, as a file's narrow integers are read.
func narrowCodes(random *rand.Rand, t tensor.Type, bits int, shape ...int) *graph.Value {
	codes := onnxtest.Random(random, t, shape...)
	for i, code := range codes.Raw() {
		codes.Raw()[i] = code >> (8 - bits)
		if t == tensor.Int8 {
			codes.Raw()[i] = byte(int8(code) >> (8 - bits))
		}
	}
	c := graph.Known(codes)
	c.Bits = bits % 8
	return graph.NewConstant("codes", c)
}

func TestBlockedWeightsStayCodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		shape, axis, block := []int{5 + random.IntN(70), 5 + random.IntN(70)}, random.IntN(2), []int{16, 32, 24}[random.IntN(3)]
		blocks := slices.Clone(shape)
		blocks[axis] = (shape[axis] + block - 1) / block
		code, bits := tensor.Bytes[random.IntN(2)], 2<<random.IntN(3)
		w, scales := narrowCodes(random, code, bits, shape...), someScales(random, blocks...)
		zeros := narrowCodes(random, code, bits, blocks...)
		if random.IntN(2) == 0 {
			zeros = nil
		}
		attributes := graph.Attributes{"axis": int64(axis - 2*random.IntN(2)), "block_size": int64(block)}
		x, indices := onnxtest.Random(random, tensor.Float32, 3, shape[0]), tensor.Vector[int64](4, -1, 0)
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 21}
			product := b.Op("MatMul", b.Input("x", x.Type), b.Op("DequantizeLinear", w, scales, zeros, attributes))
			table := b.Op("DequantizeLinear", w, scales, zeros, attributes)
			return b.Finish(product, b.Op("Gather", table, b.Input("indices", indices.Type)))
		}
		for i, r := range []*rule{&findBlockedProduct, &findQuantizedTable} {
			if applied := holds(t, r, 1e-5, build, x, indices); (applied == 1) != (axis == i && block != 24) {
				t.Errorf("%s with blocks of %d along axis %d: applied %d times", r.name, block, axis, applied)
			}
		}
	}
}

func TestATableWithOneScaleStaysCodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	table, indices := onnxtest.Random(random, tensor.Uint8, 5, 3), tensor.Vector[int64](2, -1)
	build := func() *graph.Graph {
		b := &graph.Builder{Version: 13}
		floats := b.Op("DequantizeLinear", table, tensor.Scalar[float32](0.1), tensor.Scalar[uint8](9))
		return b.Finish(b.Op("Gather", floats, b.Input("indices", indices.Type), graph.Attributes{"axis": int64(1)}))
	}
	if holds(t, &findQuantizedTable, 0, build, indices) != 1 {
		t.Error("the table has become floats")
	}
}
