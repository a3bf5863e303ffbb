package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hilo/hilo/examples/internal/checkpoint"
	"github.com/hilo/hilo/nn"
)

// A model is the weights of a Llama-style decoder. Nothing changes them once they are loaded.
type model struct {
	config
	embeddings  *nn.Packed
	layers      []layer
	finalNorm   []float32
	frequencies []float64 // of RoPE
	output      *nn.Packed
}

// Matrices that read the same input are stacked, and so cost one pass over it.
type layer struct {
	attentionNorm, mlpNorm []float32
	queryNorm, keyNorm     []float32 // for each head, in Qwen3
	qkv, attentionOut      checkpoint.Linear
	gateUp, down           checkpoint.Linear
}

// spareTensors are what older versions of transformers saved, and later ones compute.
var spareTensors = regexp.MustCompile(`\.rotary_emb\.inv_freq$`)

// readWeights asks for the tensors by transformers' names, as the replacer spells them.
func readWeights(ctx context.Context, load *checkpoint.Loader, c config, names *strings.Replacer) (*model, error) {
	m := &model{config: c, finalNorm: load.Vector(c.Width, names.Replace("model.norm.weight"))}
	// Of tied tables a file may have either or both, and transformers uses what it finds.
	input, output := names.Replace("model.embed_tokens.weight"), names.Replace("lm_head.weight")
	if c.Tied && !load.Has(output) {
		output = input
	} else if c.Tied && !load.Has(input) {
		input = output
	}
	m.embeddings = load.Table(input, c.Vocabulary, c.Width)
	if m.output = m.embeddings; output != input {
		m.output = load.Table(output, c.Vocabulary, c.Width)
	}
	for i := 0; i < c.Layers && load.Err() == nil && ctx.Err() == nil; i++ {
		m.layers = append(m.layers, readLayer(load, &c, func(s string) string { return names.Replace(fmt.Sprintf("model.layers.%d.%s", i, s)) }))
	}
	m.frequencies = c.RoPE.frequencies(c.HeadDim)
	if load.Has(ggufDivisors) {
		for i, divisor := range load.Vector(len(m.frequencies), ggufDivisors) {
			m.frequencies[i] /= float64(divisor)
		}
	}
	return m, cmp.Or(ctx.Err(), load.Finish(spareTensors))
}

func readLayer(load *checkpoint.Loader, c *config, name func(string) string) layer {
	queries, keys := c.Heads*c.HeadDim, c.KVHeads*c.HeadDim
	part := func(s string, rows int) checkpoint.Part { return checkpoint.Part{Name: name(s), Rows: rows} }
	gain := func(s string, n int) []float32 { return load.Vector(n, name(s)+".weight") }
	w := layer{
		attentionNorm: gain("input_layernorm", c.Width),
		qkv:           load.Linear(c.Width, c.QKVBias, part("self_attn.q_proj", queries), part("self_attn.k_proj", keys), part("self_attn.v_proj", keys)),
		attentionOut:  load.Linear(queries, c.OutputBias, part("self_attn.o_proj", c.Width)),
		mlpNorm:       gain("post_attention_layernorm", c.Width),
		gateUp:        load.Linear(c.Width, c.MLPBias, part("mlp.gate_proj", c.InnerWidth), part("mlp.up_proj", c.InnerWidth)),
		down:          load.Linear(c.InnerWidth, c.MLPBias, part("mlp.down_proj", c.Width)),
	}
	if c.Type == "qwen3" {
		w.queryNorm, w.keyNorm = gain("self_attn.q_norm", c.HeadDim), gain("self_attn.k_norm", c.HeadDim)
	}
	return w
}
