package tokenizer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
)

// Chat is what turns a conversation into text.
type Chat struct {
	Template string            // in Jinja; empty for a model that wasn't tuned on conversations
	Tokens   map[string]string // by names such as bos_token
}

// config is what transformers lays over tokenizer.json: tokenizer_config.json, and two older files.
type config struct {
	class, truncationSide            string
	maxTokens                        float64
	lowercase, chinese, stripAccents *bool
	template                         template
	named                            [len(specialNames)]addedToken
	extra                            specialList
	byID                             map[int]addedToken
}

var specialNames = [...]string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

// rebuildsNormalizer has the classes that work, without "Fast". BERT's take their normalizer from config and not from tokenizer.json.
var rebuildsNormalizer = map[string]bool{
	"BertTokenizer": true, "DistilBertTokenizer": true, "ElectraTokenizer": true,
	"": false, "PreTrainedTokenizer": false, "TokenizersBackend": false, "GPT2Tokenizer": false, "Qwen2Tokenizer": false, "LlamaTokenizer": false,
}

func readConfig(ctx context.Context, from *hub.Model) (*config, error) {
	c := new(config)
	specials := settings.Known{"additional_special_tokens": &c.extra, "extra_special_tokens": &c.extra, "model_specific_special_tokens": &c.extra}
	for i, name := range specialNames {
		specials[name] = &c.named[i]
	}
	// With a tokenizer.json, transformers ignores add_bos_token and the like too.
	err := hub.Optional(settings.Known{
		"tokenizer_class": &c.class, "model_max_length": &c.maxTokens, "truncation_side": &c.truncationSide, "chat_template": &c.template,
		"do_lower_case": &c.lowercase, "tokenize_chinese_chars": &c.chinese, "strip_accents": &c.stripAccents, "added_tokens_decoder": &c.byID,
		"add_prefix_space": settings.Only{"false"}, "split_special_tokens": settings.Only{"false"}, "fix_mistral_regex": settings.Only{"false"},
	}.Ignoring(`add_bos_token add_eos_token do_basic_tokenize never_split legacy errors backend is_local local_files_only use_fast
		name_or_path tokenizer_file full_tokenizer_file special_tokens_map_file vocab_size model_input_names processor_class sp_model_kwargs
		max_len max_length stride truncation_strategy padding_side pad_to_multiple_of pad_token_type_id trim_offsets
		clean_up_tokenization_spaces spaces_between_special_tokens use_default_system_prompt response_schema response_template`).
		With(specials).Read(ctx, from, "tokenizer_config.json"))
	if err == nil && c.byID == nil {
		var ids map[string]int
		err = cmp.Or(hub.Optional(specials.Read(ctx, from, "special_tokens_map.json")), hub.Optional(from.ReadJSON(ctx, "added_tokens.json", &ids)))
		for _, token := range slices.Sorted(maps.Keys(ids)) {
			c.extra = append(c.extra, addedToken{ID: ids[token], Content: token})
		}
	}
	if err != nil {
		return nil, err
	}
	c.class = strings.TrimSuffix(c.class, "Fast")
	if _, known := rebuildsNormalizer[c.class]; !known {
		return nil, fmt.Errorf("tokenizer_config.json of %s: unsupported tokenizer_class %q", from.Name, c.class)
	}
	data, err := from.ReadFile(ctx, "chat_template.jinja")
	if err == nil {
		c.template = template(data)
	}
	return c, hub.Optional(err)
}

// apply changes s as transformers would.
func (c *config) apply(s *spec, vocabularySize int) {
	if n := &s.Normalizer; rebuildsNormalizer[c.class] {
		n.Lowercase, n.ChineseChars, n.StripAccents = *cmp.Or(c.lowercase, new(true)), *cmp.Or(c.chinese, new(true)), c.stripAccents
	} else if c.class == "" {
		n.Lowercase, n.ChineseChars, n.StripAccents = *cmp.Or(c.lowercase, &n.Lowercase), *cmp.Or(c.chinese, &n.ChineseChars), cmp.Or(c.stripAccents, n.StripAccents)
	}
	s.Truncation.Direction = cmp.Or(c.truncationSide, s.Truncation.Direction)
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		token := c.byID[id]
		token.ID = id
		s.AddedTokens = append(s.AddedTokens, token)
	}
	// A special token is never split, and gets the next id if it has none.
	added, next := map[string]bool{"": true}, len(s.Model.Vocab)
	for _, token := range s.AddedTokens {
		added[token.Content], next = true, max(next, token.ID+1)
	}
	for _, token := range append(c.named[:], c.extra...) {
		if added[token.Content] {
			continue
		}
		if id, ok := s.Model.Vocab[token.Content]; ok || token.ID == 0 {
			if token.ID = id; !ok {
				token.ID, next = next, next+1
			}
		}
		if added[token.Content] = true; token.ID < vocabularySize {
			s.AddedTokens = append(s.AddedTokens, token)
		}
	}
}

func (c *config) chat() Chat {
	chat := Chat{string(c.template), map[string]string{}}
	for i, token := range c.named {
		if token.Content != "" {
			chat.Tokens[specialNames[i]] = token.Content
		}
	}
	return chat
}

// template is a text, or the one named "default" in a list.
type template string

func (t *template) UnmarshalJSON(data []byte) error {
	var list []struct{ Name, Template string }
	if json.Unmarshal(data, &list) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	for _, each := range list {
		if each.Name == "default" {
			*t = template(each.Template)
			return nil
		}
	}
	return errors.New(`no template is named "default"`)
}

// specialList gathers tokens from lists, and from objects that give them names.
type specialList []addedToken

func (l *specialList) UnmarshalJSON(data []byte) error {
	var named map[string]addedToken
	if json.Unmarshal(data, &named) == nil {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			*l = append(*l, named[name])
		}
		return nil
	}
	var list []addedToken
	err := json.Unmarshal(data, &list)
	*l = append(*l, list...)
	return err
}
