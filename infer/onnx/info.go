package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/wire"
)

// Info describes one of a model's inputs or outputs.
type Info struct {
	Name string

	// Type is that of the elements: "float32", "float64", "float16", "bfloat16", "bool", "int8" to "int64", or "uint8" to "uint64".
	Type string

	// Shape is what the file declares. It is nil if even the rank is unknown, and empty for a scalar.
	// An input must have its rank and fixed sizes. For an output it is only a hint.
	Shape []Dim
}

// A Dim is the size of an axis.
type Dim struct {
	Size int    // -1 if it may vary
	Name string // that the file gives one that may vary, such as "batch"
}

// String is like "image float32[batch, 3, ?, ?]".
func (i Info) String() string { return i.Name + " " + i.form() }

func (i Info) form() string {
	if i.Shape == nil {
		return i.Type + "[...]"
	}
	var sizes []string
	for _, dim := range i.Shape {
		if dim.Size >= 0 {
			sizes = append(sizes, strconv.Itoa(dim.Size))
		} else {
			sizes = append(sizes, cmp.Or(dim.Name, "?"))
		}
	}
	return fmt.Sprintf("%s[%s]", i.Type, strings.Join(sizes, ", "))
}

// Metadata is what a file says about itself.
type Metadata struct {
	Producer, ProducerVersion string // of the program that wrote it
	Description               string
	Opsets                    map[string]int    // the version of each domain of operators. ONNX's own is "".
	Properties                map[string]string // its metadata_props, such as a detector's class names
	ExternalFiles             []string          // the real paths of its external data
}

// Inputs returns those that a run needs, in the file's order. One that also has an initializer is a constant, and not among them.
func (m *Model) Inputs() []Info { return cloneInfos(m.inputs) }

// Outputs returns those that a run gives, in the file's order.
func (m *Model) Outputs() []Info { return cloneInfos(m.outputs) }

// Metadata returns a copy of the file's.
func (m *Model) Metadata() Metadata {
	metadata := m.metadata
	metadata.Opsets, metadata.Properties = maps.Clone(metadata.Opsets), maps.Clone(metadata.Properties)
	metadata.ExternalFiles = slices.Clone(metadata.ExternalFiles)
	return metadata
}

func cloneInfos(infos []Info) []Info {
	infos = slices.Clone(infos)
	for i := range infos {
		infos[i].Shape = slices.Clone(infos[i].Shape)
	}
	return infos
}

// describe returns a model that can't run yet.
func describe(file *wire.File) *Model {
	m := &Model{metadata: Metadata(file.Metadata), defaults: file.Defaults}
	for _, v := range file.Graph.Inputs {
		m.inputs = append(m.inputs, infoOf(v))
	}
	for i := range file.Outputs {
		m.outputs = append(m.outputs, infoOf(&file.Outputs[i]))
	}
	return m
}

func infoOf(v *graph.Value) Info {
	info := Info{Name: v.Name, Type: v.Type.String()}
	if v.Dims != nil {
		info.Shape = make([]Dim, len(v.Dims))
	}
	for i, dim := range v.Dims {
		info.Shape[i] = Dim(dim)
	}
	return info
}
