package attention

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The inputs of ONNX Runtime's GroupQueryAttention.
const (
	queryInput = iota // or all three side by side
	keyInput
	valueInput
	pastKeyInput
	pastValueInput
	lastPositionsInput
	totalLengthInput
	cosinesInput
	sinesInput
	positionsInput
	scoreBiasInput
	firstUnsupportedInput
)

// A groupedLayer is the attributes of GroupQueryAttention.
type groupedLayer struct {
	heads, kvHeads       int
	window               int // how many keys a query sees, with its own; 0 for all
	softcap              float32
	rotates, interleaved bool
	scaleOf              func(width int) float32
}

func groupQuery(n *engine.Node) engine.Plan {
	acceptFloats(n, keyInput, valueInput, pastKeyInput, pastValueInput, cosinesInput, sinesInput, scoreBiasInput)
	n.Accept(tensor.Indices, lastPositionsInput, totalLengthInput, positionsInput)
	for input := firstUnsupportedInput; input < n.Inputs(); input++ {
		n.Without(input)
	}
	n.Off("qk_output", "sliding_window_cache", "kv_cache_bit_width")
	n.Choice("k_quant_type", "NONE")
	n.Choice("v_quant_type", "NONE")
	g := groupedLayer{
		heads: n.Int("num_heads", 0), kvHeads: n.Int("kv_num_heads", 0), window: max(n.Int("local_window_size", -1), 0),
		softcap: n.Float("softcap", 0), scaleOf: readScale(n),
		rotates: n.Bool("do_rotary", false), interleaved: n.Bool("rotary_interleaved", false),
	}
	if n.Int("smooth_softmax", 0) == 1 || !n.Bool("causal", true) {
		n.Refuse("with smooth_softmax, or without causal")
	}
	if !(g.softcap >= 0 && g.softcap <= math.MaxFloat32) {
		n.Refuse("with a softcap of %v", g.softcap)
	}
	if min(g.heads, g.kvHeads) < 1 || max(g.heads, g.kvHeads) > 1<<20 {
		n.Refuse("with %d and %d heads", g.heads, g.kvHeads)
	}
	if n.Has(keyInput) != n.Has(valueInput) || n.Has(pastKeyInput) != n.Has(pastValueInput) {
		n.Refuse("with only one of the keys and the values")
	}
	if g.rotates && !(n.Has(cosinesInput) && n.Has(sinesInput)) {
		n.Refuse("with do_rotary and no angles")
	}
	return g.plan
}

func (g groupedLayer) plan(c *engine.Call) {
	h := g.split(c)
	batch, queries := h.Q.Shape[0], h.Q.Shape[2]
	total, lasts := c.Int(totalLengthInput, 0), c.Ints(lastPositionsInput)
	if len(lasts) != batch || batch == 0 || h.K.Shape[2] != queries || slices.Min(lasts) < 0 || slices.Max(lasts) >= total {
		tensor.Fail("the last positions %v don't suit %v, with %d positions in all", lasts, h.Q, total)
	}
	// A first prompt may be padded on the right. Later, each sequence's new keys end at its last position.
	isFirstPrompt := total == queries
	pasts := make([]int64, batch)
	for i := 0; i < batch && !isFirstPrompt; i++ {
		if lasts[i]+1 < queries {
			tensor.Fail("the last position %d leaves no room for %d queries", lasts[i], queries)
		}
		pasts[i] = int64(lasts[i] + 1 - queries)
	}
	if g.rotates {
		positions := positionsOf(c, pasts, queries, isFirstPrompt)
		cos, sin := anglesAt(c, cosinesInput, positions), anglesAt(c, sinesInput, positions)
		h.Q = rotate(c, h.Q, cos, sin, g.interleaved)
		h.K = rotate(c, h.K, cos, sin, g.interleaved)
	}
	h.K = appended(c, c.Strided(pastKeyInput), h.K, pasts, total)
	h.V = appended(c, c.Strided(pastValueInput), h.V, pasts, total)
	c.Set(1, h.K)
	c.Set(2, h.V)
	if c.Has(scoreBiasInput) {
		h.Mask = c.Strided(scoreBiasInput).Expanded(batch, g.heads, queries, total)
	}
	results := make([]*tensor.Tensor, batch)
	for i, past := range pasts {
		results[i] = g.attend(c, h, i, int(past), lasts[i]+1)
	}
	c.Set(0, movement.Concat(c, 0, results...))
}

func (g groupedLayer) split(c *engine.Call) Heads {
	h := Heads{Softcap: g.softcap}
	if c.Has(keyInput) {
		h.Q = SplitHeads(c.Strided(queryInput), g.heads)
		h.K = SplitHeads(c.Strided(keyInput), g.kvHeads)
		h.V = SplitHeads(c.Strided(valueInput), g.kvHeads)
	} else {
		all := SplitHeads(c.Strided(queryInput), g.heads+2*g.kvHeads)
		h.Q = all.Sliced(1, 0, g.heads, 1)
		h.K = all.Sliced(1, g.heads, g.kvHeads, 1)
		h.V = all.Sliced(1, g.heads+g.kvHeads, g.kvHeads, 1)
	}
	h.check()
	h.Scale = g.scaleOf(h.Q.Shape[3])
	return h
}

// positionsOf returns the queries' rows in the tables of angles. Of those given for a first prompt, only the very first counts.
func positionsOf(c *engine.Call, pasts []int64, queries int, isFirstPrompt bool) *tensor.Tensor {
	given := c.Strided(positionsInput)
	switch {
	case given == nil:
		return counting(c, tensor.Vector(pasts...), queries)
	case isFirstPrompt:
		return counting(c, c.Reshaped(given, given.Len()).Sliced(0, 0, 1, 1), queries)
	}
	return given
}

// attend returns one sequence's result. It has so many keys from the past, and so many in all.
func (g groupedLayer) attend(c *engine.Call, h Heads, sequence, past, length int) *tensor.Tensor {
	own := func(t *tensor.Tensor) *tensor.Tensor { return t.Sliced(0, sequence, 1, 1) }
	h.Q, h.K, h.V = own(h.Q), own(h.K).Sliced(2, 0, length, 1), own(h.V).Sliced(2, 0, length, 1)
	if h.Mask != nil {
		h.Mask = own(h.Mask).Sliced(3, 0, length, 1)
	}
	h.Limit(c, Band{Before: g.window - 1, After: 0}, past, nil, true)
	return JoinHeads(c, h.Attend(c))
}

// appended returns a cache with room for total positions at least, in which each sequence's new rows follow so many old ones.
func appended(c *engine.Call, old, added *tensor.Tensor, pasts []int64, total int) *tensor.Tensor {
	shape := slices.Clone(added.Shape)
	if old == nil {
		old = added.Sliced(2, 0, 0, 1)
	}
	if old.Rank() != 4 || !slices.Equal(old.Shape[:2], shape[:2]) || old.Shape[3] != shape[3] {
		tensor.Fail("the past %v doesn't suit %v", old, added)
	}
	shape[2] = max(total, old.Shape[2])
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
