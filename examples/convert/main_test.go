package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer/safetensors"
)

var metadata = map[string]string{"format": "pt", "note": "<é>"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func vector(dtype safetensors.DType, values ...float64) safetensors.Tensor {
	return safetensors.NewTensor("w", dtype, values, int64(len(values)))
}

// workspace moves to an empty folder, and writes the tensors to the file "in".
func workspace(t *testing.T, tensors ...safetensors.Tensor) {
	t.Chdir(t.TempDir())
	var content bytes.Buffer
	must(t, safetensors.Write(&content, metadata, tensors...))
	must(t, os.WriteFile("in", content.Bytes(), 0o644))
}

// convert runs the program on "in", and returns what it printed and each tensor that it wrote.
func convert(t *testing.T, flags string) (printed string, tensors []string) {
	t.Helper()
	var log strings.Builder
	must(t, run(t.Context(), strings.Fields("in out "+flags), &log, &log))
	out, err := safetensors.Open("out")
	must(t, err)
	defer out.Close()
	if !maps.Equal(out.Metadata, metadata) {
		t.Errorf("metadata became %v", out.Metadata)
	}
	for _, tensor := range out.Tensors {
		data, err := io.ReadAll(io.NewSectionReader(tensor.Data, 0, tensor.Size()))
		must(t, err)
		tensors = append(tensors, fmt.Sprintf("%s %s %v %x", tensor.Name, tensor.DType, tensor.Shape, data))
	}
	return log.String(), tensors
}

func TestValues(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		in                   safetensors.Tensor
		flags, want, warning string
	}{
		{vector("F32", 1, -2), "-to f16", "w F16 [2] 003c00c0", ""},
		{vector("F32", 1, -2), "-to E4M3", "w F8_E4M3 [2] 38c0", ""},
		{vector("F16", 1, -2), "-to e5m2", "w F8_E5M2 [2] 3cc0", ""},
		{vector("BF16", 1, -2), "-to f32", "w F32 [2] 0000803f000000c0", ""},
		{vector("F8_E4M3", 448), "-to bf16", "w BF16 [1] e043", ""},
		{vector("F8_E5M2", 57344), "-to f16", "w F16 [1] 007b", ""},
		{vector("F32", 1+0x3p-8), "-to bf16", "w BF16 [1] 823f", ""},               // rounds, doesn't truncate
		{vector("F64", 1+0x1p-11+0x1p-30), "-to f16", "w F16 [1] 013c", ""},        // rounds once
		{vector("F32", 65519, inf, -inf), "-to f16", "w F16 [3] ff7b007c00fc", ""}, // nothing overflows
		{vector("F32", 0x1p-25, 0), "-to f16", "w F16 [2] 00000000", "every value is too small for F16"},
		{vector("F32", 0x1.1p-25, 0), "-to f16", "w F16 [2] 01000000", ""},
		{vector("F32", 0), "-to e4m3", "w F8_E4M3 [1] 00", ""},
		{vector("F32", 1e6, 1), "-to f16 -saturate", "w F16 [2] ff7b003c", "1 of 2 values overflow F16 (largest 65504) and were clamped"},
		{vector("F32", 500, -inf), "-to e4m3 -saturate", "w F8_E4M3 [2] 7efe", "2 of 2 values overflow F8_E4M3 (largest 448)"},
	} {
		workspace(t, c.in)
		printed, got := convert(t, c.flags)
		if got[0] != c.want {
			t.Errorf("%s %s: got %s, want %s", c.in.DType, c.flags, got[0], c.want)
		}
		if !strings.Contains(printed, c.warning) || strings.Contains(printed, "warning") != (c.warning != "") {
			t.Errorf("%s: want the warning %q, got\n%s", c.want, c.warning, printed)
		}
	}
}

func TestOverflowIsRefused(t *testing.T) {
	for _, c := range []struct {
		in       safetensors.Tensor
		to, want string
	}{
		{vector("F32", 1e6), "f16", "1 of 1 values overflow F16"},
		{vector("F32", 65520, 1, -1e9), "f16", "2 of 3 values overflow F16 (largest 65504)"},
		{vector("BF16", 65536), "f16", "1 of 1 values overflow F16"},
		{vector("F64", -1e300), "f32", "1 of 1 values overflow F32"},
		{vector("F32", math.MaxFloat32), "bf16", "1 of 1 values overflow BF16"},
		{vector("F32", 61440), "e5m2", "1 of 1 values overflow F8_E5M2"},
		{vector("F32", 464, 500, math.NaN()), "e4m3", "1 of 3 values overflow F8_E4M3"},
		{vector("F16", math.Inf(1)), "e4m3", "1 of 1 values overflow F8_E4M3"}, // which has no infinity
	} {
		workspace(t, safetensors.NewTensor("fine", "F32", []float32{1}, 1), c.in)
		must(t, os.WriteFile("out", []byte("precious"), 0o644))
		before := folderContents(t)
		message := fmt.Sprint(run(t.Context(), []string{"in", "out", "-to", c.to}, io.Discard, io.Discard))
		if !strings.Contains(message, `tensor "w": `+c.want) || !strings.Contains(message, "-saturate") {
			t.Errorf("got %s, want %q and the flag", message, c.want)
		}
		if !maps.Equal(folderContents(t), before) {
			t.Errorf("%s, but the folder changed", c.want)
		}
	}
}

