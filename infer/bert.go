package infer

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// BERT: Devlin, Chang, Lee and Toutanova, "BERT: Pre-training of Deep Bidirectional Transformers for
// Language Understanding". The other encoders are told by how they differ from it.
var bertArchitecture = likeBERT(encoderArchitecture{
	prefix:     "bert.",
	names:      strings.NewReplacer(),
	segments:   true,
	positions:  bertPositions,
	classifier: [2]string{"pooler.dense", "classifier"},
})

// likeBERT gives an architecture the code of this file.
func likeBERT(a encoderArchitecture) encoderArchitecture {
	a.spare, a.readConfig, a.load, a.loadHead = spareBERTTensors, readBERTConfig, loadBERT, loadBERTHead
	return a
}

// spareBERTTensors are the heads of training and two lists of indices.
var spareBERTTensors = regexp.MustCompile(
	`^(pooler\.dense|cls\.predictions|cls\.seq_relationship|lm_head|classifier)\.|^embeddings\.(position|token_type)_ids$`)

func bertPositions(*encoderConfig) positionRule { return positionRule{padding: -1} }

// bert is an encoder's weights. Nothing changes them once they are loaded.
type bert struct {
	encoderConfig
	words, positions, segments *checkpoint.Lookup // segments may be nil
	embeddingNorm              layerNorm
	relativeBias               *relativeBias // MPNet's, or nil
	layers                     []bertLayer
}

type bertLayer struct {
	qkv, attentionOut, up, down checkpoint.Linear
	attentionNorm, outputNorm   layerNorm
}

func loadBERT(load *checkpoint.Loader, c encoderConfig) forwardPass {
	norm := func(name string) layerNorm {
		name = c.names.Replace(name)
		return layerNorm{load.Vector(c.Width, name+".weight"), load.Vector(c.Width, name+".bias"), c.Epsilon}
	}
	linear := func(inputs, outputs int, names ...string) checkpoint.Linear {
		var parts []checkpoint.Part
		for _, name := range names {
			parts = append(parts, checkpoint.Part{Name: c.names.Replace(name), Rows: outputs})
		}
		return load.Linear(inputs, true, parts...)
	}

	m := &bert{encoderConfig: c}
	m.words = load.Lookup("embeddings.word_embeddings.weight", c.Vocabulary, c.Width)
	m.positions = load.Lookup("embeddings.position_embeddings.weight", c.Positions, c.Width)
	if c.segments {
		m.segments = load.Lookup("embeddings.token_type_embeddings.weight", c.Segments, c.Width)
	}
	m.embeddingNorm = norm("embeddings.LayerNorm")
	for i := 0; i < c.Layers && load.Err() == nil; i++ {
		at := fmt.Sprintf("encoder.layer.%d.", i)
		m.layers = append(m.layers, bertLayer{
			qkv:           linear(c.Width, c.Width, at+"attention.self.query", at+"attention.self.key", at+"attention.self.value"),
			attentionOut:  linear(c.Width, c.Width, at+"attention.output.dense"),
			attentionNorm: norm(at + "attention.output.LayerNorm"),
			up:            linear(c.Width, c.InnerWidth, at+"intermediate.dense"),
			down:          linear(c.InnerWidth, c.Width, at+"output.dense"),
			outputNorm:    norm(at + "output.LayerNorm"),
		})
	}
	if c.relative {
		load.Quantize = 0 // The table is small, so few bits would cost accuracy and save nothing.
		m.relativeBias = loadRelativeBias(load, c)
	}
	return m.forward
}

func (m *bert) forward(pool *nn.Pool, b *encoderBatch, firstOnly bool) bool {
	b.eachPassage(pool, func(p *passage) { m.embed(p.rows(b.x), p.rows(b.attended), p) })
	m.embeddingNorm.apply(pool, b.x, b.x)

	for i, w := range m.layers {
		if b.abandoned() {
			return false
		}
		w.qkv.Apply(pool, b.qkv, b.x, nn.LinearOptions{})
		if firstOnly && i == len(m.layers)-1 {
			b.keepFirstTokens()
		}
		b.eachPassage(pool, func(p *passage) { m.attend(pool, p.rows(b.attended), rowsOf(b.qkv, p.start, p.start+len(p.ids))) })
		w.attentionOut.Apply(pool, b.x, b.attended, nn.LinearOptions{Accumulate: true})
		w.attentionNorm.apply(pool, b.x, b.x)

		w.up.Apply(pool, b.inner, b.x, nn.LinearOptions{Activation: m.Activation.fused})
		w.down.Apply(pool, b.x, b.inner, nn.LinearOptions{Accumulate: true})
		w.outputNorm.apply(pool, b.x, b.x)
	}
	return true
}

// embed sets each row of x to the sum of its token's, its segment's and its position's embeddings.
func (m *bert) embed(x, spare activations, p *passage) {
	next := m.positionRule.first
	for i, id := range p.ids {
		sum, term := x.Row(i), spare.Row(0)
		m.words.Row(sum, id)
		if m.segments != nil {
			m.segments.Row(term, p.segment(i))
			vmath.Add(sum, sum, term)
		}
		position := m.positionRule.padding
		if id != m.positionRule.padding {
			position = next
			next++
		}
		m.positions.Row(term, position)
		vmath.Add(sum, sum, term)
	}
}

// attend lets a passage's first dst.Rows tokens look at all of its tokens.
func (m *bert) attend(pool *nn.Pool, dst, qkv activations) {
	q := qkv.Slice(0, dst.Rows, 0, m.Width)
	k := colsOf(qkv, m.Width, 2*m.Width)
	v := colsOf(qkv, 2*m.Width, 3*m.Width)
	if m.relativeBias != nil {
		m.relativeBias.attend(pool, dst, q, k, v)
		return
	}
	nn.Attention(pool, dst, q, k, v, nn.AttentionOptions{Heads: m.Heads})
}

func loadBERTHead(load *checkpoint.Loader, c encoderConfig) classifierHead {
	hidden := dense{activation: vmath.Tanh[float32]}
	hidden.linear = load.Linear(c.Width, true, checkpoint.Part{Name: c.classifier[0], Rows: c.Width})
	return classifierHead{pooling: "cls", hidden: hidden.apply, scorer: c.classifier[1]}
}
