package infer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/settings"
)

// This file reads what sentence-transformers saves around a transformer.

// A pipelineModule is an entry of modules.json.
type pipelineModule struct {
	Type, Path string
	Kwargs     []string
}

// kind is the class's name, if it is one of sentence-transformers' own. Their packages have moved between versions.
func (m pipelineModule) kind() string {
	if !strings.HasPrefix(m.Type, "sentence_transformers.") || len(m.Kwargs) > 0 {
		return ""
	}
	return m.Type[strings.LastIndexByte(m.Type, '.')+1:]
}

// mostModules is far above the five of the longest pipelines.
const mostModules = 32

// readModules returns the modules after the transformer, and whether there is a modules.json.
func readModules(ctx context.Context, files *hub.Model) (modules []pipelineModule, listed bool, err error) {
	if err := files.ReadJSON(ctx, "modules.json", &modules); err != nil {
		return nil, false, hub.Optional(err)
	}
	switch {
	case len(modules) == 0:
		return nil, false, nil
	case len(modules) > mostModules:
		return nil, true, fmt.Errorf("modules.json of %s has %d modules, and the limit is %d", files.Name, len(modules), mostModules)
	case modules[0].kind() != "Transformer" || path.Clean(modules[0].Path) != ".":
		return nil, true, unsupportedModule(files, modules[0], "the first must be a Transformer in the model's own folder")
	}
	return modules[1:], true, nil
}

func unsupportedModule(files *hub.Model, m pipelineModule, rule string) error {
	return fmt.Errorf("modules.json of %s: unsupported module %.100q in %.100q; %s", files.Name, m.Type, m.Path, rule)
}

// onSentenceEmbedding holds a module after Pooling to the vector that it pooled.
func onSentenceEmbedding() settings.Known {
	only := settings.Only{`"sentence_embedding"`}
	return settings.Known{"module_input_name": only, "module_output_name": only}
}

// unlessUncached is hub.Optional for a file that few models have, and that a cache may well know nothing of.
func unlessUncached(err error) error {
	if errors.Is(err, hub.ErrNotCached) {
		return nil
	}
	return hub.Optional(err)
}

// transformerSettings are those of sentence_bert_config.json. A limit of 0 is none.
type transformerSettings struct {
	MaxTokens, QueryTokens, DocumentTokens int
	Lowercase                              bool
}

// transformerTask is what a Transformer module is set to compute.
type transformerTask struct{ name, output, modelOutput string }

func readTransformerSettings(ctx context.Context, files *hub.Model, task transformerTask) (transformerSettings, error) {
	var s transformerSettings
	empty := settings.Only{"{}"}
	known := settings.Known{
		"max_seq_length": &s.MaxTokens, "query_length": &s.QueryTokens, "document_length": &s.DocumentTokens, "do_lower_case": &s.Lowercase,
		"transformer_task": settings.Only{`"` + task.name + `"`}, "module_output_name": settings.Only{`"` + task.output + `"`},
		"modality_config":   settings.Only{`{"text": {"method": "forward", "method_output_name": "` + task.modelOutput + `"}}`},
		"processing_kwargs": empty, "model_args": empty, "tokenizer_args": empty, "config_args": empty, "unpad_inputs": nil,
	}
	err := known.Read(ctx, files, "sentence_bert_config.json")
	for _, older := range []string{"sentence_roberta_config.json", "sentence_xlm-roberta_config.json"} {
		if errors.Is(err, fs.ErrNotExist) {
			err = known.Read(ctx, files, older)
			if errors.Is(err, hub.ErrNotCached) {
				return s, nil // Only the first versions used these names.
			}
		}
	}
	if min(s.MaxTokens, s.QueryTokens, s.DocumentTokens) < 0 {
		return s, fmt.Errorf("%s: max_seq_length, query_length or document_length is negative", files.Name)
	}
	return s, hub.Optional(err)
}

const pipelineFile = "config_sentence_transformers.json"

// pipelineSettings are those of the pipelineFile.
type pipelineSettings struct {
	Kind            string // SentenceTransformer or CrossEncoder
	Prompts         map[string]string
	DefaultPrompt   string // the name of one
	Similarity      string
	Dimensions      int // the elements of a vector to keep; 0 keeps all
	ScoreActivation string
}

func readPipelineSettings(ctx context.Context, files *hub.Model) (pipelineSettings, error) {
	var s pipelineSettings
	err := settings.Known{
		"model_type": &s.Kind, "prompts": &s.Prompts, "default_prompt_name": &s.DefaultPrompt, "similarity_fn_name": &s.Similarity,
		"truncate_dim": &s.Dimensions, "activation_fn": &s.ScoreActivation, "keep_in_fp32_modules": nil,
	}.Read(ctx, files, pipelineFile)
	_, found := s.Prompts[s.DefaultPrompt]
	switch {
	case err != nil:
		return s, hub.Optional(err)
	case s.Kind != "" && s.Kind != "SentenceTransformer" && s.Kind != "CrossEncoder":
		return s, fmt.Errorf("%s of %s: unsupported model_type %.100q", pipelineFile, files.Name, s.Kind)
	case s.DefaultPrompt != "" && !found:
		return s, fmt.Errorf("%s of %s: default_prompt_name %.100q is not among its prompts", pipelineFile, files.Name, s.DefaultPrompt)
	case s.Dimensions < 0:
		return s, fmt.Errorf("%s of %s: truncate_dim of %d is negative", pipelineFile, files.Name, s.Dimensions)
	}
	return s, nil
}
