package onnx_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/infer/onnx/internal/wire"
	"github.com/hilo/hilo/nn"
)

// leastPassed is how many of ONNX's own node tests must give their expected outputs.
const leastPassed = 1800

// TestNodes runs the cases in the folder $HILO_ONNX_CASES, which testdata/nodetests.py writes. One that Open refuses
// is skipped. If $HILO_ONNX_DIGESTS names a file, that gets a digest of each case's results, to compare between CPUs.
func TestNodes(t *testing.T) {
	folder := os.Getenv("HILO_ONNX_CASES")
	if folder == "" {
		t.Skip("set HILO_ONNX_CASES to a folder that testdata/nodetests.py has written")
	}
	entries, err := os.ReadDir(folder)
	modeltest.Must(t, err)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() })
	if len(entries) == 0 {
		t.Fatalf("%s has no cases", folder)
	}
	pool := nn.NewPool(0)
	defer pool.Close()

	var passed, random, refused, failed int
	var digests bytes.Buffer
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			defer func() {
				switch {
				case t.Failed():
					failed++
				case t.Skipped():
					refused++
				case propertyOf(entry.Name()) != nil:
					random++
				default:
					passed++
				}
			}()
			fmt.Fprintf(&digests, "%s %x\n", entry.Name(), runCase(t, filepath.Join(folder, entry.Name()), pool))
		})
	}
	fmt.Printf("%d passed, %d random ones have the right properties, %d refused at Open, %d failed or wrong\n",
		passed, random, refused, failed)
	if path := os.Getenv("HILO_ONNX_DIGESTS"); path != "" {
		modeltest.Must(t, os.WriteFile(path, digests.Bytes(), 0o644))
	}
	_, err = os.Stat(filepath.Join(folder, "version"))
	if ranAllOfONNXs := err == nil && passed+random+refused+failed == len(entries); ranAllOfONNXs && passed < leastPassed {
		t.Errorf("%d passed, and at least %d must", passed, leastPassed)
	}
}

// runCase runs each data set cold and then warm, and returns a digest of the results.
func runCase(t *testing.T, folder string, pool *nn.Pool) []byte {
	model, err := onnx.Open(filepath.Join(folder, "model.onnx"), onnx.Options{Pool: pool})
	if errors.Is(err, onnx.ErrUnsupported) {
		t.Skip(errors.Unwrap(err))
	}
	modeltest.Must(t, err)
	defer model.Close()

	within := tolerance{Rtol: 1e-3, Atol: 1e-7}
	if text, err := os.ReadFile(filepath.Join(folder, "data.json")); err == nil {
		modeltest.Must(t, json.Unmarshal(text, &within))
	}
	dataSets, _ := filepath.Glob(filepath.Join(folder, "test_data_set_*"))
	if len(dataSets) == 0 {
		t.Fatal("it has no data set")
	}
	digest, property := sha256.New(), propertyOf(filepath.Base(folder))
	for _, dataSet := range dataSets {
		inputs := readTensors(t, dataSet, "input", len(model.Inputs()))
		want := readTensors(t, dataSet, "output", len(model.Outputs()))
		cold, warm := runInOrder(t, model, inputs), runInOrder(t, model, inputs)
		onnxtest.Same(t, "the inputs afterwards", inputs, readTensors(t, dataSet, "input", len(inputs)))
		for i, info := range model.Outputs() {
			if cold[i].Type != want[i].Type || !slices.Equal(cold[i].Shape, want[i].Shape) {
				t.Fatalf("%s is %v, want %v", info.Name, cold[i], want[i])
			}
			if property == nil {
				within.check(t, info.Name, cold[i], want[i])
				writeBits(digest, cold[i])
			}
		}
		if property == nil {
			onnxtest.Same(t, "a warm run", warm, cold)
		} else {
			property(t, inputs, cold)
			property(t, inputs, warm)
		}
	}
	return digest.Sum(nil)
}

func readTensors(t *testing.T, folder, prefix string, count int) (tensors []*tensor.Tensor) {
	for i := range count {
		data, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("%s_%d.pb", prefix, i)))
		modeltest.Must(t, err)
		x, err := wire.ReadTensor(data)
		modeltest.Must(t, err)
		tensors = append(tensors, x)
	}
	return tensors
}

