package infer

import (
	"fmt"
	"regexp"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
)

// llama is the decoder of Touvron et al., "LLaMA: Open and Efficient Foundation Language Models", with the grouped-query
// attention of Llama 2. Each sub-layer has an RMSNorm before it, positions are rotary, and the activation is SwiGLU.
func llama(c *decoderConfig) settings.Known {
	c.context = 2048
	c.interleavedInGGUF = true
	return settings.Known{"attention_bias": &c.attentionBias, "mlp_bias": &c.mlpBias, "sliding_window": settings.Only{}}
}

// A llamaModel never changes once it is loaded.
type llamaModel struct {
	*decoderConfig
	embeddings interface {
		Row(dst []float32, token int)
	}
	frequencies []float64 // of the rotary positions
	blocks      []llamaBlock
	finalNorm   rmsNorm
	output      *nn.Packed
}

// Matrices that read the same input are stacked, and so cost one pass over it.
type llamaBlock struct {
	attentionNorm, mlpNorm rmsNorm
	queryNorm, keyNorm     rmsNorm // of each head, if the model has headNorms
	qkv, attentionOut      checkpoint.Linear
	gateUp, down           checkpoint.Linear
}

func (m *llamaModel) forward(s *step) error {
	plain, residual := nn.LinearOptions{}, nn.LinearOptions{Accumulate: true}
	s.embed()
	for i := range m.blocks {
		if s.abandoned() {
			return schedule.ErrAbandoned
		}
		w := &m.blocks[i]

		// x += attention(norm(x))
		w.attentionNorm.apply(s.pool, s.normed, s.x)
		w.qkv.Apply(s.pool, s.qkv, s.normed, plain)
		s.rotateAndCache(i)
		if i == len(m.blocks)-1 && !s.keepLastTokens() {
			return nil
		}
		s.attend(i)
		w.attentionOut.Apply(s.pool, s.x, s.attended, residual)

		// x += down(silu(gate(norm(x))) * up(norm(x)))
		w.mlpNorm.apply(s.pool, s.normed, s.x)
		w.gateUp.Apply(s.pool, s.gateUp, s.normed, plain)
		s.swiGLU()
		w.down.Apply(s.pool, s.x, s.gated, residual)
	}
	m.finalNorm.apply(s.pool, s.normed, s.x)
	s.writeLogits(m.output)
	return nil
}

// llamaSpare matches the tensors that older versions of transformers saved, and later ones compute.
var llamaSpare = regexp.MustCompile(`\.rotary_emb\.inv_freq$`)

func loadLlama(load *checkpoint.Loader, c *decoderConfig) (*llamaModel, error) {
	m := &llamaModel{decoderConfig: c}
	// Of tied tables a file may have either or both, and transformers uses what it finds.
	input, output := c.tensor("model.embed_tokens.weight"), c.tensor("lm_head.weight")
	if c.tied && !load.Has(output) {
		output = input
	}
	m.output = load.Table(output, c.vocabulary, c.width)
	m.embeddings = m.output
	if output != input && (load.Has(input) || !c.tied) {
		m.embeddings = load.Lookup(input, c.vocabulary, c.width)
	}
	for i := 0; i < c.layers && load.Err() == nil; i++ {
		m.blocks = append(m.blocks, loadLlamaBlock(load, c, fmt.Sprintf("model.layers.%d.", i)))
	}
	m.finalNorm = rmsNorm{load.Vector(c.width, c.tensor("model.norm.weight")), c.epsilon}
	m.frequencies = c.rope.frequencies(load, c.headDim)
	return m, load.Finish(llamaSpare)
}

func loadLlamaBlock(load *checkpoint.Loader, c *decoderConfig, prefix string) llamaBlock {
	part := func(name string, rows int) checkpoint.Part {
		return checkpoint.Part{Name: c.tensor(prefix + name), Rows: rows}
	}
	norm := func(name string, n int) rmsNorm {
		return rmsNorm{load.Vector(n, c.tensor(prefix+name+".weight")), c.epsilon}
	}
	queries, keys := c.heads*c.headDim, c.kvHeads*c.headDim
	q, k, v := part("self_attn.q_proj", queries), part("self_attn.k_proj", keys), part("self_attn.v_proj", keys)
	w := llamaBlock{
		attentionNorm: norm("input_layernorm", c.width),
		qkv:           load.Linear(c.width, c.attentionBias || c.qkvBias, q, k, v),
		attentionOut:  load.Linear(queries, c.attentionBias, part("self_attn.o_proj", c.width)),
		mlpNorm:       norm("post_attention_layernorm", c.width),
		gateUp:        load.Linear(c.width, c.mlpBias, part("mlp.gate_proj", c.innerWidth), part("mlp.up_proj", c.innerWidth)),
		down:          load.Linear(c.innerWidth, c.mlpBias, part("mlp.down_proj", c.width)),
	}
	if c.headNorms {
		w.queryNorm, w.keyNorm = norm("self_attn.q_norm", c.headDim), norm("self_attn.k_norm", c.headDim)
	}
	return w
}
