package attention

import (
	"cmp"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file has what ONNX Runtime's optimizer and model builder make of attention.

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
	acceptFloats(n, 1, 2, 3, 5, 6, 7)
	n.Accept(tensor.Set{tensor.Int32}, 4)
	n.Without(8, 9)
	if !n.Has(1) || !n.Has(2) || n.Has(6) != n.Has(7) {
		n.Refuse("with packed inputs, or half of a past")
	}
	heads, scaleOf, causal, fill := n.Int("num_heads", 0), readScale(n), n.Bool("unidirectional", false), n.Float("mask_filter_value", -10000)
	return func(c *engine.Call) {
		var qkv [3]*tensor.Tensor
		biasAt := 0
		for i := range qkv {
			qkv[i] = c.Strided(i)
			if i > 0 && qkv[i].Rank() == 4 { // Cross attention's keys and values come ready from a cache.
				continue
			}
			qkv[i] = SplitHeads(qkv[i], heads)
			if width := qkv[i].Shape[3]; c.Has(3) {
				bias := c.Reshaped(c.Strided(3), c.Strided(3).Len()).Sliced(0, biasAt, heads*width, 1).Reshaped(heads, 1, width)
				qkv[i], biasAt = elementwise.Binary(c, elementwise.Add, nil, qkv[i], bias), biasAt+heads*width
			}
		}
		h := Heads{Q: qkv[0], K: qkv[1], V: qkv[2], Mask: c.Strided(5), Scale: scaleOf(qkv[0].Shape[3])}
		past := h.extend(c, c.Strided(6), c.Strided(7))
		if c.Has(4) {
			h.AddMask(c, paddingMask(c, c.Strided(4), h.scoresShape(), fill))
		}
		if causal {
			h.Limit(c, Band{Before: -1}, past, nil, true)
		}
		c.Set(0, JoinHeads(c, h.Attend(c)))
	}
}

