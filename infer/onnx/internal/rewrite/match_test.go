package rewrite

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// formulaOf writes out how a value is made.
func formulaOf(g *graph.Graph, v *graph.Value) string {
	for _, n := range g.Nodes {
		if slices.Contains(n.Outputs, v) {
			var operands []string
			for _, input := range n.Inputs {
				operands = append(operands, formulaOf(g, input))
			}
			return fmt.Sprintf("%s(%s)", n.Op, strings.Join(operands, " "))
		}
	}
	if v.Constant != nil {
		return fmt.Sprint(load(v.Constant).Floats())
	}
	return v.Name
}

func TestPatterns(t *testing.T) {
	type value = *graph.Value
	two := tensor.Scalar[float32](2)
	for _, c := range []struct {
		pattern, want string
		build         func(b *graph.Builder, x, y value) value
	}{
		{"a * F(a)", "Found(x)", func(b *graph.Builder, x, _ value) value { return b.Op("Mul", b.Op("F", x), x) }},
		{"a * F(a)", "Mul(F(y) x)", func(b *graph.Builder, x, y value) value { return b.Op("Mul", b.Op("F", y), x) }},
		{"a / F(a)", "Div(F(x) x)", func(b *graph.Builder, x, _ value) value { return b.Op("Div", b.Op("F", x), x) }},
		{"(a + _) * F(a)", "Found(y)", func(b *graph.Builder, x, y value) value { return b.Op("Mul", b.Op("Add", x, y), b.Op("F", y)) }},
		{"a * 2 + 2", "Found(x)", func(b *graph.Builder, x, _ value) value { return b.Op("Add", two, b.Op("Mul", x, two)) }},
		{"a * -2", "Mul(x [2])", func(b *graph.Builder, x, _ value) value { return b.Op("Mul", x, two) }},
		{"a * 1.4142135", "Expand(Found(x) [1 1])", func(b *graph.Builder, x, _ value) value {
			return b.Op("Mul", x, tensor.Of([]float32{1.414214}, 1, 1))
		}},
		{"F(a)", "F(x y)", func(b *graph.Builder, x, y value) value { return b.Op("F", x, y) }},
		{"F(a, ...)", "Found(x)", func(b *graph.Builder, x, y value) value { return b.Op("F", x, y) }},
		{"F(a, b?)", "Found(Found(x))", func(b *graph.Builder, x, y value) value { return b.Op("F", b.Op("F", x), y) }},
		{"G(F(a) | a)", "Found(x)", func(b *graph.Builder, x, _ value) value { return b.Op("G", b.Op("F", x)) }},
		{"G(n.1, n:F(a))", "Found(x)", func(b *graph.Builder, x, _ value) value {
			outputs := b.Node("F", 2, x).Outputs
			return b.Op("G", outputs[1], outputs[0])
		}},
		{"G(F(a))", "H(G(F(x)) F(x))", func(b *graph.Builder, x, _ value) value {
			f := b.Op("F", x)
			return b.Op("H", b.Op("G", f), f)
		}},
	} {
		b := &graph.Builder{Version: 13}
		g := b.Finish(c.build(b, b.Input("x", tensor.Float32), b.Input("y", tensor.Float32)))
		before := formulaOf(g, g.Outputs[0])
		r := &rule{pattern: c.pattern, replace: func(m *match) value { return m.fuse("hilo.Found", m.value("a")) }}
		_, err := apply(g, testOptions, []*rule{r})
		modeltest.Must(t, err)
		if got := formulaOf(g, g.Outputs[0]); got != c.want || len(g.Nodes) > strings.Count(got, "(") {
			t.Errorf("%s in %s: got %s in %d nodes, want %s", c.pattern, before, got, len(g.Nodes), c.want)
		}
		if fallback := g.Nodes[0].Fallback; len(g.Nodes) == 1 && fallback != nil && formulaOf(fallback, fallback.Outputs[0]) != before {
			t.Errorf("%s in %s: the fallback is %s", c.pattern, before, formulaOf(fallback, fallback.Outputs[0]))
		}
	}
}

func TestEveryRulesPatternParses(t *testing.T) {
	for _, r := range rules {
		if (r.visit == nil) == (r.replace == nil) || r.visit == nil && r.term() == nil {
			t.Errorf("the rule %q is incomplete", r.name)
		}
	}
}
