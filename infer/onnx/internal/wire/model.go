package wire

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The types that end in Proto are ONNX's messages of those names, with the fields that matter here. As in any protocol
// buffer, a later field replaces an earlier one or adds to its list, and so a message that comes twice is merged.

type modelProto struct {
	Metadata
	graph     *graphProto
	functions map[functionName]*functionProto
}

func (p *modelProto) read(m message) {
	p.Opsets, p.Properties, p.functions = map[string]int{}, map[string]string{}, map[functionName]*functionProto{}
	for m.next() {
		switch m.number {
		case 2:
			p.Producer = m.string()
		case 3:
			p.ProducerVersion = m.string()
		case 6:
			p.Description = m.string()
		case 7:
			made(&p.graph).read(m.inner())
		case 8:
			readOpset(m.inner(), p.Opsets)
		case 14:
			key, value := m.pair()
			p.Properties[key] = value
		case 25:
			f := readFunction(m.inner())
			p.functions[f.name] = f
		default:
			m.skip()
		}
	}
}

// made returns the message in a field, which it makes if this is the first part.
func made[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// readOpset keeps the highest version of a domain that is named twice.
func readOpset(m message, opsets map[string]int) {
	domain, version := graph.Default, 0
	for m.next() {
		switch m.number {
		case 1:
			domain = m.domain()
		case 2:
			version = tensor.Int(m.int())
		default:
			m.skip()
		}
	}
	opsets[domain] = max(opsets[domain], version)
}

func (m *message) domain() string {
	if domain := m.string(); domain != "ai.onnx" {
		return domain
	}
	return graph.Default
}

type graphProto struct {
	nodes                   []*nodeProto
	initializers            []*tensorProto
	inputs, outputs, others []*valueInfoProto
	cost                    int64 // of building it once, less the attributes' values
}

func (p *graphProto) read(m message) {
	checkDepth(m.depth)
	for m.next() {
		before := m.budget
		switch m.number {
		case 1:
			p.addNode(m.inner())
			continue
		case 5:
			p.initializers = append(p.initializers, new(tensorProto).read(m.inner()))
		case 15:
			p.initializers = append(p.initializers, new(tensorProto).readSparse(m.inner()))
		case 11:
			p.inputs = append(p.inputs, readValueInfo(m.inner()))
		case 12:
			p.outputs = append(p.outputs, readValueInfo(m.inner()))
		case 13:
			p.others = append(p.others, readValueInfo(m.inner()))
		default:
			m.skip()
		}
		p.cost += int64(m.budget - before)
	}
}

type nodeProto struct {
	name            string
	operator        functionName
	inputs, outputs []string
	attributes      []*attributeProto
}

func (p *graphProto) addNode(m message) {
	n := &nodeProto{}
	for m.next() {
		before := m.budget
		switch m.number {
		case 1:
			n.inputs = append(n.inputs, m.string())
		case 2:
			n.outputs = append(n.outputs, m.string())
		case 3:
			n.name = m.string()
		case 4:
			n.operator.name = m.string()
		case 5:
			n.attributes = appendAttribute(n.attributes, m.inner())
			p.cost += itemCost
			continue
		case 7:
			n.operator.domain = m.domain()
		case 8:
			n.operator.overload = m.string()
		default:
			m.skip()
		}
		p.cost += int64(m.budget - before)
	}
	if len(p.nodes) == MaxNodes {
		tensor.Fail("the model has more nodes than the limit of %d", MaxNodes)
	}
	p.nodes = append(p.nodes, n)
}

// String names the node as a graph.Node's does.
func (n *nodeProto) String() string {
	named := &graph.Node{Name: n.name, Op: n.operator.name}
	if len(n.outputs) > 0 {
		named.Outputs = []*graph.Value{{Name: n.outputs[0]}}
	}
	return named.String()
}
