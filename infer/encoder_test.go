package infer_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/nn"
)

func TestEncodersMatchSentenceTransformers(t *testing.T) {
	var recorded struct {
		Query string
		Texts []string
		Cases []struct {
			Model, Name   string
			Files         map[string]json.RawMessage
			Documents     [][]float32
			Query, Scores []float32
		}
	}
	data, err := os.ReadFile(encoderData + "recorded.json")
	modeltest.Must(t, err)
	modeltest.Must(t, json.Unmarshal(data, &recorded))
	const tolerance = 2e-5
	for _, c := range recorded.Cases {
		t.Run(c.Model+"/"+c.Name, func(t *testing.T) {
			files := tinyReranker(t, c.Model)
			for name, content := range c.Files {
				files.with(name, string(content))
			}
			if c.Scores != nil {
				r, got := files.reranker(t, infer.Options{Truncate: true}), []float32{}
				for _, query := range []string{recorded.Query, recorded.Texts[len(recorded.Texts)-1]} {
					scores, err := r.Score(t.Context(), query, recorded.Texts)
					modeltest.Must(t, err)
					got = append(got, scores...)
				}
				modeltest.Near(t, got, c.Scores, tolerance)
				return
			}
			e := files.embedder(t, infer.Options{Truncate: true})
			for i, vector := range embedAll(t, e, recorded.Texts...) {
				modeltest.Near(t, vector, c.Documents[i], tolerance)
			}
			query, err := e.EmbedQuery(t.Context(), recorded.Query)
			modeltest.Must(t, err)
			modeltest.Near(t, query, c.Query, tolerance)
			if e.Dimensions() != len(query) {
				t.Errorf("Dimensions is %d, but a vector has %d", e.Dimensions(), len(query))
			}
		})
	}
}

// The checksums hold on every tier and extension.
func TestEncoderTinyChecksum(t *testing.T) {
	texts := encoderTexts(5, 70)
	for weights, want := range map[string]uint32{"": 0xd8712b66, "q8_0": 0x211c0017, "q4_0": 0xec0b1c27} {
		sum := crc32.NewIEEE()
		for _, kind := range encoderKinds {
			o := infer.Options{Weights: weights}
			scores, err := tinyReranker(t, kind).reranker(t, o).Score(t.Context(), "blue sky", texts)
			modeltest.Must(t, err)
			vectors := embedAll(t, tinyEmbedder(t, kind).embedder(t, o), texts...)
			modeltest.Must(t, binary.Write(sum, binary.LittleEndian, append(slices.Concat(vectors...), scores...)))
		}
		if got := sum.Sum32(); got != want {
			t.Errorf("Weights %q: the checksum is %#x, want %#x", weights, got, want)
		}
	}
}

func TestEncoderBatchesAndPoolsChangeNoBit(t *testing.T) {
	texts := append(encoderTexts(600, 6), encoderTexts(20, 140)...) // several windows and waves
	for _, kind := range []string{"bert", "mpnet", "modernbert"} {
		for _, weights := range []string{"", "q8_0"} {
			var wantVectors [][]float32
			var wantScores []float32
			for _, workers := range []int{1, 2, 7} {
				o := infer.Options{Weights: weights, Pool: nn.NewPool(workers)}
				t.Cleanup(o.Pool.Close)
				e, r := tinyEmbedder(t, kind).embedder(t, o), tinyReranker(t, kind).reranker(t, o)
				for i := len(wantScores); i < len(texts); i++ {
					score, err := r.Score(t.Context(), "sky", texts[i:i+1])
					modeltest.Must(t, err)
					wantVectors, wantScores = append(wantVectors, embedAll(t, e, texts[i])...), append(wantScores, score...)
				}
				scores, err := r.Score(t.Context(), "sky", texts)
				modeltest.Must(t, err)
				if !slices.Equal(scores, wantScores) || !slices.EqualFunc(embedAll(t, e, texts...), wantVectors, slices.Equal) {
					t.Errorf("%s, Weights %q, %d workers: a result differs from the text's alone", kind, weights, workers)
				}
			}
		}
	}
}

func TestQuantizedEncodersStayClose(t *testing.T) {
	const text = "the grass is green, the sky is blue"
	for _, kind := range encoderKinds {
		want := embedAll(t, tinyEmbedder(t, kind).embedder(t, infer.Options{}), text)[0]
		for weights, least := range map[string]float32{"q8_0": 0.999, "q4_0": 0.97} {
			o := infer.Options{Weights: weights, Warn: func(warning string) { t.Error(warning) }}
			got := embedAll(t, tinyEmbedder(t, kind).embedder(t, o), text)[0]
			if cosine := nn.Cosine(got, want); cosine < least || slices.Equal(got, want) {
				t.Errorf("%s as %s: the cosine is %v", kind, weights, cosine)
			}
		}
	}
}

