package wire

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type valueInfoProto struct {
	name string
	typeProto
}

func readValueInfo(m message) *valueInfoProto {
	p := &valueInfoProto{}
	for m.next() {
		switch m.number {
		case 1:
			p.name = m.string()
		case 2:
			p.read(m.inner(), 0)
		default:
			m.skip()
		}
	}
	return p
}

type typeProto struct {
	t     tensor.Type
	dims  []graph.Dim
	other string // names a type that tensor.Type can't describe
}

// read takes the flags of the containers around m.
func (p *typeProto) read(m message, containers tensor.Type) {
	for m.next() {
		switch {
		case m.number == 1:
			p.other = ""
			p.readTensor(m.inner(), containers)
			continue
		case m.number == 4 && containers&tensor.Sequence == 0:
			p.readContainer(m.inner(), containers|tensor.Sequence)
			continue
		case m.number == 9 && containers == 0:
			p.readContainer(m.inner(), tensor.Optional)
			continue
		}
		if other, ok := otherTypes[int(m.number)]; ok {
			*p = typeProto{other: other}
		}
		m.skip()
	}
}

var otherTypes = map[int]string{4: "nested sequence", 5: "map", 7: "opaque", 8: "sparse tensor", 9: "nested optional"}

func (p *typeProto) readContainer(m message, containers tensor.Type) {
	for m.next() {
		if m.number == 1 {
			p.read(m.inner(), containers)
		} else {
			m.skip()
		}
	}
}

func (p *typeProto) readTensor(m message, containers tensor.Type) {
	for m.next() {
		switch {
		case m.number == 1:
			p.t = tensor.TypeFor(m.int()) | containers
		case m.number == 2 && containers == 0:
			p.readShape(m.inner())
		default:
			m.skip()
		}
	}
}

func (p *typeProto) readShape(m message) {
	if p.dims == nil {
		p.dims = []graph.Dim{} // a scalar's, where nil is an unknown rank
	}
	for m.next() {
		if m.number == 1 {
			p.dims = append(p.dims, readDim(m.inner()))
		} else {
			m.skip()
		}
	}
}

// readDim takes any negative size as unknown, which is what exporters mean by it.
func readDim(m message) graph.Dim {
	dim := graph.Dim{Size: -1}
	for m.next() {
		switch m.number {
		case 1:
			dim = graph.Dim{Size: max(tensor.Int(m.int()), -1)}
		case 2:
			dim = graph.Dim{Size: -1, Name: m.string()}
		default:
			m.skip()
		}
	}
	return dim
}