func runInOrder(t *testing.T, model *onnx.Model, inputs []*tensor.Tensor) (outputs []*tensor.Tensor) {
	named := map[string]onnx.Tensor{}
	for i, info := range model.Inputs() {
		named[info.Name] = onnx.Tensor{Shape: inputs[i].Shape, Data: onnx.DataOf(inputs[i])}
	}
	results, err := model.Run(t.Context(), named)
	modeltest.Must(t, err)
	for _, info := range model.Outputs() {
		outputs = append(outputs, onnx.VectorOf(results[info.Name].Data).Reshaped(results[info.Name].Shape...))
	}
	return outputs
}

type tolerance struct{ Rtol, Atol float64 }

// check is as strict as ONNX's own runner on floats. Integers must be equal, unless Atol is 1 or more.
func (within tolerance) check(t *testing.T, name string, got, want *tensor.Tensor) {
	isFloat := tensor.Floats.Has(want.Type)
	switch {
	case want.Type == tensor.BFloat16:
		within.Rtol = max(within.Rtol, 1.0/64)
	case !isFloat:
		within.Rtol = 0
	}
	values, wanted, wrong, first := got.Floats(), want.Floats(), 0, 0
	for i, b := range slices.Backward(wanted) {
		a := values[i]
		isNear := !math.IsInf(b, 0) && math.Abs(a-b) <= within.Atol+within.Rtol*math.Abs(b)
		if !(a == b || a != a && b != b || isNear) {
			wrong, first = wrong+1, i
		}
	}
	if wrong > 0 {
		t.Fatalf("%s, %v, has %d wrong elements; element %d is %v, want %v", name, got, wrong, first, values[first], wanted[first])
	}
	if !isFloat && within.Atol < 1 && !bytes.Equal(got.Raw(), want.Raw()) { // where a float64 is too coarse to tell
		t.Fatalf("%s is %v, want %v", name, onnx.DataOf(got), onnx.DataOf(want))
	}
}

// writeBits writes the same bytes on any architecture, where NaNs' bits and the byte order differ.
func writeBits(w io.Writer, x *tensor.Tensor) {
	data := onnx.DataOf(x)
	if tensor.Floats.Has(x.Type) {
		floats := x.Floats()
		for i := range floats {
			if math.IsNaN(floats[i]) {
				floats[i] = math.NaN()
			}
		}
		data = floats
	}
	_ = binary.Write(w, binary.LittleEndian, data) // A hash takes anything.
}

// propertyOf returns the check for a case whose expected values come from numpy's generator, and otherwise nil.
func propertyOf(name string) func(t *testing.T, inputs, outputs []*tensor.Tensor) {
	switch {
	case strings.HasPrefix(name, "test_bernoulli"):
		return checkBernoulli
	case strings.HasPrefix(name, "test_training_dropout") && !strings.Contains(name, "zero_ratio"):
		return checkDropout
	}
	return nil
}

func checkBernoulli(t *testing.T, _, outputs []*tensor.Tensor) {
	if draws := outputs[0].Floats(); slices.ContainsFunc(draws, func(draw float64) bool { return draw != 0 && draw != 1 }) {
		t.Errorf("got %v, want zeros and ones", draws)
	}
}

// checkDropout wants each element dropped or scaled, as the mask says, and some of both.
func checkDropout(t *testing.T, inputs, outputs []*tensor.Tensor) {
	x, ratio, y, dropped := inputs[0].Floats(), inputs[1].Floats()[0], outputs[0].Floats(), 0
	for i := range x {
		kept := y[i] != 0
		if len(outputs) > 1 && kept != tensor.Data[bool](outputs[1])[i] || kept && math.Abs(y[i]*(1-ratio)/x[i]-1) > 1e-6 {
			t.Fatalf("element %d is %v, from %v with a ratio of %v", i, y[i], x[i], ratio)
		}
		if !kept {
			dropped++
		}
	}
	if dropped == 0 || dropped == len(x) {
		t.Errorf("%d of %d are dropped", dropped, len(x))
	}
}
