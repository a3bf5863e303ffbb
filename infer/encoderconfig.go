package infer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
)

// encoderArchitectures has the values of config.json's model_type.
var encoderArchitectures = map[string]*encoderArchitecture{
	"bert":        &bertArchitecture,
	"roberta":     &robertaArchitecture,
	"xlm-roberta": &robertaArchitecture,
	"mpnet":       &mpnetArchitecture,
}

// An encoderArchitecture is what sets one of BERT's relatives apart.
type encoderArchitecture struct {
	prefix     string            // of the tensors' names, in a model that was saved with a head
	names      *strings.Replacer // from BERT's names for a layer's tensors to its own
	segments   bool              // it has an embedding for each text of a pair
	relative   bool              // its attention has a relativeBias
	positions  func(*encoderConfig) positionRule
	classifier [2]string // the two layers of a reranker's head
}

// A positionRule numbers a text's tokens from first. The token padding, if it is not -1, has its id as its position.
type positionRule struct{ first, padding int }

// encoderActivations has the values of hidden_act.
var encoderActivations = map[string]nn.Activation{
	"gelu": nn.WithGELU, "gelu_new": nn.WithGELUTanh, "gelu_fast": nn.WithGELUTanh, "gelu_pytorch_tanh": nn.WithGELUTanh,
	"relu": nn.WithReLU, "silu": nn.WithSiLU, "swish": nn.WithSiLU,
}

// encoderConfig is an encoder's config.json.
type encoderConfig struct {
	*encoderArchitecture
	Width, InnerWidth, Layers, Heads int
	Vocabulary, Positions, Segments  int
	Padding                          int
	Epsilon                          float32
	Activation                       nn.Activation
	positionRule                     positionRule

	Classes         []string // that it was saved from, such as BertForSequenceClassification
	ScoreActivation string   // a reranker's, as a class of torch
}

func (c *encoderConfig) isClassifier() bool {
	return slices.ContainsFunc(c.Classes, func(class string) bool { return strings.HasSuffix(class, "ForSequenceClassification") })
}

// tokenLimit is the first of two settings that is not 0, within the model's positions.
func (c *encoderConfig) tokenLimit(setting, fallback int) int {
	positions := c.Positions - c.positionRule.first
	return min(cmp.Or(setting, fallback, positions), positions)
}

func readEncoderConfig(ctx context.Context, files *hub.Model) (encoderConfig, error) {
	kind, err := settings.ModelType(ctx, files)
	if err != nil {
		return encoderConfig{}, err
	}
	c := encoderConfig{encoderArchitecture: encoderArchitectures[kind], Segments: 2, Positions: 512, Padding: 1, Epsilon: 1e-12}
	if c.encoderArchitecture == nil {
		return c, fmt.Errorf("%s: unsupported architecture %q; embedders and rerankers are one of %q, and a chat model needs OpenGenerator",
			files.Name, kind, slices.Sorted(maps.Keys(encoderArchitectures)))
	}

	activation, olderScoreActivation := "gelu", ""
	known := settings.Known{
		"hidden_size": &c.Width, "intermediate_size": &c.InnerWidth, "num_hidden_layers": &c.Layers, "num_attention_heads": &c.Heads,
		"vocab_size": &c.Vocabulary, "max_position_embeddings": &c.Positions, "type_vocab_size": &c.Segments, "pad_token_id": &c.Padding,
		"layer_norm_eps": &c.Epsilon, "hidden_act": &activation, "architectures": &c.Classes,
		"position_embedding_type":        settings.Only{`"absolute"`},
		"relative_attention_num_buckets": settings.Only{fmt.Sprint(relativeBuckets)},
		"is_decoder":                     settings.Only{"false"}, "is_causal": settings.Only{"false"},
		"sentence_transformers":                settings.Known{"activation_fn": &c.ScoreActivation, "version": nil},
		"sbert_ce_default_activation_function": &olderScoreActivation,
	}.Ignoring(`directionality pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head pooler_type`)
	if err := known.With(settings.Model()).Read(ctx, files, "config.json"); err != nil {
		return c, err
	}
	c.ScoreActivation = cmp.Or(c.ScoreActivation, olderScoreActivation)
	c.Activation = encoderActivations[activation]
	if c.Activation == nn.NoActivation {
		return c, fmt.Errorf("config.json of %s: unsupported setting hidden_act, of %q; it may be one of %q",
			files.Name, activation, slices.Sorted(maps.Keys(encoderActivations)))
	}
	c.positionRule = c.positions(&c)
	if err := c.check(); err != nil {
		return c, fmt.Errorf("config.json of %s: %w", files.Name, err)
	}
	return c, nil
}

func (c *encoderConfig) check() error {
	err := settings.CheckSizes(map[string]int{
		"hidden_size": c.Width, "intermediate_size": c.InnerWidth, "num_hidden_layers": c.Layers, "num_attention_heads": c.Heads,
		"vocab_size": c.Vocabulary, "max_position_embeddings": c.Positions, "type_vocab_size": c.Segments,
	})
	switch {
	case err != nil:
		return err
	case c.Width%c.Heads != 0:
		return fmt.Errorf("num_attention_heads of %d doesn't divide hidden_size of %d", c.Heads, c.Width)
	case c.Epsilon < 0:
		return fmt.Errorf("layer_norm_eps of %v is negative", c.Epsilon)
	case c.positionRule.first < 0 || c.positionRule.first >= c.Positions:
		return fmt.Errorf("max_position_embeddings of %d leaves no position after pad_token_id of %d", c.Positions, c.positionRule.padding)
	case c.relative && c.Heads > mostRelativeColumns/c.Positions:
		return fmt.Errorf("num_attention_heads of %d times max_position_embeddings of %d is past the limit of %d",
			c.Heads, c.Positions, mostRelativeColumns)
	}
	return nil
}

// mostRelativeColumns keeps a relativeBias within 128 MiB. MPNet's own has 12 heads of 514 positions.
const mostRelativeColumns = 1 << 18
