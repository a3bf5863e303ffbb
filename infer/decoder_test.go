package infer

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// The wanted logits are the first that transformers gives in float32, on the same folders.
func TestDecodersMatchTransformers(t *testing.T) {
	vary := func(kind string, untied bool, changes object, extra map[string]int64) tinyDecoder {
		d := tinyLlama.with(changes)
		d.kind, d.untied, d.extra = kind, untied, extra
		return d
	}
	llama3 := object{
		"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 32,
	}
	qkvBiases := map[string]int64{"self_attn.q_proj.bias": 80, "self_attn.k_proj.bias": 40, "self_attn.v_proj.bias": 40}
	allBiases := map[string]int64{
		"self_attn.q_proj.bias": 80, "self_attn.k_proj.bias": 40, "self_attn.v_proj.bias": 40, "self_attn.o_proj.bias": 76,
		"mlp.gate_proj.bias": 107, "mlp.up_proj.bias": 107, "mlp.down_proj.bias": 76,
	}
	headNorms := map[string]int64{"self_attn.q_norm.weight": 20, "self_attn.k_norm.weight": 20}
	for name, c := range map[string]struct {
		model  tinyDecoder
		inGGUF bool
		want   []float32
	}{
		"llama":   {tinyLlama, true, []float32{1.39473, -1.44607, -0.88302, 1.55708, -0.90729, 2.23644}},
		"llama 3": {tinyLlama.with(object{"rope_scaling": llama3}), false, []float32{1.69194, -1.90635, -1.69475, 0.01024}},
		"linear RoPE": {
			tinyLlama.with(object{"rope_theta": nil, "rope_parameters": object{"type": "linear", "factor": 4, "rope_theta": 1000}}), false,
			[]float32{1.15543, -1.75883, -1.01668, 0.66862},
		},
		"untied, with biases": {
			vary("llama", true, object{"attention_bias": true, "mlp_bias": true}, allBiases), true,
			[]float32{-1.83903, 2.19774, 1.59265, -0.99265},
		},
		"qwen2": {vary("qwen2", false, nil, qkvBiases), true, []float32{0.95801, -1.51247, 0.09688, 0.73708}},
		"qwen3": {vary("qwen3", false, nil, headNorms), true, []float32{1.05722, -0.62096, -1.81604, 1.19995}},
	} {
		t.Run(name, func(t *testing.T) {
			modeltest.Near(t, tinyLogits(t, c.model.folder(t))[:len(c.want)], c.want, 1e-4)
			if c.inGGUF {
				modeltest.Near(t, tinyLogits(t, asFile(c.model.gguf(t, quant.F16)))[:len(c.want)], c.want, 1e-4)
			}
		})
	}
}

func TestTheWeightsFloatFormatChangesNoBit(t *testing.T) {
	want, wantGGUF := tinyLogits(t, tinyLlama.folder(t)), tinyLogits(t, asFile(tinyLlama.gguf(t, quant.BF16)))
	for dtype, format := range map[safetensors.DType]quant.Format{safetensors.F16: quant.F16, safetensors.F32: quant.F32} {
		d := tinyLlama
		d.dtype = dtype
		modeltest.Near(t, tinyLogits(t, d.folder(t)), want, 0)
		modeltest.Near(t, tinyLogits(t, asFile(d.gguf(t, format))), wantGGUF, 0)
	}
}

func TestOtherLayoutsOfADecoder(t *testing.T) {
	want, tensors := tinyLogits(t, tinyLlama.folder(t)), tinyLlama.tensors()
	head := tensors[0]
	head.Name = "lm_head.weight"

	onlyHead := tinyLlama.folder(t)
	onlyHead["tiny/model.safetensors"].Data = modeltest.Safetensors(t, append([]safetensors.Tensor{head}, tensors[1:]...)...)
	modeltest.Near(t, tinyLogits(t, onlyHead), want, 0)

	sharded := tinyLlama.with(object{"tie_word_embeddings": false}).folder(t)
	sharded["tiny/body"], sharded["tiny/head"] = sharded["tiny/model.safetensors"], &fstest.MapFile{Data: modeltest.Safetensors(t, head)}
	sharded["tiny/model.safetensors.index.json"] = jsonFile(object{"weight_map": object{"a": "body", "lm_head.weight": "head"}})
	delete(sharded, "tiny/model.safetensors")
	modeltest.Near(t, tinyLogits(t, sharded), want, 0)

	harmless := object{"max_sequence_length": 2048, "use_flash_attention_2": true, "organization": "x", "is_llama_config": true}
	modeltest.Near(t, tinyLogits(t, tinyLlama.with(harmless).folder(t)), want, 0)
}

func TestQuantizingADecoderAsItLoads(t *testing.T) {
	folder := blockLlama.folder(t)
	exact := tinyLogits(t, folder)
	distance := func(logits []float32) float64 {
		return math.Sqrt(float64(nn.SquaredDistance(logits, exact))) / float64(nn.Norm(exact))
	}
	for name, c := range map[string]struct {
		format quant.Format
		bound  float64
	}{"q8_0": {quant.Q8_0, 0.2}, "q4_0": {quant.Q4_0, 0.8}} {
		file := blockLlama.gguf(t, c.format)
		file.Tensors[0] = blockLlama.gguf(t, quant.Q8_0).Tensors[0]
		got := distance(logitsAfter(t, openTiny(t, folder, Options{Weights: name, Cache: "f32"}), someIDs(19)))
		// The file pairs other elements in RoPE, so a few activations round the other way.
		stored := distance(tinyLogits(t, asFile(file)))
		if got == 0 || got > c.bound || max(got/stored, stored/got) > 1.5 {
			t.Errorf("%s: the logits are off by %v, and a file's by %v", name, got, stored)
		}
	}

	warnings := ""
	openTiny(t, tinyLlama.folder(t), Options{Weights: "q4_0", Warn: func(message string) { warnings += message }})
	if !strings.Contains(warnings, "15 matrices") {
		t.Errorf("rows of 76 gave %q", warnings)
	}
}

