package attention

import (
	"cmp"
	"math"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// A recurrence is LinearAttention's tensors, each [batch, heads, positions, width] but for the states.
type recurrence struct {
	q, k, v, y  *tensor.Tensor
	decay, beta *tensor.Tensor // may be nil
	state       *tensor.Tensor // [batch, heads, key width, value width]
	states      *tensor.Tensor // after each position, or nil
	update      *tensor.Tensor
	scale       float32
}

func linearAttention(n *engine.Node) engine.Plan {
	acceptFloats(n, 1, 2, 4, 5)
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, 3)
	n.Result(cmp.Or(n.Type(3), n.Type(0)), 1, 2)
	n.Ignore("chunk_size")
	rule, scale := n.Choice("update_rule", "gated_delta", "linear", "gated", "delta"), n.Float("scale", 0)
	decays, corrects := strings.HasPrefix(rule, "gated"), strings.HasSuffix(rule, "delta")
	queryHeads, keyHeads := n.Int("q_num_heads", 0), n.Int("kv_num_heads", 0)
	heads := cmp.Or(n.Int("v_num_heads", 0), keyHeads)
	if min(queryHeads, keyHeads, heads) < 1 || queryHeads%keyHeads != 0 || heads%keyHeads != 0 ||
		heads != keyHeads && queryHeads != keyHeads {
		n.Refuse("with %d, %d and %d heads", queryHeads, keyHeads, heads)
	}
	if decays && !n.Has(4) || corrects && !n.Has(5) {
		n.Refuse("without an input that the rule %s needs", rule)
	}
	return func(c *engine.Call) {
		r := &recurrence{q: SplitHeads(c.In(0), queryHeads), k: SplitHeads(c.In(1), keyHeads), v: SplitHeads(c.In(2), heads)}
		batch, positions, keyWidth, valueWidth := r.v.Shape[0], r.v.Shape[2], r.k.Shape[3], r.v.Shape[3]
		r.q, r.k = r.q.Expanded(batch, queryHeads, positions, keyWidth), r.k.Expanded(batch, keyHeads, positions, keyWidth)
		if keyWidth == 0 || valueWidth == 0 {
			tensor.Fail("the heads of %v or %v are empty", r.k, r.v)
		}
		r.scale = cmp.Or(scale, float32(1/math.Sqrt(float64(keyWidth))))
		if decays {
			r.decay = SplitHeads(elementwise.Of(c.In(4)).Exp().Compute(c), heads).Expanded(batch, heads, positions, keyWidth)
		}
		if corrects {
			r.beta = SplitHeads(c.In(5).Expanded(batch, positions, heads), heads)
		}
		outputHeads := max(heads, queryHeads)
		r.y = SplitHeads(c.Out(0, tensor.Float32, batch, positions, tensor.Count(outputHeads, valueWidth)), outputHeads)
		r.state = c.Out(1, tensor.Float32, batch, heads, keyWidth, valueWidth)
		r.update = c.New(tensor.Float32, batch*heads, valueWidth)
		if c.Has(3) {
			c.Copy(r.state, c.Strided(3))
		} else {
			c.Clear(r.state)
		}
		if c.Wants(2) {
			states := c.Out(2, tensor.Float32, batch, positions, heads, keyWidth, valueWidth)
			r.states = states.Reshaped(batch, positions, heads, keyWidth*valueWidth).Moved(2, 1)
		}
		c.For(batch*heads, int(min(float64(positions)*float64(keyWidth*valueWidth), 1<<30)), func(lo, hi int) {
			for i := lo; i < hi; i++ {
				for position := range positions {
					c.CheckContext()
					r.step(i/heads, i%heads, position)
				}
			}
		})
	}
}

func (r *recurrence) step(sequence, head, position int) {
	heads := r.v.Shape[1]
	from := func(t *tensor.Tensor, head int) []float32 {
		return tensor.Data[float32](t)[sequence*t.Strides[0]+head*t.Strides[1]+position*t.Strides[2]:]
	}
	row := func(t *tensor.Tensor, head int) nn.Matrix[float32] {
		return nn.Matrix[float32]{Rows: 1, Cols: t.Shape[3], Data: from(t, head)}
	}
	state := linear.MatrixAt[float32](r.state, sequence*r.state.Strides[0]+head*r.state.Strides[1])
	k, update := row(r.k, head*r.k.Shape[1]/heads), row(r.v, head)
	for i := 0; i < state.Rows && r.decay != nil; i++ {
		vmath.MulScalar(state.Row(i), state.Row(i), float64(from(r.decay, head)[i*r.decay.Strides[3]]))
	}
	if r.beta != nil {
		v := update.Row(0)
		update.Data = tensor.Matrix[float32](r.update).Row(sequence*heads + head)
		nn.MatMul(nil, update, k, state)
		vmath.Sub(update.Data, v, update.Data)
		vmath.MulScalar(update.Data, update.Data, float64(from(r.beta, head)[0]))
	}
	for i, factor := range k.Row(0) {
		vmath.AddScaled(state.Row(i), state.Row(i), update.Row(0), float64(factor))
	}
	if r.states != nil {
		copy(row(r.states, head).Row(0), state.Data)
	}
	outputs := r.y.Shape[1]
	for output := head * outputs / heads; output < (head+1)*outputs/heads; output++ {
		y := row(r.y, output)
		nn.MatMul(nil, y, row(r.q, output*r.q.Shape[1]/outputs), state)
		vmath.MulScalar(y.Row(0), y.Row(0), float64(r.scale))
	}
}
