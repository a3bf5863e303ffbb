package rewrite

import (
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var testOptions = engine.Options{Table: ops.Table(), MemoryLimit: onnxtest.MemoryLimit}

// rewritten returns a graph's runner after those rules, and how often each applied.
func rewritten(t *testing.T, g *graph.Graph, rules []*rule) (*engine.Runner, map[string]int) {
	t.Helper()
	modeltest.Must(t, engine.Check(g, testOptions.Table))
	applied, err := apply(g, testOptions, rules)
	modeltest.Must(t, err)
	r, err := engine.Compile(g, testOptions)
	modeltest.Must(t, err)
	return r, applied
}

// holds wants a graph to give its results with every rule, and with all but r, within the tolerance of onnxtest.Near.
// It returns how often r applied. build must make the same graph each time.
func holds(t *testing.T, r *rule, tolerance float64, build func() *graph.Graph, inputs ...*tensor.Tensor) int {
	t.Helper()
	plain, _ := rewritten(t, build(), nil)
	without, _ := rewritten(t, build(), slices.DeleteFunc(slices.Clone(rules), func(other *rule) bool { return other == r }))
	with, applied := rewritten(t, build(), rules)
	want := onnxtest.Run(t, plain, inputs...)
	for _, runner := range []*engine.Runner{without, with, with} {
		for i, got := range onnxtest.Run(t, runner, inputs...) {
			onnxtest.Near(t, got, want[i], tolerance)
		}
	}
	return applied[r.name]
}

// operatorsOf lists a graph's nodes after every rule.
func operatorsOf(t *testing.T, g *graph.Graph) (names []string) {
	t.Helper()
	rewritten(t, g, rules)
	for _, n := range g.Nodes {
		names = append(names, n.Op)
	}
	return names
}
