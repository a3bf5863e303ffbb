package onnx_test

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestOtherFilesAreNamed(t *testing.T) {
	for content, words := range map[string]string{
		"": "the file is empty",
		"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n": "Git LFS pointer",
		"\n<!DOCTYPE html><html>":                "HTML",
		"\x1f\x8b\x08\x00":                       "gzip",
		"PK\x03\x04\x14\x00":                     "zip archive",
		"GGUF\x03\x00\x00\x00":                   "GGUF",
		"\x14\x00\x00\x00ORTM\x00\x00":           ".ort format",
		"<\n  ir_version: 8\n>\ngraph (float x)": "ONNX as text",
		"ir_version: 8\ngraph {":                 "ONNX as text",
		`{"error": "not found"}`:                 "JSON",
		"Entry not found":                        "the file is text",
		"\x00\x00\x00\x00":                       "not an ONNX model",
		vector("x", tensor.Float32, 0):           "not an ONNX model",
		string(modeltest.Safetensors(t, modeltest.Random("w", "F32", 2))): "safetensors",
	} {
		refused(t, content, words)
	}
	if _, err := onnx.Open("testdata/missing.onnx", onnx.Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	_, err := onnx.Open("testdata", onnx.Options{})
	modeltest.Refused(t, err, "not a regular file")
}

func TestEveryTruncationIsNamed(t *testing.T) {
	file := modelOf(inputX, floats("w", 1, 2), node("Add", "x w -> y"), output("y"))
	for length := 1; length < len(file); length++ {
		refused(t, file[:length], "truncated")
	}
	refused(t, file[:20]+strings.Repeat("\x00", len(file)), "damaged near byte")
}

func TestOneErrorListsAllThatIsUnsupported(t *testing.T) {
	file := modelOf(
		inputX, input("z", 14, 2), field(11, field(1, "m"), field(2, field(5))),
		field(11, field(1, "s"), field(2, field(4, field(1, tensorType(tensor.Int8))))),
		node("Frobnicate", "x -> a"), node("Frobnicate", "a -> b"), node("com.example.Twist", "b -> c"),
		node("Relu", "x -> d", attribute("colour", numbers(3, 1))), node("local.Old", "x -> y"), output("y"),
	) + function("Old", "a -> b", opset(9, "", 5), step("Neg", "a -> b"))
	refused(t, file, "complex64", "type map", "sequence(int8)", "Frobnicate", "1 more", "com.example.Twist", `"colour"`, "opset 5")
	_, err := onnx.Load([]byte(file), onnx.Options{})
	refusal, _ := errors.AsType[*onnx.UnsupportedError](err)
	if !errors.Is(err, onnx.ErrUnsupported) || len(refusal.Problems) != 7 || len(refusal.Inputs) != 4 {
		t.Errorf("got %#v", err)
	}
}

func TestInfoAndMetadata(t *testing.T) {
	anyShape := field(11, field(1, "any"), field(2, field(1, numbers(1, int64(tensor.Bool)))))
	file := modelOf(input("x", tensor.Float32, "batch", 3, -1), input("scalar", tensor.Int8), anyShape, output("any")) +
		field(2, "maker") + field(3, "2.0") + field(6, "about") + field(14, field(1, "key"), field(2, "value"))
	model := load(t, file, onnx.Options{})
	model.Inputs()[0].Shape[1].Size, model.Metadata().Properties["key"] = 4, "changed"
	got := []any{model.Inputs(), model.Outputs(), model.Metadata()}
	want := []any{
		[]onnx.Info{
			{"x", "float32", []onnx.Dim{{-1, "batch"}, {3, ""}, {-1, ""}}}, {"scalar", "int8", []onnx.Dim{}}, {"any", "bool", nil},
		},
		[]onnx.Info{{"any", "bool", nil}},
		onnx.Metadata{"maker", "2.0", "about", map[string]int{"": 21}, map[string]string{"key": "value"}, nil},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// TestFuzz mutates a model that has most of what the reader knows, and runs what loads.
func TestFuzz(t *testing.T) {
	body := inner("body", input("i", tensor.Int64), input("c", tensor.Bool), input("v", tensor.Float32, "n"),
		node("local.Leaky", "v -> u", attribute("slope", float(2, 2))), node("Add", "u w -> next"), output("c"), output("next"), output("i"))
	valid := modelOf(
		inputX, floats("w", 1, 2), initializer(vector("trips", tensor.Int64, 1), numbers(7, 3)), field(15, sparse([]int64{2}, 1, 5)),
		node("Loop", "trips _ x -> a counts", body), alwaysTrue, node("If", "true -> b", ifTrue(node("Neg", "a -> z"), output("z"))),
		node("SplitToSequence", "y -> s"), node("ConcatFromSequence", "s -> t", attribute("axis", numbers(3, 1))),
		node("Transpose", "t -> r", attribute("perm", numbers(8, 1, 0))), output("b"), output("counts"), output("r"),
	) + function("Leaky", "a -> b", step("LeakyRelu", "a -> b", reference("alpha", "slope")))
	pieces := []string{"\x00", "\x01", "\x02", "\x07", "\x09", "\x7f", "x", "a", "y", varints(-1), varints(1 << 31), varints(1 << 62)}
	load(t, valid, onnx.Options{}) // which builds the tables that all models share

	modeltest.Fuzz(t, 10000, []byte(valid), pieces, func(data []byte) error {
		model, err := onnx.Load(data, onnx.Options{MemoryLimit: 64 << 10})
		if err == nil {
			defer model.Close()
			_, err = model.Run(&countdown{t.Context(), 200}, someX)
		}
		if err != nil && (errors.As(err, new(engine.Unexpected)) || strings.Contains(err.Error(), engine.Unexpected{Panic: ""}.Error())) {
			t.Fatalf("no check foresaw %v, in %q", err, data)
		}
		return err
	})
}

// A countdown ends after so many checks, which stops a long loop at the same point on any machine.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}
