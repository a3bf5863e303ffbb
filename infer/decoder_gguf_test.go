package infer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/quant"
)

// ggufWith is the tiny Llama with other settings. nil removes one.
func ggufWith(t *testing.T, changes object) modeltest.GGUF {
	g := tinyLlama.gguf(t, quant.F32)
	for key, value := range changes {
		if g.Settings[key] = value; value == nil {
			delete(g.Settings, key)
		}
	}
	return g
}

func TestGGUFScalesRoPEBothWays(t *testing.T) {
	want := tinyLogits(t, tinyLlama.with(object{"rope_scaling": object{"type": "linear", "factor": 4}}).folder(t))
	bySetting, byTensor := ggufWith(t, object{"llama.rope.scaling.factor": float32(4)}), ggufWith(t, nil)
	byTensor.Tensors = append(byTensor.Tensors, storedAs(t, quant.F32, ropeDivisors, slices.Repeat([]float32{4}, 10), 10))
	modeltest.Near(t, tinyLogits(t, asFile(bySetting)), want, 1e-5)
	modeltest.Near(t, tinyLogits(t, asFile(byTensor)), want, 1e-5)
}

func TestASplitGGUFIsTheSameModel(t *testing.T) {
	whole, files := ggufWith(t, nil), fstest.MapFS{}
	for i, tensors := range slices.Collect(slices.Chunk(whole.Tensors, 7)) {
		part := modeltest.GGUF{Settings: object{}, Tensors: tensors}
		if i == 0 {
			part.Settings = ggufWith(t, nil).Settings
		}
		part.Settings["split.no"], part.Settings["split.count"] = uint16(i), uint16(3)
		part.Settings["split.tensors.count"] = int32(len(whole.Tensors))
		files[fmt.Sprintf("m-%05d-of-00003.gguf", i+1)] = &fstest.MapFile{Data: part.Bytes()}
	}
	g, err := OpenGenerator(t.Context(), "m-00001-of-00003.gguf", Options{FS: files, Cache: "f32"})
	modeltest.Must(t, err)
	defer g.Close()
	modeltest.Near(t, logitsAfter(t, g, someIDs(19)), tinyLogits(t, asFile(whole)), 0)

	delete(files, "m-00002-of-00003.gguf")
	_, err = OpenGenerator(t.Context(), "m-00001-of-00003.gguf", Options{FS: files})
	wantError(t, err, "m-00002-of-00003.gguf")
}

