package ops_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/wire"
)

// readSeeds returns the small nodes among ONNX's node tests, by operator. From those, the search gets past every check.
func readSeeds(t *testing.T) map[string][]node {
	folder := os.Getenv("HILO_ONNX_CASES")
	if folder == "" {
		t.Log("HILO_ONNX_CASES is not set, so the search starts only from random nodes")
		return nil
	}
	cases, err := filepath.Glob(filepath.Join(folder, "test_*"))
	modeltest.Must(t, err)
	seeds := map[string][]node{}
	for _, path := range cases {
		if n, ok := readSeed(t, path); ok {
			seeds[n.op] = append(seeds[n.op], n)
		}
	}
	return seeds
}

func readSeed(t *testing.T, folder string) (n node, ok bool) {
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(folder, name))
		modeltest.Must(t, err)
		return data
	}
	model := read("model.onnx")
	file, err := wire.Read(bytes.NewReader(model), int64(len(model)), wire.Options{})
	if err != nil || len(file.Graph.Nodes) != 1 || len(file.Graph.Nodes[0].Graphs()) > 0 {
		return n, false
	}
	only := file.Graph.Nodes[0]
	n = node{op: qualified(only.Domain, only.Op), version: only.Version, outputs: len(only.Outputs), attributes: graph.Attributes{}}
	n.firstConstant = len(only.Inputs)
	maps.Copy(n.attributes, only.Attributes)
	for _, v := range only.Inputs {
		if v == nil {
			n.inputs = append(n.inputs, nil)
			continue
		}
		place := slices.Index(file.Graph.Inputs, v)
		if place < 0 || v.Type.Size() == 0 {
			return n, false
		}
		x, err := wire.ReadTensor(read(fmt.Sprintf("test_data_set_0/input_%d.pb", place)))
		if err != nil || x.Len() > mostElements {
			return n, false
		}
		n.inputs = append(n.inputs, x)
	}
	return n, true
}
