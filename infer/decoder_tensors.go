package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/vmath"
)

// commonGGUFNames has pairs of transformers' and llama.cpp's names for tensors. Of two that match, the earlier wins.
var commonGGUFNames = []string{
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"self_attn.q_norm", "attn_q_norm", "self_attn.k_norm", "attn_k_norm",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
	"mlp.gate", "ffn_gate_inp",
	"mlp.experts.gate_proj", "ffn_gate_exps", "mlp.experts.up_proj", "ffn_up_exps", "mlp.experts.down_proj", "ffn_down_exps",
}

// spareTensors matches what a text doesn't need: frequencies that older versions of transformers saved,
// a vision tower, and the layers that predict further tokens.
func (c *decoderConfig) spareTensors() *regexp.Regexp {
	pattern := `\.rotary_emb\.inv_freq$|^(model\.)?(vision_tower|multi_modal_projector|visual|mtp)\.`
	for i := range c.spareLayers {
		pattern += fmt.Sprintf(`|^blk\.%d\.`, c.layers+i)
	}
	return regexp.MustCompile(pattern)
}

// plainName gives a tensor the name that it has in a text model of its own. Experts' tensors also get the usual ending.
func plainName(name string) string {
	name = strings.TrimPrefix(name, "language_model.")
	if rest, found := strings.CutPrefix(name, "model.language_model."); found {
		name = "model." + rest
	}
	if strings.HasSuffix(name, "_proj") {
		name += ".weight"
	}
	return name
}

// A layerFile loads the tensors of one layer by transformers' names, from either kind of file.
type layerFile struct {
	*decoderConfig
	load   *checkpoint.Loader
	names  *strings.Replacer
	prefix string
	index  int
}

// newLayerFile returns one for the tensors that are in no layer.
func newLayerFile(load *checkpoint.Loader, c *decoderConfig) layerFile {
	f := layerFile{decoderConfig: c, load: load, names: strings.NewReplacer()}
	if c.isGGUF {
		f.names = strings.NewReplacer(slices.Concat(c.ggufNames, commonGGUFNames)...)
	} else {
		load.Rename(plainName)
	}
	return f
}

func (f layerFile) layer(index int) layerFile {
	f.index, f.prefix = index, fmt.Sprintf("model.layers.%d.", index)
	return f
}

// name returns the name that the file has for a tensor.
func (f layerFile) name(name string) string { return f.names.Replace(f.prefix + name) }

func (f layerFile) has(name string) bool { return f.load.Has(f.name(name + ".weight")) }

func (f layerFile) part(name string, rows int) checkpoint.Part {
	return checkpoint.Part{Name: f.name(name), Rows: rows}
}

func (f layerFile) norm(name string, n int) rmsNorm {
	gain := f.load.Vector(n, f.name(name+".weight"))
	if f.gainsLessOne && !f.isGGUF {
		vmath.AddScalar(gain, gain, 1)
	}
	return rmsNorm{gain, f.epsilon}
}

// floatLinear loads a small layer that Options.Weights leaves alone, since its errors would cost too much.
func (f layerFile) floatLinear(cols int, parts ...checkpoint.Part) checkpoint.Linear {
	format := f.load.Quantize
	f.load.Quantize = 0
	layer := f.load.Linear(cols, false, parts...)
	f.load.Quantize = format
	return layer
}
