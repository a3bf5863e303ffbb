package rewrite

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// A speller writes a formula as some exporter might. The formula has the notation of patterns, and a node's
// name picks its attributes. Equal parts are one node.
type speller struct {
	graph.Builder
	random     *rand.Rand
	inputs     map[string]*tensor.Tensor
	constants  map[string]*tensor.Tensor
	attributes map[string]graph.Attributes

	values map[string]*graph.Value
}

// spelled returns what holds needs. The seed picks the order of each sum and product, and the numbers' rank.
func (s speller) spelled(formula string, seed int) (build func() *graph.Graph, inputs []*tensor.Tensor) {
	names := slices.Sorted(maps.Keys(s.inputs))
	for _, name := range names {
		inputs = append(inputs, s.inputs[name])
	}
	return func() *graph.Graph {
		s := s
		s.random, s.values = rand.New(rand.NewPCG(uint64(seed), 1)), map[string]*graph.Value{}
		for _, name := range names {
			s.values[name] = s.Input(name, s.inputs[name].Type)
		}
		for name, t := range s.constants {
			s.values[name] = graph.NewConstant(name, graph.Known(t))
		}
		return s.Finish(s.spell((&rule{pattern: formula}).term(), ""))
	}, inputs
}

func (s *speller) spell(t *term, name string) *graph.Value {
	switch t.kind {
	case anyValue:
		return s.values[t.name]
	case either:
		return s.spell(t.operands[0], t.name)
	case aNumber:
		number := tensor.Of([]float32{float32(t.number)}, slices.Repeat([]int{1}, s.random.IntN(2))...)
		return graph.NewConstant(fmt.Sprint(t.number), graph.Known(number))
	}
	op := strings.TrimPrefix(t.domain+"."+t.op, ".")
	key, arguments := name+":"+op, []any{}
	for _, operand := range t.operands {
		v := s.spell(operand, "")
		key, arguments = key+" "+v.Name, append(arguments, v)
	}
	if (op == "Add" || op == "Mul") && s.random.IntN(2) == 0 {
		slices.Reverse(arguments)
	}
	if s.values[key] == nil {
		s.values[key] = s.Op(op, append(arguments, s.attributes[name])...)
	}
	return s.values[key]
}

// widerFloats are from -4 to 4.
func widerFloats(random *rand.Rand, shape ...int) *tensor.Tensor {
	x := onnxtest.Random(random, tensor.Float32, shape...)
	vmath.MulScalar(tensor.Data[float32](x), tensor.Data[float32](x), 4)
	return x
}
