// Package wire reads an ONNX file into a graph.
//
// It goes through the file once, by ONNX's field numbers, and notes where the weights lie without reading them. Then it
// resolves the names, inlines the model's functions, and puts the nodes in order. A malformed file fails with a
// tensor.Error, which the exported functions return.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A File is a model whose constants can be read until Release.
type File struct {
	Graph *graph.Graph
	Metadata
	// Outputs are the graph's, as the file declares them.
	Outputs []graph.Value
	// Defaults are the inputs that have an initializer. They have become constants.
	Defaults []string
	// Refusal has what doesn't run that Graph can't show.
	Refusal engine.Refusal

	data *releasable
}

// Metadata is onnx.Metadata.
type Metadata struct {
	Producer, ProducerVersion string
	Description               string
	Opsets                    map[string]int
	Properties                map[string]string
	ExternalFiles             []string
}

// Options say how to read a model.
type Options struct {
	// Path is where the model is, and so its external data. Without one, that is refused.
	Path string
	// MostExcess is how many more bytes the weights may have than their files, as sparse tensors do.
	MostExcess int64
}

// Read reads all of a model but its weights.
func Read(data io.ReaderAt, size int64, o Options) (*File, error) {
	f, model := &File{data: &releasable{data}}, &modelProto{}
	err := engine.Catch(func() error {
		model.read(newMessage(data, size))
		return nil
	})
	if err != nil || model.graph == nil || len(model.Opsets) == 0 {
		return nil, diagnose(data, size, model, err)
	}
	b := &builder{model: model, constants: &constants{file: f.data, mostExcess: o.MostExcess}}
	if o.Path != "" {
		b.constants.folder = &folder{model: o.Path, found: map[string]*dataFile{}, files: map[string]*dataFile{}}
	}
	err = engine.Catch(func() error {
		c := &census{functions: model.functions}
		c.count(model.graph, nil, 0)
		b.budget = c.budget
		f.Graph, _ = b.graph(model.graph, nil, nil)
		return f.describe(model)
	})
	if err != nil {
		return nil, err
	}
	if folder := b.constants.folder; folder != nil {
		f.ExternalFiles = slices.Sorted(maps.Keys(folder.files))
	}
	return f, nil
}

// diagnose explains why a file didn't read as a model.
func diagnose(data io.ReaderAt, size int64, model *modelProto, err error) error {
	if other := recognize(data, size); other != "" {
		return fmt.Errorf("not an ONNX model: the file is %s", other)
	}
	switch {
	case err != nil && model.graph != nil:
		return err
	case err != nil:
		return fmt.Errorf("not an ONNX model, or not a whole one: %w", err)
	case model.graph == nil:
		return errors.New("the file has no graph: it is truncated, or not an ONNX model")
	}
	return errors.New("the file names no opset: it is truncated, or not an ONNX model")
}

func (f *File) describe(model *modelProto) error {
	f.Metadata = model.Metadata
	if len(model.graph.outputs) == 0 {
		return errors.New("the model has no outputs")
	}
	for _, output := range model.graph.outputs {
		f.Outputs = append(f.Outputs, graph.Value{Name: output.name, Type: output.t, Dims: output.dims})
	}
	variables := f.Graph.Inputs
	for _, input := range model.graph.inputs {
		if len(variables) == 0 || variables[0].Name != input.name {
			f.Defaults = append(f.Defaults, input.name)
			continue
		}
		variables = variables[1:]
		if input.t.Element() == tensor.Undefined && input.other == "" {
			return fmt.Errorf("the input %.200q has no type", input.name)
		}
		if len(input.dims) > tensor.MaxRank {
			return fmt.Errorf("the input %.200q has %d axes, and the limit is %d", input.name, len(input.dims), tensor.MaxRank)
		}
	}
	refused := map[string]bool{"": true}
	for _, info := range slices.Concat(model.graph.inputs, model.graph.outputs) {
		if !refused[info.other] {
			refused[info.other] = true
			f.Refusal = append(f.Refusal, fmt.Sprintf("an input or output of type %s, such as %.200q", info.other, info.name))
		}
	}
	return nil
}

// Release lets go of the file, even if something still has one of its constants. No constant may be being read.
func (f *File) Release() { f.data.file = nil }

type releasable struct{ file io.ReaderAt }

func (r *releasable) ReadAt(dst []byte, at int64) (int, error) {
	if r.file == nil {
		return 0, fs.ErrClosed
	}
	return r.file.ReadAt(dst, at)
}

// ReadTensor reads a file that is one TensorProto, as ONNX's tests have.
func ReadTensor(data []byte) (t *tensor.Tensor, err error) {
	err = engine.Catch(func() error {
		c := &constants{file: bytes.NewReader(data)}
		t, err = c.of(new(tensorProto).read(newMessage(c.file, int64(len(data))))).Load()
		return err
	})
	return t, err
}
