package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
)

const tinyAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789Ġ"

// tinyFiles describe the tiny model, with a character for each token and one change to its config.
func tinyFiles(old, new string) map[string]string {
	var vocabulary []string
	for id, r := range []rune(tinyAlphabet) {
		vocabulary = append(vocabulary, fmt.Sprintf(`"%c": %d`, r, id))
	}
	return map[string]string{
		"config.json":    strings.Replace(tinyConfig, old, new, 1),
		"tokenizer.json": `{"pre_tokenizer": {"type": "ByteLevel"}, "model": {"type": "BPE", "vocab": {` + strings.Join(vocabulary, ",") + `}}}`,
	}
}

func tinyFolder(t *testing.T, old, new string) string {
	return modeltest.Folder(t, tinyFiles(old, new), tinyTensors(safetensors.BF16))
}

func sample(t *testing.T, folder string, args ...string) string {
	t.Helper()
	return strings.TrimSuffix(modeltest.Output(t, run, append([]string{"-model", folder, "-n", "12", "-top-k", "99"}, args...)...), "\n")
}

func TestTheSeedDecidesTheText(t *testing.T) {
	folder := tinyFolder(t, "", "")
	text := sample(t, folder, "hello", "-seed", "5", "-threads", "1")
	if again := sample(t, folder, "hello", "-seed", "5", "-threads", "2"); len(text) != 12 || again != text {
		t.Errorf("got %q, then %q", text, again)
	}
	if sample(t, folder, "hello", "-seed", "6") == text {
		t.Error("another seed gave the same text")
	}
}

func TestTopPAloneSamples(t *testing.T) {
	folder := tinyFolder(t, "", "")
	text := func(args ...string) string {
		return modeltest.Output(t, run, append(args, "-model", folder, "-n", "12", "hello")...)
	}
	greedy, sampled := text(), text("-top-p", "0.9")
	if sampled == greedy || sampled != text("-top-p", "0.9", "-top-k", "99") || text("-top-p", "0") != greedy || text("-top-p", "0.9", "-top-k", "1") != greedy {
		t.Errorf("greedy: %q, sampled: %q", greedy, sampled)
	}
}

func TestWhereTheTextEnds(t *testing.T) {
	text := sample(t, tinyFolder(t, "", ""), "hello")
	at := strings.IndexAny(text[3:], "abcdefghijklmnopqrstuvwxyz") + 3
	for _, form := range []string{`"eos_token_id": %d`, `"eos_token_id": [99, %d]`} {
		folder := tinyFolder(t, `"eos_token_id": null`, fmt.Sprintf(form, text[at]-'a'))
		if got, want := sample(t, folder, "hello"), text[:strings.IndexByte(text, text[at])]; got != want {
			t.Errorf("%s: got %q, want %q", form, got, want)
		}
		if got := sample(t, folder, "hello", "-ignore-end"); got != text {
			t.Errorf("-ignore-end: got %q, want %q", got, text)
		}
	}
	folder := tinyFolder(t, `"eos_token_id": null`, fmt.Sprint(`"eos_token_id": `, strings.IndexByte(tinyAlphabet, text[0])))
	modeltest.Write(t, filepath.Join(folder, "generation_config.json"), fmt.Sprintf(`{"eos_token_id": [99, %d], "do_sample": true}`, text[at]-'a'))
	if got, want := sample(t, folder, "hello"), text[:strings.IndexByte(text, text[at])]; got != want {
		t.Errorf("generation_config.json: got %q, want %q", got, want)
	}
	modeltest.Write(t, filepath.Join(folder, "generation_config.json"), `{"num_beams": 4}`)
	modeltest.Fails(t.Context(), t, "num_beams", run, "-model", folder, "hello")
	if got := sample(t, tinyFolder(t, "", ""), strings.Repeat("a", 297)); len(got) != 3 {
		t.Errorf("with room for 3 tokens: %q", got)
	}
}

