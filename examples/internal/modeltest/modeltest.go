// Package modeltest runs the programs in tests, and writes tiny seeded models for them. Package infer's tests have
// their own writers, which Go doesn't let a package outside infer import.
package modeltest

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/cli"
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
func Folder(t *testing.T, files map[string]string, tensors []safetensors.Tensor) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		Write(t, filepath.Join(folder, name), content)
	}
	var weights strings.Builder
	Must(t, safetensors.Write(&weights, nil, tensors...))
	Write(t, filepath.Join(folder, "model.safetensors"), weights.String())
	return folder
}

// Write writes a file, making its folder if need be.
func Write(t *testing.T, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Output runs a program that should succeed, and returns its standard output.
func Output(t *testing.T, run cli.Program, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if err := run(t.Context(), args, &stdout, &stderr); err != nil {
		t.Fatalf("%q: %v\n%s", args, err, stderr.String())
	}
	return stdout.String()
}

// Fails checks that a program fails with a message that contains want, and prints no result.
func Fails(ctx context.Context, t *testing.T, want string, run cli.Program, args ...string) {
	t.Helper()
	var stdout, stderr strings.Builder
	err := run(ctx, args, &stdout, &stderr)
	if err == nil || !strings.Contains(stderr.String()+err.Error(), want) || stdout.Len() > 0 {
		t.Errorf("%q: want the error %q, got %v\n%s%s", args, want, err, stdout.String(), stderr.String())
	}
}

// RequireRealModels skips a test that downloads models, unless HILO_MODELS is set.
func RequireRealModels(t *testing.T) {
	t.Helper()
	if os.Getenv("HILO_MODELS") == "" {
		t.Skip("set HILO_MODELS=1 to download and run the real model")
	}
}

// Near checks that each value is within tolerance of the wanted one.
func Near(t *testing.T, got, want []float32, tolerance float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) <= tolerance }) {
		t.Errorf("got %v, want %v", got, want)
	}
}
