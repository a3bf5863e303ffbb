package infer_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
)

func encoderFails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func (m tinyEncoder) embedderError(t *testing.T) error {
	e, err := infer.OpenEmbedder(t.Context(), "model", infer.Options{FS: fstest.MapFS(m), Truncate: true})
	if err == nil {
		defer e.Close()
		_, err = e.EmbedDocuments(t.Context(), []string{"", "red <pad>", strings.Repeat("blue sky ", 100)})
	}
	return err
}

func (m tinyEncoder) rerankerError(t *testing.T) error {
	r, err := infer.OpenReranker(t.Context(), "model", infer.Options{FS: fstest.MapFS(m), Truncate: true})
	if err == nil {
		defer r.Close()
		_, err = r.Score(t.Context(), "red", []string{"", strings.Repeat("blue sky ", 100)})
	}
	return err
}

// changeTensors rewrites model.safetensors.
func (m tinyEncoder) changeTensors(t *testing.T, change func([]safetensors.Tensor) []safetensors.Tensor) tinyEncoder {
	data := m["model/model.safetensors"].Data
	file, err := safetensors.Read(bytes.NewReader(data), int64(len(data)))
	modeltest.Must(t, err)
	return m.with("model.safetensors", string(modeltest.Safetensors(t, change(file.Tensors)...)))
}

// withTensor adds a tensor, or replaces the one of its name.
func (m tinyEncoder) withTensor(t *testing.T, tensor safetensors.Tensor) tinyEncoder {
	return m.changeTensors(t, func(all []safetensors.Tensor) []safetensors.Tensor {
		return append(slices.DeleteFunc(all, func(old safetensors.Tensor) bool { return old.Name == tensor.Name }), tensor)
	})
}

func TestEmbedderRefusesSettingsByName(t *testing.T) {
	const outer, inner = "config_sentence_transformers.json", "sentence_bert_config.json"
	for _, c := range []struct{ kind, file, setting, want string }{
		{"bert", "config.json", `{"model_type": "llama"}`, "OpenGenerator"},
		{"bert", "config.json", `{"hidden_act": "mish"}`, `hidden_act, of "mish"`},
		{"bert", "config.json", `{"num_attention_heads": 5}`, "num_attention_heads of 5"},
		{"bert", "config.json", `{"num_attention_heads": 0}`, "num_attention_heads of 0"},
		{"bert", "config.json", `{"layer_norm_eps": -1}`, "layer_norm_eps"},
		{"bert", "config.json", `{"is_decoder": true}`, "is_decoder"},
		{"bert", "config.json", `{"position_embedding_type": "relative_key"}`, "position_embedding_type"},
		{"bert", "config.json", `{"num_hidden_layers": 1}`, `unsupported tensor "bert.encoder.layer.1.`},
		{"bert", "config.json", `{"num_hidden_layers": 16000000}`, `no tensor "encoder.layer.2.`},
		{"bert", "config.json", `{"intermediate_size": 51}`, "config.json implies [51 32]"},
		{"bert", "config.json", `{"rotary_base": 3}`, "unknown setting rotary_base"},
		{"roberta", "config.json", `{"pad_token_id": 159}`, "pad_token_id of 159"},
		{"roberta", "config.json", `{"pad_token_id": -5}`, "pad_token_id of -5"},
		{"mpnet", "config.json", `{"relative_attention_num_buckets": 64}`, "relative_attention_num_buckets"},
		{"mpnet", "config.json", `{"max_position_embeddings": 1000000}`, "past the limit"},
		{"modernbert", "config.json", `{"hidden_activation": "mish"}`, `hidden_activation, of "mish"`},
		{"modernbert", "config.json", `{"classifier_activation": "mish"}`, `classifier_activation, of "mish"`},
		{"modernbert", "config.json", `{"classifier_pooling": "max"}`, `classifier_pooling "max"`},
		{"modernbert", "config.json", `{"layer_types": ["full_attention"]}`, "for each of the 4 layers"},
		{"modernbert", "config.json", `{"global_attn_every_n_layers": 0}`, "global_attn_every_n_layers of 0"},
		{"modernbert", "config.json", `{"local_attention": -1}`, "local_attention of -1"},
		{"modernbert", "config.json", `{"num_attention_heads": 32}`, "odd width"},
		{"modernbert", "config.json", `{"rope_parameters": {"full_attention": {"rope_type": "dynamic"}}}`, `"dynamic"`},
		{"modernbert", "config.json", `{"rope_parameters": null, "local_rope_theta": -1}`, "theta"},
		{"modernbert", "config.json", `{"norm_bias": true}`, `no tensor "embeddings.norm.bias"`},
		{"modernbert", "config.json", `{"is_causal": true}`, "is_causal"},
		{"modernbert-biased", "config.json", `{"mlp_bias": false}`, `unsupported tensor "model.layers.0.mlp.Wi.bias"`},
		{"bert", "pool/config.json", `{"pooling_mode": "median"}`, "median"},
		{"bert", "pool/config.json", `{"pooling_layer": 3}`, "unknown setting pooling_layer"},
		{"bert", outer, `{"default_prompt_name": "x"}`, "default_prompt_name"},
		{"bert", outer, `{"truncate_dim": -1}`, "truncate_dim"},
		{"bert", outer, `{"model_type": "SparseEncoder"}`, "SparseEncoder"},
		{"bert", outer, `{"model_type": "CrossEncoder"}`, "OpenReranker"},
		{"bert", outer, `{"prompts": {"query": "` + strings.Repeat("sky ", 150) + `"}}`, "leaves no room"},
		{"bert", inner, `{"max_seq_length": "long"}`, "max_seq_length"},
		{"bert", inner, `{"max_seq_length": 2}`, "max_seq_length of 2"},
		{"bert", inner, `{"max_seq_length": -9}`, "negative"},
		{"bert", inner, `{"query_expansion": {"length": 32}}`, "query_expansion"},
		{"bert", "tokenizer_config.json", `{"tokenizer_class": "BertJapaneseTokenizer"}`, "BertJapaneseTokenizer"},
		{"bert", "adapter_config.json", `{}`, "adapter"},
	} {
		encoderFails(t, tinyEmbedder(t, c.kind).setting(t, c.file, c.setting).embedderError(t), c.want)
	}
}

