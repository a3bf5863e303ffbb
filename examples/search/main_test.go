package main

import (
	"context"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
)

const tinyConfig = `{"model_type": "bert", "hidden_size": 36, "intermediate_size": 50, "num_hidden_layers": 2,
	"num_attention_heads": 3, "vocab_size": 6, "max_position_embeddings": 40, "hidden_act": "gelu"}`

const tinyTokenizer = `{"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
	"model": {"type": "WordPiece", "unk_token": "?", "max_input_chars_per_word": 9,
		"vocab": {"?": 0, "red": 1, "green": 2, "blue": 3, "sky": 4, "grass": 5}}}`

// tinyFolder writes a tiny BERT, with one file added or replaced.
func tinyFolder(t *testing.T, file, content string) string {
	files := map[string]string{"config.json": tinyConfig, "tokenizer.json": tinyTokenizer}
	if file != "" {
		files[file] = content
	}
	return modeltest.Folder(t, files, tinyTensors())
}

func tinyTensors() (tensors []safetensors.Tensor) {
	add := func(name string, shape ...int64) {
		tensors = append(tensors, modeltest.Random(name+".weight", safetensors.F32, shape...))
		if !strings.HasSuffix(name, "_embeddings") {
			tensors = append(tensors, modeltest.Random(name+".bias", safetensors.F32, shape[0]))
		}
	}
	add("embeddings.word_embeddings", 6, 36)
	add("embeddings.position_embeddings", 40, 36)
	add("embeddings.token_type_embeddings", 2, 36)
	add("embeddings.LayerNorm", 36)
	for _, at := range []string{"encoder.layer.0.", "encoder.layer.1."} {
		for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			add(at+"attention."+name, 36, 36)
		}
		add(at+"attention.output.LayerNorm", 36)
		add(at+"intermediate.dense", 50, 36)
		add(at+"output.dense", 36, 50)
		add(at+"output.LayerNorm", 36)
	}
	return tensors
}

func embed(t *testing.T, folder string, threads int, texts ...string) vectors {
	t.Helper()
	files, err := hub.Open(folder, io.Discard)
	modeltest.Must(t, err)
	m, err := loadModel(t.Context(), files)
	modeltest.Must(t, err)
	pool := nn.NewPool(threads)
	defer pool.Close()
	v, err := newEmbedder(m, pool).embed(t.Context(), texts, func(int) {})
	modeltest.Must(t, err)
	return v
}

func TestTinyEmbeddingsMatchTransformers(t *testing.T) {
	for pooling, want := range map[string][]float32{ // BertModel in float32
		`{"pooling_mode_mean_tokens": true}`:                                  {0.29454, 0.07670, 0.18869, -0.16553, 0.00856, 0.05636},
		`{"pooling_mode": "cls", "pooling_mode_mean_tokens": true}`:           {0.29552, 0.01191, 0.39084, -0.08536, 0.00109, 0.15745},
		`{"pooling_mode": ["max"]}`:                                           {0.35093, 0.09223, 0.34493, -0.05297, 0.07527, 0.15719},
		`{"pooling_mode": "lasttoken"}`:                                       {0.12357, 0.01914, 0.13989, -0.22332, -0.04646, 0.08812},
		`{"pooling_mode_mean_tokens": false, "pooling_mode_cls_token": true}`: {0.29552, 0.01191, 0.39084, -0.08536, 0.00109, 0.15745},
	} {
		vectors := embed(t, tinyFolder(t, "1_Pooling/config.json", pooling), 1, "blue sky green grass red")
		got := make([]float32, len(want))
		hilo.Convert(got, vectors.Data[:len(want)])
		modeltest.Near(t, got, want, 3e-4)
	}
}

func TestBatchesAndThreadsChangeNoBit(t *testing.T) {
	folder := tinyFolder(t, "", "")
	texts := []string{"blue sky", strings.Repeat("green grass ", 19), "red"}
	const copies = 11 // more than one batch
	together := embed(t, folder, 2, slices.Repeat(texts, copies)...)
	for i, text := range texts {
		alone := embed(t, folder, 1, text)
		for c := range copies {
			if !slices.Equal(together.Row(c*len(texts)+i), alone.Data) {
				t.Errorf("copy %d of %q differs", c, text)
			}
		}
	}
}

