package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/sample"
	"github.com/hilo/hilo/infer/internal/settings"
)

// The kinds of layer, as transformers names them.
const (
	fullAttention    = "full_attention"
	slidingAttention = "sliding_attention"
	linearAttention  = "linear_attention"
)

// decoderConfig is a model's settings, from config.json or a GGUF file.
type decoderConfig struct {
	architecture

	width, innerWidth, layers int
	heads, kvHeads, headDim   int
	vocabulary, context       int
	epsilon                   float32

	layerTypes []string               // as the file lists them, if it does
	typeOf     func(layer int) string // otherwise; nil means fullAttention
	otherType  string                 // what the architecture has besides fullAttention
	window     int                    // the keys that a query sees in a layer of slidingAttention

	recurrentState int // the float32s that a layer of linearAttention keeps of a text
	spareLayers    int // that follow the others in a GGUF file, and predict further tokens

	positions         ropeKeys
	rope, slidingRoPE rope // The second is zero if sliding layers use the first.
	rotaryDim         int  // how many of a head's elements turn

	tied           bool // the embeddings may be the output layer too
	qkvBias        bool // on the queries, keys and values
	attentionBias  bool // on those and on the attention's output
	mlpBias        bool
	headNorms      bool
	gatedAttention bool // each head's queries are followed by a gate for its output
	gainsLessOne   bool // transformers stores each norm's gain less 1

	embeddingScale, residualScale, logitDivisor float32
	attentionScale                              float32 // 0 means 1/sqrt(headDim)
	logitCap                                    float32 // 0 means none

	isGGUF            bool
	interleavedInGGUF bool // llama.cpp reorders the rows of Q and K, so that RoPE pairs neighbours and not a head's two halves

	ends      []int // the tokens that end a text
	penalty   sample.Penalty
	suggested sample.Settings
}

// layerType returns the kind of that layer.
func (c *decoderConfig) layerType(layer int) string {
	switch {
	case c.layerTypes != nil:
		return c.layerTypes[layer]
	case c.typeOf != nil:
		return c.typeOf(layer)
	}
	return fullAttention
}

// fullEvery makes each nth layer one of fullAttention, and the rest of the other type.
func (c *decoderConfig) fullEvery(n int) error {
	c.typeOf = func(layer int) string {
		if (layer+1)%n == 0 {
			return fullAttention
		}
		return c.otherType
	}
	return settings.CheckSizes(map[string]int{"the interval between layers of full attention": n})
}

// visionKeys are those of a model that also has a vision tower. A text never reaches that.
const visionKeys = `vision_config mm_tokens_per_image image_token_index boi_token_index eoi_token_index image_token_id boi_token_id
	eoi_token_id video_token_id vision_start_token_id vision_end_token_id language_model_only`

// read reads config.json and generation_config.json.
func (c *decoderConfig) read(ctx context.Context, files *hub.Model) error {
	modelType, err := settings.ModelType(ctx, files)
	if err != nil {
		return err
	}
	textType, hasVision := textModels[modelType]
	if err := c.setArchitecture(decoders, cmp.Or(textType, modelType)); err != nil {
		return fmt.Errorf("%s: %w", files.Name, err)
	}

	c.penalty.Factor = 1
	samples, suggested := false, sample.Settings{Temperature: 1, TopK: 50, TopP: 1}
	generation := settings.Known{
		"eos_token_id": (*settings.List[int])(&c.ends), "repetition_penalty": &c.penalty.Factor,
		"do_sample": &samples, "temperature": &suggested.Temperature, "top_k": &suggested.TopK, "top_p": &suggested.TopP,
	}
	known := c.keys.With(generation).With(c.positions.known()).With(c.commonKeys())
	var outerEnds settings.List[int]
	if hasVision {
		known["model_type"] = settings.Only{`"` + textType + `"`}
		outer := settings.Known{"text_config": known, "eos_token_id": &outerEnds, "tie_word_embeddings": &c.tied}
		known = outer.With(generation).Ignoring(visionKeys).With(settings.Model())
	}

	err = known.Read(ctx, files, "config.json")
	c.rope = c.positions.resolve(c.context)
	if err != nil {
		return errors.Join(err, c.rope.checkKind()) // An unknown scaling has unknown keys too.
	}
	if outerEnds != nil {
		c.ends = outerEnds
	}
	err = generation.With(settings.Generation()).Read(ctx, files, "generation_config.json")
	if hub.Optional(err) != nil {
		return err
	}

	if samples {
		c.suggested = suggested
	}
	c.kvHeads = cmp.Or(c.kvHeads, c.heads)
	c.headDim = cmp.Or(c.headDim, c.width/max(c.heads, 1))
	c.rotaryDim, err = c.headDim, nil
	if c.afterKeys != nil {
		err = c.afterKeys()
	}
	if err == nil {
		err = c.settle()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", files.Name, err)
	}
	return nil
}