func TestAGGUFTextEndsWhereLlamaCppEndsIt(t *testing.T) {
	cases := map[string]object{"eot_token_id": {"tokenizer.ggml.eot_token_id": uint32(imStart)}}
	for _, end := range []string{"<|end|>", "</s>", "<|file_sep|>", "<|eot_id|>"} {
		tokens := tinyTokens()
		tokens[imStart] = end
		cases[end] = object{"tokenizer.ggml.tokens": tokens}
	}
	for name, changes := range cases {
		got := tokensFor(t, openTiny(t, asFile(ggufWith(t, changes)), Options{}), forcing('x', imStart))
		if len(got) != 2 || textOf(got) != "x" || got[1].End != EndModel {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := tokensFor(t, openTiny(t, asFile(ggufWith(t, nil)), Options{}), forcing('x', imStart)); len(got) != 20 {
		t.Errorf("<|im_start|> ended a text: %v", got)
	}
}

// Token x always leads y by less than the penalty takes, so y comes whenever x is recent and y isn't.
func TestGGUFRepeatPenalty(t *testing.T) {
	r := Request{Prompt: "go", MaxTokens: 70, Logits: func(_ []int, logits []float32) {
		clear(logits)
		logits['x'], logits['y'] = 3, 2
	}}
	const at = "general.sampling."
	for _, c := range []struct {
		changes object
		ys      []int
	}{
		{nil, nil},
		{object{at + "penalty_repeat": float32(2)}, []int{1, 66}},
		{object{at + "penalty_repeat": float32(2), at + "penalty_last_n": int32(30)}, []int{1, 32, 63}},
		{object{at + "penalty_repeat": float32(2), at + "penalty_last_n": int32(-1)}, []int{1}},
		{object{at + "penalty_repeat": float32(2), at + "penalty_last_n": int32(0)}, nil},
	} {
		var ys []int
		for i, token := range tokensFor(t, openTiny(t, asFile(ggufWith(t, c.changes)), Options{}), r) {
			if token.ID == 'y' {
				ys = append(ys, i)
			}
		}
		if !slices.Equal(ys, c.ys) {
			t.Errorf("%v: y comes at %v, want %v", c.changes, ys, c.ys)
		}
	}
}

func TestGGUFBringsItsTemplateAndSuggestions(t *testing.T) {
	changes := object{"tokenizer.chat_template": " {{ messages[0].content }} ", "general.sampling.temp": float32(0.5)}
	g := openTiny(t, asFile(ggufWith(t, changes)), Options{})
	ids, err := g.Encode(t.Context(), Request{Messages: []Message{{"user", "x"}}})
	if !slices.Equal(ids, []int{' ', 'x', ' '}) {
		t.Errorf("spaces around the template: got %v, %v", ids, err)
	}
	want := GeneratorInfo{Context: 700, Vocabulary: tinyVocabulary, Chat: true, Temperature: 0.5, TopK: 40, TopP: 0.95}
	if g.Info() != want {
		t.Errorf("got %+v, want %+v", g.Info(), want)
	}
}

func TestABadGGUFIsRefusedByName(t *testing.T) {
	for want, changes := range map[string]object{
		`unsupported architecture "gemma2"`:      {"general.architecture": "gemma2"},
		"general.architecture is missing":        {"general.architecture": nil},
		"llama.block_count is missing":           {"llama.block_count": nil},
		`no tensor "blk.2.`:                      {"llama.block_count": uint32(3)},
		`unsupported tensor "blk.1.`:             {"llama.block_count": uint32(1)},
		"llama.embedding_length is a text":       {"llama.embedding_length": "two"},
		"head_count is a list":                   {"llama.attention.head_count": []int32{4, 4}},
		"4 heads, 3 for keys":                    {"llama.attention.head_count_kv": uint32(3)},
		"has the shape [107 76]":                 {"llama.feed_forward_length": uint32(1 << 16)},
		"theta of RoPE is missing or impossible": {"llama.rope.freq_base": float32(math.NaN())},
		`RoPE scaling "longrope"`:                {"llama.rope.scaling.type": "longrope", "llama.rope.scaling.alpha": float32(1)},
		"setting llama.final_logit_softcapping":  {"llama.final_logit_softcapping": float32(4)},
		"setting prism.hadamard.version":         {"prism.hadamard.version": uint32(1)},
		"llama.rope.dimension_count of 10":       {"llama.rope.dimension_count": uint32(10)},
		"llama.expert_count of 8":                {"llama.expert_count": uint32(8)},
		"repetition penalty is NaN":              {"general.sampling.penalty_repeat": float32(math.NaN())},
		"eos_token_id":                           {"tokenizer.ggml.eos_token_id": uint32(tinyVocabulary)},
		"suppress_tokens":                        {"tokenizer.ggml.suppress_tokens": []int32{1}},
	} {
		wantRefusal(t, asFile(ggufWith(t, changes)), Options{}, want)
	}
	g := ggufWith(t, nil)
	g.Tensors = append(g.Tensors, storedAs(t, quant.F32, "rope_factors_long.weight", make([]float32, 10), 10))
	wantRefusal(t, asFile(g), Options{}, `unsupported tensor "rope_factors_long.weight"`)
}

// Whatever one bit of the header becomes, there is a text or an error, and no panic.
func TestDamagedGGUFHeaders(t *testing.T) {
	g, random := tinyLlama.gguf(t, quant.BF16), rand.New(rand.NewPCG(1, 0))
	whole := g.Bytes()
	header := len(whole)
	for _, tensor := range g.Tensors {
		header -= len(tensor.Data)
	}
	const trials = 400
	refused := 0
	for range trials {
		damaged := slices.Clone(whole)
		damaged[random.IntN(header)] ^= 1 << random.IntN(8)
		r := Request{Messages: []Message{{"user", "hello"}}, MaxTokens: 2}
		if opened, _ := mustNotPanic(t, fstest.MapFS{"tiny": {Data: damaged}}, r, "a damaged header"); !opened {
			refused++
		}
	}
	if refused < trials/2 {
		t.Errorf("only %d of %d damaged files were refused", refused, trials)
	}
}
