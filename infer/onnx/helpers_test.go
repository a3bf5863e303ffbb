package onnx_test

import (
	"errors"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var update = flag.Bool("update", false, "write the files that tests generate")

type tensors = map[string]onnx.Tensor

// inputX is the input of most models here, and someX a value for it.
var (
	inputX = input("x", tensor.Float32, "n")
	someX  = tensors{"x": {Shape: []int{2}, Data: []float32{1, -2}}}
)

func load(t *testing.T, file string, o onnx.Options) *onnx.Model {
	t.Helper()
	data := []byte(file)
	model, err := onnx.Load(data, o)
	modeltest.Must(t, err)
	clear(data) // which the model must not need any more
	t.Cleanup(func() { model.Close() })
	return model
}

// gives checks the Data of the output y.
func gives(t *testing.T, model *onnx.Model, inputs tensors, want any) {
	t.Helper()
	outputs, err := model.Run(t.Context(), inputs)
	modeltest.Must(t, err)
	if got := outputs["y"].Data; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// computes checks what a model makes of someX.
func computes(t *testing.T, file string, want ...float32) {
	t.Helper()
	gives(t, load(t, file, onnx.Options{}), someX, want)
}

func refused(t *testing.T, file string, words ...string) {
	t.Helper()
	_, err := onnx.Load([]byte(file), onnx.Options{})
	modeltest.Refused(t, err, words...)
	if errors.As(err, new(engine.Unexpected)) {
		t.Errorf("no check foresaw %v", err)
	}
}

// isCurrent compares a generated file with what it should have, or writes it.
func isCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		modeltest.Write(t, path, want)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is stale; run go test ./infer/onnx -run %s -update", path, t.Name())
	}
}
