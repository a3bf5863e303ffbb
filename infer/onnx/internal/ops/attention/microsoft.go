package attention

import (
	"cmp"
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file has what ONNX Runtime's optimizer makes of attention.

func acceptFloats(n *engine.Node, others ...int) {
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, 0)
	n.Same(append(others, 0)...)
	n.Widen()
}

// readScale returns the scale for heads of a width. An attribute of 0 means the usual one.
func readScale(n *engine.Node) func(width int) float32 {
	scale := n.Float("scale", 0)
	if scale != 0 && !isUsable(scale) {
		n.Refuse("with a scale of %v", scale)
	}
	return func(width int) float32 { return cmp.Or(scale, float32(1/math.Sqrt(float64(width)))) }
}

func multiHead(n *engine.Node) engine.Plan {
	const key, value, bias, padding, scoreBias, pastKey, pastValue, pastLength, indirection = 1, 2, 3, 4, 5, 6, 7, 8, 9
	acceptFloats(n, key, value, bias, scoreBias, pastKey, pastValue)
	n.Accept(tensor.Set{tensor.Int32}, padding)
	n.Without(pastLength, indirection)
	if !n.Has(key) || !n.Has(value) || n.Has(pastKey) != n.Has(pastValue) {
		n.Refuse("with packed inputs, or half of a past")
	}
	heads, scaleOf := n.Int("num_heads", 0), readScale(n)
	causal, fill := n.Bool("unidirectional", false), n.Float("mask_filter_value", -10000)
	return func(c *engine.Call) {
		var qkv [3]*tensor.Tensor
		biasAt := 0
		for i := range qkv {
			qkv[i] = c.Strided(i)
			if i > 0 && qkv[i].Rank() == 4 { // Cross attention's keys and values come ready from a cache.
				continue
			}
			qkv[i] = SplitHeads(qkv[i], heads)
			if c.Has(bias) {
				all, width := c.Reshaped(c.Strided(bias), c.Strided(bias).Len()), qkv[i].Shape[3]
				own := all.Sliced(0, biasAt, heads*width, 1).Reshaped(heads, 1, width)
				qkv[i] = elementwise.Binary(c, elementwise.Add, nil, qkv[i], own)
				biasAt += heads * width
			}
		}
		h := Heads{Q: qkv[0], K: qkv[1], V: qkv[2], Mask: c.Strided(scoreBias), Scale: scaleOf(qkv[0].Shape[3])}
		past := h.extend(c, c.Strided(pastKey), c.Strided(pastValue))
		if c.Has(padding) {
			h.AddMask(c, paddingMask(c, c.Strided(padding), h.scoresShape(), fill))
		}
		if causal {
			h.hideLaterKeys(c, past)
		}
		c.Set(0, JoinHeads(c, h.Attend(c)))
	}
}

// hideLaterKeys leaves the last query all the keys, as ONNX Runtime does, even if more were added than queries.
func (h *Heads) hideLaterKeys(c *engine.Call, past int) {
	queries, upToOwn := h.Q.Shape[2], Band{Before: -1, After: 0}
	if queries == 0 || past+queries >= h.K.Shape[2] {
		h.Limit(c, upToOwn, past, nil, true)
		return
	}
	limited := Heads{Q: h.Q, K: h.K}
	limited.Limit(c, upToOwn, past, nil, false)
	c.Clear(limited.Mask.Sliced(2, queries-1, 1, 1))
	h.AddMask(c, limited.Mask)
}

// paddingMask is from ones and zeros for the keys, or from each sequence's length and then perhaps its start.
func paddingMask(c *engine.Call, given *tensor.Tensor, scores []int, fill float32) *tensor.Tensor {
	batch, keys := scores[0], scores[3]
	shown, hidden := elementwise.Of(tensor.Scalar[float32](0)), elementwise.Of(tensor.Scalar(fill))
	if given.Rank() == 2 || given.Rank() == 3 {
		last := given.Rank() - 1
		queries := tensor.Count(given.Shape[1:last]...)
		flags := elementwise.Of(c.Reshaped(given, given.Shape[0], 1, queries, given.Shape[last]))
		return flags.Constant(0).Less(flags).Where(shown, hidden).Compute(c)
	}
	if given.Rank() != 1 || given.Len() != batch && given.Len() != 2*batch {
		tensor.Fail("a mask of %v is unsupported for scores of %v", given.Shape, scores)
	}
	bound := func(first int) *elementwise.Term {
		return elementwise.Of(given.Sliced(0, first, batch, 1).Reshaped(batch, 1, 1, 1)).Cast(tensor.Int64)
	}
	positions := elementwise.Of(counting(c, tensor.Scalar[int64](0), keys))
	mask := positions.Less(bound(0)).Where(shown, hidden)
	if given.Len() > batch {
		mask = positions.Less(bound(batch)).Where(hidden, mask)
	}
	return mask.Compute(c)
}

// projected is the Attention that has the weights of its queries, keys and values.
func projected(n *engine.Node, b *graph.Builder) []*graph.Value {
	n.Without(6)
	return attendProjected(n, b, b.Op("hilo.Linear", n.Input(0), n.Input(1), n.Input(2), nil), n.Input(3), n.Input(4), n.Input(5))
}

func projectedBytes(n *engine.Node, b *graph.Builder) []*graph.Value {
	qkv := b.Op("hilo.LinearBytes", n.Input(0), n.Input(1), n.Input(3), n.Input(4), n.Input(6), n.Input(7), n.Input(2), nil)
	return attendProjected(n, b, qkv, n.Input(5), n.Input(8), nil)
}

// attendProjected takes the queries, keys and values side by side, and a past with the keys and the values stacked.
func attendProjected(n *engine.Node, b *graph.Builder, qkv, mask, past, bias *graph.Value) []*graph.Value {
	n.Off("do_rotary", "past_present_share_buffer")
	n.Ignore("rotary_embedding_dim")
	split := []any{qkv, graph.Attributes{"axis": int64(-1)}}
	if widths := engine.Attribute[[]int64](n, "qkv_hidden_sizes", nil); len(widths) > 0 {
		split = append(split, tensor.Vector(widths...))
	}
	parts := b.Node("Split", 3, split...).Outputs
	var pasts [2]*graph.Value
	for i := 0; i < 2 && past != nil; i++ {
		pasts[i] = b.Op("Gather", past, tensor.Scalar(int64(i)))
	}
	outputs := b.Node("com.microsoft.MultiHeadAttention", 3, parts[0], parts[1], parts[2], nil, mask, bias, pasts[0], pasts[1],
		n.Pass("num_heads", "scale", "unidirectional", "mask_filter_value")).Outputs
	first := tensor.Vector[int64](0)
	keys, values := b.Op("Unsqueeze", outputs[1], first), b.Op("Unsqueeze", outputs[2], first)
	present := b.Op("Concat", keys, values, graph.Attributes{"axis": int64(0)})
	return []*graph.Value{outputs[0], present}
}
