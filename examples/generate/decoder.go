package main

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/nn"
)

// batchSize is the most tokens that one pass takes. A pass reads every weight once, so a prompt
// fed in batches is bound by arithmetic, and a single token by memory.
const batchSize = 256

// A decoder runs a model over one text.
type decoder interface {
	// feed takes the next 1 to batchSize tokens, and returns the logits of the token after them,
	// which are valid until the next call. It allocates nothing.
	feed(tokens []int) []float32
}

// decoders has a constructor for each type of cache. capacity is the longest text, in tokens.
var decoders = map[string]func(m *model, pool *nn.Pool, capacity int) decoder{
	"f16":  newDecoder[hilo.Float16],
	"bf16": newDecoder[hilo.BFloat16],
	"f32":  newDecoder[float32],
}

type activations = hilo.Matrix[float32] // a row for each token

type cachedDecoder[C nn.Weight] struct {
	*model
	pool         *nn.Pool
	keys, values []hilo.Matrix[C] // for each layer, a row for each position
	position     int              // of the batch's first token

	x, normed, qkv, attended, gateUp, inner, cos, sin activations
	logits                                            activations
}

func newDecoder[C nn.Weight](m *model, pool *nn.Pool, capacity int) decoder {
	batch := func(cols int) activations { return matrix.New[float32](min(capacity, batchSize), cols) }
	d := &cachedDecoder[C]{
		model: m, pool: pool,
		x: batch(m.Width), normed: batch(m.Width),
		qkv: batch((m.Heads + 2*m.KVHeads) * m.HeadDim), attended: batch(m.Heads * m.HeadDim),
		gateUp: batch(2 * m.InnerWidth), inner: batch(m.InnerWidth),
		cos: batch(m.HeadDim / 2), sin: batch(m.HeadDim / 2),
		logits: matrix.New[float32](1, m.Vocabulary),
	}
	for range m.layers {
		d.keys = append(d.keys, matrix.New[C](capacity, m.KVHeads*m.HeadDim))
		d.values = append(d.values, matrix.New[C](capacity, m.KVHeads*m.HeadDim))
	}
	return d
}

func (d *cachedDecoder[C]) feed(tokens []int) []float32 {
	for i, token := range tokens {
		d.embeddings.Row(d.x.Row(i), token)
		nn.RoPETable(d.cos.Row(i), d.sin.Row(i), d.position+i, d.Theta)
	}
	first, end := 0, len(tokens)
	for l := range d.layers {
		d.remember(l, end)
		if l == len(d.layers)-1 {
			first = end - 1 // the cache is complete, and only the last token's logits are wanted
		}
		d.attend(l, first, end)
		d.feedForward(l, first, end)
	}
	d.position += end

	last := d.x.Row(end - 1)
	nn.RMSNorm(last, last, d.finalNorm, d.Epsilon)
	nn.Linear(d.pool, d.logits, matrix.Rows(d.x, end-1, end), d.output, nn.LinearOptions{})
	return d.logits.Data
}

// normalize returns the rows of x from first up to end, each scaled to unit RMS and then by gain.
func (d *cachedDecoder[C]) normalize(gain []float32, first, end int) activations {
	for i := first; i < end; i++ {
		nn.RMSNorm(d.normed.Row(i), d.x.Row(i), gain, d.Epsilon)
	}
	return matrix.Rows(d.normed, first, end)
}

// remember computes layer l's queries, keys and values for n tokens, and caches the last two.
func (d *cachedDecoder[C]) remember(l, n int) {
	w := &d.layers[l]
	nn.Linear(d.pool, matrix.Rows(d.qkv, 0, n), d.normalize(w.attentionNorm, 0, n), w.qkv, nn.LinearOptions{})
	keysAt, valuesAt := d.Heads*d.HeadDim, (d.Heads+d.KVHeads)*d.HeadDim
	rotate := nn.RoPE
	if d.interleaved {
		rotate = nn.RoPEInterleaved
	}
	for i := range n {
		row := d.qkv.Row(i)
		// Queries and keys lie side by side, so one call rotates both.
		rotate(row[:valuesAt], row[:valuesAt], d.cos.Row(i), d.sin.Row(i), d.HeadDim)
		hilo.Convert(d.keys[l].Row(d.position+i), row[keysAt:valuesAt])
		hilo.Convert(d.values[l].Row(d.position+i), row[valuesAt:])
	}
}

// attend adds to each token what it finds in the cache, up to its own position.
func (d *cachedDecoder[C]) attend(l, first, end int) {
	queries, attended := d.qkv.Slice(first, end, 0, d.attended.Cols), matrix.Rows(d.attended, first, end)
	keys, values := matrix.Rows(d.keys[l], 0, d.position+end), matrix.Rows(d.values[l], 0, d.position+end)
	nn.Attention(d.pool, attended, queries, keys, values,
		nn.AttentionOptions{Heads: d.Heads, KVHeads: d.KVHeads, Causal: true})
	nn.Linear(d.pool, matrix.Rows(d.x, first, end), attended, d.layers[l].attentionOut, nn.LinearOptions{Accumulate: true})
}

// feedForward adds down(silu(gate(x)) * up(x)) to each token.
func (d *cachedDecoder[C]) feedForward(l, first, end int) {
	w := &d.layers[l]
	nn.Linear(d.pool, matrix.Rows(d.gateUp, first, end), d.normalize(w.mlpNorm, first, end), w.gateUp, nn.LinearOptions{})
	for i := first; i < end; i++ {
		row := d.gateUp.Row(i)
		nn.SwiGLU(d.inner.Row(i), row[:d.InnerWidth], row[d.InnerWidth:])
	}
	nn.Linear(d.pool, matrix.Rows(d.x, first, end), matrix.Rows(d.inner, first, end), w.down, nn.LinearOptions{Accumulate: true})
}
