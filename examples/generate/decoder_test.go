package main

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
)

// These hold on every tier and architecture. They change only if a kernel's order of summing or
// an elementary function changes; check the new logits with peers/models/check_models.py first.
const (
	tinyChecksum    = "8b27f80fd942dfd1"
	tinyChecksumF32 = "18f28bed259de803"
	realChecksum    = "68508ded4d73fd59"
)

// The sizes are no multiples of a vector's width, so every kernel runs its tail.
const tinyConfig = `{"model_type": "llama", "hidden_size": 76, "intermediate_size": 107, "num_hidden_layers": 2,
	"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 20, "vocab_size": 37, "max_position_embeddings": 300,
	"rms_norm_eps": 1e-5, "rope_theta": 1000, "rope_scaling": null, "tie_word_embeddings": true, "eos_token_id": null}`

type sizes struct{ width, inner, queries, keys int64 }

var tinySizes = sizes{width: 76, inner: 107, queries: 80, keys: 40}

func tinyTensors(dtype safetensors.DType) []safetensors.Tensor { return tensorsOf(tinySizes, dtype) }

func tensorsOf(s sizes, dtype safetensors.DType) []safetensors.Tensor {
	var tensors []safetensors.Tensor
	add := func(name string, shape ...int64) {
		tensors = append(tensors, modeltest.Random("model."+name+".weight", dtype, shape...))
	}
	add("embed_tokens", 37, s.width)
	add("norm", s.width)
	for _, at := range []string{"layers.0.", "layers.1."} {
		add(at+"input_layernorm", s.width)
		add(at+"self_attn.q_proj", s.queries, s.width)
		add(at+"self_attn.k_proj", s.keys, s.width)
		add(at+"self_attn.v_proj", s.keys, s.width)
		add(at+"self_attn.o_proj", s.width, s.queries)
		add(at+"post_attention_layernorm", s.width)
		add(at+"mlp.gate_proj", s.inner, s.width)
		add(at+"mlp.up_proj", s.inner, s.width)
		add(at+"mlp.down_proj", s.width, s.inner)
	}
	return tensors
}

func load(t *testing.T, name string) *model { return loadAs(t, name, "") }

func loadAs(t *testing.T, name, weights string) *model {
	t.Helper()
	from, err := openSource(name, weights, io.Discard)
	modeltest.Must(t, err)
	defer from.Close()
	c, err := from.config(t.Context())
	modeltest.Must(t, err)
	m, err := from.model(t.Context(), c)
	modeltest.Must(t, err)
	return m
}

func loadTiny(t *testing.T, dtype safetensors.DType) *model {
	return load(t, modeltest.Folder(t, map[string]string{"config.json": tinyConfig}, tinyTensors(dtype)))
}

func someTokens(n int) []int {
	tokens := make([]int, n)
	for i := range tokens {
		tokens[i] = (i*i + 5*i) % 37
	}
	return tokens
}

// checksum digests the logits after a prompt, fed in batches of step, and after three greedy tokens.
func checksum(m *model, pool *nn.Pool, cache string, prompt []int, step int) string {
	d := decoders[cache](m, pool, len(prompt)+3)
	var logits []float32
	for batch := range slices.Chunk(prompt, step) {
		logits = d.feed(batch)
	}
	all := slices.Clone(logits)
	for range 3 {
		logits = d.feed([]int{hilo.ArgFMax(logits)})
		all = append(all, logits...)
	}
	data := make([]byte, 4*len(all))
	hilo.Encode[float32](data, all, binary.LittleEndian)
	return fmt.Sprintf("%x", sha256.Sum256(data))[:16]
}

func testChecksum(t *testing.T, m *model, cache string, prompt []int, want string) {
	pair := nn.NewPool(2)
	defer pair.Close()
	for i, pool := range []*nn.Pool{nil, pair} {
		for _, step := range []int{len(prompt), 1} {
			if got := checksum(m, pool, cache, prompt, step); got != want {
				t.Errorf("%v tier, %d threads, %d tokens at a time: checksum %s, want %s", hilo.ActiveTier(), i+1, step, got, want)
			}
		}
	}
}

func TestTinyChecksum(t *testing.T) {
	m := loadTiny(t, safetensors.BF16)
	t.Run("f32", func(t *testing.T) { testChecksum(t, m, "f32", someTokens(70), tinyChecksumF32) })
	t.Run("f16", func(t *testing.T) {
		if os.Getenv("HILO_TEST_FAULTY_F16C") != "" {
			t.Skip("the emulator rounds to Float16 wrongly")
		}
		testChecksum(t, m, "f16", someTokens(70), tinyChecksum)
	})
}

func TestRealChecksum(t *testing.T) {
	modeltest.RequireRealModels(t)
	testChecksum(t, load(t, defaultModel), "f16", someTokens(9), realChecksum)
}

func TestWeightFormatAndBatchSizeChangeNoBit(t *testing.T) {
	prompt := someTokens(19)
	for cache := range decoders {
		want := checksum(loadTiny(t, safetensors.BF16), nil, cache, prompt, len(prompt))
		for _, dtype := range []safetensors.DType{safetensors.F16, safetensors.F32} {
			if got := checksum(loadTiny(t, dtype), nil, cache, prompt, 7); got != want {
				t.Errorf("%s weights, %s cache: checksum %s, want %s", dtype, cache, got, want)
			}
		}
	}
}

// A checksum shows that the tiers agree; this shows that they are right.
func TestTinyLogitsMatchTransformers(t *testing.T) {
	want := []float32{1.39473, -1.44607, -0.88302, 1.55708, -0.90729, 2.23644} // LlamaForCausalLM in float32
	got := newDecoder[float32](loadTiny(t, safetensors.BF16), nil, 19).feed(someTokens(19))
	modeltest.Near(t, got[:len(want)], want, 1e-4)
}

func TestDecodingAllocatesNothing(t *testing.T) {
	pair := nn.NewPool(2)
	defer pair.Close()
	for _, pool := range []*nn.Pool{nil, pair} {
		d, s, token := newDecoder[hilo.Float16](loadTiny(t, safetensors.BF16), pool, 32), newSampler(5, 0.9, 1, 1), []int{1}
		if n := testing.AllocsPerRun(20, func() { token[0], _ = s.next(d.feed(token)) }); n != 0 {
			t.Errorf("pool %t: %v allocations for each token", pool != nil, n)
		}
	}
}
