package attention

import (
	"cmp"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// rotate turns pairs of x's first elements in each head. cos and sin broadcast to [batch, positions, pairs].
func rotate(c *engine.Call, x, cos, sin *tensor.Tensor, interleaved bool) *tensor.Tensor {
	pairs, width := cos.Shape[cos.Rank()-1], x.Shape[3]
	if 2*pairs > width {
		tensor.Fail("the heads of %v have no %d pairs", x, pairs)
	}
	forHeads := func(t *tensor.Tensor) *elementwise.Term {
		return elementwise.Of(t.Expanded(1, x.Shape[0], x.Shape[2], pairs).Moved(0, 1))
	}
	halves := func(t *tensor.Tensor) (_, _ *tensor.Tensor) {
		if interleaved {
			return t.Sliced(3, 0, pairs, 2), t.Sliced(3, 1, pairs, 2)
		}
		return t.Sliced(3, 0, pairs, 1), t.Sliced(3, pairs, pairs, 1)
	}
	y := c.NewLike(x, x.Type)
	left, right := halves(x)
	a, b := elementwise.Of(left), elementwise.Of(right)
	first, second := halves(y)
	a.Mul(forHeads(cos)).Sub(b.Mul(forHeads(sin))).Into(c, first)
	a.Mul(forHeads(sin)).Add(b.Mul(forHeads(cos))).Into(c, second)
	c.Copy(y.Sliced(3, 2*pairs, width-2*pairs, 1), x.Sliced(3, 2*pairs, width-2*pairs, 1))
	return y
}

// anglesAt returns the rows of an input that is a table of cosines or sines. Only those rows are widened.
func anglesAt(c *engine.Call, table int, positions *tensor.Tensor) *tensor.Tensor {
	rows := c.Stored(table)
	if positions != nil {
		rows = movement.Gather(c, rows, positions, tensor.Axis(-2, rows.Rank()))
	}
	if rows.Rank() < 2 {
		tensor.Fail("%v is no table of angles", rows)
	}
	return elementwise.Cast(c, rows, rows.Type.Wide())
}

// counting returns each of the starts plus 0, 1, and so on.
func counting(c *engine.Call, starts *tensor.Tensor, count int) *tensor.Tensor {
	steps := c.Zeros(tensor.Int64, count)
	for i := range count {
		tensor.Data[int64](steps)[i] = int64(i)
	}
	return elementwise.Of(c.Reshaped(starts, starts.Len(), 1)).Cast(tensor.Int64).Add(elementwise.Of(steps)).Compute(c)
}

// rotary takes the places among the inputs of the cosines, which the sines follow, and of the positions.
func rotary(cosInput, positionInput int) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Floats, 0)
		n.Accept(tensor.Indices, positionInput)
		n.Same(0, cosInput, cosInput+1)
		n.Off("is_packed_batching")
		n.Widen()
		if scale := n.Float("scale", 1); scale != 1 {
			n.Refuse("with a scale of %v", scale)
		}
		heads, turned, interleaved := n.Int("num_heads", 0), n.Int("rotary_embedding_dim", 0), n.Bool("interleaved", false)
		return func(c *engine.Call) {
			x, positions, table := c.Strided(0), c.Strided(positionInput), c.Shape(cosInput)
			joined := x.Rank() == 3
			if len(table) == 0 || table[len(table)-1] == 0 || x.Rank() != 4 && !joined {
				tensor.Fail("the angles %v don't suit %v", table, x)
			}
			if joined {
				x = SplitHeads(x, cmp.Or(heads, x.Shape[2]/(2*table[len(table)-1])))
			}
			if positions != nil && positions.Rank() < 2 && positions.Len() == 1 { // only the first
				positions = counting(c, positions, x.Shape[2])
			}
			pairs := cmp.Or(turned, x.Shape[3]) / 2
			angles := func(input int) *tensor.Tensor {
				rows := anglesAt(c, input, positions)
				return rows.Sliced(rows.Rank()-1, 0, pairs, 1)
			}
			y := rotate(c, x, angles(cosInput), angles(cosInput+1), interleaved)
			if joined {
				y = JoinHeads(c, y)
			}
			c.Set(0, y)
		}
	}
}
