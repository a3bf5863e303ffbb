package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
)

func TestSettingsThatChangeTheText(t *testing.T) {
	want := embed(t, tinyFolder(t, "", ""), 1, "blue sky").Data
	for _, c := range []struct{ file, content, text string }{
		{"config_sentence_transformers.json", `{"prompts": {"query": "blue "}, "default_prompt_name": "query"}`, "sky"},
		{"sentence_bert_config.json", `{"do_lower_case": true}`, "BLUE sky"},
		{"tokenizer_config.json", "\uFEFF" + `{"tokenizer_class": "BertTokenizerFast"}`, "BLUE sky"},
		{"tokenizer_config.json", `{"model_max_length": 2}`, "blue sky red"},
		{"tokenizer_config.json", `{"model_max_length": 2, "truncation_side": "left"}`, "red blue sky"},
		{"special_tokens_map.json", `{"mask_token": {"content": "sky"}}`, "bluesky"},
	} {
		if !slices.Equal(embed(t, tinyFolder(t, c.file, c.content), 1, c.text).Data, want) {
			t.Errorf("%s is not honoured", c.content)
		}
	}
}

func TestWhatIsNotHonouredIsRefused(t *testing.T) {
	const modules = `[{"type": "sentence_transformers.models.Transformer"}, {"type": "sentence_transformers.models.Pooling", "path": "pooling"}`
	for _, c := range []struct{ file, content, want string }{
		{"modules.json", modules + `, {"type": "sentence_transformers.models.Dense"}]`, "models.Dense"},
		{"modules.json", modules + `]`, "has no pooling/config.json"},
		{"1_Pooling/config.json", `{"pooling_mode": "weightedmean"}`, "weightedmean"},
		{"1_Pooling/config.json", `{"pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true}`, "max and mean"},
		{"1_Pooling/config.json", `{"pooling_layer": 3}`, "unknown setting pooling_layer"},
		{"config_sentence_transformers.json", `{"default_prompt_name": "query"}`, "default_prompt_name"},
		{"config_sentence_transformers.json", `{"truncate_dim": 8}`, "truncate_dim"},
		{"config_sentence_transformers.json", `{"similarity_fn_name": "dot"}`, "similarity_fn_name"},
		{"sentence_bert_config.json", `{"max_seq_length": "long"}`, "max_seq_length"},
		{"tokenizer_config.json", `{"tokenizer_class": "BertJapaneseTokenizer"}`, "BertJapaneseTokenizer"},
		{"tokenizer_config.json", "{\"name_or_path\": \"caf\xe9\"}", "save it as UTF-8"},
		{"adapter_config.json", `{}`, "adapter"},
	} {
		modeltest.Fails(t.Context(), t, c.want, run, "-model", tinyFolder(t, c.file, c.content), textFile(t, "red"), "red")
	}
}

func TestTensorsAsPretrainingNamesThem(t *testing.T) {
	folder, tensors := tinyFolder(t, "", ""), tinyTensors()
	want := embed(t, folder, 1, "blue sky").Data
	for i := range tensors {
		tensors[i].Name = "bert." + strings.NewReplacer("Norm.weight", "Norm.gamma", "Norm.bias", "Norm.beta").Replace(tensors[i].Name)
	}
	saveWith := func(name string) {
		tensors = append(tensors, modeltest.Random(name, safetensors.F32, 6))
		modeltest.Must(t, safetensors.Save(filepath.Join(folder, "model.safetensors"), nil, tensors...))
	}
	if saveWith("cls.predictions.bias"); !slices.Equal(embed(t, folder, 1, "blue sky").Data, want) {
		t.Error("the vector differs")
	}
	saveWith("bert.encoder.layer.0.output.dense.weight_scale")
	modeltest.Fails(t.Context(), t, "weight_scale", run, "-model", folder, textFile(t, "red"), "red")
}
