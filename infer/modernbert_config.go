package infer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/settings"
)

// modernBERTConfig is what ModernBERT adds to an encoderConfig.
type modernBERTConfig struct {
	band        int      // A local layer sees half as many tokens on each side.
	globalEvery int      // Layers 0, globalEvery and so on are global,
	layerTypes  []string // unless the file lists them.
	ropes       [2]rope  // by scope

	normBias, attentionBias, mlpBias, headBias bool

	headPooling    string
	headActivation encoderActivation
}

func (m *modernBERTConfig) scope(layer int) int {
	isGlobal := layer%m.globalEvery == 0
	if m.layerTypes != nil {
		isGlobal = m.layerTypes[layer] == fullAttention
	}
	if isGlobal {
		return globalScope
	}
	return localScope
}

func readModernBERTConfig(ctx context.Context, files *hub.Model, c *encoderConfig, known settings.Known) error {
	m := &c.modern
	c.Positions, c.Epsilon = 8192, 1e-5
	m.band, m.globalEvery, m.headPooling = 128, 3, "cls"
	activation, headActivation := "gelu", "gelu"
	ropes := [2]ropeKeys{globalScope: {theta: 160000}, localScope: {theta: 10000}}
	known = settings.Known{
		"norm_eps": &c.Epsilon, "hidden_activation": &activation,
		"local_attention": &m.band, "global_attn_every_n_layers": &m.globalEvery, "layer_types": &m.layerTypes,
		"global_rope_theta": &ropes[globalScope].theta, "local_rope_theta": &ropes[localScope].theta,
		"rope_parameters": settings.Known{
			fullAttention: ropes[globalScope].parameters.known(), slidingAttention: ropes[localScope].parameters.known(),
		},
		"norm_bias": &m.normBias, "attention_bias": &m.attentionBias, "mlp_bias": &m.mlpBias, "classifier_bias": &m.headBias,
		"classifier_pooling": &m.headPooling, "classifier_activation": &headActivation,
		"rope_scaling": settings.Only{}, "causal_mask": settings.Only{"false"},
	}.With(known)
	// Real files have BERT's names too, which transformers doesn't read.
	known.Ignoring(`layer_norm_eps hidden_act position_embedding_type type_vocab_size
		decoder_bias deterministic_flash_attn sparse_prediction sparse_pred_ignore_index repad_logits_with_grad`)
	if err := known.Read(ctx, files, "config.json"); err != nil {
		return err
	}
	for scope := range ropes {
		m.ropes[scope] = ropes[scope].resolve(c.Positions)
	}
	return inConfig(files, c.settleModernBERT(activation, headActivation))
}

// settleModernBERT checks the settings from either kind of file.
func (c *encoderConfig) settleModernBERT(activation, headActivation string) (err error) {
	m := &c.modern
	if c.Activation, err = findActivation("hidden_activation", activation); err != nil {
		return err
	}
	if m.headActivation, err = findActivation("classifier_activation", headActivation); err != nil && c.isClassifier() {
		return err
	}
	sizes := map[string]int{"local_attention": m.band, "global_attn_every_n_layers": m.globalEvery}
	if err := cmp.Or(c.settle(), settings.CheckSizes(sizes), m.ropes[globalScope].check(), m.ropes[localScope].check()); err != nil {
		return err
	}
	isUnknown := func(kind string) bool { return kind != fullAttention && kind != slidingAttention }
	switch {
	case c.Width/c.Heads%2 != 0:
		return fmt.Errorf("num_attention_heads of %d leaves each an odd width, but RoPE turns pairs", c.Heads)
	case m.layerTypes != nil && (len(m.layerTypes) != c.Layers || slices.ContainsFunc(m.layerTypes, isUnknown)):
		return fmt.Errorf("layer_types must have %q or %q for each of the %d layers", fullAttention, slidingAttention, c.Layers)
	case m.headPooling != "cls" && m.headPooling != "mean":
		return fmt.Errorf(`unsupported classifier_pooling %.100q; it may be "cls" or "mean"`, m.headPooling)
	}
	return nil
}

// modernBERTNames turns llama.cpp's names for tensors into transformers'.
var modernBERTNames = strings.NewReplacer(
	"token_embd_norm", "embeddings.norm", "token_embd", "embeddings.tok_embeddings", "output_norm", "final_norm", "blk.", "layers.",
	"attn_qkv", "attn.Wqkv", "attn_output", "attn.Wo", "ffn_norm", "mlp_norm", "ffn_up", "mlp.Wi", "ffn_down", "mlp.Wo",
	"cls.output", "classifier", "cls.norm", "head.norm", "cls.", "head.dense.",
)

// ggufPoolings has llama.cpp's numbers. Of the others, 0 is none and 4 marks a reranker.
var ggufPoolings = map[int]string{1: "mean", 2: "cls", 3: "lasttoken"}

// readModernBERTFile reads a GGUF file's settings, with the defaults of llama.cpp.
func (c *encoderConfig) readModernBERTFile(file *gguf.File, k *ggufKeys) error {
	m := &c.modern
	c.Width, c.InnerWidth, c.Layers = k.size("embedding_length"), k.size("feed_forward_length"), k.size("block_count")
	c.Heads, c.Positions = k.size("attention.head_count"), k.size("context_length")
	c.Vocabulary = k.sizeOr("vocab_size", len(k.Strings("tokenizer.ggml.tokens")))
	// The converter writes norm_eps, which is what transformers reads, under RMSNorm's key.
	c.Epsilon = float32(k.floatOr("attention.layer_norm_rms_epsilon", k.floatOr("attention.layer_norm_epsilon", 1e-5)))
	m.band, m.globalEvery = k.size("attention.sliding_window"), k.sizeOr("attention.sliding_window_pattern", 3)
	m.ropes[globalScope] = rope{kind: "default", theta: settings.Need[float64](k.GGUF, k.at+"rope.freq_base")}
	m.ropes[localScope] = rope{kind: "default", theta: k.floatOr("rope.freq_base_swa", 10000)}
	onlyInGGUF(k, "attention.causal", false)
	onlyInGGUF(k, "rope.scaling.type", "none")

	m.normBias, m.headBias = file.Has("output_norm.bias"), file.Has("cls.bias")
	m.attentionBias, m.mlpBias = file.Has("blk.0.attn_qkv.bias"), file.Has("blk.0.ffn_up.bias")
	m.headPooling = ggufPoolings[k.sizeOr("classifier.pooling_type", 1)]
	c.filePooling = ggufPoolings[k.sizeOr("pooling_type", 0)]
	c.Classes = []string{"ModernBertModel"}
	if file.Has("cls.output.weight") {
		c.Classes = []string{"ModernBertForSequenceClassification"}
	}
	activation := settings.Get(k.GGUF, k.at+"hidden_activation", "gelu")
	headActivation := settings.Get(k.GGUF, k.at+"classifier.activation", "gelu")

	k.Ignore(k.at + "classifier.output_labels")
	k.fail(k.checkAllAsked())
	return cmp.Or(k.err, c.settleModernBERT(activation, headActivation))
}
