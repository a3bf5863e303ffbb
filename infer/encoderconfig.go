package infer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
)

// encoderArchitectures has the values of config.json's model_type.
var encoderArchitectures = map[string]*encoderArchitecture{
	"bert":        &bertArchitecture,
	"roberta":     &robertaArchitecture,
	"xlm-roberta": &robertaArchitecture,
	"mpnet":       &mpnetArchitecture,
	"modernbert":  &modernBERTArchitecture,
}

// An encoderArchitecture is what sets one of BERT's relatives apart.
type encoderArchitecture struct {
	prefix    string         // of the tensors' names, in a model that was saved with a head
	spare     *regexp.Regexp // matches the tensors that sentence-transformers leaves unused too
	gated     bool           // its feed-forward step has a gate, and a norm before it
	positions func(*encoderConfig) positionRule

	// readConfig reads and checks config.json. known has the keys that every encoder has.
	readConfig func(ctx context.Context, files *hub.Model, c *encoderConfig, known settings.Known) error
	load       func(*checkpoint.Loader, encoderConfig) forwardPass
	loadHead   func(*checkpoint.Loader, encoderConfig) classifierHead

	// The rest is for those that run on bert.go.
	names      *strings.Replacer // from BERT's names for a layer's tensors to its own
	segments   bool              // it has an embedding for each text of a pair
	relative   bool              // its attention has a relativeBias
	classifier [2]string         // the two layers of a reranker's head
}

// A forwardPass leaves the passages' last states in b.x, or returns false once nobody wants them.
// If firstOnly is set, it leaves only that of each passage's first token.
type forwardPass func(pool *nn.Pool, b *encoderBatch, firstOnly bool) bool

// A classifierHead is a reranker's steps before its last layer.
type classifierHead struct {
	pooling string // a key of poolings
	hidden  func(pooled []float32) []float32
	scorer  string // the name of that last layer
}

// A positionRule numbers a text's tokens from first. The token padding, if it is not -1, has its id as its position.
type positionRule struct{ first, padding int }

// An encoderActivation is one function, as a step of nn.Linear and by itself.
type encoderActivation struct {
	fused nn.Activation
	alone func(dst, x []float32)
}

// encoderActivations has the values of hidden_act.
var encoderActivations = map[string]encoderActivation{
	"gelu": {nn.WithGELU, nn.GELU}, "relu": {nn.WithReLU, nn.ReLU}, "silu": {nn.WithSiLU, nn.SiLU}, "swish": {nn.WithSiLU, nn.SiLU},
	"gelu_new": tanhGELU, "gelu_fast": tanhGELU, "gelu_pytorch_tanh": tanhGELU,
}

var tanhGELU = encoderActivation{nn.WithGELUTanh, nn.GELUTanh}

func findActivation(setting, name string) (encoderActivation, error) {
	activation, ok := encoderActivations[name]
	if !ok {
		return activation, fmt.Errorf("unsupported setting %s, of %.100q; it may be one of %q",
			setting, name, slices.Sorted(maps.Keys(encoderActivations)))
	}
	return activation, nil
}

// encoderConfig is an encoder's settings, from config.json or a GGUF file.
type encoderConfig struct {
	*encoderArchitecture
	Width, InnerWidth, Layers, Heads int
	Vocabulary, Positions, Segments  int
	Padding                          int
	Epsilon                          float32
	Activation                       encoderActivation
	positionRule                     positionRule
	modern                           modernBERTConfig
	filePooling                      string // of a GGUF file that names one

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

	olderScoreActivation := ""
	known := settings.Known{
		"hidden_size": &c.Width, "intermediate_size": &c.InnerWidth, "num_hidden_layers": &c.Layers, "num_attention_heads": &c.Heads,
		"vocab_size": &c.Vocabulary, "max_position_embeddings": &c.Positions, "pad_token_id": &c.Padding, "architectures": &c.Classes,
		"is_decoder": settings.Only{"false"}, "is_causal": settings.Only{"false"},
		"sentence_transformers":                settings.Known{"activation_fn": &c.ScoreActivation, "version": nil},
		"sbert_ce_default_activation_function": &olderScoreActivation,
	}
	err = c.readConfig(ctx, files, &c, known.With(settings.Model()))
	c.ScoreActivation = cmp.Or(c.ScoreActivation, olderScoreActivation)
	return c, err
}

func readBERTConfig(ctx context.Context, files *hub.Model, c *encoderConfig, known settings.Known) (err error) {
	activation := "gelu"
	known = settings.Known{
		"type_vocab_size": &c.Segments, "layer_norm_eps": &c.Epsilon, "hidden_act": &activation,
		"position_embedding_type":        settings.Only{`"absolute"`},
		"relative_attention_num_buckets": settings.Only{fmt.Sprint(relativeBuckets)},
	}.With(known)
	if err := known.Read(ctx, files, "config.json"); err != nil {
		return err
	}
	c.Activation, err = findActivation("hidden_act", activation)
	return inConfig(files, cmp.Or(err, c.settle()))
}

// inConfig says where a fault lies, if there is one.
func inConfig(files *hub.Model, err error) error {
	if err != nil {
		return fmt.Errorf("config.json of %s: %w", files.Name, err)
	}
	return nil
}

// readEncoderFile is readEncoderConfig for a GGUF file.
func readEncoderFile(file *gguf.File) (encoderConfig, error) {
	c := encoderConfig{encoderArchitecture: &modernBERTArchitecture, Segments: 1}
	name, _ := file.Metadata["general.architecture"].(string)
	if name != "modern-bert" {
		return c, fmt.Errorf(`%s: unsupported architecture %.100q; an embedder or a reranker in a GGUF file must be "modern-bert". `+
			"For another, name the model on Hugging Face or its folder; a chat model needs OpenGenerator", file.Name, name)
	}
	k := &ggufKeys{GGUF: settings.FromGGUF(file), at: name + "."}
	if err := c.readModernBERTFile(file, k); err != nil || k.Err() != nil {
		return c, cmp.Or(k.Err(), fmt.Errorf("%s: %w", file.Name, err))
	}
	return c, nil
}

// settle works out the positionRule, and checks what all encoders have.
func (c *encoderConfig) settle() error {
	c.positionRule = c.positions(c)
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
		return fmt.Errorf("layer_norm_eps or norm_eps of %v is negative", c.Epsilon)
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
