// Package onnxtest runs operators and graphs for tests.
package onnxtest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// MemoryLimit is that of every run here.
const MemoryLimit = 256 << 20

// Compile returns the runner of a graph, on those operators.
func Compile(t testing.TB, operators []engine.Operator, pool *nn.Pool, g *graph.Graph) *engine.Runner {
	t.Helper()
	r, err := engine.Compile(g, options(operators, pool))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func options(operators []engine.Operator, pool *nn.Pool) engine.Options {
	return engine.Options{Table: &engine.Table{Operators: operators}, Pool: pool, MemoryLimit: MemoryLimit}
}

// Run runs a graph.
func Run(t testing.TB, r *engine.Runner, inputs ...*tensor.Tensor) []*tensor.Tensor {
	t.Helper()
	outputs, err := r.Run(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

// A Node is one use of an operator. An Input may be nil.
type Node struct {
	Op         string
	Version    int // 0: the newest
	Inputs     []*tensor.Tensor
	Attributes graph.Attributes
	Outputs    int // 0: one
}

// graph has the inputs as the graph's, but for those that isConstant picks.
func (n Node) graph(isConstant func(i int) bool) (g *graph.Graph, inputs []*tensor.Tensor) {
	b := graph.Builder{Version: n.Version}
	if n.Version == 0 {
		b.Version = graph.NewestOpset
	}
	arguments := []any{n.Attributes}
	for i, x := range n.Inputs {
		switch {
		case x == nil:
			arguments = append(arguments, nil)
		case isConstant(i):
			arguments = append(arguments, x)
		default:
			arguments, inputs = append(arguments, b.Input(fmt.Sprint("x", i), x.Type)), append(inputs, x)
		}
	}
	return b.Finish(b.Node(n.Op, max(n.Outputs, 1), arguments...).Outputs...), inputs
}

// Run returns the node's outputs. It also wants the same bits from a warm run after one on other values, from inputs in
// other layouts, from a pool, and with constants for all inputs or all but the first. No input may change.
func (n Node) Run(t testing.TB, operators []engine.Operator) []*tensor.Tensor {
	t.Helper()
	g, inputs := n.graph(func(int) bool { return false })
	originals, r := each(inputs, (*tensor.Tensor).Clone), Compile(t, operators, nil, g)
	want := Run(t, r, inputs...)
	Same(t, "a warm run", Run(t, r, inputs...), want)
	Same(t, "inputs in reverse order of axes", Run(t, r, each(inputs, reversedInMemory)...), want)
	Same(t, "inputs with gaps", Run(t, r, each(inputs, withGaps)...), want)

	pool := nn.NewPool(2)
	defer pool.Close()
	r = Compile(t, operators, pool, g)
	_, _ = r.Run(t.Context(), each(inputs, otherFloats)) // These values may not suit the operator.
	Same(t, "a pool, after other values", Run(t, r, inputs...), want)
	for first := range min(2, len(inputs)) {
		g, variables := n.graph(func(i int) bool { return i >= first })
		Same(t, fmt.Sprint("constants from input ", first, " on"), Run(t, Compile(t, operators, nil, g), variables...), want)
	}
	Same(t, "the inputs afterwards", inputs, originals)
	return want
}

// Fails wants a refusal or a run's error that has those words, and that one of the operator's own checks gave.
func (n Node) Fails(t testing.TB, operators []engine.Operator, words ...string) {
	t.Helper()
	g, inputs := n.graph(func(int) bool { return false })
	r, err := engine.Compile(g, options(operators, nil))
	if err == nil {
		_, err = r.Run(t.Context(), inputs)
	}
	if err == nil || errors.As(err, new(engine.Unexpected)) {
		t.Fatalf("%s: got %v, want an error about %q", n.Op, err, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%s: the error %q lacks %q", n.Op, err, word)
		}
	}
}

func each(tensors []*tensor.Tensor, f func(*tensor.Tensor) *tensor.Tensor) (results []*tensor.Tensor) {
	for _, x := range tensors {
		results = append(results, f(x))
	}
	return results
}

func reversedInMemory(x *tensor.Tensor) *tensor.Tensor {
	order := tensor.Axes(x.Rank())
	slices.Reverse(order)
	return x.Transposed(order...).Clone().Transposed(order...)
}

// withGaps leaves room after each row.
func withGaps(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() == 0 {
		return x
	}
	shape, last := slices.Clone(x.Shape), x.Rank()-1
	shape[last] += 3
	y := tensor.Zeros(x.Type, shape...).Sliced(last, 1, x.Shape[last], 1)
	tensor.Copy(y, x)
	return y
}

func otherFloats(x *tensor.Tensor) *tensor.Tensor {
	if !tensor.Floats.Has(x.Type) {
		return x
	}
	return Random(rand.New(rand.NewPCG(1, 2)), x.Type, x.Shape...)
}

// Random returns floats from -1 to 1, or any values of another type.
func Random(random *rand.Rand, t tensor.Type, shape ...int) *tensor.Tensor {
	x := tensor.Zeros(t, shape...)
	switch t {
	case tensor.Float16, tensor.BFloat16:
		job := tensor.PlanHalves(x, Random(random, tensor.Float32, shape...))
		job.Do(0, job.Items)
	case tensor.Float32:
		fill(tensor.Data[float32](x), func() float32 { return float32(random.Int64N(1<<24)-1<<23) / (1 << 23) })
	case tensor.Float64:
		fill(tensor.Data[float64](x), func() float64 { return float64(random.Int64N(1<<53)-1<<52) / (1 << 52) })
	case tensor.Bool:
		fill(x.Raw(), func() byte { return byte(random.IntN(2)) })
	default:
		fill(x.Raw(), func() byte { return byte(random.Uint32()) })
	}
	return x
}

func fill[T any](values []T, next func() T) {
	for i := range values {
		values[i] = next()
	}
}

// Same wants the same types, shapes and bits, but lets any NaN stand for another.
func Same(t testing.TB, what string, got, want []*tensor.Tensor) {
	t.Helper()
	sameFloat := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) || a != a && b != b }
	same := func(a, b *tensor.Tensor) bool {
		if a.Type != b.Type || !slices.Equal(a.Shape, b.Shape) {
			return false
		}
		return bytes.Equal(a.Raw(), b.Raw()) || tensor.Floats.Has(a.Type) && slices.EqualFunc(a.Floats(), b.Floats(), sameFloat)
	}
	if !slices.EqualFunc(got, want, same) {
		t.Fatalf("%s: got %s, want %s", what, describe(got...), describe(want...))
	}
}

// Near wants the same type and shape, and each value within the tolerance times 1 + |want|.
func Near(t testing.TB, got, want *tensor.Tensor, tolerance float64) {
	t.Helper()
	if got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
		t.Fatalf("got %v, want %v", got, want)
	}
	values := got.Floats()
	for i, b := range want.Floats() {
		a := values[i]
		isNear := !math.IsInf(b, 0) && math.Abs(a-b) <= tolerance*(1+math.Abs(b))
		if !(a == b || a != a && b != b || isNear) {
			t.Fatalf("element %d of %v is %v, want %v", i, got, a, b)
		}
	}
}

func describe(tensors ...*tensor.Tensor) (text string) {
	for _, x := range tensors {
		text += fmt.Sprintf("%v%v ", x, x.Floats()[:min(x.Len(), 32)])
	}
	return text
}
