package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hilo/hilo/examples/internal/checkpoint"
	"github.com/hilo/hilo/nn"
)

// A model is the weights of a Llama-style decoder. Nothing changes them once they are loaded.
type model struct {
	config
	embeddings *nn.Packed
	layers     []layer
	finalNorm  []float32
	output     *nn.Packed
}

// Matrices that read the same input are stacked, and so cost one pass over it.
type layer struct {
	attentionNorm, mlpNorm []float32
	qkv, attentionOut      *nn.Packed
	gateUp, down           *nn.Packed
}

// readWeights asks for the tensors by transformers' names, as the replacer spells them.
func readWeights(ctx context.Context, load *checkpoint.Loader, c config, names *strings.Replacer) (*model, error) {
	m := &model{config: c, finalNorm: load.Vector(c.Width, names.Replace("model.norm.weight"))}
	m.embeddings = load.Table(names.Replace("model.embed_tokens.weight"), c.Vocabulary, c.Width)
	if m.output = m.embeddings; !c.Tied {
		m.output = load.Table(names.Replace("lm_head.weight"), c.Vocabulary, c.Width)
	}
	queries, keys := c.Heads*c.HeadDim, c.KVHeads*c.HeadDim
	for i := 0; i < c.Layers && load.Err() == nil && ctx.Err() == nil; i++ {
		name := func(s string) string { return names.Replace(fmt.Sprintf("model.layers.%d.%s.weight", i, s)) }
		part := func(s string, rows int) checkpoint.Part { return checkpoint.Part{Name: name(s), Rows: rows} }
		m.layers = append(m.layers, layer{
			attentionNorm: load.Vector(c.Width, name("input_layernorm")),
			qkv: load.Pack(c.Width,
				part("self_attn.q_proj", queries), part("self_attn.k_proj", keys), part("self_attn.v_proj", keys)),
			attentionOut: load.Pack(queries, part("self_attn.o_proj", c.Width)),
			mlpNorm:      load.Vector(c.Width, name("post_attention_layernorm")),
			gateUp:       load.Pack(c.Width, part("mlp.gate_proj", c.InnerWidth), part("mlp.up_proj", c.InnerWidth)),
			down:         load.Pack(c.InnerWidth, part("mlp.down_proj", c.Width)),
		})
	}
	return m, cmp.Or(load.Err(), ctx.Err())
}
