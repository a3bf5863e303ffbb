package control

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func branch(n *engine.Node) engine.Plan {
	n.Accept(tensor.Bools, 0)
	ifFalse, ifTrue := readBody(n, "else_branch", 0), readBody(n, "then_branch", 0)
	if ifTrue == nil || ifFalse == nil {
		return unknownResults(n)
	}
	types := make([]tensor.Type, n.Outputs())
	for i := range types {
		ifFalse.expect(n, i, ifTrue.program.Results[i])
		types[i] = ifTrue.program.Results[i] | ifFalse.program.Results[i]&tensor.Optional
		n.Result(types[i], i)
	}
	return func(c *engine.Call) {
		taken := ifFalse
		if single(c.Now(0), "the condition") != 0 {
			taken = ifTrue
		}
		outputs := c.Execute(taken.program)
		for i, t := range types {
			give(c, i, convert(c, outputs[i], t))
		}
	}
}
