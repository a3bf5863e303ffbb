package main

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// A batch is several sentences laid end to end, with no padding. The linear layers, which do
// nearly all the work, take it as one matrix; only attention needs to know where a sentence ends.
type batch struct {
	tokens    []int
	sentences []sentence
}

type sentence struct {
	start, end int            // in the batch's tokens
	vector     []hilo.Float16 // where its embedding goes
}

func (b *batch) add(tokens []int, vector []hilo.Float16) {
	b.sentences = append(b.sentences, sentence{len(b.tokens), len(b.tokens) + len(tokens), vector})
	b.tokens = append(b.tokens, tokens...)
}

type activations = hilo.Matrix[float32] // a row for each token

// An encoder is one goroutine's working memory.
type encoder struct {
	*model
	x, qkv, attended, inner activations
	row                     []float32
}

// newEncoder makes room for batches of up to capacity tokens.
func newEncoder(m *model, capacity int) *encoder {
	rows := func(cols int) activations { return matrix.New[float32](capacity, cols) }
	return &encoder{m, rows(m.Width), rows(3 * m.Width), rows(m.Width), rows(m.InnerWidth), make([]float32, m.Width)}
}

// encode writes each sentence's unit vector. Its bits don't depend on the rest of the batch.
func (e *encoder) encode(b batch) {
	n, width := len(b.tokens), e.Width
	x, qkv := matrix.Rows(e.x, 0, n), matrix.Rows(e.qkv, 0, n)
	attended, inner := matrix.Rows(e.attended, 0, n), matrix.Rows(e.inner, 0, n)

	for _, s := range b.sentences {
		for position, token := range b.tokens[s.start:s.end] {
			e.embed(x.Row(s.start+position), token, position)
		}
	}
	e.normalize(x, e.embeddingNorm)

	for _, w := range e.layers {
		nn.Linear(nil, qkv, x, w.qkv.weight, nn.LinearOptions{Bias: w.qkv.bias})
		for _, s := range b.sentences {
			third := func(i int) activations { return qkv.Slice(s.start, s.end, i*width, (i+1)*width) }
			nn.Attention(nil, matrix.Rows(attended, s.start, s.end), third(0), third(1), third(2), nn.AttentionOptions{Heads: e.Heads})
		}
		nn.Linear(nil, x, attended, w.attentionOut.weight, nn.LinearOptions{Bias: w.attentionOut.bias, Accumulate: true})
		e.normalize(x, w.attentionNorm)

		nn.Linear(nil, inner, x, w.up.weight, nn.LinearOptions{Bias: w.up.bias})
		all := e.inner.Data[:n*e.InnerWidth]
		nn.GELU(all, all)
		nn.Linear(nil, x, inner, w.down.weight, nn.LinearOptions{Bias: w.down.bias, Accumulate: true})
		e.normalize(x, w.outputNorm)
	}

	for _, s := range b.sentences {
		if e.PoolFirst {
			s.end = s.start + 1
		}
		nn.ColSum(e.row, matrix.Rows(x, s.start, s.end)) // points the same way as the mean
		nn.Normalize(e.row, e.row)
		hilo.Convert(s.vector, e.row)
	}
}

func (e *encoder) embed(dst []float32, token, position int) {
	e.words.Row(dst, token)
	e.segments.Row(e.row, 0)
	vmath.Add(dst, dst, e.row)
	e.positions.Row(e.row, position)
	vmath.Add(dst, dst, e.row)
}

func (e *encoder) normalize(x activations, w layerNorm) {
	for i := range x.Rows {
		nn.LayerNorm(x.Row(i), x.Row(i), w.gain, w.bias, e.Epsilon)
	}
}