func TestOtherLayoutsOfTheSameModel(t *testing.T) {
	want := sample(t, tinyFolder(t, "", ""), "hello")
	if got := sample(t, tinyFolder(t, `"rope_theta": 1000`, `"rope_parameters": {"rope_theta": 1000, "rope_type": "default"}`), "hello"); got != want {
		t.Errorf("rope_parameters: got %q, want %q", got, want)
	}

	tensors := tinyTensors(safetensors.BF16)
	head := tensors[0]
	head.Name = "lm_head.weight"
	folder := modeltest.Folder(t, tinyFiles(`"tie_word_embeddings": true,`, ""), tensors)
	modeltest.Must(t, os.Rename(filepath.Join(folder, "model.safetensors"), filepath.Join(folder, "body")))
	modeltest.Must(t, safetensors.Save(filepath.Join(folder, "head"), nil, head))
	modeltest.Write(t, filepath.Join(folder, "model.safetensors.index.json"), `{"weight_map": {"a": "body", "b": "head", "c": "body"}}`)
	if got := sample(t, folder, "hello"); got != want {
		t.Errorf("untied and sharded: got %q, want %q", got, want)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"llama"`, `"gpt2"`, `unsupported architecture "gpt2"`},
		{`"rope_scaling": null`, `"rope_scaling": {"rope_type": "llama3"}`, "RoPE is missing"},
		{`"rope_scaling": null`, `"rope_parameters": {"type": "yarn", "beta_fast": 32}`, `RoPE scaling "yarn"`},
		{`"rope_scaling": null`, `"rope_parameters": {"partial_rotary_factor": 0.5}`, "rope_parameters.partial_rotary_factor"},
		{`"rope_scaling": null`, `"quantization_config": {"quant_method": "fp8"}`, "quantization_config"},
		{`"rope_scaling": null`, `"sliding_window": 8`, "sliding_window"},
		{`"rope_scaling": null`, `"layer_types": ["sliding_attention"]`, "layer_types"},
		{`"rope_scaling": null`, `"logit_scale": 2`, "unknown setting logit_scale"},
		{`"num_hidden_layers": 2`, `"num_hidden_layers": 1`, `unsupported tensor "model.layers.1.`},
		{`"num_attention_heads": 4`, `"num_attention_heads": 4611686018427387908`, "num_attention_heads"},
		{`"head_dim": 20`, `"head_dim": 1073741824`, "head_dim"},
		{`300`, `1099511627776`, "max_position_embeddings"},
		{`"rope_scaling": null`, `"attention_bias": true`, `no tensor "model.layers.0.self_attn.q_proj.bias"`},
		{`"rope_scaling": null`, `"hidden_act": "relu"`, `hidden_act, of "relu"`},
		{`"num_attention_heads": 4`, `"num_attention_heads": 0`, "missing or impossible"},
		{`"num_key_value_heads": 2`, `"num_key_value_heads": 3`, "missing or impossible"},
		{`"num_hidden_layers": 2`, `"num_hidden_layers": 3`, `no tensor "model.layers.2.`},
		{`107`, `1070000`, "has the shape [107 76], but config.json implies [1070000 76]"},
		{`"vocab_size": 37`, `"vocab_size": 30`, "the model has 30"},
		{`"tie_word_embeddings": true,`, ``, `no tensor "lm_head.weight"`},
		{`{`, ``, "config.json of"},
	} {
		modeltest.Fails(t.Context(), t, c.want, run, "-model", tinyFolder(t, c.old, c.new), "hello")
	}

	folder := tinyFolder(t, "", "")
	fails := func(want string, args ...string) {
		t.Helper()
		modeltest.Fails(t.Context(), t, want, run, append(args, "-model", folder)...)
	}
	fails("the prompt has 300 tokens, and the model's context of 300", strings.Repeat("a", 300))
	fails("the prompt is empty", "")
	fails("must be at least 1", "hello", "-n", "0")
	fails("-temperature must", "hello", "-temperature", "NaN")
	fails("-top-p must", "hello", "-top-p", "90")
	fails("-cache must", "hello", "-cache", "f8")
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	modeltest.Fails(interrupted, t, "canceled", run, "hello", "-model", folder)
	for _, file := range []string{"model.safetensors", "tokenizer.json", "config.json"} {
		modeltest.Must(t, os.Remove(filepath.Join(folder, file)))
		fails("has no "+file, "hello")
	}
}

func TestRealModelAnswers(t *testing.T) {
	modeltest.RequireRealModels(t)
	if got := modeltest.Output(t, run, "-n", "12", "What is the capital of France?"); !strings.Contains(got, "Paris") {
		t.Errorf("got %q", got)
	}
}
