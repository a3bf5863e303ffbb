package main

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/tensorfile"
	"github.com/hilo/hilo/infer/safetensors"
)

// workspace moves to a folder that has the sample models, and those inputs in the file "in".
func workspace(t *testing.T, inputs tensors) {
	folder := t.TempDir()
	modeltest.Must(t, os.CopyFS(folder, os.DirFS("../../infer/onnx/testdata")))
	t.Chdir(folder)
	modeltest.Must(t, tensorfile.Write("in", inputs))
}

func TestDescribes(t *testing.T) {
	workspace(t, nil)
	const want = `producer  hilo 1
opset     ai.onnx 21
property  unit: degrees
input     celsius float32[days]
output    fahrenheit float32[days]
it can run
`
	if got := modeltest.Output(t, run, "fahrenheit.onnx"); got != want {
		t.Errorf("got %q", got)
	}
	fails(t, "unsupported.onnx", "can't run", "input     text string[lines]", "it needs  the operator ai.onnx.ml.LabelEncoder")
}

func fails(t *testing.T, args string, words ...string) {
	t.Helper()
	var log strings.Builder
	err := run(t.Context(), strings.Fields(args), &log, &log)
	for _, word := range words {
		if err == nil || !strings.Contains(log.String()+err.Error(), word) {
			t.Errorf("%s: want a failure with %q, got %v\n%s", args, word, err, log.String())
		}
	}
}

func TestRunsAndTimes(t *testing.T) {
	workspace(t, tensors{"x": {Shape: []int{2}, Data: []float32{1, 2}}})
	modeltest.Write(t, "weights", "\x00\x00\x20\x41\x00\x00\xa0\x41") // 10 and 20
	printed := modeltest.Output(t, run, "external.onnx", "in", "-save", "out")
	if !regexp.MustCompile(`(?s)result +y float32\[2\] = \[11 22\].*fastest of 3.*\nAdd +1 +[0-9.]+ ms`).MatchString(printed) {
		t.Errorf("got %s", printed)
	}
	out, err := safetensors.Open("out")
	modeltest.Must(t, err)
	defer out.Close()
	values, err := safetensors.Values[float32](out.Tensors[0])
	modeltest.Must(t, err)
	modeltest.Near(t, values, []float32{11, 22}, 0)

	for _, input := range []string{"in", "./external.onnx", "weights"} {
		fails(t, "external.onnx in -save "+input, "the same file")
	}
	fails(t, "external.onnx -save out", "need INPUTS")
	fails(t, "external.onnx in -runs -1", "-runs at least 0")
	fails(t, "fahrenheit.onnx in", `"celsius" is missing, "x" is unknown`)
	fails(t, "in external.onnx", "a safetensors file")
}

func TestEveryTypeGoesInAndOut(t *testing.T) {
	inputs, want := tensors{}, tensors{}
	for name, data := range map[string]any{
		"bool": []bool{true}, "float16": []hilo.Float16{0x3c00}, "bfloat16": []hilo.BFloat16{0x3f80},
		"float32": []float32{1}, "float64": []float64{2},
		"int8": []int8{-3}, "int16": []int16{-4}, "int32": []int32{-5}, "int64": []int64{-6},
		"uint8": []uint8{7}, "uint16": []uint16{8}, "uint32": []uint32{9}, "uint64": []uint64{10},
	} {
		x := inputs[name]
		x.Shape, x.Data = []int{1}, data
		inputs[name], want["same_"+name] = x, x
	}
	workspace(t, inputs)
	printed := modeltest.Output(t, run, "types.onnx", "in", "-save", "out")
	if !strings.Contains(printed, "same_bfloat16 bfloat16[1] = [1]") {
		t.Errorf("got %s", printed)
	}
	got, err := tensorfile.Read("out")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
