package wire

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type attributeProto struct {
	name      string
	reference string // an attribute of the function around it, whose value it takes
	value     any    // as in a graph.Node, but with a *tensorProto or a *graphProto
	cost      int64  // of the value, unless that is a graph
}

// The kinds of attribute, by ONNX's numbers.
const (
	kindFloat   = 1
	kindInt     = 2
	kindString  = 3
	kindTensor  = 4
	kindGraph   = 5
	kindFloats  = 6
	kindInts    = 7
	kindStrings = 8
	kindSparse  = 11
	kindType    = 13
)

// attributeFields has a field for each kind.
type attributeFields struct {
	present int64 // the kind of the last that was read

	float          float32
	int            int64
	string         string
	tensor, sparse *tensorProto
	graph          *graphProto
	floats         []float32
	ints           []int64
	strings        []string
	declared       typeProto
}

func appendAttribute(attributes []*attributeProto, m message) []*attributeProto {
	if len(attributes) == MaxAttributes {
		tensor.Fail("a node or a function has more attributes than the limit of %d", MaxAttributes)
	}
	a, before := &attributeProto{}, m.budget
	var fields attributeFields
	var kind int64
	for m.next() {
		switch m.number {
		case 1:
			a.name = m.string()
		case 20:
			kind = m.int()
		case 21:
			a.reference = m.string()
		default:
			fields.read(&m)
		}
	}
	if kind == 0 { // as in the oldest files
		kind = fields.present
	}
	a.value = fields.value(kind)
	if kind != kindGraph {
		a.cost = int64(m.budget - before)
	}
	return append(attributes, a)
}

func (f *attributeFields) read(m *message) {
	switch m.number {
	case 2:
		m.expect(protowire.Fixed32Type)
		f.present, f.float = kindFloat, math.Float32frombits(uint32(m.scalar(m.kind)))
	case 3:
		f.present, f.int = kindInt, m.int()
	case 4:
		f.present, f.string = kindString, m.string()
	case 5:
		f.present = kindTensor
		made(&f.tensor).read(m.inner())
	case 6:
		inner := m.inner()
		inner.depth++
		f.present = kindGraph
		made(&f.graph).read(inner)
	case 7:
		f.present = kindFloats
		m.numbers(protowire.Fixed32Type, func(bits uint64) { f.floats = append(f.floats, math.Float32frombits(uint32(bits))) })
	case 8:
		f.present, f.ints = kindInts, m.appendInts(f.ints)
	case 9:
		f.present, f.strings = kindStrings, append(f.strings, m.string())
	case 14:
		f.present = kindType
		f.declared.read(m.inner(), 0)
	case 22:
		f.present = kindSparse
		made(&f.sparse).readSparse(m.inner())
	default:
		m.skip()
	}
}

// value gives a field that is missing its zero, since some writers leave out zeros.
func (f *attributeFields) value(kind int64) any {
	switch {
	case kind == kindFloat:
		return f.float
	case kind == kindInt:
		return f.int
	case kind == kindString:
		return f.string
	case kind == kindTensor && f.tensor != nil:
		return f.tensor
	case kind == kindGraph && f.graph != nil:
		return f.graph
	case kind == kindFloats:
		return slices.Clip(f.floats)
	case kind == kindInts:
		return slices.Clip(f.ints)
	case kind == kindStrings:
		return slices.Clip(f.strings)
	case kind == kindSparse && f.sparse != nil:
		return f.sparse
	case kind == kindType && f.declared.t != tensor.Undefined:
		return f.declared.t
	}
	return graph.Unsupported("no value, or a list of tensors, graphs or types")
}
