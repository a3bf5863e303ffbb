// Package tensorfile keeps the inputs and outputs of an ONNX model in a safetensors file.
package tensorfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/safetensors"
)

// Tensors go by their names.
type Tensors = map[string]onnx.Tensor

// sliceTypes has the Data of a tensor of each type.
var sliceTypes = map[safetensors.DType]reflect.Type{
	"F64": reflect.TypeFor[[]float64](), "F32": reflect.TypeFor[[]float32](), "BOOL": reflect.TypeFor[[]bool](),
	"F16": reflect.TypeFor[[]hilo.Float16](), "BF16": reflect.TypeFor[[]hilo.BFloat16](),
	"I8": reflect.TypeFor[[]int8](), "I16": reflect.TypeFor[[]int16](),
	"I32": reflect.TypeFor[[]int32](), "I64": reflect.TypeFor[[]int64](),
	"U8": reflect.TypeFor[[]uint8](), "U16": reflect.TypeFor[[]uint16](),
	"U32": reflect.TypeFor[[]uint32](), "U64": reflect.TypeFor[[]uint64](),
}

// Read returns all of a file's tensors.
func Read(path string) (Tensors, error) {
	file, err := safetensors.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all := Tensors{}
	for _, t := range file.Tensors {
		if all[t.Name], err = readTensor(t); err != nil {
			return nil, fmt.Errorf("%s: the tensor %q: %w", path, t.Name, err)
		}
	}
	return all, nil
}

func readTensor(t safetensors.Tensor) (x onnx.Tensor, err error) {
	sliceType, ok := sliceTypes[t.DType]
	if !ok {
		return x, fmt.Errorf("no model takes the type %s", t.DType)
	}
	if slices.Max(append([]int64{t.Size()}, t.Shape...)) > math.MaxInt {
		return x, fmt.Errorf("the shape %v is too large for this program", t.Shape)
	}
	for _, size := range t.Shape {
		x.Shape = append(x.Shape, int(size))
	}
	x.Data = reflect.MakeSlice(sliceType, int(t.Len()), int(t.Len())).Interface()
	return x, binary.Read(io.NewSectionReader(t.Data, 0, t.Size()), binary.LittleEndian, x.Data)
}

// Write makes the file, or replaces it whole.
func Write(path string, all Tensors) error {
	var stored []safetensors.Tensor
	for name, y := range all {
		data, err := binary.Append(nil, binary.LittleEndian, y.Data)
		if err != nil {
			return err
		}
		t := safetensors.Tensor{Name: name, Shape: []int64{}, Data: bytes.NewReader(data)}
		for dtype, sliceType := range sliceTypes {
			if sliceType == reflect.TypeOf(y.Data) {
				t.DType = dtype
			}
		}
		for _, size := range y.Shape {
			t.Shape = append(t.Shape, int64(size))
		}
		stored = append(stored, t)
	}
	// With the widest elements first, every tensor is aligned.
	slices.SortFunc(stored, func(a, b safetensors.Tensor) int {
		return cmp.Or(cmp.Compare(b.DType.Bits(), a.DType.Bits()), cmp.Compare(a.Name, b.Name))
	})
	return atomicfile.Write(path, func(file *os.File) error { return safetensors.Write(file, nil, stored...) })
}
