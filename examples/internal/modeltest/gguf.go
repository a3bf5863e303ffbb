package modeltest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hilo/hilo/quant"
)

// GGUF is the content of a file.
type GGUF struct {
	Settings map[string]any // uint32, float32, bool, string, []string or []int32
	Tensors  []GGUFTensor
}

type GGUFTensor struct {
	Name   string
	Format quant.Format
	Shape  []int64 // the slowest index first
	Data   []byte
}

func appendValue(out []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			out = append(appendValue(out, uint64(len(v))), v...)
		case []string:
			out = appendValue(out, typeOf(""), uint64(len(v)))
			for _, s := range v {
				out = appendValue(out, s)
			}
		case []int32:
			out, _ = binary.Append(appendValue(out, typeOf(int32(0)), uint64(len(v))), binary.LittleEndian, v)
		default:
			out, _ = binary.Append(out, binary.LittleEndian, v)
		}
	}
	return out
}

func typeOf(value any) uint32 {
	return map[string]uint32{"uint32": 4, "int32": 5, "float32": 6, "bool": 7, "string": 8, "[]string": 9, "[]int32": 9}[fmt.Sprintf("%T", value)]
}

func aligned(data []byte) []byte { return append(data, make([]byte, -len(data)&31)...) }

// Bytes returns the file, in version 3.
func (g GGUF) Bytes() []byte {
	header := appendValue([]byte("GGUF"), uint32(3), uint64(len(g.Tensors)), uint64(len(g.Settings)))
	for _, key := range slices.Sorted(maps.Keys(g.Settings)) {
		header = appendValue(header, key, typeOf(g.Settings[key]), g.Settings[key])
	}
	var data []byte
	for _, t := range g.Tensors {
		header, data = appendValue(header, t.Name, uint32(len(t.Shape))), aligned(data)
		for _, n := range slices.Backward(t.Shape) {
			header = appendValue(header, n)
		}
		header, data = appendValue(header, uint32(t.Format), uint64(len(data))), append(data, t.Data...)
	}
	return append(aligned(header), data...)
}

// File writes a new file, and returns its path.
func File(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Write(t, path, string(content))
	return path
}
