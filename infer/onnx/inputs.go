package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// arrange checks a run's inputs, and puts them in the model's order.
func (m *Model) arrange(inputs map[string]Tensor) ([]*tensor.Tensor, error) {
	isMissing := func(info Info) bool {
		_, ok := inputs[info.Name]
		return !ok
	}
	if len(inputs) != len(m.inputs) || slices.ContainsFunc(m.inputs, isMissing) {
		return nil, fmt.Errorf("%w: %s; the model takes %s", ErrInput, m.wrongNames(inputs), listOf(m.inputs))
	}
	arranged := make([]*tensor.Tensor, len(m.inputs))
	for i, info := range m.inputs {
		var err error
		arranged[i], err = info.accept(inputs[info.Name])
		if err != nil {
			return nil, fmt.Errorf("%w: %q: %w; the model takes %s", ErrInput, info.Name, err, info.form())
		}
	}
	return arranged, nil
}

func (m *Model) wrongNames(inputs map[string]Tensor) string {
	var problems []string
	unknown := maps.Clone(inputs)
	for _, info := range m.inputs {
		if _, ok := inputs[info.Name]; !ok {
			problems = append(problems, fmt.Sprintf("%q is missing", info.Name))
		}
		delete(unknown, info.Name)
	}
	for _, name := range m.defaults {
		if _, ok := unknown[name]; ok {
			problems = append(problems, fmt.Sprintf("%q has an initializer, which is a constant that no run can replace", name))
		}
		delete(unknown, name)
	}
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		problems = append(problems, fmt.Sprintf("%q is unknown", name))
	}
	return strings.Join(problems, ", ")
}

func listOf(infos []Info) string {
	if len(infos) == 0 {
		return "no inputs"
	}
	var list []string
	for _, info := range infos {
		list = append(list, info.String())
	}
	return strings.Join(list, ", ")
}

// accept returns a tensor that shares the input's memory.
func (i Info) accept(input Tensor) (t *tensor.Tensor, err error) {
	vector := vectorOf(input.Data)
	fits := func(dim Dim, size int) bool { return dim.Size < 0 || dim.Size == size }
	switch {
	case input.Data == nil:
		return nil, tensor.Error("its Data is nil")
	case vector == nil || vector.Type.String() != i.Type:
		return nil, fmt.Errorf("its Data is %T", input.Data)
	case i.Shape != nil && len(input.Shape) != len(i.Shape):
		return nil, fmt.Errorf("its shape %v has a rank of %d", input.Shape, len(input.Shape))
	case i.Shape != nil && !slices.EqualFunc(i.Shape, input.Shape, fits):
		return nil, fmt.Errorf("its shape is %v", input.Shape)
	}
	err = engine.Catch(func() error {
		t = tensor.Describe(vector.Storage, vector.Type, input.Shape...)
		if t.Len() != vector.Len() {
			return fmt.Errorf("its Data has %d elements, and its shape %v has %d", vector.Len(), input.Shape, t.Len())
		}
		return nil
	})
	return t, err
}
