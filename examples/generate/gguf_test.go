package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// It holds on every tier, extension and architecture.
const tinyChecksumQuantized = "44ed73be7d93cbd0"

// The rows of this model are whole blocks of every format.
var blockSizes = sizes{width: 256, inner: 256, queries: 256, keys: 128}

func blockFolder(t *testing.T, tensors []safetensors.Tensor) string {
	files := tinyFiles("", "")
	files["config.json"] = strings.NewReplacer("76", "256", "107", "256", `"head_dim": 20`, `"head_dim": 64`).Replace(tinyConfig)
	return modeltest.Folder(t, files, tensors)
}

func floatsOf(t *testing.T, tensor safetensors.Tensor) []float32 {
	data, values := make([]byte, tensor.Size()), make([]float32, tensor.Len())
	_, err := tensor.Data.ReadAt(data, 0)
	modeltest.Must(t, err)
	safetensors.Decode(values, data, tensor.DType)
	return values
}

// tinyGGUF is the model of those sizes as llama.cpp would convert it, with each matrix in the format that pick gives.
func tinyGGUF(t *testing.T, s sizes, pick func(name string) quant.Format) modeltest.GGUF {
	tokens := strings.Split(tinyAlphabet, "")
	g := modeltest.GGUF{Settings: map[string]any{
		"general.architecture": "llama", "llama.block_count": uint32(2), "llama.context_length": uint32(300),
		"llama.embedding_length": uint32(s.width), "llama.feed_forward_length": uint32(s.inner),
		"llama.attention.head_count": uint32(4), "llama.attention.head_count_kv": uint32(2), "llama.attention.key_length": uint32(s.queries / 4),
		"llama.attention.layer_norm_rms_epsilon": float32(1e-5), "llama.rope.freq_base": float32(1000),
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-2", "tokenizer.ggml.merges": []string{},
		"tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": slices.Repeat([]int32{1}, len(tokens)),
	}}
	for _, tensor := range tensorsOf(s, safetensors.F32) {
		stored := modeltest.GGUFTensor{Name: ggufNames.Replace(tensor.Name), Shape: tensor.Shape}
		values := floatsOf(t, tensor)
		if strings.Contains(stored.Name, "attn_q") || strings.Contains(stored.Name, "attn_k") {
			rows, dim := slices.Collect(slices.Chunk(slices.Clone(values), int(s.width))), int(s.queries/4)
			for i := range rows {
				copy(values[i*int(s.width):], rows[i/dim*dim+i%2*dim/2+i%dim/2])
			}
		}
		if len(tensor.Shape) == 2 {
			stored.Format = pick(stored.Name)
		}
		elements, size := stored.Format.Block()
		switch stored.Data = make([]byte, len(values)/elements*size); stored.Format {
		case quant.F32:
			hilo.Encode[float32](stored.Data, values, binary.LittleEndian)
		case quant.BF16:
			hilo.Encode[hilo.BFloat16](stored.Data, values, binary.LittleEndian)
		case quant.F16:
			hilo.Encode[hilo.Float16](stored.Data, values, binary.LittleEndian)
		default:
			modeltest.Must(t, quant.Quantize(stored.Data, values, stored.Format))
		}
		g.Tensors = append(g.Tensors, stored)
	}
	return g
}

func all(f quant.Format) func(string) quant.Format { return func(string) quant.Format { return f } }

func save(t *testing.T, g modeltest.GGUF) string { return modeltest.File(t, "tiny.gguf", g.Bytes()) }

func TestTinyChecksumQuantized(t *testing.T) {
	g, random, formats := tinyGGUF(t, blockSizes, all(quant.F32)), kt.Random(), kt.BlockFormats[quant.Format]()
	for i, tensor := range g.Tensors {
		if len(tensor.Shape) == 2 {
			f := formats[0]
			formats = append(formats[1:], f)
			g.Tensors[i].Format, g.Tensors[i].Data = f, kt.Blocks(random, f, int(tensor.Shape[0]*tensor.Shape[1]))
		}
	}
	testChecksum(t, load(t, save(t, g)), "f32", someTokens(13), tinyChecksumQuantized)
}

func logitsOf(m *model) []float32 { return newDecoder[float32](m, nil, 19).feed(someTokens(19)) }

