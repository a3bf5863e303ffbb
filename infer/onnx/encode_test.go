package onnx_test

import (
	"encoding/binary"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// These functions write ONNX's messages as strings, so that a test can join and damage them at will.

func varints(values ...int64) string {
	var packed []byte
	for _, value := range values {
		packed = protowire.AppendVarint(packed, uint64(value))
	}
	return string(packed)
}

func tag(field int, kind protowire.Type) string {
	return string(protowire.AppendTag(nil, protowire.Number(field), kind))
}

// field is one that has a length: a message of those parts, a string, or packed numbers.
func field(number int, parts ...string) string {
	content := strings.Join(parts, "")
	return tag(number, protowire.BytesType) + varints(int64(len(content))) + content
}

// numbers repeats a field for each value.
func numbers(number int, values ...int64) (fields string) {
	for _, value := range values {
		fields += tag(number, protowire.VarintType) + varints(value)
	}
	return fields
}

func float(number int, value float32) string {
	return tag(number, protowire.Fixed32Type) + raw(math.Float32bits(value))
}

// names repeats a field for each word. "_" stands for an empty name.
func names(number int, words string) string {
	var fields []string
	for name := range strings.FieldsSeq(words) {
		fields = append(fields, field(number, strings.TrimPrefix(name, "_")))
	}
	return strings.Join(fields, "")
}

func raw[T any](values ...T) string {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func opset(number int, domain string, version int64) string {
	return field(number, field(1, domain), numbers(2, version))
}

// modelOf has a graph of those parts, in opset 21.
func modelOf(parts ...string) string { return numbers(1, 10) + field(7, parts...) + opset(8, "", 21) }

// nodeFields reads "inputs -> outputs". The operator may start with a domain and a dot.
func nodeFields(op, values string, more ...string) string {
	inputs, outputs, _ := strings.Cut(values, "->")
	if dot := strings.LastIndex(op, "."); dot >= 0 {
		more, op = append(more, field(7, op[:dot])), op[dot+1:]
	}
	return names(1, inputs) + names(2, outputs) + field(4, op) + strings.Join(more, "")
}

// node is one of a graph.
func node(op, values string, more ...string) string { return field(1, nodeFields(op, values, more...)) }

// step is a node of a function.
func step(op, values string, more ...string) string { return field(7, nodeFields(op, values, more...)) }

// function is one of a model, in the domain "local".
func function(name, values string, more ...string) string {
	inputs, outputs, _ := strings.Cut(values, "->")
	return field(25, field(1, name), field(10, "local"), names(4, inputs), names(5, outputs), strings.Join(more, ""))
}

// attribute has no type field, unless that is among the parts.
func attribute(name string, parts ...string) string {
	return field(5, field(1, name), strings.Join(parts, ""))
}

func reference(name, to string) string { return attribute(name, field(21, to)) }

func inner(name string, parts ...string) string { return attribute(name, field(6, parts...)) }

// tensorType takes an int for a fixed size and a string for a name.
func tensorType(t tensor.Type, dims ...any) string {
	var shape string
	for _, dim := range dims {
		if name, ok := dim.(string); ok {
			shape += field(1, field(2, name))
		} else {
			shape += field(1, numbers(1, int64(dim.(int))))
		}
	}
	return field(1, numbers(1, int64(t)), field(2, shape))
}

func input(name string, t tensor.Type, dims ...any) string {
	return field(11, field(1, name), field(2, tensorType(t, dims...)))
}

func typedOutput(name string, t tensor.Type, dims ...any) string {
	return field(12, field(1, name), field(2, tensorType(t, dims...)))
}

func output(name string) string { return field(12, field(1, name)) }

// vector starts a tensor of one axis. Its elements are to follow.
func vector(name string, t tensor.Type, length int64) string {
	return numbers(1, length) + numbers(2, int64(t)) + field(8, name)
}

func initializer(parts ...string) string { return field(5, parts...) }

func floats(name string, values ...float32) string {
	return initializer(vector(name, tensor.Float32, int64(len(values))), field(9, raw(values...)))
}

// external takes keys and values in turn.
func external(entries ...string) string {
	fields := numbers(14, 1)
	for i := 0; i < len(entries); i += 2 {
		fields += field(13, field(1, entries[i]), field(2, entries[i+1]))
	}
	return fields
}