func TestEmbedderRefusesModulesByName(t *testing.T) {
	then := func(class, folder string) tinyEncoder {
		module := `, {"type": "sentence_transformers.models.` + class + `", "path": "` + folder + `"}]`
		return tinyEmbedder(t, "bert").with("modules.json", encoderModules+module)
	}
	for want, files := range map[string]tinyEncoder{
		"models.LSTM":             then("LSTM", "lstm"),
		"in_features is 12":       then("Dense", "residual"),
		"outside":                 then("Dense", "../other"),
		"tanh/model.safetensors":  then("Dense", "tanh").without("tanh/model.safetensors"),
		"torch.nn.Mish":           then("Dense", "tanh").setting(t, "tanh/config.json", `{"activation_function": "torch.nn.Mish"}`),
		"module_input_name":       then("Normalize", "unit").with("unit/config.json", `{"module_input_name": "token_embeddings"}`),
		"has no pool/config.json": tinyEmbedder(t, "bert").without("pool/config.json"),
		"modules.json":            tinyEmbedder(t, "bert").with("modules.json", encoderModules),
		"tokenizer.json":          tinyEmbedder(t, "bert").without("tokenizer.json"),
	} {
		encoderFails(t, files.embedderError(t), want)
	}
}

func TestEncoderOfTheWrongKindSaysWhatToDo(t *testing.T) {
	encoderFails(t, tinyReranker(t, "bert").embedderError(t), "open it with OpenReranker")
	bare := tinyEmbedder(t, "bert").setting(t, "config.json", `{"architectures": ["BertModel"]}`)
	encoderFails(t, bare.rerankerError(t), "open it with OpenEmbedder")
	encoderFails(t, tinyEmbedder(t, "bert").rerankerError(t), "needs OpenEmbedder")

	threeLabels := tinyReranker(t, "bert").withTensor(t, modeltest.Random("classifier.weight", safetensors.F32, 3, 32))
	encoderFails(t, threeLabels.rerankerError(t), "3 labels")
	oneSegment := tinyReranker(t, "bert").setting(t, "config.json", `{"type_vocab_size": 1}`)
	encoderFails(t, oneSegment.rerankerError(t), "type_vocab_size is 1")

	_, err := infer.OpenEmbedder(t.Context(), modeltest.File(t, "m.gguf", modeltest.GGUF{}.Bytes()), infer.Options{})
	encoderFails(t, err, "OpenGenerator")
	_, err = infer.OpenEmbedder(t.Context(), encoderData+"bert", infer.Options{Weights: "int8"})
	encoderFails(t, err, "q8_0")
}

