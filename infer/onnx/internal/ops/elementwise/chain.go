package elementwise

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Link is one of the nodes that a Chain stands for. A Chain has them in its attribute "links", and gives the last one's result.
type Link struct {
	formula formula
	// Arguments count through the Chain's inputs and then the earlier links. -1 is left out.
	Arguments []int
}

// LinkOf returns the link that has the bits of a checked node, less its Arguments. It reports false if there is none.
func LinkOf(n *graph.Node) (link Link, ok bool) {
	if len(n.Outputs) != 1 || n.Outputs[0] == nil {
		return link, false
	}
	for _, v := range slices.Concat(n.Inputs, n.Outputs) {
		if v != nil && v.Type != tensor.Float32 && v.Type != tensor.Bool {
			return link, false
		}
	}
	if n.Domain == graph.Default {
		switch to := n.Outputs[0].Type; {
		case n.Op == "Pow":
			return Link{formula: func(x []*Term) *Term { return x[0].pow(x[1]) }}, true
		case n.Op == "Where":
			return Link{formula: func(x []*Term) *Term { return x[0].Where(x[1], x[2]) }}, true
		case n.Op == "Cast":
			return Link{formula: func(x []*Term) *Term { return x[0].Cast(to) }}, true
		case len(n.Inputs) != 2:
		case n.Op == "Sum":
			return Link{formula: ofTwo(Add)(nil)}, true
		case n.Op == "Max":
			return Link{formula: ofTwo(Max)(nil)}, true
		case n.Op == "Min":
			return Link{formula: ofTwo(Min)(nil)}, true
		}
	}
	for i := range rows {
		if r := &rows[i]; r.name == n.Op && r.domain == n.Domain && n.Version >= r.since && (r.until == 0 || n.Version <= r.until) {
			return Link{formula: r.formula(checked(n.Attributes))}, true
		}
	}
	return link, false
}

// checked is the attributes of a node that the engine has accepted.
type checked graph.Attributes

func (a checked) Float(name string, otherwise float32) float32 {
	if value, ok := a[name].(float32); ok {
		return value
	}
	return otherwise
}

func (a checked) Bool(name string, otherwise bool) bool {
	if value, ok := a[name].(int64); ok {
		return value != 0
	}
	return otherwise
}

func (a checked) Choice(name string, choices ...string) string {
	if value, ok := a[name].(string); ok {
		return value
	}
	return choices[0]
}

func chain(n *engine.Node) engine.Plan {
	n.Require("links", "type")
	links := engine.Attribute[[]Link](n, "links", nil)
	n.Result(engine.Attribute(n, "type", tensor.Float32), 0)
	return func(c *engine.Call) {
		values, shape := inputs(c)
		var x []*Term
		for _, link := range links {
			x = x[:0]
			for _, argument := range link.Arguments {
				x = append(x, nil)
				if argument >= 0 {
					x[len(x)-1] = values[argument]
				}
			}
			values = append(values, link.formula(x))
		}
		setResult(c, values[len(values)-1], shape)
	}
}
