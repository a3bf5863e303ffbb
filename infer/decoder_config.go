package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/sample"
	"github.com/hilo/hilo/infer/internal/settings"
)

// decoders has the architectures by their model_type. Each sets what is peculiar to it,
// with the defaults of transformers, and returns its own keys of config.json.
var decoders = map[string]func(*decoderConfig) settings.Known{"llama": llama, "qwen2": qwen2, "qwen3": qwen3}

// decoderConfig is a model's settings, from config.json or a GGUF file.
type decoderConfig struct {
	width, innerWidth, layers int
	heads, kvHeads, headDim   int
	vocabulary, context       int
	epsilon                   float32
	rope                      rope

	tied          bool // the embeddings may be the output layer too
	qkvBias       bool // on the queries, keys and values
	attentionBias bool // on those and on the attention's output
	mlpBias       bool
	headNorms     bool

	isGGUF            bool
	interleavedInGGUF bool // llama.cpp reorders the rows of Q and K, so that RoPE pairs neighbours and not a head's two halves

	ends      []int // the tokens that end a text
	penalty   sample.Penalty
	suggested sample.Settings
}

// setArchitecture returns the architecture's own keys.
func (c *decoderConfig) setArchitecture(name string) (settings.Known, error) {
	if describe := decoders[name]; describe != nil {
		return describe(c), nil
	}
	advice := ""
	if strings.Contains(name, "bert") || name == "mpnet" {
		advice = "; this is an encoder, for OpenEmbedder or OpenReranker"
	}
	return nil, fmt.Errorf(`unsupported architecture %q: a Generator runs "llama", "qwen2" and "qwen3" models%s`, name, advice)
}

// readDecoderConfig reads config.json and generation_config.json.
func readDecoderConfig(ctx context.Context, files *hub.Model) (decoderConfig, error) {
	c := decoderConfig{epsilon: 1e-6, penalty: sample.Penalty{Factor: 1}}
	architecture, err := settings.ModelType(ctx, files)
	if err != nil {
		return c, err
	}
	own, err := c.setArchitecture(architecture)
	if err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}

	samples, suggested := false, sample.Settings{Temperature: 1, TopK: 50, TopP: 1}
	generation := settings.Known{
		"eos_token_id": (*settings.List[int])(&c.ends), "repetition_penalty": &c.penalty.Factor,
		"do_sample": &samples, "temperature": &suggested.Temperature, "top_k": &suggested.TopK, "top_p": &suggested.TopP,
	}
	var positions ropeKeys
	var layerTypes []string
	known := own.With(generation).With(positions.known()).With(settings.Known{
		"hidden_size": &c.width, "intermediate_size": &c.innerWidth, "num_hidden_layers": &c.layers,
		"num_attention_heads": &c.heads, "num_key_value_heads": &c.kvHeads, "head_dim": &c.headDim,
		"vocab_size": &c.vocabulary, "max_position_embeddings": &c.context,
		"rms_norm_eps": &c.epsilon, "tie_word_embeddings": &c.tied, "layer_types": &layerTypes,
		"hidden_act": settings.Only{`"silu"`, `"swish"`}, "is_causal": settings.Only{"true"}, "use_sliding_window": settings.Only{"false"},
	}).Ignoring("is_decoder pretraining_tp max_window_layers").With(settings.Model())

	err = known.Read(ctx, files, "config.json")
	c.rope = positions.resolve(c.context)
	if err != nil {
		return c, errors.Join(err, c.rope.checkKind()) // An unknown scaling has unknown keys too.
	}
	err = generation.With(settings.Generation()).Read(ctx, files, "generation_config.json")
	if hub.Optional(err) != nil {
		return c, err
	}

	if samples {
		c.suggested = suggested
	}
	c.kvHeads = cmp.Or(c.kvHeads, c.heads)
	c.headDim = cmp.Or(c.headDim, c.width/max(c.heads, 1))
	if err := cmp.Or(checkLayerTypes(layerTypes), c.check()); err != nil {
		return c, fmt.Errorf("%s: %w", files.Name, err)
	}
	return c, nil
}

func checkLayerTypes(types []string) error {
	for _, layer := range types {
		if layer != "full_attention" {
			return fmt.Errorf("unsupported setting layer_types, of %q", layer)
		}
	}
	return nil
}

// widestLayer bounds the memory of a step. Llama 3.1 405B's widest has 53,248 outputs.
const widestLayer = 1 << 18

func (c *decoderConfig) check() error {
	err := settings.CheckSizes(map[string]int{
		"hidden_size": c.width, "intermediate_size": c.innerWidth, "num_hidden_layers": c.layers, "vocab_size": c.vocabulary,
		"num_attention_heads": c.heads, "num_key_value_heads": c.kvHeads, "the context, max_position_embeddings,": c.context,
	})
	switch {
	case err != nil:
		return err
	case c.heads%c.kvHeads != 0 || c.headDim < 2 || c.headDim%2 != 0:
		return fmt.Errorf("a size is missing or impossible: %d heads, %d for keys and values, a head_dim of %d",
			c.heads, c.kvHeads, c.headDim)
	case max(c.width, c.innerWidth) > widestLayer || c.headDim > widestLayer/c.heads:
		return fmt.Errorf("hidden_size, intermediate_size and the heads times head_dim are %d, %d and %d x %d, and the limit of each is %d",
			c.width, c.innerWidth, c.heads, c.headDim, widestLayer)
	case !(c.epsilon >= 0 && c.epsilon <= 1):
		return fmt.Errorf("rms_norm_eps of %v is impossible", c.epsilon)
	case !isPenalty(c.penalty.Factor):
		return fmt.Errorf("the repetition penalty is %v, but must be %s", c.penalty.Factor, penaltyRange)
	}
	return cmp.Or(c.checkIDs("eos_token_id", c.ends), c.rope.check())
}

// Within this range, a penalty can't make an ordinary logit overflow.
const penaltyRange = "from 0.001 to 1000"

func isPenalty(factor float32) bool { return factor >= 0.001 && factor <= 1000 }

func (c *decoderConfig) checkIDs(what string, ids []int) error {
	for _, id := range ids {
		if id < 0 || id >= c.vocabulary {
			return fmt.Errorf("%s has the token id %d, but the model's vocabulary is from 0 to %d", what, id, c.vocabulary-1)
		}
	}
	return nil
}