func TestOtherTensorsAreKeptAndAligned(t *testing.T) {
	workspace(t,
		safetensors.Tensor{Name: "mask", DType: "BOOL", Shape: []int64{3}, Data: strings.NewReader("\x01\x00\x01")},
		safetensors.NewTensor("scalar", "F32", []float32{1}),
		safetensors.NewTensor("empty", "F32", []float32{}, 0, 5),
		safetensors.Tensor{Name: "ids", DType: "I64", Shape: []int64{1, 1}, Data: strings.NewReader("12345678")})
	_, got := convert(t, "-to f16")
	want := []string{"ids I64 [1 1] 3132333435363738", "scalar F16 [] 003c", "empty F16 [0 5] ", "mask BOOL [3] 010001"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatisticsSpanPieces(t *testing.T) {
	const perPiece = pieceSize / 4
	values := slices.Concat([]float64{-1e6}, make([]float64, perPiece-1), slices.Repeat([]float64{math.NaN()}, perPiece), []float64{1e5, 1})
	workspace(t, vector("F32", values...))
	printed, got := convert(t, "-to f16 -saturate")
	if !strings.Contains(printed, "-1e+06 to 100000, and NaN") || !strings.Contains(printed, ": 2 of 65538 values") {
		t.Errorf("printed\n%s", printed)
	}
	if !strings.HasPrefix(got[0], "w F16 [65538] fffb0000") || !strings.HasSuffix(got[0], "ff7b003c") {
		t.Error("wrong values at the ends")
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	const size = 16 << 20
	workspace(t, safetensors.Tensor{Name: "w", DType: "F32", Shape: []int64{size / 4}, Data: bytes.NewReader(make([]byte, size))})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, run(t.Context(), strings.Fields("-to bf16 in out"), io.Discard, io.Discard))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > size/4 {
		t.Errorf("allocated %d bytes for a file of %d", used, size)
	}
}

// folderContents returns every name in the current folder, with its bytes if it is a file.
func folderContents(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	must(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(entry.Name())
		contents[entry.Name()] = string(data)
	}
	return contents
}

func TestFailureHarmsNothing(t *testing.T) {
	workspace(t, vector("F32", 1, 2, 3))
	whole := folderContents(t)["in"]
	for name, content := range map[string]string{"out": "precious", "short": whole[:len(whole)-1], "long": whole + "\x00"} {
		must(t, os.WriteFile(name, []byte(content), 0o644))
	}
	must(t, os.Mkdir("folder", 0o755))
	must(t, os.Link("in", "hardlink"))
	cases := map[string]string{
		"short out -to f16":   "truncated",
		"long out -to f16":    "oversized",
		"absent out -to f16":  "absent",
		"folder out -to f16":  "not a regular file",
		"in folder -to f16":   "not a regular file",
		"in no/out -to f16":   "cannot write no/out",
		"in ./in -to f16":     "same file",
		"in hardlink -to f16": "same file",
		"in out":              cli.ErrUsage.Error(),
		"in out -to int4":     cli.ErrUsage.Error(),
	}
	if err := os.Symlink("in", "symlink"); err != nil {
		t.Log("skipping symbolic links:", err)
	} else {
		cases["symlink in -to f16"] = "same file"
	}
	before := folderContents(t)
	for line, want := range cases {
		if err := run(t.Context(), strings.Fields(line), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
		if !maps.Equal(folderContents(t), before) {
			t.Fatalf("%s changed the folder", line)
		}
	}
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestInterruptHarmsNothing(t *testing.T) {
	workspace(t, vector("F32", 1), safetensors.NewTensor("second", "F32", []float32{2}, 1))
	must(t, os.WriteFile("out", []byte("precious"), 0o644))
	before := folderContents(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The first line is printed between the two tensors.
	if err := run(ctx, strings.Fields("in out -to f16"), cancelOnWrite(cancel), io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if !maps.Equal(folderContents(t), before) {
		t.Error("the folder changed")
	}
}

func TestReplacedOutputKeepsItsPermissions(t *testing.T) {
	workspace(t, vector("F32", 1))
	must(t, os.WriteFile("out", []byte("old"), 0o600))
	before, err := os.Stat("out")
	must(t, err)
	convert(t, "-to f16")
	after, err := os.Stat("out")
	must(t, err)
	if after.Mode() != before.Mode() {
		t.Errorf("%v became %v", before.Mode(), after.Mode())
	}
}
