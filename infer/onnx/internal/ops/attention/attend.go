package attention

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// Heads is the arguments of softmax(q k' * Scale + Mask) v. Its tensors are [batch, heads, positions, width], in any layout.
type Heads struct {
	Q, K, V *tensor.Tensor // K and V may have fewer heads, each for as many neighbours of Q's.
	Mask    *tensor.Tensor // nil, or what broadcasts to [batch, heads, queries, keys]
	Scale   float32        // not 0
	Softcap float32
	// Causal lets the last query see every key, and each earlier one a key fewer. It needs at least as many keys as queries.
	Causal bool
}

// SplitHeads views [batch, positions, heads * width] as Heads has its tensors.
func SplitHeads(x *tensor.Tensor, heads int) *tensor.Tensor {
	if x.Rank() != 3 || heads < 1 || x.Shape[2]%heads != 0 {
		tensor.Fail("%v is not a batch of sequences with %d heads", x, heads)
	}
	return x.Reshaped(x.Shape[0], x.Shape[1], heads, x.Shape[2]/heads).Moved(2, 1)
}

// JoinHeads undoes SplitHeads.
func JoinHeads(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	return c.Reshaped(x.Moved(1, 2), x.Shape[0], x.Shape[2], x.Shape[1]*x.Shape[3])
}

func (h Heads) check() {
	q, k, v := h.Q.Shape, h.K.Shape, h.V.Shape
	if len(q) != 4 || len(k) != 4 || len(v) != 4 || !slices.Equal(k[:3], v[:3]) ||
		q[0] != k[0] || q[3] != k[3] || k[1] == 0 || q[1]%k[1] != 0 {
		tensor.Fail("the queries %v, the keys %v and the values %v don't fit together", q, k, v)
	}
}

func (h Heads) scoresShape() []int {
	return []int{h.Q.Shape[0], h.Q.Shape[1], h.Q.Shape[2], h.K.Shape[2]}
}

// Attend returns the result in float32, which lies as JoinHeads needs it. A query that has no key left gives zeros.
func (h Heads) Attend(c *engine.Call) *tensor.Tensor {
	h.check()
	batch, heads, queries := h.Q.Shape[0], h.Q.Shape[1], h.Q.Shape[2]
	y := c.New(tensor.Float32, batch, queries, heads, h.V.Shape[3]).Moved(2, 1)
	if y.Len() == 0 || h.K.Shape[2] == 0 {
		c.Clear(y)
		return y
	}
	if h.Q.Shape[3] == 0 {
		tensor.Fail("the heads of %v are empty", h.Q)
	}
	// One call takes all the heads that lie side by side in rows. A cache has them one after the other, and gets a call for each.
	p := &calls{Heads: h, y: y, kvHeads: h.K.Shape[1]}
	p.K, p.V = inRows(c, h.K, 1), inRows(c, h.V, 1)
	if !liesInRows(p.K, p.kvHeads) || !liesInRows(p.V, p.kvHeads) {
		p.kvHeads = 1
	}
	p.heads = p.kvHeads * heads / h.K.Shape[1]
	p.Q = inRows(c, h.Q, p.heads)
	count := batch * heads / p.heads
	if h.Mask != nil {
		p.Mask = maskInRows(c, h.Mask.Expanded(h.scoresShape()...))
		if p.heads > 1 && p.Mask.Strides[1] != 0 {
			c.CheckRoom(tensor.Int64, batch, heads, 6)
			p.headMasks = make([]nn.Matrix[float32], batch*heads)
		}
	}
	cost := 500 + min(float64(p.heads*(queries+4))*float64(h.K.Shape[2])*float64(h.Q.Shape[3]+h.V.Shape[3])/8, 1<<30)
	c.For(count, int(cost), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			p.attend(c.Pool, i*p.heads/heads, i*p.heads%heads)
		}
	})
	return y
}

// liesInRows reports whether so many neighbouring heads make a matrix with a row for each position.
func liesInRows(t *tensor.Tensor, heads int) bool {
	width := t.Shape[3]
	return (width == 1 || t.Strides[3] == 1) && (heads == 1 || t.Strides[1] == width) && (t.Shape[2] == 1 || t.Strides[2] >= heads*width)
}

func inRows(c *engine.Call, t *tensor.Tensor, heads int) *tensor.Tensor {
	if liesInRows(t, heads) {
		return t
	}
	return c.Contiguous(t.Moved(1, 2)).Moved(2, 1)
}

// maskInRows makes a mask's rows contiguous, and leaves it as small as it is along the other axes.
func maskInRows(c *engine.Call, mask *tensor.Tensor) *tensor.Tensor {
	small := mask
	for axis := range 3 {
		if mask.Strides[axis] == 0 {
			small = small.Sliced(axis, 0, 1, 1)
		}
	}
	if !liesInRows(small, 1) {
		small = c.Contiguous(small)
	}
	return small.Expanded(mask.Shape...)
}

