package infer

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/quant"
)

// This file makes tiny seeded decoders, in both kinds of file, and runs them.

type object = map[string]any

// The tiny vocabulary has a token for each byte, with the byte's value as its id, and then these.
const (
	imStart = 256 + iota
	imEnd
	tokenAB
	tokenCD
	tinyVocabulary
)

const chatML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}" +
	"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"

func tinyTokens() (tokens []string) {
	unprintable := rune(256)
	for b := range rune(256) {
		if b <= ' ' || b > '~' && b < 0xA1 || b == 0xAD {
			b, unprintable = unprintable, unprintable+1
		}
		tokens = append(tokens, string(b))
	}
	return append(tokens, "<|im_start|>", "<|im_end|>", "ab", "cd")
}

// A tinyDecoder has two layers and four heads, two of them for keys and values.
type tinyDecoder struct {
	kind                  string
	width, inner, headDim int64
	dtype                 safetensors.DType
	changes               object           // to config.json; nil removes a key
	extra                 map[string]int64 // more vectors in each layer
	untied                bool
}

var (
	// The sizes are no multiples of a vector's width, so every kernel runs its tail.
	tinyLlama = tinyDecoder{kind: "llama", width: 76, inner: 107, headDim: 20}
	// The rows of this one are whole blocks of every format.
	blockLlama = tinyDecoder{kind: "llama", width: 256, inner: 256, headDim: 64}
)

func (d tinyDecoder) with(changes object) tinyDecoder {
	d.changes = changes
	return d
}

func (d tinyDecoder) tensors() (tensors []safetensors.Tensor) {
	add := func(name string, shape ...int64) {
		tensors = append(tensors, modeltest.Random(name, cmp.Or(d.dtype, safetensors.BF16), shape...))
	}
	add("model.embed_tokens.weight", tinyVocabulary, d.width)
	add("model.norm.weight", d.width)
	for _, at := range []string{"model.layers.0.", "model.layers.1."} {
		add(at+"input_layernorm.weight", d.width)
		add(at+"self_attn.q_proj.weight", 4*d.headDim, d.width)
		add(at+"self_attn.k_proj.weight", 2*d.headDim, d.width)
		add(at+"self_attn.v_proj.weight", 2*d.headDim, d.width)
		add(at+"self_attn.o_proj.weight", d.width, 4*d.headDim)
		add(at+"post_attention_layernorm.weight", d.width)
		add(at+"mlp.gate_proj.weight", d.inner, d.width)
		add(at+"mlp.up_proj.weight", d.inner, d.width)
		add(at+"mlp.down_proj.weight", d.width, d.inner)
		for _, name := range slices.Sorted(maps.Keys(d.extra)) {
			add(at+name, d.extra[name])
		}
	}
	if d.untied {
		add("lm_head.weight", tinyVocabulary, d.width)
	}
	return tensors
}

func jsonFile(value any) *fstest.MapFile {
	data, _ := json.Marshal(value)
	return &fstest.MapFile{Data: data}
}

// folder has the model as transformers saves it, under the name "tiny".
func (d tinyDecoder) folder(t testing.TB) fstest.MapFS {
	config := object{
		"model_type": d.kind, "hidden_size": d.width, "intermediate_size": d.inner, "head_dim": d.headDim, "num_hidden_layers": 2,
		"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": tinyVocabulary, "max_position_embeddings": 700,
		"rms_norm_eps": 1e-5, "rope_theta": 1000, "tie_word_embeddings": !d.untied,
	}
	maps.Copy(config, d.changes)
	ids := map[string]int{}
	for id, token := range tinyTokens() {
		ids[token] = id
	}
	special := func(id int) object {
		return object{"id": id, "content": tinyTokens()[id], "special": true, "normalized": false}
	}
	return fstest.MapFS{
		"tiny/config.json":           jsonFile(config),
		"tiny/model.safetensors":     {Data: modeltest.Safetensors(t, d.tensors()...)},
		"tiny/tokenizer_config.json": jsonFile(object{"chat_template": chatML}),
		"tiny/tokenizer.json": jsonFile(object{
			"added_tokens":  []object{special(imStart), special(imEnd)},
			"pre_tokenizer": object{"type": "ByteLevel", "add_prefix_space": false},
			"decoder":       object{"type": "ByteLevel"},
			"model":         object{"type": "BPE", "vocab": ids, "merges": []string{"a b", "c d"}},
		}),
	}
}

func floatsIn(t testing.TB, tensor safetensors.Tensor) []float32 {
	data, values := make([]byte, tensor.Size()), make([]float32, tensor.Len())
	_, err := tensor.Data.ReadAt(data, 0)
	modeltest.Must(t, err)
	safetensors.Decode(values, data, tensor.DType)
	return values
}