func TestEmbedderTakesFilesAsPeopleSaveThem(t *testing.T) {
	const text = "Blue sky"
	want := embedAll(t, tinyEmbedder(t, "bert").embedder(t, infer.Options{}), text)[0]
	older := strings.NewReplacer("bert.", "", "Norm.weight", "Norm.gamma", "Norm.bias", "Norm.beta")
	for name, files := range map[string]tinyEncoder{
		"harmless keys": tinyEmbedder(t, "bert").
			setting(t, "config.json", `{"max_sequence_length": 512, "use_flash_attention_2": false, "organization": "x"}`).
			setting(t, "tokenizer.json", `{"truncation": {"max_length": 3, "direction": "Right", "strategy": "LongestFirst", "stride": 0},
				"padding": {"strategy": {"Fixed": 128}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}}`),
		"a byte order mark": tinyEmbedder(t, "bert").with("modules.json", "\uFEFF"+encoderModules+"]\r\n"),
		"no modules.json":   tinyReranker(t, "bert").setting(t, "config.json", `{"architectures": ["BertForMaskedLM"]}`),
		"a head of pretraining": tinyEmbedder(t, "bert").
			withTensor(t, modeltest.Random("cls.predictions.bias", safetensors.F32, 6)),
		"older names": tinyEmbedder(t, "bert").changeTensors(t, func(all []safetensors.Tensor) []safetensors.Tensor {
			for i := range all {
				all[i].Name = older.Replace(all[i].Name)
			}
			return all
		}),
	} {
		t.Run(name, func(t *testing.T) {
			modeltest.Near(t, embedAll(t, files.embedder(t, infer.Options{}), text)[0], want, 0)
		})
	}
}

func TestModernBERTLeavesTheHeadOfPretrainingUnused(t *testing.T) {
	want := embedAll(t, tinyEmbedder(t, "modernbert").embedder(t, infer.Options{}), "blue sky")[0]
	files := tinyReranker(t, "modernbert").setting(t, "config.json", `{"architectures": ["ModernBertForMaskedLM"]}`).
		withTensor(t, modeltest.Random("decoder.bias", safetensors.F32, 6))
	modeltest.Near(t, embedAll(t, files.embedder(t, infer.Options{}), "blue sky")[0], want, 0)
}

func TestEmbedderWarns(t *testing.T) {
	for want, files := range map[string]tinyEncoder{
		"names no pooling": tinyReranker(t, "bert").setting(t, "config.json", `{"architectures": ["BertModel"]}`),
		`"passage"`:        tinyEmbedder(t, "bert").with("config_sentence_transformers.json", `{"prompts": {"passage": "red "}}`),
	} {
		var warnings string
		files.embedder(t, infer.Options{Warn: func(message string) { warnings += message }})
		if !strings.Contains(warnings, want) {
			t.Errorf("want a warning with %q, got %q", want, warnings)
		}
	}
}

