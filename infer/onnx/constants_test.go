package onnx_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestEveryFormOfElements(t *testing.T) {
	long := make([]int64, 9000) // past the reader's window
	for i := range long {
		long[i] = int64(i*i) - 50
	}
	for _, test := range []struct {
		t        tensor.Type
		length   int64
		elements string
		want     any
	}{
		{tensor.Float32, 2, field(9, raw[float32](1.5, -2)), []float32{1.5, -2}},
		{tensor.Float32, 1, field(9, raw[float32](1, 2)) + field(9, raw[float32](3)), []float32{3}},
		{tensor.Float32, 2, field(4, raw[float32](1.5, -2)) + field(9), []float32{1.5, -2}},
		{tensor.Float32, 4, float(4, 1) + field(4, raw[float32](2, 3)) + field(5) + float(4, 4), []float32{1, 2, 3, 4}},
		{tensor.Float32, 0, "", []float32{}},
		{tensor.Float64, 2, field(10, raw(0.1)) + tag(10, 1) + raw(0.2), []float64{0.1, 0.2}},
		{tensor.Float16, 1, numbers(5, 0xbc00), []hilo.Float16{0xbc00}},
		{tensor.BFloat16, 1, field(9, "\x80\x3f"), []hilo.BFloat16{0x3f80}},
		{tensor.Int8, 2, field(5, varints(-128, 127)), []int8{-128, 127}},
		{tensor.Uint8, 1, numbers(5, 255), []uint8{255}},
		{tensor.Int16, 1, numbers(5, -300), []int16{-300}},
		{tensor.Uint16, 1, numbers(5, 65535), []uint16{65535}},
		{tensor.Int32, 2, numbers(5, math.MinInt32, 0xffffffff), []int32{math.MinInt32, -1}},
		{tensor.Uint32, 1, numbers(11, math.MaxUint32), []uint32{math.MaxUint32}},
		{tensor.Uint64, 1, numbers(11, -1), []uint64{math.MaxUint64}},
		{tensor.Int64, 9000, field(9, raw(long...)), long},
		{tensor.Int64, 9000, field(7, varints(long...)), long},
		{tensor.Int64, 9000, field(7, varints(long[:8000]...)) + numbers(7, long[8000:]...), long},
		{tensor.Bool, 3, field(9, "\x00\x02\xff"), []bool{false, true, true}},
		{tensor.Bool, 3, numbers(5, 0, 256, -1), []bool{false, true, true}},
	} {
		file := modelOf(initializer(test.elements, vector("y", test.t, test.length)), output("y"))
		gives(t, load(t, file, onnx.Options{}), nil, test.want)
	}
}

// sparse has 5 and 6 in a shape of 2 by 3.
func sparse(indexShape []int64, indices ...int64) string {
	return field(1, vector("y", tensor.Int32, 2), numbers(5, 5, 6)) +
		field(2, numbers(1, indexShape...), numbers(2, int64(tensor.Int64)), numbers(7, indices...)) + field(3, varints(2, 3))
}

func TestSparseInitializers(t *testing.T) {
	want := []int32{0, 5, 0, 0, 0, 6}
	gives(t, load(t, modelOf(field(15, sparse([]int64{2}, 1, 5)), output("y")), onnx.Options{}), nil, want)
	gives(t, load(t, modelOf(field(15, sparse([]int64{2, 2}, 0, 1, 1, 2)), output("y")), onnx.Options{}), nil, want)
	refused(t, modelOf(field(15, sparse([]int64{2}, 1, 6)), output("y")), `"y"`, "index 6 is out of range")
	refused(t, modelOf(field(15, sparse([]int64{2, 2}, 0, 3, 1, 2)), output("y")), "index 3 is out of range")
	refused(t, modelOf(field(15, sparse([]int64{1}, 1)), output("y")), "don't go with indices")
	refused(t, modelOf(field(15, sparse([]int64{2}, 1, 5), numbers(3, 1<<40)), output("y")), "memory limit")
}

func TestEveryFormOfConstant(t *testing.T) {
	for value, want := range map[string]any{
		attribute("value", field(5, vector("", tensor.Int8, 2)), field(5, numbers(5, 1, 2))): []int8{1, 2},
		attribute("sparse_value", field(22, sparse([]int64{2}, 0, 2))):                       []int32{5, 0, 6, 0, 0, 0},
		attribute("value_float", float(2, 1), float(2, 0.5)):                                 []float32{0.5},
		attribute("value_floats", float(7, 1), field(7, raw[float32](2, 3))):                 []float32{1, 2, 3},
		attribute("value_int", numbers(3, -7), float(2, 1), numbers(20, 2)):                  []int64{-7},
		attribute("value_int", numbers(20, 2)):                                               []int64{0},
		attribute("value_ints", field(8, varints(1, 2)), numbers(8, 3)):                      []int64{1, 2, 3},
		attribute("value_ints", numbers(20, 7)):                                              []int64{},
	} {
		gives(t, load(t, modelOf(node("Constant", "-> y", value), output("y")), onnx.Options{}), nil, want)
	}
	for value, words := range map[string]string{
		attribute("value_string", field(4, "a")):  "the type string",
		attribute("value_strings", field(9, "a")): "the type string",
		attribute("value_int", float(2, 1)):       "Constant without exactly one",
		attribute("value", numbers(20, 4)):        "Constant without exactly one",
		"":                                        "Constant without exactly one",
	} {
		refused(t, modelOf(node("Constant", "-> y", value), output("y")), words)
	}
}

