package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/quant"
)

// These hold on every tier, extension and architecture. They change only if a kernel's order of summing or
// an elementary function changes; check the new logits with peers/models/check_models.py first.
const (
	tinyChecksum          = "8b27f80fd942dfd1"
	tinyChecksumF32       = "18f28bed259de803"
	tinyChecksumQuantized = "f978262136b10224"
)

// The tiny models have a token for each of these characters. The last stands for a space.
const tinyAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789Ġ"

// The sizes are no multiples of a vector's width, so every kernel runs its tail.
const tinyConfig = `{"model_type": "llama", "hidden_size": 76, "intermediate_size": 107, "num_hidden_layers": 2,
	"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 20, "vocab_size": 37, "max_position_embeddings": 300,
	"rms_norm_eps": 1e-5, "rope_theta": 1000, "tie_word_embeddings": true}`

// eachTensor gives a tiny model's tensors by their names in transformers and in llama.cpp.
func eachTensor(width, inner, headDim int64, f func(name, inGGUF string, shape ...int64)) {
	f("model.embed_tokens.weight", "token_embd.weight", 37, width)
	f("model.norm.weight", "output_norm.weight", width)
	for i := range 2 {
		add := func(name, inGGUF string, shape ...int64) {
			f(fmt.Sprintf("model.layers.%d.%s.weight", i, name), fmt.Sprintf("blk.%d.%s.weight", i, inGGUF), shape...)
		}
		add("input_layernorm", "attn_norm", width)
		add("self_attn.q_proj", "attn_q", 4*headDim, width)
		add("self_attn.k_proj", "attn_k", 2*headDim, width)
		add("self_attn.v_proj", "attn_v", 2*headDim, width)
		add("self_attn.o_proj", "attn_output", width, 4*headDim)
		add("post_attention_layernorm", "ffn_norm", width)
		add("mlp.gate_proj", "ffn_gate", inner, width)
		add("mlp.up_proj", "ffn_up", inner, width)
		add("mlp.down_proj", "ffn_down", width, inner)
	}
}

// tinyFolder has the model of tinyConfig, and more files given as a name and a content in turn.
func tinyFolder(t *testing.T, more ...string) string {
	var vocabulary []string
	for id, r := range []rune(tinyAlphabet) {
		vocabulary = append(vocabulary, fmt.Sprintf(`"%c": %d`, r, id))
	}
	files := map[string]string{
		"config.json": tinyConfig,
		"tokenizer.json": `{"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "decoder": {"type": "ByteLevel"},
			"model": {"type": "BPE", "merges": [], "vocab": {` + strings.Join(vocabulary, ",") + `}}}`,
	}
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = pair[1]
	}
	var tensors []safetensors.Tensor
	eachTensor(76, 107, 20, func(name, _ string, shape ...int64) {
		tensors = append(tensors, modeltest.Random(name, safetensors.BF16, shape...))
	})
	return modeltest.Folder(t, files, tensors)
}

// tinyGGUF has random blocks, of every format in turn.
func tinyGGUF(t *testing.T) string {
	tokens := strings.Split(tinyAlphabet, "")
	g := modeltest.GGUF{Settings: map[string]any{
		"general.architecture": "llama", "llama.block_count": uint32(2), "llama.context_length": uint32(300),
		"llama.embedding_length": uint32(256), "llama.feed_forward_length": uint32(256),
		"llama.attention.head_count": uint32(4), "llama.attention.head_count_kv": uint32(2),
		"llama.attention.layer_norm_rms_epsilon": float32(1e-5), "llama.rope.freq_base": float32(1000),
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-2", "tokenizer.ggml.merges": []string{},
		"tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": slices.Repeat([]int32{1}, len(tokens)),
	}}
	random, formats := kt.Random(), kt.BlockFormats[quant.Format]()
	eachTensor(256, 256, 64, func(name, inGGUF string, shape ...int64) {
		tensor := modeltest.GGUFTensor{Name: inGGUF, Format: quant.F32, Shape: shape}
		if len(shape) == 1 {
			tensor.Data = bytesOf(t, modeltest.Random(name, safetensors.F32, shape...))
		} else {
			tensor.Format, formats = formats[0], append(formats[1:], formats[0])
			tensor.Data = kt.Blocks(random, tensor.Format, int(shape[0]*shape[1]))
		}
		g.Tensors = append(g.Tensors, tensor)
	})
	return modeltest.File(t, "tiny.gguf", g.Bytes())
}

func bytesOf(t *testing.T, tensor safetensors.Tensor) []byte {
	data, err := io.ReadAll(io.NewSectionReader(tensor.Data, 0, tensor.Size()))
	modeltest.Must(t, err)
	return data
}

// traced runs the program, and returns its trace's metadata and tensors.
func traced(t *testing.T, args ...string) (map[string]string, map[string][]byte) {
	path := filepath.Join(t.TempDir(), "trace")
	modeltest.Output(t, run, append(args, "-trace", path)...)
	file, err := safetensors.Open(path)
	modeltest.Must(t, err)
	defer file.Close()
	tensors := map[string][]byte{}
	for _, tensor := range file.Tensors {
		tensors[tensor.Name] = bytesOf(t, tensor)
	}
	return file.Metadata, tensors
}

// testChecksum digests the logits after a prompt of that many tokens, and after three greedy tokens.
func testChecksum(t *testing.T, model, cache string, tokens int, want string) {
	prompt, letters := make([]byte, tokens), strings.Replace(tinyAlphabet, "Ġ", " ", 1)
	for i := range prompt {
		prompt[i] = letters[(i*i+5*i)%37]
	}
	for _, threads := range []string{"1", "2"} {
		_, tensors := traced(t, "-model", model, "-cache", cache, "-threads", threads, "-n", "4", string(prompt))
		if got := fmt.Sprintf("%.8x", sha256.Sum256(tensors["logits"])); got != want {
			t.Errorf("%v tier, %s threads: checksum %s, want %s", hilo.ActiveTier(), threads, got, want)
		}
	}
}

func TestTinyChecksum(t *testing.T) {
	folder := tinyFolder(t)
	t.Run("f32", func(t *testing.T) { testChecksum(t, folder, "f32", 70, tinyChecksumF32) })
	t.Run("f16", func(t *testing.T) {
		if os.Getenv("HILO_TEST_FAULTY_F16C") != "" {
			t.Skip("the emulator rounds to Float16 wrongly")
		}
		testChecksum(t, folder, "f16", 70, tinyChecksum)
	})
}

func TestTinyChecksumQuantized(t *testing.T) {
	testChecksum(t, tinyGGUF(t), "f32", 13, tinyChecksumQuantized)
}