func TestGGUFOfFloatsIsTheSameModel(t *testing.T) {
	want := logitsOf(loadTiny(t, safetensors.BF16))
	for _, f := range []quant.Format{quant.F32, quant.F16, quant.BF16} {
		path := save(t, tinyGGUF(t, tinySizes, all(f)))
		modeltest.Near(t, logitsOf(load(t, path)), want, 1e-5)
		if got, want := sample(t, path, "hello"), sample(t, tinyFolder(t, "", ""), "hello"); got != want {
			t.Errorf("%v: got %q, want %q", f, got, want)
		}
	}
}

func TestQuantizingAsItLoads(t *testing.T) {
	folder := blockFolder(t, tensorsOf(blockSizes, safetensors.BF16))
	exact := logitsOf(load(t, folder))
	distance := func(logits []float32) float32 {
		return float32(math.Sqrt(float64(nn.SquaredDistance(logits, exact)))) / nn.Norm(exact)
	}
	for name, f := range weightFormats {
		got := logitsOf(loadAs(t, folder, name))
		stored := logitsOf(load(t, save(t, tinyGGUF(t, blockSizes, func(name string) quant.Format {
			return map[bool]quant.Format{true: quant.Q8_0, false: f}[name == "token_embd.weight"]
		}))))
		// The file pairs other elements in RoPE, so a few activations round the other way.
		if d, e := distance(got), distance(stored); d == 0 || d > map[string]float32{"q8_0": 0.2, "q4_0": 0.8}[name] || max(d/e, e/d) > 1.5 {
			t.Errorf("-weights %s: the logits are off by %v, and a file's by %v", name, d, e)
		}
	}

	var warnings strings.Builder
	modeltest.Must(t, run(t.Context(), []string{"-model", tinyFolder(t, "", ""), "-weights", "Q4_0", "-n", "1", "hello"}, io.Discard, &warnings))
	if !strings.Contains(warnings.String(), "15 matrices are not quantized") {
		t.Errorf("rows of 76 gave %q", &warnings)
	}
	tensors := tensorsOf(blockSizes, safetensors.BF16)
	values := floatsOf(t, tensors[3])
	values[300] = float32(math.Inf(1))
	tensors[3] = safetensors.NewTensor(tensors[3].Name, safetensors.BF16, values, tensors[3].Shape...)
	modeltest.Fails(t.Context(), t, `q_proj.weight", counting from element 0: quant.Quantize: src[300]`, run, "-model", blockFolder(t, tensors), "-weights", "q8_0", "a")
	modeltest.Fails(t.Context(), t, "-weights must be", run, "-model", folder, "-weights", "q4_k", "a")
}

func TestAStackOfFloatsAndBlocks(t *testing.T) {
	mixed := tinyGGUF(t, blockSizes, func(name string) quant.Format {
		return map[bool]quant.Format{true: quant.Q8_0, false: quant.BF16}[strings.Contains(name, "attn_k")]
	})
	got := logitsOf(load(t, save(t, mixed)))
	for i, tensor := range mixed.Tensors {
		if tensor.Format == quant.Q8_0 {
			values := make([]float32, tensor.Shape[0]*tensor.Shape[1])
			quant.Dequantize(values, tensor.Data, tensor.Format)
			mixed.Tensors[i].Format, mixed.Tensors[i].Data = quant.F32, make([]byte, 4*len(values))
			hilo.Encode[float32](mixed.Tensors[i].Data, values, binary.LittleEndian)
		}
	}
	modeltest.Near(t, got, logitsOf(load(t, save(t, mixed))), 0)
}

// traced returns the ids of the prompt, and the trace.
func traced(t *testing.T, args ...string) (string, *safetensors.File) {
	path := filepath.Join(t.TempDir(), "trace")
	modeltest.Output(t, run, append(args, "-n", "1", "-trace", path)...)
	trace, err := safetensors.Open(path)
	modeltest.Must(t, err)
	t.Cleanup(func() { trace.Close() })
	return trace.Metadata["prompt"], trace
}