func TestLongTextIsCutWithAWarning(t *testing.T) {
	folder := tinyFolder(t, "sentence_bert_config.json", `{"max_seq_length": 2}`)
	var stdout, stderr strings.Builder
	modeltest.Must(t, run(t.Context(), []string{"-model", folder, textFile(t, "blue sky red"), "blue sky"}, &stdout, &stderr))
	if !strings.HasPrefix(stdout.String(), " 1.000") || !strings.Contains(stderr.String(), "first 2 tokens of a text, which cuts 1 short") {
		t.Errorf("printed %q and %q", &stdout, &stderr)
	}
}

func TestSearchRanksAndSaves(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "vectors")
	got := modeltest.Output(t, run, textFile(t, "green grass\n\nblue sky\nred"), "blue sky", "-model", tinyFolder(t, "", ""), "-save", saved)
	if !strings.HasPrefix(got, " 1.000  3: blue sky\n") || strings.Count(got, "\n") != 3 {
		t.Errorf("got\n%s", got)
	}
	file, err := safetensors.Open(saved)
	modeltest.Must(t, err)
	defer file.Close()
	if v := file.Tensors[0]; v.DType != safetensors.F16 || !slices.Equal(v.Shape, []int64{3, 36}) {
		t.Errorf("saved %s %v", v.DType, v.Shape)
	}
}

func TestEveryIndexFindsTheSameLines(t *testing.T) {
	words, random := strings.Fields("red green blue sky grass"), rand.New(rand.NewPCG(1, 2))
	lines := make([]string, linesAtOnce+100)
	for i := range lines {
		for range 2 + random.IntN(6) {
			lines[i] += " " + words[random.IntN(len(words))]
		}
	}
	folder, query := tinyFolder(t, "", ""), lines[linesAtOnce+50]
	for _, lines := range [][]string{lines, lines[:1], slices.Repeat(lines[:1], 300)} {
		file := textFile(t, strings.Join(lines, "\n"))
		want := modeltest.Output(t, run, file, query, "-model", folder, "-n", "3")
		for form, width := range map[string]int64{"int8": 36, "bits": 8} {
			saved := filepath.Join(t.TempDir(), "vectors")
			if got := modeltest.Output(t, run, file, query, "-model", folder, "-n", "3", "-index", form, "-save", saved); got != want {
				t.Errorf("%s finds\n%sbut f16\n%s", form, got, want)
			}
			f, err := safetensors.Open(saved)
			modeltest.Must(t, err)
			if v := f.Tensors[1]; v.DType.Bits() != 8 || !slices.Equal(v.Shape, []int64{int64(len(lines)), width}) {
				t.Errorf("%s saved %s %v", form, v.DType, v.Shape)
			}
			f.Close()
		}
	}
	modeltest.Fails(t.Context(), t, "f16, int8 or bits", run, "-index", "pq", "lines", "red")
}

func TestErrorsNameTheCause(t *testing.T) {
	text := textFile(t, "red")
	for _, c := range []struct{ old, new, want string }{
		{`"bert"`, `"mpnet"`, `unsupported architecture "mpnet"`},
		{`"gelu"`, `"relu"`, `hidden_act, of "relu"`},
		{`"num_attention_heads": 3`, `"num_attention_heads": 5`, "missing or impossible"},
		{`"hidden_act"`, `"is_decoder": true, "hidden_act"`, "is_decoder"},
		{`"num_hidden_layers": 2`, `"num_hidden_layers": 1`, `unsupported tensor "encoder.layer.1.`},
		{`50`, `51`, "config.json implies [51 36]"},
	} {
		folder := tinyFolder(t, "config.json", strings.Replace(tinyConfig, c.old, c.new, 1))
		modeltest.Fails(t.Context(), t, c.want, run, "-model", folder, text, "red")
	}
	folder := tinyFolder(t, "", "")
	modeltest.Fails(t.Context(), t, "lines.txt.absent", run, "-model", folder, text+".absent", "red")
	modeltest.Fails(t.Context(), t, "the query is empty", run, "-model", folder, text, " ")
	modeltest.Fails(t.Context(), t, "same file", run, "-model", folder, text, "red", "-save", text)
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	modeltest.Fails(interrupted, t, "canceled", run, "-model", folder, text, "red")
}

func TestRealModelMatchesByMeaning(t *testing.T) {
	modeltest.RequireRealModels(t)
	file := textFile(t, "The cat sleeps all day.\nRent is due on the first.\nGo compiles quickly.\n")
	if got := modeltest.Output(t, run, "-n", "1", file, "when do I pay my landlord?"); !strings.Contains(got, "2: Rent") {
		t.Errorf("got %q", got)
	}
}