func TestBadTensors(t *testing.T) {
	two := vector("y", tensor.Int64, 2)
	for content, words := range map[string]string{
		two:                                                "0 bytes, where int64[2] needs 16",
		two + field(9, raw[int64](1, 2, 3)):                "24 bytes",
		two + numbers(7, 1):                                "too few elements",
		two + numbers(7, 1000):                             "too few elements",
		two + numbers(7, 1, 2, 3):                          "too many elements",
		two + numbers(5, 1, 2):                             "elements of another type",
		two + numbers(1, -1):                               "negative size",
		two + numbers(1, 1<<40, 1<<40):                     "too large",
		two + numbers(1, 1<<26) + numbers(7, 1):            "too few elements",
		two + numbers(2, 0):                                "no element type",
		two + field(3):                                     "segment",
		two + external("location", "w"):                    "must be opened by its path",
		two + numbers(1, slices.Repeat([]int64{1}, 16)...): "17 axes",
	} {
		refused(t, modelOf(initializer(content), output("y")), `the tensor "y"`, words)
	}
	refused(t, modelOf(initializer(two, numbers(7, 1), numbers(5, 1)), output("y")), "elements of two types")
}

func TestWeightsAreCopiedOnceAndUnusedOnesNever(t *testing.T) {
	const size = 8 << 20
	weights := func(name string) string {
		return initializer(vector(name, tensor.Uint8, size), field(9, strings.Repeat("w", size)))
	}
	path := t.TempDir() + "/model.onnx"
	modeltest.Write(t, path, modelOf(weights("unused"), weights("y"), output("y")))
	allocated := modeltest.Allocated(func() {
		model, err := onnx.Open(path, onnx.Options{})
		modeltest.Must(t, err)
		model.Close()
	})
	if allocated > size+size/4 {
		t.Errorf("%d bytes were allocated for weights of %d", allocated, size)
	}
}

func TestNarrowIntegersAreOnlyCodes(t *testing.T) {
	const uint4, int4, uint2, int2 = 21, 22, 25, 26
	for _, test := range []struct {
		t           tensor.Type
		codes, zero string
		want        []float32
	}{
		{uint4, field(9, "\xf0\x87\x01"), field(9, "\x01"), []float32{-2, 28, 12, 14, 0}},
		{int4, numbers(5, 0xf0, 0x87, 0x01), numbers(5, 0x0f), []float32{2, 0, 16, -14, 4}},
		{uint2, field(9, "\xe4\x01"), field(9, "\x00"), []float32{0, 2, 4, 6, 2}},
		{int2, field(9, "\xe4\x01"), field(9, "\x00"), []float32{0, 2, -4, -2, 2}},
	} {
		weights := initializer(vector("w", test.t, 5), test.codes) + initializer(vector("z", test.t, 1), test.zero) + floats("s", 2)
		gives(t, load(t, modelOf(weights, node("DequantizeLinear", "w s z -> y"), output("y")), onnx.Options{}), nil, test.want)
		refused(t, modelOf(weights, node("Identity", "w -> y"), output("y")), "the type "+test.t.String())
		refused(t, modelOf(initializer(vector("w", test.t, 9), field(9, "\x00")), output("w")), `"w"`, "it has 1 bytes")
	}

	// Two rows of one block: 1, 0, ..., 0 and 0, ..., 0, -8.
	rows := "\x01" + strings.Repeat("\x00", 14) + "\x80"
	table := initializer(numbers(1, 2), vector("w", int4, 16), field(9, rows)) +
		initializer(numbers(1, 2), vector("s", tensor.Float32, 1), field(9, raw[float32](2, 3))) +
		node("com.microsoft.GatherBlockQuantized", "w i s -> y", attribute("block_size", numbers(3, 16)))
	want := make([]float32, 32)
	want[15], want[16] = -24, 2
	m := load(t, modelOf(table, input("i", tensor.Int64, 2), output("y")), onnx.Options{})
	gives(t, m, map[string]onnx.Tensor{"i": {Shape: []int{2}, Data: []int64{1, 0}}}, want)
}
