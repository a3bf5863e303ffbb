package wire

import (
	"bytes"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type tensorProto struct {
	name string
	t    tensor.Type
	dims []int64

	raw        extent
	typed      extent           // packed numbers
	typedField protowire.Number // that they came in
	isExternal bool
	external   map[string]string
	isSegment  bool

	values, indices *tensorProto // of a sparse tensor

	constant *graph.Constant // once it is made, for all calls of the function that has it
}

// An extent is some bytes of the file, or a copy of them.
type extent struct {
	start, length int64
	copied        []byte
}

// mostCopied is the size up to which elements are taken from the window, rather than read again later.
const mostCopied = 1 << 10

func extentOf(m message) extent {
	e := extent{start: m.at, length: m.end - m.at}
	if e.length <= mostCopied {
		e.copied = bytes.Clone(m.view(e.start, int(e.length)))
	}
	return e
}

func (e extent) reader(file io.ReaderAt) io.ReaderAt {
	if e.copied != nil {
		return bytes.NewReader(e.copied)
	}
	return io.NewSectionReader(file, e.start, e.length)
}

// The fields that have elements by their type.
const (
	floatData  = 4
	int32Data  = 5
	int64Data  = 7
	doubleData = 10
	uint64Data = 11
)

func typedField(t tensor.Type) protowire.Number {
	switch t {
	case tensor.Float32:
		return floatData
	case tensor.Float64:
		return doubleData
	case tensor.Int64:
		return int64Data
	case tensor.Uint32, tensor.Uint64:
		return uint64Data
	}
	return int32Data // with the bits of a half
}

func encodingOf(field protowire.Number) protowire.Type {
	switch field {
	case floatData:
		return protowire.Fixed32Type
	case doubleData:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func (p *tensorProto) read(m message) *tensorProto {
	m.budget.spend(2 * itemCost)
	for m.next() {
		switch m.number {
		case 1:
			p.dims = m.appendInts(p.dims)
		case 2:
			p.t = tensor.TypeFor(m.int())
		case 3:
			p.isSegment = true
			m.skip()
		case 8:
			p.name = m.string()
		case 9:
			p.raw = extentOf(m.inner())
		case floatData, int32Data, int64Data, doubleData, uint64Data:
			p.readTyped(&m)
		case 13:
			if p.external == nil {
				p.external = map[string]string{}
			}
			key, value := m.pair()
			p.external[key] = value
		case 14:
			p.isExternal = m.int() == 1
		default:
			m.skip()
		}
	}
	return p
}

// readTyped leaves numbers in the file if they are packed in one piece, as is usual. Otherwise it joins the pieces.
func (p *tensorProto) readTyped(m *message) {
	piece := message{source: m.source, at: m.at}
	if m.kind == encodingOf(m.number) {
		m.skip()
		piece.end = m.at
	} else {
		piece = m.inner()
	}
	switch e := &p.typed; {
	case piece.at == piece.end:
	case e.length == 0:
		p.typed, p.typedField = extentOf(piece), m.number
	case p.typedField != m.number:
		m.damaged("a tensor has elements of two types")
	default:
		if e.copied == nil {
			e.copied = bytes.Clone(message{source: m.source, at: e.start, end: e.start + e.length}.rest())
		}
		e.copied = append(e.copied, piece.rest()...)
		e.length = int64(len(e.copied))
	}
}

func (p *tensorProto) readSparse(m message) *tensorProto {
	made(&p.values)
	made(&p.indices)
	m.budget.spend(6 * itemCost)
	for m.next() {
		switch m.number {
		case 1:
			p.values.read(m.inner())
		case 2:
			p.indices.read(m.inner())
		case 3:
			p.dims = m.appendInts(p.dims)
		default:
			m.skip()
		}
	}
	p.name, p.t = p.values.name, p.values.t
	return p
}
