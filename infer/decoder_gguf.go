package infer

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/sample"
	"github.com/hilo/hilo/infer/internal/settings"
)

// ggufRemarks matches the settings that describe a file or suggest a way to sample, and those that package tokenizer checks.
var ggufRemarks = regexp.MustCompile(`^(general|quantize|split|tokenizer|mradermacher)\.`)

// ggufKeys reads the settings whose names start with the architecture's. It keeps the first error, for the end.
type ggufKeys struct {
	*settings.GGUF
	at  string
	err error
}

func (k *ggufKeys) size(key string) int { return ggufInt(settings.Need[int64](k.GGUF, k.at+key)) }

func (k *ggufKeys) sizeOr(key string, fallback int) int {
	return ggufInt(settings.Get(k.GGUF, k.at+key, int64(fallback)))
}

func (k *ggufKeys) floatOr(key string, fallback float64) float64 {
	return settings.Get(k.GGUF, k.at+key, fallback)
}

func (k *ggufKeys) fail(err error) { k.err = cmp.Or(k.err, err) }

// checkAllAsked names the settings that nothing has read, apart from remarks.
func (k *ggufKeys) checkAllAsked() error {
	if others := slices.DeleteFunc(k.Unasked(""), ggufRemarks.MatchString); len(others) > 0 {
		return fmt.Errorf("unsupported setting %.500s", strings.Join(others, ", "))
	}
	return nil
}

// onlyInGGUF refuses a setting that has any other value.
func onlyInGGUF[T settings.Value](k *ggufKeys, key string, value T) {
	if got := settings.Get(k.GGUF, k.at+key, value); got != value {
		k.fail(fmt.Errorf("unsupported setting %s of %v; only %v works here", k.at+key, got, value))
	}
}

// readGGUFFile reads the settings, with the defaults of llama.cpp.
func (c *decoderConfig) readGGUFFile(file *gguf.File) error {
	k := &ggufKeys{GGUF: settings.FromGGUF(file)}
	name := settings.Need[string](k.GGUF, "general.architecture")
	k.at, k.err = name+".", c.setArchitecture(ggufDecoders, name)
	if k.err == nil {
		c.isGGUF, c.tied = true, true
		c.readGGUFTensors(file)
		c.readGGUFSampling(k.GGUF)
		c.readGGUFSizes(k)
	}
	if k.Err() != nil {
		return k.Err()
	}
	if err := k.checkAllAsked(); err != nil {
		k.fail(cmp.Or(c.rope.checkKind(), err)) // An unknown scaling has unknown keys too.
	}
	if k.err == nil {
		k.err = c.settle()
	}
	if k.err != nil {
		return fmt.Errorf("%s: %w", file.Name, k.err)
	}
	return nil
}

// ggufInt keeps an impossible number impossible where int has 32 bits.
func ggufInt(n int64) int { return int(min(max(n, -1), math.MaxInt)) }

// readGGUFTensors reads what only the tensors tell.
func (c *decoderConfig) readGGUFTensors(file *gguf.File) {
	for _, t := range file.Tensors {
		if t.Name == "token_embd.weight" && len(t.Shape) > 0 {
			c.vocabulary = ggufInt(t.Shape[0])
		}
	}
	c.qkvBias = file.Has("blk.0.attn_q.bias") || file.Has("blk.0.attn_qkv.bias")
	c.attentionBias, c.mlpBias = file.Has("blk.0.attn_output.bias"), file.Has("blk.0.ffn_up.bias")
}

func (c *decoderConfig) readGGUFSampling(s *settings.GGUF) {
	const at = "general.sampling."
	c.penalty = sample.Penalty{
		Factor: float32(settings.Get(s, at+"penalty_repeat", 1.0)),
		Last:   ggufInt(settings.Get[int64](s, at+"penalty_last_n", 64)),
	}
	switch c.penalty.Last {
	case 0: // llama.cpp's way to turn it off
		c.penalty.Factor = 1
	case -1:
		c.penalty.Last = 0
	}

	unasked := len(s.Unasked(at))
	suggested := sample.Settings{
		Temperature: float32(settings.Get(s, at+"temp", 0.8)),
		TopK:        max(ggufInt(settings.Get[int64](s, at+"top_k", 40)), 0),
		TopP:        float32(settings.Get(s, at+"top_p", 0.95)),
	}
	if len(s.Unasked(at)) < unasked { // The file has one of those.
		c.suggested = suggested
	}
}

func (c *decoderConfig) readGGUFSizes(k *ggufKeys) {
	c.vocabulary, c.context = k.sizeOr("vocab_size", c.vocabulary), k.size("context_length")
	c.width, c.innerWidth, c.layers = k.size("embedding_length"), k.size("feed_forward_length"), k.size("block_count")
	c.heads = k.size("attention.head_count")
	c.kvHeads = k.sizeOr("attention.head_count_kv", c.heads)
	c.headDim = k.sizeOr("attention.key_length", c.width/max(c.heads, 1))
	c.rotaryDim = c.headDim
	c.epsilon = float32(settings.Need[float64](k.GGUF, k.at+"attention.layer_norm_rms_epsilon"))
	c.rope = ggufRoPE(k, c.context)
	if c.readGGUF != nil {
		c.readGGUF(k)
	}
	onlyInGGUF(k, "attention.value_length", int64(c.headDim))
	onlyInGGUF(k, "attention.causal", true)
	onlyInGGUF(k, "rope.dimension_count", int64(c.rotaryDim))
	for _, key := range []string{"expert_count", "expert_used_count"} {
		if slices.Contains(k.Unasked(k.at+key), k.at+key) { // The architecture has no experts.
			onlyInGGUF(k, key, int64(0))
		}
	}
}
