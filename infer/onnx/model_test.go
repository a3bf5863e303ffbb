package onnx_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

var square = modelOf(inputX, node("Mul", "x x -> y", field(3, "square")), output("y"))

func TestWrongInputsSayWhatTheModelTakes(t *testing.T) {
	file := modelOf(input("x", tensor.Float32, "n", 2), input("w", tensor.Float32, 1), floats("w", 1), node("Add", "x w -> y"), output("y"))
	model, good := load(t, file, onnx.Options{}), onnx.Tensor{Shape: []int{1, 2}, Data: []float32{1, 2}}
	for words, inputs := range map[string]tensors{
		`"x" is missing;`:                 nil,
		`"x" is missing, "X" is unknown`:  {"X": good},
		`: "extra" is unknown`:            {"x": good, "extra": good},
		`"w" has an initializer`:          {"x": good, "w": good},
		"its Data is nil":                 {"x": {Shape: good.Shape}},
		"its Data is []float64":           {"x": {Shape: good.Shape, Data: []float64{1, 2}}},
		"its Data is [][]float32":         {"x": {Shape: good.Shape, Data: [][]float32{{1, 2}}}},
		"its shape [2] has a rank of 1":   {"x": {Shape: []int{2}, Data: good.Data}},
		"its shape is [2 1]":              {"x": {Shape: []int{2, 1}, Data: good.Data}},
		"2 elements, and its shape [3 2]": {"x": {Shape: []int{3, 2}, Data: good.Data}},
		"negative size":                   {"x": {Shape: []int{-1, 2}, Data: good.Data}},
		"too large":                       {"x": {Shape: []int{math.MaxInt, 2}, Data: good.Data}},
	} {
		_, err := model.Run(t.Context(), inputs)
		modeltest.Refused(t, err, words, "the model takes", "float32[n, 2]")
		if !errors.Is(err, onnx.ErrInput) {
			t.Errorf("%v is no ErrInput", err)
		}
	}
	gives(t, model, tensors{"x": good}, []float32{2, 3})
	gives(t, model, tensors{"x": {Shape: []int{0, 2}, Data: []float32(nil)}}, []float32{})
}

