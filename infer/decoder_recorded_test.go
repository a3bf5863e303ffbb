package infer

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// This file runs the tiny models that peers/models/record_decoders.py has had transformers save and llama.cpp convert.

const recordedDecoders = "testdata/decoders"

func recordedFile(t testing.TB, model, file string) []byte {
	data, err := os.ReadFile(filepath.Join(recordedDecoders, model, file))
	modeltest.Must(t, err)
	return data
}

// recordedFolder has such a model under the name "tiny", with the tiny vocabulary and with changes to its config.json.
func recordedFolder(t testing.TB, model string, changes object) fstest.MapFS {
	var config object
	modeltest.Must(t, json.Unmarshal(recordedFile(t, model, "config.json"), &config))
	maps.Copy(config, changes)
	folder := tinyLlama.folder(t)
	folder["tiny/config.json"], folder["tiny/model.safetensors"].Data = jsonFile(config), recordedFile(t, model, "model.safetensors")
	return folder
}

func recordedGGUF(t testing.TB, model string) fstest.MapFS {
	return fstest.MapFS{"tiny": {Data: recordedFile(t, model, "model.gguf")}}
}

// eachRecordedDecoder runs a test on each model, from each kind of file that it has.
func eachRecordedDecoder(t *testing.T, test func(t *testing.T, model string, files fstest.MapFS)) {
	entries, err := os.ReadDir(recordedDecoders)
	modeltest.Must(t, err)
	for _, entry := range entries {
		model := entry.Name()
		t.Run(model, func(t *testing.T) { test(t, model, recordedFolder(t, model, nil)) })
		if _, err := os.Stat(filepath.Join(recordedDecoders, model, "model.gguf")); err == nil {
			t.Run(model+".gguf", func(t *testing.T) { test(t, model, recordedGGUF(t, model)) })
		}
	}
}

func TestRecordedDecodersMatchTransformers(t *testing.T) {
	eachRecordedDecoder(t, func(t *testing.T, model string, files fstest.MapFS) {
		var logits map[int][]float32
		modeltest.Must(t, json.Unmarshal(recordedFile(t, model, "logits.json"), &logits))
		g := openTiny(t, files, Options{Cache: "f32"})
		for _, length := range []int{3, 19, 70} {
			want := logits[length]
			modeltest.Near(t, logitsAfter(t, g, someIDs(length))[:12], want, 2e-4)
		}
	})
}

// A prompt, the same tokens decoded one by one, and a prompt whose start is reused, give the same bits.
func TestRecordedDecodersKeepTheirBits(t *testing.T) {
	ids := someIDs(70)
	eachRecordedDecoder(t, func(t *testing.T, _ string, files fstest.MapFS) {
		want := logitsAfter(t, openTiny(t, files, Options{}), ids)
		g := openTiny(t, files, Options{})
		var decoded []float32
		forced := forcing(ids[1:]...)
		tokensFor(t, g, Request{PromptIDs: ids[:1], MaxTokens: len(ids), Logits: func(generated []int, logits []float32) {
			decoded = slices.Clone(logits)
			forced.Logits(generated, logits)
		}})
		modeltest.Near(t, decoded, want, 0)
		modeltest.Near(t, logitsAfter(t, g, ids), want, 0)
	})
}

// CI runs this on each tier and architecture. If it changes, TestRecordedDecodersMatchTransformers says whether the new bits are right.
func TestRecordedDecodersTinyChecksum(t *testing.T) {
	const want = "b6f8e8bc90058561"
	sum := sha256.New()
	eachRecordedDecoder(t, func(t *testing.T, _ string, files fstest.MapFS) {
		g := openTiny(t, files, Options{Cache: "bf16"}) // Bochs rounds to Float16 wrongly.
		modeltest.Must(t, binary.Write(sum, binary.LittleEndian, logitsAfter(t, g, someIDs(24))))
	})
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != want {
		t.Errorf("the logits have the checksum %s, want %s", got, want)
	}
}

func TestEveryArchitectureIsRecorded(t *testing.T) {
	// Llama and the dense Qwens are in TestDecodersMatchTransformers.
	missing := map[string]bool{}
	for name := range decoders {
		missing[name] = true
	}
	for name := range ggufDecoders {
		missing[name+" from GGUF"] = name != "qwen2"
	}
	eachRecordedDecoder(t, func(t *testing.T, model string, files fstest.MapFS) {
		if file, err := gguf.OpenFS(files, "tiny"); err == nil {
			missing[fmt.Sprint(file.Metadata["general.architecture"], " from GGUF")] = false
			modeltest.Must(t, file.Close())
		}
		for name := range decoders {
			if strings.Contains(string(recordedFile(t, model, "config.json")), `"model_type": "`+name+`"`) {
				missing[name] = false
			}
		}
	})
	for name, isMissing := range missing {
		if isMissing {
			t.Errorf("no recorded model is a %s", name)
		}
	}
}

func TestYaRNStretchesTheContext(t *testing.T) {
	g := openTiny(t, recordedFolder(t, "yarn", object{"max_position_embeddings": 64}), Options{})
	if got := g.Info().Context; got != 256 {
		t.Errorf("four times 64 tokens gave a context of %d", got)
	}
}

