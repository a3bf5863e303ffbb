package norm

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file has the norms that ONNX Runtime's transformer optimizer writes.

const transformerEps = 1e-12

func skipNormalization(centered bool) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Floats, 0)
		n.Same()
		n.Result(tensor.Float32, 1, 2)
		t, eps := n.Widen(), epsilon(n, transformerEps)
		return func(c *engine.Call) {
			x, m := c.Strided(0), normalizer{eps: eps, centered: centered, gain: parameter(c, 2, t)}
			bias := c.Strided(3)
			if centered {
				m.bias, bias = bias, c.Strided(4)
			}
			m.checkBroadcast(x)
			terms := elementwise.Of(x).Add(elementwise.Of(c.Strided(1).Expanded(x.Shape...)))
			if bias != nil {
				terms = terms.Add(elementwise.Of(bias.Expanded(x.Shape...)))
			}
			sum, axes := terms.Compute(c), axesFrom(-1, x.Rank())
			c.Overwrite(sum, x)
			c.Set(3, sum)
			m.setStatistics(c, sum, axes, tensor.Float32, 1, 2)
			c.Set(0, m.along(c, sum, axes))
		}
	}
}

// The inputs of EmbedLayerNormalization.
const (
	wordIDs = iota
	segmentIDs
	wordTable
	positionTable
	segmentTable
	embedGain
	embedBias
	embedMask
	positionIDs
)

// QEmbedLayerNormalization has no position ids. Each table, the gain and the bias has a scale and a zero point, so many inputs later.
const (
	toScale = 6
	toZero  = 11
)

func embedLayerNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, positionIDs)
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, wordTable)
	n.Same(wordTable, positionTable, segmentTable, embedGain, embedBias)
	n.Result(n.Type(wordTable), 0, 2)
	return embed(n, false)
}

func qEmbedLayerNormalization(n *engine.Node) engine.Plan {
	for input := wordTable; input <= embedBias; input++ {
		n.Accept(tensor.Bytes, input)
		n.Accept(tensor.Set{tensor.Float32}, input+toScale)
		n.Same(input, input+toZero)
		if n.Has(input) && !n.Has(input+toScale) {
			n.Refuse("with a table that has no scale")
		}
	}
	n.Result(tensor.Float32, 0)
	return embed(n, true)
}

func embed(n *engine.Node, quantized bool) engine.Plan {
	n.Accept(tensor.Indices, wordIDs, segmentIDs, embedMask)
	n.Result(tensor.Int32, 1)
	n.Ignore("mask_index_type")
	if n.Has(segmentIDs) != n.Has(segmentTable) {
		n.Refuse("with only one of segment_ids and segment_embedding")
	}
	eps := epsilon(n, transformerEps)
	return func(c *engine.Call) {
		tokens := c.Shape(wordIDs)
		if len(tokens) != 2 {
			tensor.Fail("input_ids has the shape %v, where [batch, tokens] is needed", tokens)
		}
		floats := func(input int, t *tensor.Tensor) *elementwise.Term {
			if quantized {
				return dequantized(c, input, t)
			}
			return elementwise.Of(t).Cast(tensor.Float32)
		}
		positions := c.Strided(positionIDs)
		if quantized {
			positions = nil
		}
		terms := floats(wordTable, embedding(c, c.Strided(wordIDs), wordTable))
		terms = terms.Add(floats(positionTable, embedding(c, positions, positionTable)))
		if c.Has(segmentIDs) {
			terms = terms.Add(floats(segmentTable, embedding(c, c.Strided(segmentIDs), segmentTable)))
		}
		sum := terms.Compute(c)
		m := normalizer{eps: eps, centered: true}
		m.gain, m.bias = floats(embedGain, c.Strided(embedGain)).Compute(c), floats(embedBias, c.Strided(embedBias)).Compute(c)
		m.checkBroadcast(sum)
		c.Set(0, m.along(c, sum, []int{2}))
		c.Set(2, sum)
		if c.Wants(1) {
			countUnmasked(c, c.Out(1, tensor.Int32, tokens[0]))
		}
	}
}

// dequantized takes some of an input's codes.
func dequantized(c *engine.Call, input int, codes *tensor.Tensor) *elementwise.Term {
	number := func(input int) *elementwise.Term {
		return elementwise.Of(c.Strided(input).Reshaped()).Cast(tensor.Float32)
	}
	steps := elementwise.Of(codes).Cast(tensor.Float32)
	if c.Has(input + toZero) {
		steps = steps.Sub(number(input + toZero))
	}
	return steps.Mul(number(input + toScale))
}

// embedding returns a table's rows for the ids, which unlike Gather's can't be negative. With none, they are the tokens' positions.
func embedding(c *engine.Call, ids *tensor.Tensor, tableInput int) *tensor.Tensor {
	tokens, table := c.Shape(wordIDs), c.In(tableInput)
	if table.Rank() != 2 || !slices.Equal(table.Shape[1:], c.Shape(wordTable)[1:]) {
		tensor.Fail("the tables %v and %v are not matrices of one width", c.Shape(wordTable), table.Shape)
	}
	if ids == nil {
		if tokens[1] > table.Shape[0] {
			tensor.Fail("%d tokens are more than the %d positions", tokens[1], table.Shape[0])
		}
		return table.Sliced(0, 0, tokens[1], 1)
	}
	ids = c.Contiguous(elementwise.Cast(c, ids.Expanded(tokens...), tensor.Int64))
	picked, rowBytes := c.New(table.Type, tokens[0], tokens[1], table.Shape[1]), table.Shape[1]*table.Type.Size()
	c.For(ids.Len(), table.Shape[1], func(lo, hi int) {
		dst, rows := picked.Raw(), table.Raw()
		for i, id := range tensor.Data[int64](ids)[lo:hi] {
			if id < 0 || id >= int64(table.Shape[0]) {
				tensor.Fail("the id %d is out of range for a table of %d rows", id, table.Shape[0])
			}
			copy(dst[(lo+i)*rowBytes:][:rowBytes], rows[int(id)*rowBytes:])
		}
	})
	return picked
}

// countUnmasked counts the ones in each row of the mask, and gives zeros if there is none.
func countUnmasked(c *engine.Call, counts *tensor.Tensor) {
	c.Clear(counts)
	if !c.Has(embedMask) {
		return
	}
	tokens := c.Shape(wordIDs)
	mask := c.Contiguous(elementwise.Cast(c, c.Strided(embedMask).Expanded(tokens...), tensor.Int64))
	c.Run(func() {
		sums := tensor.Data[int32](counts)
		for i, value := range tensor.Data[int64](mask) {
			if value == 1 {
				sums[i/tokens[1]]++
			}
		}
	})
}
