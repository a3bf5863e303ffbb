package modeltest

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/hilo/hilo/quant"
)

// GGUF is the content of a file, valid or not.
type GGUF struct {
	Settings map[string]any // of the types in gguf.File.Metadata
	Tensors  []GGUFTensor
}

// A GGUFTensor is written as given, even if its data doesn't fit its shape.
type GGUFTensor struct {
	Name   string
	Format quant.Format
	Shape  []int64 // the slowest index first
	Data   []byte
	Shift  int // added to the offset that the header gives
}

func appendValue(out []byte, values ...any) []byte {
	for _, value := range values {
		switch v := reflect.ValueOf(value); v.Kind() {
		case reflect.String:
			out = append(appendValue(out, uint64(v.Len())), v.String()...)
		case reflect.Slice:
			out = appendValue(out, typeOf(v.Type().Elem()), uint64(v.Len()))
			for i := range v.Len() {
				out = appendValue(out, v.Index(i).Interface())
			}
		default:
			out, _ = binary.Append(out, binary.LittleEndian, value)
		}
	}
	return out
}

// kinds has the types of settings in the order of their numbers.
var kinds = []reflect.Kind{
	reflect.Uint8, reflect.Int8, reflect.Uint16, reflect.Int16, reflect.Uint32, reflect.Int32, reflect.Float32,
	reflect.Bool, reflect.String, reflect.Slice, reflect.Uint64, reflect.Int64, reflect.Float64,
}

func typeOf(t reflect.Type) uint32 {
	if t.Kind() == reflect.Interface { // an []any holds lists
		return uint32(slices.Index(kinds, reflect.Slice))
	}
	return uint32(slices.Index(kinds, t.Kind()))
}

func aligned(data []byte) []byte { return append(data, make([]byte, -len(data)&31)...) }

// Bytes returns the file, in version 3.
func (g GGUF) Bytes() []byte {
	header := appendValue([]byte("GGUF"), uint32(3), uint64(len(g.Tensors)), uint64(len(g.Settings)))
	for _, key := range slices.Sorted(maps.Keys(g.Settings)) {
		header = appendValue(header, key, typeOf(reflect.TypeOf(g.Settings[key])), g.Settings[key])
	}
	var data []byte
	for _, t := range g.Tensors {
		header, data = appendValue(header, t.Name, uint32(len(t.Shape))), aligned(data)
		for _, n := range slices.Backward(t.Shape) {
			header = appendValue(header, n)
		}
		header, data = appendValue(header, uint32(t.Format), uint64(len(data)+t.Shift)), append(data, t.Data...)
	}
	return append(aligned(header), data...)
}

// File writes a new file, and returns its path.
func File(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Write(t, path, string(content))
	return path
}