func TestEncoderTextOfJustTheLimit(t *testing.T) {
	for _, kind := range encoderKinds {
		// Without model_max_length, the positions set the limit.
		const unlimited = `{"model_max_length": 1000000000000000019884624838656}`
		e := tinyEmbedder(t, kind).setting(t, "tokenizer_config.json", unlimited).embedder(t, infer.Options{})
		want := map[bool]int{true: 160, false: 158}[kind == "bert" || kind == "modernbert"]
		if e.MaxTokens() != want {
			t.Fatalf("%s reads %d tokens, want %d", kind, e.MaxTokens(), want)
		}
		full := strings.Repeat(" sky", want-2)
		vectors, err := e.EmbedDocuments(t.Context(), []string{"red", full + " sky"})
		if !errors.Is(err, infer.ErrTooLong) || !strings.Contains(err.Error(), "text 1,") || vectors != nil {
			t.Errorf("%s: one token too many gives %v", kind, err)
		}
		embedAll(t, e, full)
	}

	r := tinyReranker(t, "bert").reranker(t, infer.Options{})
	full := strings.Repeat(" sky", r.MaxTokens()-4)
	if _, err := r.Score(t.Context(), "red red", []string{"", full}); !errors.Is(err, infer.ErrTooLong) {
		t.Errorf("one token too many gives %v", err)
	}
	_, err := r.Score(t.Context(), "red", []string{"", full})
	modeltest.Must(t, err)
}

func TestEncoderNamesTheFirstLongTextOfMany(t *testing.T) {
	texts := encoderTexts(5000, 3)
	texts[4000] = strings.Repeat("sky ", 200)
	texts[4999] = texts[4000]
	_, err := tinyEmbedder(t, "bert").embedder(t, infer.Options{}).EmbedDocuments(t.Context(), texts)
	if !errors.Is(err, infer.ErrTooLong) || !strings.Contains(err.Error(), "text 4000,") {
		t.Errorf("got %v", err)
	}
}

func TestEncoderReadsOnlyTheEndsOfAHugeText(t *testing.T) {
	start, end := "red"+strings.Repeat(" a,", 200), strings.Repeat(" b,", 200)+" sky"
	huge := start + strings.Repeat("a,", 8<<20) + end
	for side, short := range map[string]string{"right": start, "left": end} {
		files := tinyEmbedder(t, "bert").setting(t, "tokenizer_config.json", `{"truncation_side": "`+side+`"}`)
		e := files.embedder(t, infer.Options{Truncate: true})
		want := embedAll(t, e, short)[0]
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := embedAll(t, e, huge)[0]
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 || !slices.Equal(got, want) {
			t.Errorf("cut on the %s: it allocated %d bytes, and the vector is the short text's: %v", side, used, slices.Equal(got, want))
		}
	}
	if _, err := tinyEmbedder(t, "bert").embedder(t, infer.Options{}).EmbedQuery(t.Context(), huge); !errors.Is(err, infer.ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestEncoderTakesOddTexts(t *testing.T) {
	texts := []string{"", " ", "\x00", "\xff\xfe red", strings.Repeat("\x80", 50),
		strings.Repeat("<pad>", 400), strings.Repeat(" ", 1<<18) + "red"}
	for _, kind := range encoderKinds {
		e := tinyEmbedder(t, kind).embedder(t, infer.Options{Truncate: true})
		for i, vector := range embedAll(t, e, texts...) {
			if norm := float64(nn.Norm(vector)); norm == 0 || math.IsNaN(norm) {
				t.Errorf("%s: text %d has a vector of length %v", kind, i, norm)
			}
		}
		if vectors := embedAll(t, e); len(vectors) != 0 {
			t.Errorf("no texts give %v", vectors)
		}
	}
}

func TestEncoderTextOfNoTokensIsZeros(t *testing.T) {
	for _, mode := range []string{"mean", "cls", "max"} {
		files := tinyEmbedder(t, "bert").without("tokenizer_config.json").setting(t, "tokenizer.json", `{"post_processor": null}`)
		e := files.setting(t, "pool/config.json", `{"pooling_mode": "`+mode+`"}`).embedder(t, infer.Options{})
		vectors := append(embedAll(t, e, "", "red", ""), embedAll(t, e, "")...)
		for i, vector := range vectors {
			if (nn.Norm(vector) == 0) != (i != 1) {
				t.Errorf("%s: vector %d is %v", mode, i, vector)
			}
		}
	}
}

func TestEmbedderSimilarity(t *testing.T) {
	const normalized = encoderModules + `, {"type": "sentence_transformers.models.Normalize", "path": "unit"}]`
	for _, c := range []struct{ modules, settings, want string }{
		{encoderModules + "]", `{}`, "cosine"},
		{encoderModules + "]", `{"similarity_fn_name": "dot"}`, "dot"},
		{normalized, `{"similarity_fn_name": "dot"}`, "cosine"},
		{normalized, `{"similarity_fn_name": "dot", "truncate_dim": 4}`, "dot"},
		{normalized, `{"similarity_fn_name": "manhattan"}`, "manhattan"},
	} {
		files := tinyEmbedder(t, "bert").with("modules.json", c.modules).with("config_sentence_transformers.json", c.settings)
		if got := files.embedder(t, infer.Options{}).Similarity(); got != c.want {
			t.Errorf("%s gives %q, want %q", c.settings, got, c.want)
		}
	}
}
