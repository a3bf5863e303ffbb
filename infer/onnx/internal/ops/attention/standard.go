package attention

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Band is the keys that a query may see, by their distance from its own position. A negative distance sets no bound.
type Band struct{ Before, After int }

func standard(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 2)
	n.Accept(tensor.Indices, 6)
	n.Same(0, 1, 4)
	n.Same(2, 5)
	n.Result(n.Type(2), 2)
	inner := n.Widen()
	if n.Has(4) != n.Has(5) || n.Has(4) && n.Has(6) {
		n.Refuse("with half of a past, or a past and nonpad_kv_seqlen")
	}
	heads, kvHeads, softcap := n.Int("q_num_heads", 0), n.Int("kv_num_heads", 0), n.Float("softcap", 0)
	hasScale, givenScale, shown := n.HasAttribute("scale"), float64(n.Float("scale", 0)), n.Int("qk_matmul_output_mode", 0)
	if shown < 0 || shown > 3 || !(softcap >= 0 && softcap <= math.MaxFloat32) {
		n.Refuse("with qk_matmul_output_mode %d and softcap %v", shown, softcap)
	}
	if n.ElementType("softmax_precision", inner) == tensor.Float64 { // A lower precision only allows a larger error.
		inner = tensor.Float64
	}
	band := Band{n.Int("left_window_size", -1), n.Int("right_window_size", -1)}
	if n.Bool("is_causal", false) {
		band.After = 0
	}
	results := [...]tensor.Type{n.Type(0).Wide(), n.Type(2).Wide()}

	return func(c *engine.Call) {
		h := Heads{Q: c.Strided(0), K: c.Strided(1), V: c.Strided(2), Softcap: softcap}
		joined := h.Q.Rank() == 3
		if joined {
			h.Q, h.K, h.V = SplitHeads(h.Q, heads), SplitHeads(h.K, kvHeads), SplitHeads(h.V, kvHeads)
		}
		past := h.extend(c, c.Strided(4), c.Strided(5))
		h.Q, h.K, h.V = elementwise.Cast(c, h.Q, inner), elementwise.Cast(c, h.K, inner), elementwise.Cast(c, h.V, inner)

		scale := givenScale
		if !hasScale {
			scale = 1 / math.Sqrt(float64(h.Q.Shape[3]))
		}
		h.Scale = float32(scale)
		spelled := inner == tensor.Float64 || c.Wants(3) || !isUsable(h.Scale)
		if c.Has(3) {
			h.AddMask(c, givenMask(c, c.Strided(3), inner, h.K.Shape[2]))
		}
		h.Limit(c, band, past, c.Strided(6), !spelled)

		var y *tensor.Tensor
		if spelled {
			steps := h.Spell(c, scale)
			if c.Wants(3) {
				c.Set(3, steps.Scores[shown].Cast(results[0]).Compute(c))
			}
			y = elementwise.Cast(c, steps.Y, results[0])
		} else {
			y = h.Attend(c)
		}
		if joined {
			y = JoinHeads(c, y)
		}
		c.Set(0, y)
	}
}

// extend puts earlier keys and values, unless they are nil, before h's, and counts them. It sets outputs 1 and 2 to the result.
func (h *Heads) extend(c *engine.Call, keys, values *tensor.Tensor) (past int) {
	h.check()
	added := h.K.Shape[2]
	if keys != nil {
		h.K, h.V = movement.Concat(c, 2, keys, h.K), movement.Concat(c, 2, values, h.V)
	}
	c.Set(1, h.K)
	c.Set(2, h.V)
	return h.K.Shape[2] - added
}

// isUsable reports whether the kernel takes that scale. 0 would mean its default.
func isUsable(scale float32) bool { return scale > 0 && scale <= math.MaxFloat32 }

// givenMask returns a mask to add. One that is too short hides the last keys.
func givenMask(c *engine.Call, given *tensor.Tensor, t tensor.Type, keys int) *tensor.Tensor {
	hidden := elementwise.Cast(c, tensor.Scalar(math.Inf(-1)), t)
	mask := elementwise.Of(given).Cast(t)
	if given.Type == tensor.Bool {
		mask = elementwise.Of(given).Where(mask.Constant(0), elementwise.Of(hidden))
	}
	before, after := make([]int, given.Rank()), make([]int, given.Rank())
	if last := given.Rank() - 1; last >= 0 {
		after[last] = max(keys-given.Shape[last], 0)
	}
	return movement.Pad(c, mask.Compute(c), hidden, before, after)
}

// AddMask adds to the Mask.
func (h *Heads) AddMask(c *engine.Call, mask *tensor.Tensor) {
	if h.Mask != nil {
		mask = elementwise.Binary(c, elementwise.Add, nil, h.Mask, mask)
	}
	h.Mask = mask
}

// Limit hides the keys outside a band. The first query is at that position among the keys. But if there are
// lengths, each sequence has only so many keys, and its last query is at the last of them.
func (h *Heads) Limit(c *engine.Call, band Band, position int, lengths *tensor.Tensor, mayBeCausal bool) {
	batch, queries, keys := 1, h.Q.Shape[2], h.K.Shape[2]
	switch {
	case lengths != nil:
		batch = h.Q.Shape[0]
		lengths = c.Contiguous(elementwise.Cast(c, lengths, tensor.Int64).Expanded(batch))
	case band.Before < 0 && band.After < 0:
		return
	case band.Before < 0 && band.After == 0 && position+queries == keys && mayBeCausal:
		h.Causal = true
		return
	}
	mask, far := c.New(tensor.Float32, batch, 1, queries, keys), keys+queries+position
	before, after := far, far
	if band.Before >= 0 {
		before = min(band.Before, far)
	}
	if band.After >= 0 {
		after = min(band.After, far)
	}
	c.For(batch*queries, keys, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			length, first := keys, position
			if lengths != nil {
				given := tensor.Data[int64](lengths)[i/queries]
				if given < 0 || given > int64(keys) {
					tensor.Fail("the length %d is out of range for %d keys", given, keys)
				}
				length, first = int(given), int(given)-queries
			}
			own, row := first+i%queries, tensor.Data[float32](mask)[i*keys:][:keys]
			for j := range row {
				row[j] = float32(math.Inf(-1))
			}
			start := min(max(own-before, 0), length)
			clear(row[start:max(min(own+after+1, length), start)])
		}
	})
	h.AddMask(c, elementwise.Cast(c, mask, h.Q.Type))
}