func TestTracingThePrompt(t *testing.T) {
	folder := tinyFolder(t, "", "")
	_, short := traced(t, "-model", folder, "he")
	_, long := traced(t, "-model", folder, "hello", "-trace-prompt")
	i := slices.IndexFunc(long.Tensors, func(t safetensors.Tensor) bool { return t.Name == "prompt_logits" })
	if !slices.Equal(long.Tensors[i].Shape, []int64{5, 37}) || len(short.Tensors) != 1 {
		t.Fatalf("the traces have %v and %v", long.Tensors, short.Tensors)
	}
	modeltest.Near(t, floatsOf(t, long.Tensors[i])[37:2*37], floatsOf(t, short.Tensors[0]), 0)
}

func TestGGUFBringsItsOwnTokenizerAndSettings(t *testing.T) {
	g := tinyGGUF(t, tinySizes, all(quant.F32))
	text := sample(t, save(t, g), "hello")
	at := strings.IndexAny(text[3:], "abcdefghijklmnopqrstuvwxyz") + 3
	g.Settings["tokenizer.ggml.eot_token_id"] = uint32(text[at] - 'a')
	if got, want := sample(t, save(t, g), "hello"), text[:strings.IndexByte(text, text[at])]; got != want {
		t.Errorf("with an end token: got %q, want %q", got, want)
	}

	tokens, kinds := g.Settings["tokenizer.ggml.tokens"].([]string), g.Settings["tokenizer.ggml.token_type"].([]int32)
	copy(tokens[28:], []string{"ab", "01", " <x> ", "<|im_start|>", "<|im_end|>", "[PAD]"})
	copy(kinds[30:], []int32{4, 3, 3, 5})
	g.Settings["tokenizer.ggml.merges"] = []string{"a b", "0 1"}
	expect := func(prompt, want string) {
		t.Helper()
		if got, _ := traced(t, "-model", save(t, g), prompt); got != want {
			t.Errorf("%q has the ids %s, want %s", prompt, got, want)
		}
	}
	expect("cab01 <x> a", "[2,28,29,30,0]")
	g.Settings["tokenizer.ggml.pre"] = "smollm"
	g.Settings["tokenizer.ggml.add_bos_token"], g.Settings["tokenizer.ggml.bos_token_id"] = true, uint32(35)
	expect("ab01", "[35,28,26,27]")
	g.Settings["tokenizer.chat_template"] = "{{ bos_token + '<|im_start|>' + messages[0].content }}"
	expect("a", "[35,31,0]")

	head := g.Tensors[0]
	head.Name, head.Data = "output.weight", make([]byte, len(head.Data))
	g.Tensors = append(g.Tensors, head)
	modeltest.Near(t, logitsOf(load(t, save(t, g))), make([]float32, 37), 0)
}

