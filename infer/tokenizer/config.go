package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/internal/files"
	"github.com/hilo/hilo/infer/internal/settings"
)

// config is what transformers lays over tokenizer.json: tokenizer_config.json, and two older files.
type config struct {
	class, truncationSide            string
	modelType                        string // of config.json
	namedPattern                     string // Qwen3.5 repeats its pattern here, where transformers doesn't look.
	addBOS, addEOS                   bool
	maxTokens                        float64
	lowercase, chinese, stripAccents *bool
	addPrefixSpace, legacy           *bool
	inputNames                       []string
	templates                        templates

	named    map[string]addedToken // by names such as bos_token; an empty one was set to null
	extra    specialList
	byID     map[int32]addedToken
	olderIDs map[string]int32 // added_tokens.json
}

func readConfig(folder fs.FS) (*config, error) {
	c := &config{named: map[string]addedToken{}}
	known := settings.Known{
		"tokenizer_class": &c.class, "model_max_length": &c.maxTokens, "truncation_side": &c.truncationSide,
		"do_lower_case": &c.lowercase, "tokenize_chinese_chars": &c.chinese, "strip_accents": &c.stripAccents,
		"add_prefix_space": &c.addPrefixSpace, "legacy": &c.legacy, "model_input_names": &c.inputNames,
		"chat_template": &c.templates, "added_tokens_decoder": &c.byID, "add_bos_token": &c.addBOS, "add_eos_token": &c.addEOS,
		"pretokenize_regex":    &c.namedPattern,
		"split_special_tokens": settings.Only{"false"}, "fix_mistral_regex": settings.Only{"false"},
	}.Ignoring(`add_special_tokens do_basic_tokenize never_split errors backend is_local is_fast use_fast
		local_files_only trust_remote_code from_slow token use_auth_token cache_dir device_map torch_dtype dtype verbose
		tokenizer_file full_tokenizer_file special_tokens_map_file vocab_file merges_file vocab_size tokenizer_type
		processor_class sp_model_kwargs keep_accents max_len max_length max_seq_length max_sequence_length use_flash_attention_2
		padding padding_side pad_to_multiple_of pad_token_type_id truncation truncation_strategy stride return_tensors
		return_token_type_ids return_attention_mask trim_offsets clean_up_tokenization_spaces spaces_between_special_tokens
		use_default_system_prompt response_schema response_template sanitize_control_tokens`)
	if err := optional(c.read(folder, "tokenizer_config.json", known)); err != nil {
		return nil, err
	}
	if err := c.readModelType(folder); err != nil {
		return nil, err
	}
	if c.byID != nil {
		return c, nil
	}
	if err := superseded(c.read(folder, "special_tokens_map.json", settings.Known{})); err != nil {
		return nil, err
	}
	return c, superseded(readJSON(folder, "added_tokens.json", &c.olderIDs))
}

// readModelType looks at config.json only where that can decide the ids: for Llama's class, and for Qwen3.5.
func (c *config) readModelType(folder fs.FS) error {
	if !strings.HasPrefix(c.class, "LlamaTokenizer") && c.namedPattern == "" {
		return nil
	}
	model := struct {
		Type *string `json:"model_type"`
	}{&c.modelType}
	return optional(readJSON(folder, "config.json", &model))
}

// superseded is for the older files, which repeat what the other two say. Whatever downloaded those asked for these too,
// but a cache that was filled through a mirror has no record of their absence.
func superseded(err error) error {
	if errors.Is(err, files.ErrNotCached) {
		return nil
	}
	return optional(err)
}