// calls is Heads, cut into calls of the kernel.
type calls struct {
	Heads
	y              *tensor.Tensor
	heads, kvHeads int // in each call
	headMasks      []nn.Matrix[float32]
}

func (p *calls) attend(pool *nn.Pool, sequence, head int) {
	o := nn.AttentionOptions{Heads: p.heads, KVHeads: p.kvHeads, Scale: p.Scale, Softcap: p.Softcap, Causal: p.Causal}
	switch {
	case p.headMasks != nil:
		o.HeadMasks = p.headMasks[sequence*p.Q.Shape[1]+head:][:p.heads]
		defer clear(o.HeadMasks)
		for i := range o.HeadMasks {
			o.HeadMasks[i] = p.maskOf(sequence, head+i)
		}
	case p.Mask != nil:
		if mask := p.maskOf(sequence, head); !isZero(mask) { // as it is for a text with no padding
			o.Mask = mask
		}
	}
	kvHead := head / p.heads * p.kvHeads
	nn.Attention(pool, rowsOf(p.y, sequence, head, p.heads), rowsOf(p.Q, sequence, head, p.heads),
		rowsOf(p.K, sequence, kvHead, p.kvHeads), rowsOf(p.V, sequence, kvHead, p.kvHeads), o)
}

func (p *calls) maskOf(sequence, head int) nn.Matrix[float32] {
	mask := rowsOf(p.Mask, sequence, head, 1)
	if p.Mask.Strides[2] == 0 {
		mask.Rows = 1
	}
	return mask
}

func isZero(m nn.Matrix[float32]) bool {
	for i := range m.Rows {
		if hilo.ReduceAbsMax(m.Row(i)) != 0 {
			return false
		}
	}
	return true
}

func rowsOf(t *tensor.Tensor, sequence, head, heads int) nn.Matrix[float32] {
	cols, start := heads*t.Shape[3], sequence*t.Strides[0]+head*t.Strides[1]
	return nn.Matrix[float32]{Rows: t.Shape[2], Cols: cols, Stride: max(t.Strides[2], cols), Data: tensor.Data[float32](t)[start:]}
}

// Steps is attention with its scores kept: as they start, after the soft cap, after the mask, and as probabilities.
type Steps struct {
	Scores [4]*elementwise.Term
	Y      *tensor.Tensor
}

// Spell is Attend step by step, for float64 and for callers that want the scores. It leaves Causal to the mask.
func (h Heads) Spell(c *engine.Call, scale float64) (s Steps) {
	h.check()
	shape, kvHeads := h.scoresShape(), h.K.Shape[1]
	grouped := func(t *tensor.Tensor) *tensor.Tensor {
		return t.Reshaped(shape[0], kvHeads, t.Shape[1]/kvHeads, t.Shape[2], t.Shape[3])
	}
	scores := elementwise.Of(linear.MatMul(c, grouped(h.Q), grouped(h.K).Moved(-1, -2)).Reshaped(shape...))
	scores = scores.Mul(scores.Constant(scale))
	s.Scores[0] = scores
	if h.Softcap != 0 {
		limit := scores.Constant(float64(h.Softcap))
		scores = scores.Div(limit).Tanh().Mul(limit)
	}
	s.Scores[1] = scores
	if h.Mask != nil {
		scores = scores.Add(elementwise.Of(h.Mask.Expanded(shape...)))
	}
	s.Scores[2] = scores

	weights := c.New(scores.Type, shape...)
	scores.Into(c, weights)
	softmaxInPlace(c, weights.AsRows(3))
	s.Scores[3] = elementwise.Of(weights)
	s.Y = linear.MatMul(c, grouped(weights), grouped(h.V)).Reshaped(shape[0], shape[1], shape[2], h.V.Shape[3])
	return s
}

// softmaxInPlace gives zeros for a row of -Inf.
func softmaxInPlace(c *engine.Call, rows *tensor.Tensor) {
	c.For(rows.Shape[0]*min(rows.Shape[1], 1), 4*rows.Shape[1], func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if rows.Type == tensor.Float32 {
				row := tensor.Matrix[float32](rows).Row(i)
				nn.Softmax(row, row)
				continue
			}
			row := tensor.Matrix[float64](rows).Row(i)
			vmath.SubScalar(row, row, max(hilo.ReduceMax(row), -math.MaxFloat64))
			vmath.Exp(row, row)
			vmath.DivScalar(row, row, max(linalg.Sum(row), 1))
		}
	})
}
