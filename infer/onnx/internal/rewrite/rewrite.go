// Package rewrite turns a checked graph into one that gives the same results sooner.
//
// Most rules are a pattern and its replacement:
//
//	var silu = rule{name: "silu", pattern: "x * Sigmoid(x)", replace: func(m *match) *graph.Value {
//		return m.Op("Swish", m.value("x"))
//	}}
//
// Shapes are not known here. A rule that suits only some builds its node with match.fuse, and the operator
// then runs the nodes that it replaced whenever it meets others. Layouts need no rule: see package engine.
package rewrite

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// rules are applied in this order, each in one sweep from the inputs to the outputs. So a rule comes
// before those that would break up its pattern, and after those whose results its pattern has.
var rules = []*rule{
	&dropIdentities,
	&takeInTransposition,
	&foldConstants,
	// Norms and activations.
	&findTensorFlowNorm, &findLayerNorm, &findRMSNorm, &takeInGain, &takeInBias, &findGroupNormWithGain, &findGroupNorm, &splitSkipNorm,
	&findGELU, &findGELUTanh, &splitBiasGELU, &findSiLU, &findMish, &findHardSwish, &findHardSigmoid,
	&findPhase,
	// Attention.
	&findSoftmax, &findAttention,
	// Quantized products and convolutions.
	&findScaledSums, &findQuantizedLayer, &findBlockedProduct, &findQuantizedTable, &foldDequantization,
	// What products and convolutions can take in.
	&takeInPadding, &takeInChannelMap, &findConvolution, &findLinear, &takeInEnding,
	&mergeTwins,
	// Chains of elementwise nodes.
	&activateNorm,
	&chainElementwise,
}

// A rule has a pattern and a replace, or else a visit.
type rule struct {
	name string

	// pattern is described in pattern.go. Its nodes' results must have no other use, unless shared is set.
	pattern string
	shared  bool
	// replace builds what stands for the pattern's result, or returns nil to leave this match alone.
	replace func(m *match) *graph.Value

	// visit returns a function that is called on each node in turn. It may use e.replace on that node.
	visit func(e *editor) func(n *graph.Node)

	parsed parsedPattern
}

// Apply changes g, which engine.Check has passed. The graph's outputs may become other values, with other names.
func Apply(g *graph.Graph, o engine.Options) error {
	_, err := apply(g, o, rules)
	return err
}

// apply returns how many nodes each rule has replaced.
func apply(g *graph.Graph, o engine.Options, rules []*rule) (map[string]int, error) {
	s := &shared{Options: o, applied: map[string]int{}}
	return s.applied, engine.Catch(func() error {
		s.rewrite(g, rules)
		return nil
	})
}

// shared is what the editors of a graph and of those inside it have in common.
type shared struct {
	engine.Options
	applied map[string]int
	folding
}

func (s *shared) rewrite(g *graph.Graph, rules []*rule) {
	if len(g.Nodes) == 0 {
		return
	}
	e := newEditor(s, g)
	// The first rules make constants, which the inner graphs' rules should see.
	const early = 3
	for _, r := range rules[:min(early, len(rules))] {
		e.sweep(r)
	}
	hasInner := false
	for _, n := range g.Nodes {
		for _, inner := range n.Graphs() {
			if inner != n.Fallback {
				s.rewrite(inner, rules)
				hasInner = true
			}
		}
	}
	if hasInner {
		e = newEditor(s, g)
	}
	for _, r := range rules[min(early, len(rules)):] {
		e.sweep(r)
	}
}
