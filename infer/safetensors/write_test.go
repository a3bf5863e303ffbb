package safetensors_test

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
)

func TestRoundTripThroughAnFS(t *testing.T) {
	values := slices.Repeat([]float32{1, -2, 0.5, 448, 0, 3, 7}, 20000) // more than a piece
	for _, dtype := range []safetensors.DType{"F64", "F32", "F16", "BF16", "F8_E4M3", "F8_E5M2"} {
		content := modeltest.Safetensors(t, safetensors.NewTensor("w", dtype, values, 7, 20000))
		file, err := safetensors.OpenFS(fstest.MapFS{"m": {Data: content}}, "m")
		modeltest.Must(t, err)
		got, err := safetensors.Values[float32](file.Tensors[0])
		if err != nil || !slices.Equal(got, values) || file.Close() != nil {
			t.Errorf("%s: the values changed, or %v", dtype, err)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	good := safetensors.NewTensor("w", safetensors.F32, []float32{1}, 1)
	like := func(name string, dtype safetensors.DType, shape ...int64) safetensors.Tensor {
		return safetensors.Tensor{Name: name, DType: dtype, Shape: shape, Data: good.Data}
	}
	for want, bad := range map[string]safetensors.Tensor{
		`"w" appears twice`:   good,
		"is reserved":         like("__metadata__", "F32", 1),
		"is not UTF-8":        like("\xff", "F32", 1),
		`unknown dtype "F31"`: like("x", "F31", 1),
		"impossible shape":    like("x", "F32", -1),
		"whole bytes":         like("x", "F4", 3),
	} {
		var content bytes.Buffer
		modeltest.Refused(t, safetensors.Write(&content, nil, good, bad), want)
		if content.Len() > 0 {
			t.Errorf("%s, but %d bytes were written", want, content.Len())
		}
	}
	modeltest.Refused(t, safetensors.Write(io.Discard, map[string]string{"note": "\xff"}), "is not UTF-8")
	modeltest.Refused(t, safetensors.Write(io.Discard, nil, like("x", "F32", 2)), `tensor "x"`)
	modeltest.Refused(t, good.Pieces(nil, nil), "buffer is empty")
	_, err := safetensors.Values[float32](like("x", "I32", 1))
	modeltest.Refused(t, err, "I32")
}

func sample() []byte {
	var content bytes.Buffer
	safetensors.Write(&content, map[string]string{"format": "pt"},
		safetensors.NewTensor("a", safetensors.F32, []float32{1, 2, 3, 4, 5, 6}, 2, 3),
		safetensors.NewTensor("empty", safetensors.F16, []float32{}, 0, 9),
		safetensors.Tensor{Name: "scalar", DType: "I16", Data: strings.NewReader("ab")})
	return content.Bytes()
}

// copyFile checks that a file that is accepted can be written again, and says the same then.
func copyFile(t *testing.T, data []byte) error {
	file, err := safetensors.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	var content bytes.Buffer
	modeltest.Must(t, safetensors.Write(&content, file.Metadata, file.Tensors...))
	again, err := safetensors.Read(bytes.NewReader(content.Bytes()), int64(content.Len()))
	if err != nil || len(again.Tensors) != len(file.Tensors) || !maps.Equal(again.Metadata, file.Metadata) {
		t.Fatalf("%q became %q: %v", data, content.Bytes(), err)
	}
	return nil
}

func TestMutations(t *testing.T) {
	pieces := slices.Concat(modeltest.JSONPieces, modeltest.Extremes)
	modeltest.Fuzz(t, 10000, sample(), pieces, func(data []byte) error { return copyFile(t, data) })
}

func FuzzRead(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, data []byte) { copyFile(t, data) })
}
