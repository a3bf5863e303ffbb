package wire

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A step is a node, and the values that the graphs inside it capture.
type step struct {
	node     *graph.Node
	captured []*graph.Value
}

// need returns value i of those that must be there before the step.
func (s *step) need(i int) (v *graph.Value, ok bool) {
	if i < len(s.node.Inputs) {
		return s.node.Inputs[i], true
	}
	if i -= len(s.node.Inputs); i < len(s.captured) {
		return s.captured[i], true
	}
	return nil, false
}

// arrange sets g's nodes in an order in which they can run, which is the file's own if that is one.
// It returns the values that come from outer graphs. It keeps its own stack, since a chain of nodes may be very long.
func arrange(g *graph.Graph, steps []step) (captured []*graph.Value) {
	makers := make(map[*graph.Value]int, len(steps))
	for _, v := range g.Inputs {
		makers[v] = given
	}
	for i, s := range steps {
		for _, v := range s.node.Outputs {
			makers[v] = i
		}
	}
	makerOf := func(v *graph.Value) int {
		if v == nil || v.Constant != nil {
			return given
		}
		if _, ok := makers[v]; !ok {
			makers[v], captured = given, append(captured, v)
		}
		return makers[v]
	}

	progress := make([]struct {
		met             int // needs
		started, placed bool
	}, len(steps))
	var stack []int
	for first := range steps {
		if !progress[first].placed {
			stack = append(stack, first)
		}
		for len(stack) > 0 {
			top := stack[len(stack)-1]
			p := &progress[top]
			v, more := steps[top].need(p.met)
			p.started, p.met = true, p.met+1
			switch maker := makerOf(v); {
			case !more:
				p.placed, stack = true, stack[:len(stack)-1]
				g.Nodes = append(g.Nodes, steps[top].node)
			case maker == given || progress[maker].placed:
			case progress[maker].started:
				tensor.Fail("the graph has a cycle: %v needs %.200q, which depends on it", steps[top].node, v.Name)
			default:
				stack = append(stack, maker)
			}
		}
	}
	for _, v := range g.Outputs {
		makerOf(v)
	}
	return captured
}
