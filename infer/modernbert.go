package infer

import (
	"fmt"
	"regexp"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// ModernBERT: Warner et al., "Smarter, Better, Faster, Longer: A Modern Bidirectional Encoder for Fast, Memory Efficient,
// and Long Context Finetuning and Inference". It has norms before each step and no biases, RoPE for positions, and GeGLU.
// Most of its layers attend only to nearby tokens.
var modernBERTArchitecture = encoderArchitecture{
	prefix:     "model.",
	spare:      regexp.MustCompile(`^(head|decoder|classifier)\.`),
	gated:      true,
	positions:  bertPositions,
	readConfig: readModernBERTConfig,
	load:       loadModernBERT,
	loadHead:   loadModernBERTHead,
}

// modernBERT is an encoder's weights. Nothing changes them once they are loaded.
type modernBERT struct {
	encoderConfig
	words                    *checkpoint.Lookup
	embeddingNorm, finalNorm layerNorm
	rotations                [2]rotation // by scope
	layers                   []modernBERTLayer
}

// The scopes of a layer's attention.
const globalScope, localScope = 0, 1

type modernBERTLayer struct {
	scope                           int
	attentionNorm, mlpNorm          layerNorm
	qkv, attentionOut, gateUp, down checkpoint.Linear
}

func (c *encoderConfig) loadModernNorm(load *checkpoint.Loader, name string) layerNorm {
	norm := layerNorm{gain: load.Vector(c.Width, name+".weight"), epsilon: c.Epsilon}
	if c.modern.normBias {
		norm.bias = load.Vector(c.Width, name+".bias")
	}
	return norm
}

func loadModernBERT(load *checkpoint.Loader, c encoderConfig) forwardPass {
	m := &modernBERT{encoderConfig: c}
	m.words = load.Lookup("embeddings.tok_embeddings.weight", c.Vocabulary, c.Width)
	m.embeddingNorm, m.finalNorm = c.loadModernNorm(load, "embeddings.norm"), c.loadModernNorm(load, "final_norm")
	for i := 0; i < c.Layers && load.Err() == nil; i++ {
		at := fmt.Sprintf("layers.%d.", i)
		w := modernBERTLayer{
			scope:        c.modern.scope(i),
			qkv:          load.Linear(c.Width, c.modern.attentionBias, checkpoint.Part{Name: at + "attn.Wqkv", Rows: 3 * c.Width}),
			attentionOut: load.Linear(c.Width, c.modern.attentionBias, checkpoint.Part{Name: at + "attn.Wo", Rows: c.Width}),
			mlpNorm:      c.loadModernNorm(load, at+"mlp_norm"),
			gateUp:       load.Linear(c.Width, c.modern.mlpBias, checkpoint.Part{Name: at + "mlp.Wi", Rows: 2 * c.InnerWidth}),
			down:         load.Linear(c.InnerWidth, c.modern.mlpBias, checkpoint.Part{Name: at + "mlp.Wo", Rows: c.Width}),
		}
		if i > 0 {
			w.attentionNorm = c.loadModernNorm(load, at+"attn_norm")
		}
		m.layers = append(m.layers, w)
	}
	if load.Err() != nil { // No tensor may have vouched for the width.
		return nil
	}
	for scope, r := range c.modern.ropes {
		m.rotations[scope] = r.rotation(c.Width / c.Heads)
	}
	return m.forward
}

func (m *modernBERT) forward(pool *nn.Pool, b *encoderBatch, firstOnly bool) bool {
	b.eachPassage(pool, func(p *passage) {
		for i, id := range p.ids {
			m.words.Row(b.x.Row(p.start+i), id)
		}
	})
	m.embeddingNorm.apply(pool, b.x, b.x)
	b.setAngles(m.rotations[:])

	for i, w := range m.layers {
		if b.abandoned() {
			return false
		}
		normed := b.x // The embeddings' norm serves the first layer.
		if i > 0 {
			normed = b.attended
			w.attentionNorm.apply(pool, normed, b.x)
		}
		w.qkv.Apply(pool, b.qkv, normed, nn.LinearOptions{})
		if firstOnly && i == len(m.layers)-1 {
			b.keepFirstTokens()
		}
		b.eachPassage(pool, func(p *passage) {
			qkv := rowsOf(b.qkv, p.start, p.start+len(p.ids))
			m.rotate(pool, qkv, b.angles[w.scope])
			m.attend(pool, p.rows(b.attended), qkv, w.scope)
		})
		w.attentionOut.Apply(pool, b.x, b.attended, nn.LinearOptions{Accumulate: true})

		w.mlpNorm.apply(pool, b.attended, b.x)
		w.gateUp.Apply(pool, b.inner, b.attended, nn.LinearOptions{})
		w.down.Apply(pool, b.x, m.gate(pool, b.inner), nn.LinearOptions{Accumulate: true})
	}
	m.finalNorm.apply(pool, b.x, b.x)
	return true
}

// rowsInTask is enough rows of an elementwise step to be worth another worker.
const rowsInTask = 32

// rotate turns a passage's queries and keys by their positions' angles.
func (m *modernBERT) rotate(pool *nn.Pool, qkv, angles activations) {
	headDim := m.Width / m.Heads
	pool.For(qkv.Rows, rowsInTask, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			qk, both := qkv.Row(i)[:2*m.Width], angles.Row(i)
			nn.RoPE(qk, qk, both[:headDim/2], both[headDim/2:], headDim)
		}
	})
}

// attend lets all of a passage's tokens, or else only the first, look at those in the layer's scope.
func (m *modernBERT) attend(pool *nn.Pool, dst, qkv activations, scope int) {
	o, window := nn.AttentionOptions{Heads: m.Heads}, m.modern.band/2+1
	switch {
	case scope == globalScope:
	case dst.Rows == qkv.Rows:
		o.Window = window
	default: // Attention would take a lone query for the last token's.
		qkv = rowsOf(qkv, 0, min(window, qkv.Rows))
	}
	q := qkv.Slice(0, dst.Rows, 0, m.Width)
	nn.Attention(pool, dst, q, colsOf(qkv, m.Width, 2*m.Width), colsOf(qkv, 2*m.Width, 3*m.Width), o)
}

// gate returns the first half of the columns, activated and multiplied by the second.
func (m *modernBERT) gate(pool *nn.Pool, both activations) activations {
	pool.For(both.Rows, rowsInTask, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			gate, up := both.Row(i)[:m.InnerWidth], both.Row(i)[m.InnerWidth:]
			m.Activation.alone(gate, gate)
			vmath.Mul(gate, gate, up)
		}
	})
	return colsOf(both, 0, m.InnerWidth)
}

func loadModernBERTHead(load *checkpoint.Loader, c encoderConfig) classifierHead {
	hidden := dense{activation: c.modern.headActivation.alone}
	hidden.linear = load.Linear(c.Width, c.modern.headBias, checkpoint.Part{Name: "head.dense", Rows: c.Width})
	norm := c.loadModernNorm(load, "head.norm")
	return classifierHead{pooling: c.modern.headPooling, scorer: "classifier", hidden: func(pooled []float32) []float32 {
		vector := hidden.apply(pooled)
		nn.LayerNorm(vector, vector, norm.gain, norm.bias, norm.epsilon)
		return vector
	}}
}