func storedAs(t testing.TB, f quant.Format, name string, values []float32, shape ...int64) modeltest.GGUFTensor {
	elements, size := f.Block()
	data := make([]byte, len(values)/elements*size)
	switch f {
	case quant.F32:
		hilo.Encode[float32](data, values, binary.LittleEndian)
	case quant.F16:
		hilo.Encode[hilo.Float16](data, values, binary.LittleEndian)
	case quant.BF16:
		hilo.Encode[hilo.BFloat16](data, values, binary.LittleEndian)
	default:
		modeltest.Must(t, quant.Quantize(data, values, f))
	}
	return modeltest.GGUFTensor{Name: name, Format: f, Shape: shape, Data: data}
}

// gguf has the model as llama.cpp converts it, with its matrices in that format. It knows nothing of d.changes.
func (d tinyDecoder) gguf(t testing.TB, matrices quant.Format) modeltest.GGUF {
	kinds := slices.Repeat([]int32{1}, tinyVocabulary)
	kinds[imStart], kinds[imEnd] = 3, 3
	g := modeltest.GGUF{Settings: object{
		"general.architecture": d.kind, "tokenizer.chat_template": chatML,
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-2", "tokenizer.ggml.merges": []string{"a b", "c d"},
		"tokenizer.ggml.tokens": tinyTokens(), "tokenizer.ggml.token_type": kinds,
	}}
	for key, value := range (object{
		"block_count": uint32(2), "context_length": uint32(700),
		"embedding_length": uint32(d.width), "feed_forward_length": uint32(d.inner),
		"attention.head_count": uint32(4), "attention.head_count_kv": uint32(2), "attention.key_length": uint32(d.headDim),
		"attention.layer_norm_rms_epsilon": float32(1e-5), "rope.freq_base": float32(1000),
	}) {
		g.Settings[d.kind+"."+key] = value
	}
	for _, tensor := range d.tensors() {
		values, format := floatsIn(t, tensor), quant.F32
		if d.kind == "llama" && (strings.Contains(tensor.Name, "q_proj") || strings.Contains(tensor.Name, "k_proj")) {
			cols, dim := len(values)/int(tensor.Shape[0]), int(d.headDim)
			rows := slices.Collect(slices.Chunk(slices.Clone(values), cols))
			for i := range rows {
				copy(values[i*cols:], rows[i/dim*dim+i%2*dim/2+i%dim/2])
			}
		}
		if len(tensor.Shape) == 2 {
			format = matrices
		}
		g.Tensors = append(g.Tensors, storedAs(t, format, strings.NewReplacer(commonGGUFNames...).Replace(tensor.Name), values, tensor.Shape...))
	}
	return g
}

// asFile has a GGUF file under the name "tiny".
func asFile(g modeltest.GGUF) fstest.MapFS { return fstest.MapFS{"tiny": {Data: g.Bytes()}} }

func openTiny(t testing.TB, files fstest.MapFS, o Options) *Generator {
	t.Helper()
	o.FS = files
	g, err := OpenGenerator(t.Context(), "tiny", o)
	modeltest.Must(t, err)
	t.Cleanup(func() { modeltest.Must(t, g.Close()) })
	return g
}

func someIDs(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = (i*i + 5*i) % 37
	}
	return ids
}

// collect returns what a request yields, up to any error.
func collect(t testing.TB, g *Generator, r Request) (tokens []Token, err error) {
	for token, err := range g.Generate(t.Context(), r) {
		if err != nil {
			return tokens, err
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

func tokensFor(t testing.TB, g *Generator, r Request) []Token {
	t.Helper()
	tokens, err := collect(t, g, r)
	modeltest.Must(t, err)
	return tokens
}

func textOf(tokens []Token) (text string) {
	for _, token := range tokens {
		text += token.Text
	}
	return text
}

func logitsAfter(t testing.TB, g *Generator, ids []int) (logits []float32) {
	t.Helper()
	tokensFor(t, g, Request{PromptIDs: ids, MaxTokens: 1, Logits: func(_ []int, l []float32) { logits = slices.Clone(l) }})
	return logits
}

// tinyLogits are those that the tests record: after 19 tokens, with no rounding in the cache.
func tinyLogits(t testing.TB, files fstest.MapFS) []float32 {
	t.Helper()
	return logitsAfter(t, openTiny(t, files, Options{Cache: "f32"}), someIDs(19))
}

// forcing returns a request whose reply is those tokens, over and over.
func forcing(ids ...int) Request {
	return Request{Prompt: "go", MaxTokens: 20, Logits: func(generated []int, logits []float32) {
		for i := range logits {
			logits[i] = float32(math.Inf(-1))
		}
		logits[ids[len(generated)%len(ids)]] = 0
	}}
}

func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("want the error %q, got %v", want, err)
	}
}

// wantRefusal checks that the model doesn't open.
func wantRefusal(t testing.TB, files fstest.MapFS, o Options, want string) {
	t.Helper()
	o.FS = files
	g, err := OpenGenerator(t.Context(), "tiny", o)
	if err == nil {
		g.Close()
	}
	wantError(t, err, want)
}
