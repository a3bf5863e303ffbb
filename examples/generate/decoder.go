package main

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/nn"
)

// batchSize is the most tokens that one pass takes. A pass reads every weight once, so a prompt
// fed in batches is bound by arithmetic, and a single token by memory.
const batchSize = 256

// grain is how many tokens a worker takes at a time in the steps between the products.
const grain = 8

// A decoder runs a model over one text.
type decoder interface {
	// feed takes the next 1 to batchSize tokens, and returns the logits of the token after them,
	// which are valid until the next call. Within the capacity it allocates nothing.
	feed(tokens []int) []float32
}

// decoders has a constructor for each type of cache. capacity is the tokens that it has room for at first.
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

	// Where the pass stands.
	tokens   []int
	position int // of the batch's first token
	layer    int
	first    int // of the tokens that are still needed

	embed, store, gate func(worker, lo, hi int) // A closure allocates, so these are built once.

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
	d.embed, d.store, d.gate = eachToken(d.embedToken), eachToken(d.storeToken), eachToken(d.gateToken)
	for range m.layers {
		d.keys = append(d.keys, matrix.New[C](capacity, m.KVHeads*m.HeadDim))
		d.values = append(d.values, matrix.New[C](capacity, m.KVHeads*m.HeadDim))
	}
	return d
}

func eachToken(step func(i int)) func(worker, lo, hi int) {
	return func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			step(i)
		}
	}
}

func (d *cachedDecoder[C]) feed(tokens []int) []float32 {
	d.tokens, d.first = tokens, 0
	for l := range d.layers {
		matrix.Grow(&d.keys[l], d.position+len(tokens))
		matrix.Grow(&d.values[l], d.position+len(tokens))
	}
	d.pool.For(len(tokens), grain, d.embed)
	for l := range d.layers {
		w := &d.layers[l]
		d.layer = l
		w.qkv.Apply(d.pool, d.needed(d.qkv), d.normalize(w.attentionNorm), nn.LinearOptions{})
		d.pool.For(len(tokens), grain, d.store)
		if l == len(d.layers)-1 {
			d.first = len(tokens) - 1 // the cache is complete, and only the last token's logits are wanted
		}
		d.attend(w)
		d.feedForward(w)
	}
	d.position += len(tokens)
	nn.Linear(d.pool, d.logits, d.normalize(d.finalNorm), d.output, nn.LinearOptions{})
	return d.logits.Data
}

func (d *cachedDecoder[C]) needed(a activations) activations {
	return matrix.Rows(a, d.first, len(d.tokens))
}

// normalize returns the rows of x, each scaled to unit RMS and then by gain.
func (d *cachedDecoder[C]) normalize(gain []float32) activations {
	nn.RowRMSNorm(d.pool, d.needed(d.normed), d.needed(d.x), gain, d.Epsilon)
	return d.needed(d.normed)
}

func (d *cachedDecoder[C]) embedToken(i int) {
	d.embeddings.Row(d.x.Row(i), d.tokens[i])
	nn.RoPEAngles(d.cos.Row(i), d.sin.Row(i), d.position+i, d.frequencies)
}

// storeToken turns a token's queries and keys by its position, and caches its keys and values.
func (d *cachedDecoder[C]) storeToken(i int) {
	row, keysAt, valuesAt := d.qkv.Row(i), d.Heads*d.HeadDim, (d.Heads+d.KVHeads)*d.HeadDim
	if w := &d.layers[d.layer]; w.queryNorm != nil {
		d.normalizeHeads(row[:keysAt], w.queryNorm)
		d.normalizeHeads(row[keysAt:valuesAt], w.keyNorm)
	}
	rotate := nn.RoPE
	if d.interleaved {
		rotate = nn.RoPEInterleaved
	}
	// Queries and keys lie side by side, so one call rotates both.
	rotate(row[:valuesAt], row[:valuesAt], d.cos.Row(i), d.sin.Row(i), d.HeadDim)
	hilo.Convert(d.keys[d.layer].Row(d.position+i), row[keysAt:valuesAt])
	hilo.Convert(d.values[d.layer].Row(d.position+i), row[valuesAt:])
}

func (d *cachedDecoder[C]) normalizeHeads(heads, gain []float32) {
	m := activations{Rows: len(heads) / d.HeadDim, Cols: d.HeadDim, Data: heads}
	nn.RowRMSNorm(nil, m, m, gain, d.Epsilon)
}

// attend adds to each token what it finds in the cache, up to its own position.
func (d *cachedDecoder[C]) attend(w *layer) {
	queries, filled := d.qkv.Slice(d.first, len(d.tokens), 0, d.attended.Cols), d.position+len(d.tokens)
	keys, values := matrix.Rows(d.keys[d.layer], 0, filled), matrix.Rows(d.values[d.layer], 0, filled)
	nn.Attention(d.pool, d.needed(d.attended), queries, keys, values,
		nn.AttentionOptions{Heads: d.Heads, KVHeads: d.KVHeads, Causal: true})
	w.attentionOut.Apply(d.pool, d.needed(d.x), d.needed(d.attended), nn.LinearOptions{Accumulate: true})
}

// feedForward adds down(silu(gate(x)) * up(x)) to each token.
func (d *cachedDecoder[C]) feedForward(w *layer) {
	w.gateUp.Apply(d.pool, d.needed(d.gateUp), d.normalize(w.mlpNorm), nn.LinearOptions{})
	d.pool.For(len(d.tokens)-d.first, grain, d.gate)
	w.down.Apply(d.pool, d.needed(d.x), d.needed(d.inner), nn.LinearOptions{Accumulate: true})
}

func (d *cachedDecoder[C]) gateToken(i int) {
	row := d.gateUp.Row(d.first + i)
	nn.SwiGLU(d.inner.Row(d.first+i), row[:d.InnerWidth], row[d.InnerWidth:])
}