func TestABadDecoderIsRefusedByName(t *testing.T) {
	for want, changes := range map[string]object{
		`unsupported architecture "gpt2"`:                  {"model_type": "gpt2"},
		"for OpenEmbedder or OpenReranker":                 {"model_type": "bert"},
		"factor of RoPE is missing":                        {"rope_scaling": object{"rope_type": "llama3"}},
		`RoPE scaling "longrope"`:                          {"rope_parameters": object{"type": "longrope", "long_factor": []int{1}}},
		"rope_parameters.partial_rotary_factor":            {"rope_parameters": object{"partial_rotary_factor": 0.5}},
		"quantization_config":                              {"quantization_config": object{"quant_method": "fp8"}},
		"sliding_window":                                   {"sliding_window": 8},
		"use_sliding_window":                               {"use_sliding_window": true},
		"layer_types":                                      {"layer_types": []string{"sliding_attention"}},
		"logit_scale":                                      {"logit_scale": 2},
		"hidden_act":                                       {"hidden_act": "relu"},
		"num_beams":                                        {"num_beams": 4},
		"rms_norm_eps of -1":                               {"rms_norm_eps": -1},
		"repetition penalty is -1":                         {"repetition_penalty": -1},
		"num_attention_heads":                              {"num_attention_heads": int64(1<<62 + 4)},
		"num_attention_heads of 0":                         {"num_attention_heads": 0},
		"4 heads, 3 for keys":                              {"num_key_value_heads": 3},
		"4 x 1073741824":                                   {"head_dim": 1 << 30},
		"max_position_embeddings":                          {"max_position_embeddings": int64(1 << 40)},
		"eos_token_id has the token id 260":                {"eos_token_id": tinyVocabulary},
		"eos_token_id has the token id -1":                 {"eos_token_id": []int{3, -1}},
		`unsupported tensor "model.layers.1.`:              {"num_hidden_layers": 1},
		`no tensor "model.layers.2.`:                       {"num_hidden_layers": 3},
		`no tensor "model.layers.0.self_attn.q_proj.bias"`: {"attention_bias": true},
		`no tensor "lm_head.weight"`:                       {"tie_word_embeddings": false},
		"has the shape [107 76]":                           {"intermediate_size": 107000},
		"the model has 30":                                 {"vocab_size": 30},
	} {
		wantRefusal(t, tinyLlama.with(changes).folder(t), Options{}, want)
	}
	for _, file := range []string{"model.safetensors", "tokenizer.json", "config.json"} {
		folder := tinyLlama.folder(t)
		data := folder["tiny/"+file].Data
		folder["tiny/"+file].Data = data[:len(data)/2]
		wantRefusal(t, folder, Options{}, file)
		delete(folder, "tiny/"+file)
		wantRefusal(t, folder, Options{}, file)
	}
	for want, o := range map[string]Options{
		`Options.Cache is "f8"`:     {Cache: "f8"},
		"Options.CacheBytes is 100": {CacheBytes: 100},
		"Options.CacheBytes is -1":  {CacheBytes: -1},
		"q4_k":                      {Weights: "q4_k"},
	} {
		wantRefusal(t, tinyLlama.folder(t), o, want)
	}
}

func TestDamagedWeightsAreAnError(t *testing.T) {
	folder, tensors := tinyLlama.folder(t), tinyLlama.tensors()
	tensors[1] = safetensors.NewTensor(tensors[1].Name, safetensors.F32, slices.Repeat([]float32{float32(math.NaN())}, 76), 76)
	folder["tiny/model.safetensors"].Data = modeltest.Safetensors(t, tensors...)
	_, err := collect(t, openTiny(t, folder, Options{}), Request{Prompt: "a"})
	wantError(t, err, "the weights are damaged")
}

func TestRealDecoder(t *testing.T) {
	modeltest.RequireRealModels(t)
	g, err := OpenGenerator(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", Options{})
	modeltest.Must(t, err)
	defer g.Close()

	// It holds on every tier. If a kernel's order of summing changes, check the logits with peers/models before changing it.
	const want = "68508ded4d73fd59"
	sum := sha256.New()
	tokensFor(t, g, Request{PromptIDs: someIDs(9), MaxTokens: 4, IgnoreEnd: true, Logits: func(_ []int, logits []float32) {
		data := make([]byte, 4*len(logits))
		hilo.Encode[float32](data, logits, binary.LittleEndian)
		sum.Write(data)
	}})
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != want {
		t.Errorf("the logits have the checksum %s, want %s", got, want)
	}

	turns := []Message{{"user", "My name is Ada."}, {"assistant", "Hello! How can I help?"}, {"user", "What is my name?"}}
	tokens := tokensFor(t, g, Request{Messages: turns})
	if !strings.Contains(textOf(tokens), "Ada") || tokens[len(tokens)-1].End != EndModel {
		t.Errorf("got %v", tokens)
	}
}