// paddingMask is from ones and zeros for the keys, or from each sequence's length and then perhaps its start.
func paddingMask(c *engine.Call, given *tensor.Tensor, scores []int, fill float32) *tensor.Tensor {
	batch, keys := scores[0], scores[3]
	shown, hidden := elementwise.Of(tensor.Scalar[float32](0)), elementwise.Of(tensor.Scalar(fill))
	if given.Rank() == 2 || given.Rank() == 3 {
		flags := elementwise.Of(c.Reshaped(given, given.Shape[0], 1, tensor.Count(given.Shape[1:given.Rank()-1]...), given.Shape[given.Rank()-1]))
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
	present := b.Op("Concat", b.Op("Unsqueeze", outputs[1], first), b.Op("Unsqueeze", outputs[2], first), graph.Attributes{"axis": int64(0)})
	return []*graph.Value{outputs[0], present}
}

// A groupedLayer is the attributes of GroupQueryAttention.
type groupedLayer struct {
	heads, kvHeads       int
	band                 Band
	softcap              float32
	rotates, interleaved bool
	scaleOf              func(width int) float32
}

func groupQuery(n *engine.Node) engine.Plan {
	acceptFloats(n, 1, 2, 3, 4, 7, 8, 10)
	n.Accept(tensor.Indices, 5, 6, 9)
	n.Without(11, 12, 13, 14, 15, 16)
	n.Off("qk_output", "sliding_window_cache", "kv_cache_bit_width")
	n.Choice("k_quant_type", "NONE")
	n.Choice("v_quant_type", "NONE")
	g := groupedLayer{
		heads: n.Int("num_heads", 0), kvHeads: n.Int("kv_num_heads", 0), softcap: n.Float("softcap", 0), scaleOf: readScale(n),
		band: Band{Before: max(n.Int("local_window_size", -1), 0) - 1}, rotates: n.Bool("do_rotary", false), interleaved: n.Bool("rotary_interleaved", false),
	}
	if n.Int("smooth_softmax", 0) == 1 || !n.Bool("causal", true) || !(g.softcap >= 0 && g.softcap <= math.MaxFloat32) {
		n.Refuse("with smooth_softmax, without causal, or with a softcap of %v", g.softcap)
	}
	if min(g.heads, g.kvHeads) < 1 || max(g.heads, g.kvHeads) > 1<<20 || n.Has(1) != n.Has(2) || n.Has(3) != n.Has(4) || g.rotates && !(n.Has(7) && n.Has(8)) {
		n.Refuse("with %d and %d heads, or with one of a pair of inputs", g.heads, g.kvHeads)
	}
	return g.plan
}

func (g groupedLayer) plan(c *engine.Call) {
	h := Heads{Softcap: g.softcap}
	if c.Has(1) {
		h.Q, h.K, h.V = SplitHeads(c.Strided(0), g.heads), SplitHeads(c.Strided(1), g.kvHeads), SplitHeads(c.Strided(2), g.kvHeads)
	} else {
		all := SplitHeads(c.Strided(0), g.heads+2*g.kvHeads)
		h.Q, h.K, h.V = all.Sliced(1, 0, g.heads, 1), all.Sliced(1, g.heads, g.kvHeads, 1), all.Sliced(1, g.heads+g.kvHeads, g.kvHeads, 1)
	}
	h.check()
	h.Scale = g.scaleOf(h.Q.Shape[3])
	batch, queries, total, lasts := h.Q.Shape[0], h.Q.Shape[2], c.Int(6, 0), c.Ints(5)
	if len(lasts) != batch || batch == 0 || h.K.Shape[2] != queries || slices.Min(lasts) < 0 || slices.Max(lasts) >= total {
		tensor.Fail("the last positions %v don't suit %v, with %d positions in all", lasts, h.Q, total)
	}
	// A first prompt may be padded on the right. Later, each sequence's new keys end at its last position.
	pasts := make([]int64, batch)
	for i := 0; i < batch && total != queries; i++ {
		pasts[i] = int64(tensor.Count(lasts[i] + 1 - queries))
	}
	if g.rotates {
		positions := c.Strided(9)
		if positions == nil {
			positions = counting(c, tensor.Vector(pasts...), queries)
		}
		cos, sin := anglesAt(c, 7, positions), anglesAt(c, 8, positions)
		h.Q, h.K = rotate(c, h.Q, cos, sin, g.interleaved), rotate(c, h.K, cos, sin, g.interleaved)
	}
	keys, values := appended(c, c.Strided(3), h.K, pasts, total), appended(c, c.Strided(4), h.V, pasts, total)
	c.Set(1, keys)
	c.Set(2, values)

	results := make([]*tensor.Tensor, batch)
	for i, past := range pasts {
		one, length := h, int(past)+queries
		own := func(t *tensor.Tensor) *tensor.Tensor { return t.Sliced(0, i, 1, 1) }
		one.Q, one.K, one.V = own(h.Q), own(keys).Sliced(2, 0, length, 1), own(values).Sliced(2, 0, length, 1)
		if c.Has(10) {
			one.Mask = own(c.Strided(10).Expanded(batch, g.heads, queries, total)).Sliced(3, 0, length, 1)
		}
		one.Limit(c, g.band, int(past), nil, true)
		results[i] = JoinHeads(c, one.Attend(c))
	}
	c.Set(0, movement.Concat(c, 0, results...))
}

// appended returns a cache with room for total positions at least, in which each sequence's new rows follow so many old ones.
func appended(c *engine.Call, old, added *tensor.Tensor, pasts []int64, total int) *tensor.Tensor {
	shape := slices.Clone(added.Shape)
	if old == nil {
		old = added.Sliced(2, 0, 0, 1)
	}
	shape[2] = max(total, old.Shape[tensor.Axis(2, old.Rank())])
	cache := c.New(added.Type, shape...)
	for i, past := range pasts {
		rows := func(t *tensor.Tensor, first, count int) *tensor.Tensor {
			return t.Sliced(0, i, 1, 1).Sliced(2, first, count, 1)
		}
		end := int(past) + added.Shape[2]
		c.Copy(rows(cache, 0, int(past)), rows(old, 0, int(past)))
		c.Copy(rows(cache, int(past), added.Shape[2]), rows(added, 0, added.Shape[2]))
		c.Clear(rows(cache, end, shape[2]-end))
	}
	return cache
}