func TestImpossibleSettingsOfEachFamilyAreRefusedByName(t *testing.T) {
	yarnWith := func(key string, value any) object {
		return object{"rope_parameters": object{"rope_type": "yarn", "factor": 2, key: value}}
	}
	for _, c := range []struct {
		model   string
		changes object
		want    string
	}{
		{"yarn", yarnWith("factor", 0), "factor of RoPE"},
		{"yarn", yarnWith("beta_fast", -1), "beta_fast"},
		{"yarn", yarnWith("attention_factor", -1), "attention_factor"},
		{"yarn", yarnWith("rope_theta", 1), "theta of RoPE"},
		{"yarn", yarnWith("llama_4_scaling_beta", 0.1), "llama_4_scaling_beta"},
		{"mistral-window", object{"sliding_window": -1}, "sliding_window of -1"},
		{"mistral-window", object{"layer_types": []string{fullAttention, fullAttention}}, "layer_types"},
		{"granite", object{"logits_scaling": 0}, "logits_scaling of 0"},
		{"granite", object{"attention_multiplier": 0}, "attention_multiplier of 0"},
		{"granitemoe", object{"num_experts_per_tok": 6}, "only 5 experts"},
		{"granitemoe", object{"num_experts_per_tok": 0}, "num_experts_per_tok of 0"},
		{"granitemoe", object{"num_local_experts": 4}, "has the shape [5 16]"},
		{"granitemoe", object{"num_local_experts": 1 << 20}, "the limits are 4096"},
		{"granitemoe", object{"shared_intermediate_size": 8}, "shared_intermediate_size"},
		{"qwen3_moe", object{"moe_intermediate_size": 8}, "has the shape [7 16]"},
		{"qwen3_moe", object{"decoder_sparse_step": 0}, "decoder_sparse_step of 0"},
		{"qwen3_moe", object{"use_sliding_window": true}, "use_sliding_window"},
		{"gemma3_text", object{"sliding_window": nil}, "sliding_window of 0"},
		{"gemma3_text", object{"sliding_window_pattern": 0}, "interval between layers"},
		{"gemma3_text", object{"layer_types": []string{fullAttention}}, "lists 1 layers"},
		{"gemma3_text", object{"layer_types": []string{fullAttention, "chunked_attention"}}, "chunked_attention"},
		{"gemma3_text", object{"attn_logit_softcapping": 50}, "attn_logit_softcapping"},
		{"gemma3_text", object{"final_logit_softcapping": -1}, "final_logit_softcapping of -1"},
		{"gemma3_text", object{"use_bidirectional_attention": true}, "use_bidirectional_attention"},
		{"gemma3_text", object{"query_pre_attn_scalar": 0}, "query_pre_attn_scalar of 0"},
		{"gemma3_text", object{"num_hidden_layers": 1 << 20}, "the limit is 4096"},
		{"gemma3", object{"text_config": object{"model_type": "gemma3n_text"}}, "text_config.model_type"},
		{"gemma3", object{"audio_config": object{}}, "audio_config"},
	} {
		wantRefusal(t, recordedFolder(t, c.model, c.changes), Options{}, c.want)
	}
}

// mustNotPanic opens a model and gives it a request. It reports whether the model opened, and whether it answered.
func mustNotPanic(t *testing.T, files fstest.MapFS, r Request, what string) (opened, answered bool) {
	g, err := OpenGenerator(t.Context(), "tiny", Options{FS: files})
	if err != nil {
		return false, false
	}
	defer g.Close()
	_, err = collect(t, g, r)
	if strings.Contains(fmt.Sprint(err), "the model failed") { // a panic that the scheduler caught
		t.Errorf("%s: %v", what, err)
	}
	return true, err == nil
}

// Whatever one number in the settings becomes, there is a text or an error.
func TestAnyNumberInTheSettings(t *testing.T) {
	values := []int32{-1, 0, 1, 3, 1 << 20, math.MaxInt32}
	if testing.Short() {
		values = []int32{0, math.MaxInt32}
	}
	// A GGUF setting's name is followed by its type, here a uint32 or a float32, and then by its value.
	inJSON, inGGUF := regexp.MustCompile(`"\w+": ?(-?[\d.e-]+)`), regexp.MustCompile(`(?s)\w\.[a-z_.]+[\x04\x06]\x00{3}()`)
	for _, model := range []string{"yarn-tuned", "granitemoe", "qwen3_moe", "gemma3", "qwen3_5_text"} {
		folder, file := recordedFolder(t, model, nil), recordedGGUF(t, model)
		config, weights := folder["tiny/config.json"].Data, file["tiny"].Data
		outcomes := map[bool]int{}
		try := func(files fstest.MapFS, what string) {
			_, answered := mustNotPanic(t, files, Request{PromptIDs: someIDs(3), MaxTokens: 2}, what)
			outcomes[answered]++
		}
		for _, value := range values {
			for _, at := range inJSON.FindAllSubmatchIndex(config, -1) {
				folder["tiny/config.json"].Data = slices.Concat(config[:at[2]], fmt.Append(nil, value), config[at[3]:])
				try(folder, fmt.Sprintf("%s with %s set to %d", model, config[at[0]:at[1]], value))
			}
			for _, at := range inGGUF.FindAllSubmatchIndex(weights, -1) {
				file["tiny"].Data = slices.Clone(weights)
				binary.LittleEndian.PutUint32(file["tiny"].Data[at[2]:], uint32(value))
				try(file, fmt.Sprintf("%s with %q set to %d", model, weights[at[0]:at[1]], value))
			}
		}
		if outcomes[true] < 5 || outcomes[false] < 20 {
			t.Errorf("%s: %d ran, and %d were refused", model, outcomes[true], outcomes[false])
		}
	}
}