func TestOutputsAreTheCallers(t *testing.T) {
	file := modelOf(inputX, floats("w", 3, 4), node("Neg", "x -> y"), node("Identity", "y -> z"),
		output("x"), output("w"), output("y"), output("z"))
	model, want := load(t, file, onnx.Options{}), map[string][]float32{"x": {1, -2}, "w": {3, 4}, "y": {-1, 2}, "z": {-1, 2}}
	for range 3 {
		outputs, err := model.Run(t.Context(), someX)
		modeltest.Must(t, err)
		for name, values := range want {
			y := outputs[name]
			if !reflect.DeepEqual(y, onnx.Tensor{Shape: []int{2}, Data: values}) {
				t.Fatalf("%s is %v, want %v", name, y, values)
			}
			clear(y.Data.([]float32))
			clear(y.Shape)
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	model := load(t, square, onnx.Options{MemoryLimit: 1000})
	_, err := model.Run(t.Context(), tensors{"x": {Shape: []int{251}, Data: make([]float32, 251)}})
	modeltest.Refused(t, err, `"square"`, "memory limit of 1000")
	gives(t, model, someX, []float32{1, 4})
	_, err = onnx.Load([]byte(square), onnx.Options{MemoryLimit: -1})
	modeltest.Refused(t, err, "MemoryLimit is -1")
}

func TestConcurrentRunsWithDifferentShapes(t *testing.T) {
	body := inner("body", input("i", tensor.Int64), input("c", tensor.Bool), input("v", tensor.Float32),
		node("Add", "v x -> next"), output("c"), output("next"))
	trips := initializer(vector("trips", tensor.Int64, 1), numbers(7, 3))
	model := load(t, modelOf(inputX, trips, node("Mul", "x x -> a"), node("Loop", "trips _ a -> y", body), output("y")), onnx.Options{})
	var group sync.WaitGroup
	for worker := range 6 {
		group.Go(func() {
			for run := range 20 {
				length, value := 1<<((worker+run*7)%17), float32(worker+run)
				outputs, err := model.Run(t.Context(), tensors{"x": {Shape: []int{length}, Data: slices.Repeat([]float32{value}, length)}})
				if err != nil || !slices.Equal(outputs["y"].Data.([]float32), slices.Repeat([]float32{value*value + 3*value}, length)) {
					t.Errorf("a length of %d gives a wrong result, or %v", length, err)
				}
			}
		})
	}
	group.Wait()
}

// A watched context calls f whenever a run checks it.
type watched struct {
	context.Context
	f func()
}

func (w watched) Err() error {
	w.f()
	return w.Context.Err()
}

func TestEndlessRunEndsWithItsContextOrItsModel(t *testing.T) {
	body := inner("body", input("i", tensor.Int64), input("c", tensor.Bool), input("v", tensor.Float32), output("c"), output("v"))
	model := load(t, modelOf(inputX, node("Loop", "_ _ x -> y", body), output("y")), onnx.Options{})
	if _, err := model.Run(&countdown{t.Context(), 100}, someX); err != context.Canceled {
		t.Errorf("with a context that ends, got %v", err)
	}
	closeSoon := sync.OnceFunc(func() { go model.Close() })
	if _, err := model.Run(watched{t.Context(), closeSoon}, someX); err != onnx.ErrClosed {
		t.Errorf("during Close, got %v", err)
	}
	modeltest.Must(t, model.Close())
	if _, err := model.Run(t.Context(), someX); err != onnx.ErrClosed {
		t.Errorf("after Close, got %v", err)
	}
}

func TestPoolStaysTheCallers(t *testing.T) {
	pool := nn.NewPool(2)
	load(t, square, onnx.Options{Pool: pool}).Close()
	model := load(t, square, onnx.Options{Pool: pool})
	gives(t, model, someX, []float32{1, 4})

	long := tensors{"x": {Shape: []int{1 << 18}, Data: make([]float32, 1<<18)}}
	_, err := model.Run(watched{t.Context(), sync.OnceFunc(pool.Close)}, long)
	modeltest.Refused(t, err, "Options.Pool is closed")
	_, err = model.Run(t.Context(), someX)
	modeltest.Refused(t, err, "Options.Pool is closed")
	_, err = onnx.Load([]byte(square), onnx.Options{Pool: pool})
	modeltest.Refused(t, err, "Options.Pool is closed")
}

func TestProfile(t *testing.T) {
	outputs, times, err := load(t, square, onnx.Options{}).Profile(t.Context(), someX)
	modeltest.Must(t, err)
	if len(times) != 1 || times[0] != (onnx.NodeTime{Name: "square", Op: "Mul", Calls: 1, Time: times[0].Time}) {
		t.Errorf("the times are %v", times)
	}
	if !slices.Equal(outputs["y"].Data.([]float32), []float32{1, 4}) {
		t.Errorf("the outputs are %v", outputs)
	}
}

func TestWarmRunAllocatesLittleMoreThanItsOutputs(t *testing.T) {
	const length = 1 << 16
	file := modelOf(inputX, node("Mul", "x x -> a"), node("Add", "a x -> b"), node("Sub", "b a -> y"), output("y"))
	model := load(t, file, onnx.Options{})
	inputs := tensors{"x": {Shape: []int{length}, Data: make([]float32, length)}}
	run := func() {
		_, err := model.Run(t.Context(), inputs)
		modeltest.Must(t, err)
	}
	run()
	if allocated := min(modeltest.Allocated(run), modeltest.Allocated(run), modeltest.Allocated(run)); allocated > 4*length+4096 {
		t.Errorf("%d bytes were allocated for an output of %d", allocated, 4*length)
	}
}