func TestEncoderRefusesDamagedWeights(t *testing.T) {
	nans := safetensors.NewTensor("bert.embeddings.LayerNorm.bias", safetensors.F32, slices.Repeat([]float32{float32(math.NaN())}, 32), 32)
	encoderFails(t, tinyEmbedder(t, "bert").withTensor(t, nans).embedderError(t), "weights are damaged")
	encoderFails(t, tinyReranker(t, "bert").withTensor(t, nans).rerankerError(t), "weights are damaged")

	scale := modeltest.Random("bert.encoder.layer.0.output.dense.weight_scale", safetensors.F32, 1)
	encoderFails(t, tinyEmbedder(t, "bert").withTensor(t, scale).embedderError(t), "weight_scale")

	cut := tinyEmbedder(t, "bert")
	cut.with("model.safetensors", string(cut["model/model.safetensors"].Data[:20000]))
	encoderFails(t, cut.embedderError(t), "model.safetensors")
}

// Any result will do, but a panic.
func TestEncoderSurvivesChangedSettings(t *testing.T) {
	keys := map[string][]string{
		"config.json": strings.Fields(`hidden_size intermediate_size num_hidden_layers num_attention_heads vocab_size
			max_position_embeddings type_vocab_size pad_token_id layer_norm_eps architectures model_type sentence_transformers
			local_attention layer_types norm_eps`),
		"sentence_bert_config.json":         strings.Fields("max_seq_length query_length document_length do_lower_case"),
		"config_sentence_transformers.json": strings.Fields("truncate_dim prompts default_prompt_name activation_fn"),
		"pool/config.json":                  strings.Fields("pooling_mode include_prompt"),
		"tokenizer_config.json":             strings.Fields("model_max_length"),
	}
	values := strings.Fields(`0 1 2 3 4 -1 -2 32 158 1e30 9223372036854775807
		null false [] {} "" "roberta" ["cls","cls"] {"document":"red"}`)
	fileNames := []string{"config.json", "config.json", "sentence_bert_config.json", "config_sentence_transformers.json",
		"pool/config.json", "tokenizer_config.json"}
	random, opened := rand.New(rand.NewPCG(3, 4)), 0
	for range 400 {
		files := tinyEmbedder(t, encoderKinds[random.IntN(len(encoderKinds))])
		for range 1 + random.IntN(2) {
			file := fileNames[random.IntN(len(fileNames))]
			files.setting(t, file, `{"`+keys[file][random.IntN(len(keys[file]))]+`": `+values[random.IntN(len(values))]+`}`)
		}
		if files.embedderError(t) == nil && files.without("modules.json").rerankerError(t) == nil {
			opened++
		}
	}
	if opened < 20 {
		t.Errorf("only %d models ran, so the test reaches little", opened)
	}
}

func TestEmbedderOfflineRefusesWhatTheCacheDoesNotKnow(t *testing.T) {
	const commit = "0123456789012345678901234567890123456789"
	for _, unknown := range []string{"modules.json", "sentence_bert_config.json", "config_sentence_transformers.json", "unit/config.json"} {
		cache := t.TempDir()
		t.Setenv("HF_HUB_CACHE", cache)
		t.Setenv("HF_HUB_OFFLINE", "1")
		folder := filepath.Join(cache, "models--owner--tiny")
		files := tinyEmbedder(t, "bert").with("sentence_bert_config.json", "{}").with("config_sentence_transformers.json", "{}").
			with("special_tokens_map.json", "{}").with("added_tokens.json", "{}").with("unit/config.json", "{}").
			with("modules.json", encoderModules+`, {"type": "sentence_transformers.models.Normalize", "path": "unit"}]`)
		snapshot, err := fs.Sub(fstest.MapFS(files.without(unknown)), "model")
		modeltest.Must(t, err)
		modeltest.Must(t, os.CopyFS(filepath.Join(folder, "snapshots", commit), snapshot))
		modeltest.Write(t, filepath.Join(folder, "refs", "main"), commit)

		e, err := infer.OpenEmbedder(t.Context(), "owner/tiny", infer.Options{})
		if unknown == "unit/config.json" { // Few models have one.
			modeltest.Must(t, err)
			e.Close()
		} else if !errors.Is(err, hub.ErrNotCached) || !strings.Contains(err.Error(), unknown) {
			t.Errorf("without %s: %v", unknown, err)
		}
	}
}

func TestOpeningAnEncoderCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := infer.OpenReranker(ctx, encoderData+"bert", infer.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