func (c *decoderConfig) commonKeys() settings.Known {
	return settings.Known{
		"hidden_size": &c.width, "intermediate_size": &c.innerWidth, "num_hidden_layers": &c.layers,
		"num_attention_heads": &c.heads, "num_key_value_heads": &c.kvHeads, "head_dim": &c.headDim,
		"vocab_size": &c.vocabulary, "max_position_embeddings": &c.context,
		"rms_norm_eps": &c.epsilon, "tie_word_embeddings": &c.tied, "layer_types": &c.layerTypes,
		"hidden_act": settings.Only{`"silu"`, `"swish"`}, "is_causal": settings.Only{"true"}, "use_sliding_window": settings.Only{"false"},
	}.Ignoring("is_decoder pretraining_tp max_window_layers").With(settings.Model())
}

// These bound the memory of a step. Llama 3.1 405B has 126 layers, and its widest has 53,248 outputs.
const (
	widestLayer = 1 << 18
	mostLayers  = 1 << 12
)

// settle checks the settings from either kind of file, and lets YaRN stretch the context.
func (c *decoderConfig) settle() error {
	err := settings.CheckSizes(map[string]int{
		"hidden_size": c.width, "intermediate_size": c.innerWidth, "num_hidden_layers": c.layers, "vocab_size": c.vocabulary,
		"num_attention_heads": c.heads, "num_key_value_heads": c.kvHeads, "the context, max_position_embeddings,": c.context,
	})
	switch {
	case err != nil:
		return err
	case c.layers > mostLayers:
		return fmt.Errorf("num_hidden_layers is %d, and the limit is %d", c.layers, mostLayers)
	case c.heads%c.kvHeads != 0 || c.headDim < 2 || c.headDim%2 != 0:
		return fmt.Errorf("a size is missing or impossible: %d heads, %d for keys and values, a head_dim of %d",
			c.heads, c.kvHeads, c.headDim)
	case max(c.width, c.innerWidth) > widestLayer || c.headDim > widestLayer/c.heads:
		return fmt.Errorf("hidden_size, intermediate_size and the heads times head_dim are %d, %d and %d x %d, and the limit of each is %d",
			c.width, c.innerWidth, c.heads, c.headDim, widestLayer)
	case c.rotaryDim < 2 || c.rotaryDim > c.headDim || c.rotaryDim%2 != 0:
		return fmt.Errorf("RoPE can't turn %d of a head's %d elements", c.rotaryDim, c.headDim)
	case !(c.epsilon >= 0 && c.epsilon <= 1):
		return fmt.Errorf("rms_norm_eps of %v is impossible", c.epsilon)
	case !isPenalty(c.penalty.Factor):
		return fmt.Errorf("the repetition penalty is %v, but must be %s", c.penalty.Factor, penaltyRange)
	}
	if err := cmp.Or(c.checkLayerTypes(), c.checkIDs("eos_token_id", c.ends), c.rope.check()); err != nil {
		return err
	}
	c.context = max(c.context, c.rope.stretchedContext())
	if c.slidingRoPE != (rope{}) {
		return c.slidingRoPE.check()
	}
	return nil
}

func (c *decoderConfig) checkLayerTypes() error {
	for _, listed := range c.layerTypes {
		if listed != fullAttention && (listed != c.otherType || listed == "") {
			return fmt.Errorf("unsupported setting layer_types, of %.100q", listed)
		}
	}
	if c.layerTypes != nil && len(c.layerTypes) != c.layers {
		return fmt.Errorf("layer_types lists %d layers, and the model has %d", len(c.layerTypes), c.layers)
	}
	for layer := range c.layers {
		if c.layerType(layer) == slidingAttention {
			return settings.CheckSizes(map[string]int{"sliding_window": c.window})
		}
	}
	return nil
}

// checkScale refuses a factor that no model has.
func checkScale(name string, scale float32) error {
	if !(scale > 0 && scale <= math.MaxFloat32) {
		return fmt.Errorf("%s of %v is impossible", name, scale)
	}
	return nil
}

// Within this range, a penalty can't make an ordinary logit overflow.
const penaltyRange = "from 0.001 to 1000"

func isPenalty(factor float32) bool { return factor >= 0.001 && factor <= 1000 }

func (c *decoderConfig) checkIDs(what string, ids []int) error {
	if i := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= c.vocabulary }); i >= 0 {
		return fmt.Errorf("%s has the token id %d, but the model's vocabulary is from 0 to %d", what, ids[i], c.vocabulary-1)
	}
	return nil
}