func TestGGUFErrorsNameTheCause(t *testing.T) {
	fails := func(want, path string, args ...string) {
		t.Helper()
		modeltest.Fails(t.Context(), t, want, run, append(args, "-model", path, "hello")...)
	}
	for _, c := range []struct {
		key   string
		value any
		want  string
	}{
		{"general.architecture", "gemma3", `unsupported architecture "gemma3"`},
		{"general.architecture", nil, "general.architecture is missing"},
		{"llama.block_count", nil, "llama.block_count is missing"},
		{"llama.block_count", uint32(3), `no tensor "blk.2.`},
		{"llama.block_count", uint32(1), `unsupported tensor "blk.1.`},
		{"llama.embedding_length", "two", "llama.embedding_length is a text, but should be an integer"},
		{"llama.attention.head_count", []int32{4, 4}, "head_count is a list"},
		{"llama.attention.head_count_kv", uint32(3), "missing or impossible"},
		{"llama.feed_forward_length", uint32(1 << 20), "has the shape [107 76], but its settings imply"},
		{"llama.rope.freq_base", float32(math.NaN()), "missing or impossible"},
		{"llama.rope.scaling.type", "yarn", `RoPE scaling "yarn"`},
		{"llama.final_logit_softcapping", float32(4), "unsupported setting llama.final_logit_softcapping"},
		{"prism.hadamard.version", uint32(1), "unsupported setting prism.hadamard.version"},
		{"tokenizer.ggml.suppress_tokens", []int32{1}, "suppress_tokens"},
		{"llama.rope.dimension_count", uint32(10), "llama.rope.dimension_count of 10"},
		{"llama.expert_count", uint32(8), "llama.expert_count of 8"},
		{"llama.vocab_size", uint32(40), "it has 37 tokens"},
		{"split.count", uint32(2), "llama-gguf-split --merge"},
		{"tokenizer.ggml.model", "llama", `unsupported model "llama"`},
		{"tokenizer.ggml.pre", "tekken", `pre-tokenizer "tekken"`},
		{"tokenizer.ggml.tokens", []int32{1}, "lists Int32 values"},
		{"tokenizer.ggml.tokens", slices.Repeat([]string{"a"}, 37), `"a" has two ids`},
		{"tokenizer.ggml.merges", []string{"a b"}, "not in the vocabulary"},
		{"tokenizer.ggml.add_bos_token", true, "bos_token_id is missing"},
		{"tokenizer.ggml.add_space_prefix", true, "add_space_prefix"},
		{"tokenizer.chat_template", "{% if %}", "chat template failed"},
	} {
		g := tinyGGUF(t, tinySizes, all(quant.F32))
		if g.Settings[c.key] = c.value; c.value == nil {
			delete(g.Settings, c.key)
		}
		fails(c.want, save(t, g))
	}
	for want, change := range map[string]func(*modeltest.GGUFTensor){
		`"blk.0.attn_q.weight" has the format Q2_K, which hilo lacks`: func(t *modeltest.GGUFTensor) { t.Format, t.Shape = 10, []int64{1, 256} },
		"rows of 76, which are not whole Q4_0 blocks":                 func(t *modeltest.GGUFTensor) { t.Format = quant.Q4_0 },
		"overlaps the one before":                                     func(t *modeltest.GGUFTensor) { t.Shift = -32 },
		"doesn't start where the one before ends":                     func(t *modeltest.GGUFTensor) { t.Format = quant.F16 },
		`no tensor "blk.0.attn_q.weight"`:                             func(t *modeltest.GGUFTensor) { t.Name = "blk.0.attn_qkv.weight" },
		`two tensors are named "output_norm.weight"`:                  func(t *modeltest.GGUFTensor) { t.Name = "output_norm.weight" },
	} {
		g := tinyGGUF(t, tinySizes, all(quant.F32))
		change(&g.Tensors[3])
		fails(want, save(t, g))
	}

	g := tinyGGUF(t, tinySizes, all(quant.F32))
	whole := g.Bytes()
	for _, size := range []int{0, 3, 30, 500, 2000, len(whole) / 2, len(whole) - 1} {
		fails("truncated", modeltest.File(t, fmt.Sprint(size, ".gguf"), whole[:size]))
	}
	fails("not a GGUF file", modeltest.File(t, "page.gguf", []byte("<!DOCTYPE html><html></html>")))
	fails("llama-gguf-split --merge", modeltest.File(t, "tiny-00001-of-00002.gguf", whole))
	fails("absent.gguf", "absent.gguf")
	fails("keeps its own formats", save(t, g), "-weights", "q8_0")
	g.Tensors = append(g.Tensors, modeltest.GGUFTensor{Name: "rope_factors_long.weight", Shape: []int64{10}, Data: make([]byte, 40)})
	fails(`unsupported tensor "rope_factors_long.weight"`, save(t, g))
}

// Whatever one byte of the header becomes, there is a result or a message, and no panic.
func TestDamagedHeaders(t *testing.T) {
	g, random := tinyGGUF(t, tinySizes, all(quant.BF16)), kt.Random()
	whole, path, refused := g.Bytes(), filepath.Join(t.TempDir(), "damaged.gguf"), 0
	const headerSize, trials = 2200, 400
	for range trials {
		damaged := slices.Clone(whole)
		damaged[random.IntN(headerSize)] ^= 1 << random.IntN(8)
		modeltest.Write(t, path, string(damaged))
		if err := run(t.Context(), []string{"-model", path, "-n", "1", "-threads", "1", "hello"}, io.Discard, io.Discard); err != nil {
			refused++
		}
	}
	if refused < trials/2 {
		t.Errorf("only %d of %d damaged files were refused", refused, trials)
	}
}
