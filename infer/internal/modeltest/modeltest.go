// Package modeltest writes tiny seeded models, so that tests need no download.
package modeltest

import (
	"bytes"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/safetensors"
)

// Random returns weights that depend only on the name and shape: multiples of 1/256 from -1/4 to
// 1/4, or of 1/64 around 1 for a norm's gain. Both kinds of half hold them exactly.
func Random(name string, dtype safetensors.DType, shape ...int64) safetensors.Tensor {
	seed := fnv.New64a()
	seed.Write([]byte(name))
	random := rand.NewPCG(seed.Sum64(), 0)
	values := make([]float32, safetensors.Tensor{Shape: shape}.Len())
	isGain := strings.HasSuffix(strings.ToLower(name), "norm.weight")
	for i := range values {
		if n := int(random.Uint64() % 128); isGain {
			values[i] = float32(48+n/4) / 64
		} else {
			values[i] = float32(n-64) / 256
		}
	}
	return safetensors.NewTensor(name, dtype, values, shape...)
}

// Folder returns a new folder with the given text files, and the tensors as model.safetensors.
func Folder(t testing.TB, files map[string]string, tensors []safetensors.Tensor) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		Write(t, filepath.Join(folder, name), content)
	}
	Write(t, filepath.Join(folder, "model.safetensors"), string(Safetensors(t, tensors...)))
	return folder
}

// Safetensors returns the content of a file of those tensors.
func Safetensors(t testing.TB, tensors ...safetensors.Tensor) []byte {
	t.Helper()
	var content bytes.Buffer
	Must(t, safetensors.Write(&content, nil, tensors...))
	return content.Bytes()
}

// Write writes a file, making its folder if need be.
func Write(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RequireRealModels skips a test that downloads models, unless HILO_MODELS is set.
func RequireRealModels(t testing.TB) {
	t.Helper()
	if os.Getenv("HILO_MODELS") == "" {
		t.Skip("set HILO_MODELS=1 to download and run the real model")
	}
}

// Near checks that each value is within tolerance of the wanted one.
func Near(t testing.TB, got, want []float32, tolerance float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) <= tolerance }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Refused checks that err's message contains each of the texts.
func Refused(t testing.TB, err error, want ...string) {
	t.Helper()
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}
