package main

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
)

// A pipeline is what sentence-transformers' encode does around the encoder.
type pipeline struct {
	Prompt    string // goes before every text
	Lowercase bool
	MaxTokens int
	Pool      func(dst []float32, tokens activations)
	warnings  []string

	normalizes, poolsPrompt bool
}

type module struct {
	Type, Path string
	Kwargs     []string
}

// kind is the class's name, if it is one of sentence-transformers' own. Their packages have moved between versions.
func (m module) kind() string {
	if !strings.HasPrefix(m.Type, "sentence_transformers.") || len(m.Kwargs) > 0 {
		return ""
	}
	return m.Type[strings.LastIndexByte(m.Type, '.')+1:]
}

func readPipeline(ctx context.Context, files *hub.Model) (p pipeline, err error) {
	var modules []module
	if err := hub.Optional(files.ReadJSON(ctx, "modules.json", &modules)); err != nil {
		return p, err
	}
	for i, m := range modules {
		if m.kind() != []string{"Transformer", "Pooling", "Normalize"}[min(i, 2)] || i == 0 && path.Clean(m.Path) != "." {
			return p, fmt.Errorf("modules.json of %s: unsupported module %q in %q; only a Transformer in the model's own folder, then Pooling, then Normalize work", files.Name, m.Type, m.Path)
		}
	}
	switch p.normalizes = len(modules) > 2; len(modules) {
	case 0:
		if err = p.readPooling(ctx, files, "1_Pooling"); err != nil && hub.Optional(err) == nil {
			p.Pool, err = poolings["mean"], nil
			p.warnings = append(p.warnings, files.Name+" names no pooling, so it gets the mean of its tokens")
		}
	case 1:
		err = fmt.Errorf("modules.json of %s has no Pooling", files.Name)
	default:
		err = p.readPooling(ctx, files, modules[1].Path)
	}
	for i := 2; i < len(modules) && err == nil; i++ {
		only := settings.Only{`"sentence_embedding"`}
		err = hub.Optional(settings.Known{"module_input_name": only, "module_output_name": only}.Read(ctx, files, path.Join(modules[i].Path, "config.json")))
	}
	if err != nil {
		return p, err
	}
	err = cmp.Or(p.readEncoderSettings(ctx, files), p.readOuterSettings(ctx, files))
	return p, err
}

// olderPoolings has the mode that each key of the older spelling turns on.
var olderPoolings = map[string]string{
	"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
	"weightedmean_tokens": "weightedmean", "lasttoken": "lasttoken",
}

func (p *pipeline) readPooling(ctx context.Context, files *hub.Model, folder string) error {
	var modes settings.List[string]
	p.poolsPrompt = true
	known := settings.Known{"pooling_mode": &modes, "include_prompt": &p.poolsPrompt}.Ignoring("embedding_dimension word_embedding_dimension")
	for key := range olderPoolings {
		known["pooling_mode_"+key] = new(bool)
	}
	if err := known.Read(ctx, files, path.Join(folder, "config.json")); err != nil {
		return err
	}
	if modes == nil {
		for key, mode := range olderPoolings {
			if *known["pooling_mode_"+key].(*bool) {
				modes = append(modes, mode)
			}
		}
		slices.Sort(modes)
	}
	name := cmp.Or(strings.Join(modes, " and "), "mean")
	if p.Pool = poolings[name]; p.Pool == nil {
		return fmt.Errorf("%s: unsupported pooling_mode %q; only one of mean, cls, max and lasttoken works", files.Name, name)
	}
	return nil
}

func (p *pipeline) readEncoderSettings(ctx context.Context, files *hub.Model) error {
	empty := settings.Only{"{}"}
	return hub.Optional(settings.Known{
		"max_seq_length": &p.MaxTokens, "do_lower_case": &p.Lowercase, "unpad_inputs": nil,
		"transformer_task": settings.Only{`"feature-extraction"`}, "module_output_name": settings.Only{`"token_embeddings"`},
		"modality_config":   settings.Only{`{"text": {"method": "forward", "method_output_name": "last_hidden_state"}}`},
		"processing_kwargs": empty, "model_args": empty, "tokenizer_args": empty, "config_args": empty,
	}.Read(ctx, files, "sentence_bert_config.json"))
}

func (p *pipeline) readOuterSettings(ctx context.Context, files *hub.Model) error {
	const file = "config_sentence_transformers.json"
	var prompts map[string]string
	var chosen string
	similarities := settings.Only{`"cosine"`}
	if p.normalizes { // Then these rank as the cosine does.
		similarities = append(similarities, `"dot"`, `"euclidean"`)
	}
	err := hub.Optional(settings.Known{
		"prompts": &prompts, "default_prompt_name": &chosen, "similarity_fn_name": similarities,
		"model_type": settings.Only{`"SentenceTransformer"`}, "truncate_dim": settings.Only{},
	}.Read(ctx, files, file))
	prompt, found := prompts[chosen]
	switch p.Prompt = prompt; {
	case err != nil:
		return err
	case chosen != "" && !found:
		return fmt.Errorf("%s of %s: default_prompt_name %q is not among its prompts", file, files.Name, chosen)
	case prompt != "" && !p.poolsPrompt:
		return fmt.Errorf("%s: unsupported setting include_prompt of false, with a default_prompt_name", files.Name)
	case chosen == "" && prompts["query"] != "":
		p.warnings = append(p.warnings, fmt.Sprintf("%s has no default prompt; it may do better if the query starts with %q", files.Name, prompts["query"]))
	}
	return nil
}