// read takes the known settings from a file, and any special tokens.
func (c *config) read(folder fs.FS, name string, known settings.Known) error {
	var data json.RawMessage
	if err := readJSON(folder, name, &data); err != nil {
		return err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return fmt.Errorf("%s should be an object", name)
	}
	tokens := map[string]*addedToken{}
	for key := range values {
		if _, ok := known[key]; !ok && strings.HasSuffix(key, "_token") {
			tokens[key] = new(addedToken)
			known[key] = tokens[key]
		}
	}
	for _, key := range []string{"additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens"} {
		known[key] = &c.extra
	}
	if err := known.Decode(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for key, token := range tokens {
		c.named[key] = *token
	}
	maps.Copy(c.named, c.extra.named)
	return nil
}

// tokenLimit takes transformers' 1e30 for no limit.
func (c *config) tokenLimit() int {
	if c.maxTokens < 1 || c.maxTokens > settings.LargestSize {
		return 0
	}
	return int(c.maxTokens)
}

// apply changes s as transformers would.
func (c *config) apply(s *spec, idLimit int) error {
	name := c.className()
	class, ok := classes[name]
	if !ok {
		return fmt.Errorf("unsupported tokenizer_class %.40q", name)
	}
	if c.inputNames == nil && name != "" && !class.hasTokenTypes {
		c.inputNames = []string{}
	}
	s.Truncation.Direction = cmp.Or(c.truncationSide, s.Truncation.Direction)
	c.addListedTokens(s)
	c.addSpecialTokens(s, class.usualTokens, idLimit)
	if class.rebuild == nil {
		return nil
	}
	return class.rebuild(c, s)
}

// addListedTokens adds the tokens that come with ids.
func (c *config) addListedTokens(s *spec) {
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		token := c.byID[id]
		token.ID = id
		s.AddedTokens = append(s.AddedTokens, token)
	}
	listed, special := contents(s.AddedTokens), contents(c.specials())
	byID := func(a, b string) int { return cmp.Or(cmp.Compare(c.olderIDs[a], c.olderIDs[b]), strings.Compare(a, b)) }
	for _, content := range slices.SortedFunc(maps.Keys(c.olderIDs), byID) {
		if !listed[content] {
			token := addedToken{ID: c.olderIDs[content], Content: content, Special: special[content], Normalized: !special[content]}
			s.AddedTokens = append(s.AddedTokens, token)
		}
	}
}

// addSpecialTokens adds those that are only named. One that would get an id past the model's, such as a padding token, is left out.
func (c *config) addSpecialTokens(s *spec, usual map[string]string, idLimit int) {
	listed := numberAddedTokens(s.AddedTokens, &s.Model.Vocab)
	next := len(s.Model.Vocab.ids)
	for _, id := range listed {
		next = max(next, int(id)+1)
	}
	exists := func(content string) bool {
		_, inVocabulary := s.Model.Vocab.ids[content]
		_, isListed := listed[content]
		return inVocabulary || isListed
	}
	for name, content := range usual {
		if _, given := c.named[name]; !given && exists(content) {
			c.named[name] = addedToken{Content: content}
		}
	}
	specials := c.specials()
	for _, token := range specials {
		if _, isListed := listed[token.Content]; isListed || token.Content == "" {
			continue
		}
		if !exists(token.Content) {
			next++
			if next > idLimit {
				continue
			}
		}
		token.ID, listed[token.Content] = 0, 0 // numberAddedTokens will give the id
		s.AddedTokens = append(s.AddedTokens, token)
	}
	special := contents(specials)
	for i := range s.AddedTokens {
		token := &s.AddedTokens[i]
		token.Special = token.Special || special[token.Content]
	}
}

var usualNames = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

// specials lists the special tokens in the order in which transformers gives them ids.
func (c *config) specials() (tokens []addedToken) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.named)), func(name string) bool { return slices.Contains(usualNames, name) })
	for _, name := range slices.Concat(usualNames, others) {
		tokens = append(tokens, c.named[name])
	}
	return append(tokens, c.extra.unnamed...)
}

func contents(tokens []addedToken) map[string]bool {
	set := map[string]bool{}
	for _, token := range tokens {
		set[token.Content] = true
	}
	return set
}

func (c *config) specialTokens() map[string]string {
	tokens := map[string]string{}
	for name, token := range c.named {
		if token.Content != "" {
			tokens[name] = token.Content
		}
	}
	return tokens
}

// templates is one text, or a list of templates with names.
type templates struct{ usual, withTools string }

func (t *templates) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.usual)
	}
	var list []struct{ Name, Template string }
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, each := range list {
		switch each.Name {
		case "default":
			t.usual = each.Template
		case "tool_use":
			t.withTools = each.Template
		}
	}
	if t.usual == "" {
		return errors.New(`no template is named "default"`)
	}
	return nil
}

// specialList gathers tokens from lists, and from objects that give them names.
type specialList struct {
	named   map[string]addedToken
	unnamed []addedToken
}

func (l *specialList) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &l.named)
	}
	var list []addedToken
	err := json.Unmarshal(data, &list)
	l.unnamed = append(l.unnamed, list...)
	return err
}
