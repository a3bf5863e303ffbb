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

// An encoder is the working memory for one batch at a time.
type encoder struct {
	*model
	pool                    *nn.Pool
	x, qkv, attended, inner activations
	pages                   []int32 // With pages of one row, a sentence's pages are its rows' numbers.
}

// newEncoder makes room for batches of up to capacity tokens.
func newEncoder(m *model, pool *nn.Pool, capacity int) *encoder {
	rows := func(cols int) activations { return matrix.New[float32](capacity, cols) }
	e := &encoder{m, pool, rows(m.Width), rows(3 * m.Width), rows(m.Width), rows(m.InnerWidth), make([]int32, capacity)}
	for i := range e.pages {
		e.pages[i] = int32(i)
	}
	return e
}

// encode writes each sentence's unit vector. Its bits don't depend on the rest of the batch.
func (e *encoder) encode(b batch) {
	n, width := len(b.tokens), e.Width
	x, qkv := matrix.Rows(e.x, 0, n), matrix.Rows(e.qkv, 0, n)
	attended, inner := matrix.Rows(e.attended, 0, n), matrix.Rows(e.inner, 0, n)
	third := func(i int) activations { return qkv.Slice(0, n, i*width, (i+1)*width) }
	sequences := make([]nn.Sequence, len(b.sentences))

	e.pool.For(len(b.sentences), 1, func(_, i, _ int) {
		s := b.sentences[i]
		sequences[i] = nn.Sequence{Queries: s.end - s.start, Keys: s.end - s.start, Pages: e.pages[s.start:s.end]}
		for position, token := range b.tokens[s.start:s.end] {
			e.embed(x.Row(s.start+position), attended.Row(s.start), token, position)
		}
	})
	e.normalize(x, e.embeddingNorm)

	for _, w := range e.layers {
		w.qkv.Apply(e.pool, qkv, x, nn.LinearOptions{})
		nn.AttentionBatch(e.pool, attended, third(0), third(1), third(2), 1, sequences, nn.AttentionOptions{Heads: e.Heads})
		w.attentionOut.Apply(e.pool, x, attended, nn.LinearOptions{Accumulate: true})
		e.normalize(x, w.attentionNorm)

		w.up.Apply(e.pool, inner, x, nn.LinearOptions{Activation: nn.WithGELU})
		w.down.Apply(e.pool, x, inner, nn.LinearOptions{Accumulate: true})
		e.normalize(x, w.outputNorm)
	}

	e.pool.For(len(b.sentences), 1, func(_, i, _ int) {
		s := b.sentences[i]
		pooled := attended.Row(s.start)
		e.Pool(pooled, matrix.Rows(x, s.start, s.end))
		nn.Normalize(pooled, pooled)
		hilo.Convert(s.vector, pooled)
	})
}

// poolings has sentence-transformers' ways to make one vector of a sentence's. A sum points the same way as the means.
var poolings = map[string]func(dst []float32, tokens activations){
	"mean":                 nn.ColSum,
	"mean_sqrt_len_tokens": nn.ColSum,
	"max":                  hilo.ColMax[float32],
	"cls":                  func(dst []float32, tokens activations) { copy(dst, tokens.Row(0)) },
	"lasttoken":            func(dst []float32, tokens activations) { copy(dst, tokens.Row(tokens.Rows-1)) },
}

func (e *encoder) embed(dst, spare []float32, token, position int) {
	e.words.Row(dst, token)
	e.segments.Row(spare, 0)
	vmath.Add(dst, dst, spare)
	e.positions.Row(spare, position)
	vmath.Add(dst, dst, spare)
}

func (e *encoder) normalize(x activations, w layerNorm) {
	nn.RowLayerNorm(e.pool, x, x, w.gain, w.bias, e.Epsilon)
}
