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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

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

func readText(folder fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(folder, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	return data, err
}

func readJSON(folder fs.FS, name string, into any) error {
	data, err := readText(folder, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readKeys(folder fs.FS, name string, into map[string]any) error {
	var values map[string]json.RawMessage
	if err := readJSON(folder, name, &values); err != nil {
		return optional(err)
	}
	for key, value := range values {
		if into[key] == nil || string(value) == "null" {
			continue
		}
		if err := json.Unmarshal(value, into[key]); err != nil {
			return fmt.Errorf("%s: %s: %w", name, key, err)
		}
	}
	return nil
}

func readConfig(folder fs.FS) (*config, error) {
	c := new(config)
	specials := map[string]any{"additional_special_tokens": &c.extra, "extra_special_tokens": &c.extra}
	for i, name := range specialNames {
		specials[name] = &c.named[i]
	}
	var unsupported bool
	keys := map[string]any{
		"tokenizer_class": &c.class, "model_max_length": &c.maxTokens, "truncation_side": &c.truncationSide, "chat_template": &c.template,
		"do_lower_case": &c.lowercase, "tokenize_chinese_chars": &c.chinese, "strip_accents": &c.stripAccents, "added_tokens_decoder": &c.byID,
		"add_prefix_space": &unsupported,
	}
	maps.Copy(keys, specials)
	err := readKeys(folder, "tokenizer_config.json", keys)
	if err == nil && c.byID == nil {
		var ids map[string]int
		err = cmp.Or(readKeys(folder, "special_tokens_map.json", specials), optional(readJSON(folder, "added_tokens.json", &ids)))
		for _, token := range slices.Sorted(maps.Keys(ids)) {
			c.extra = append(c.extra, addedToken{ID: ids[token], Content: token})
		}
	}
	if err != nil {
		return nil, err
	}
	c.class = strings.TrimSuffix(c.class, "Fast")
	if _, known := rebuildsNormalizer[c.class]; !known || unsupported {
		return nil, fmt.Errorf("tokenizer_config.json: unsupported tokenizer_class %q, or add_prefix_space", c.class)
	}
	data, err := readText(folder, "chat_template.jinja")
	if err == nil {
		c.template = template(data)
	}
	return c, optional(err)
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
		token.Special = true
		if added[token.Content] = true; token.ID < vocabularySize {
			s.AddedTokens = append(s.AddedTokens, token)
		}
	}
}

func (c *config) specialTokens() map[string]string {
	tokens := map[string]string{}
	for i, token := range c.named {
		if token.Content != "" {
			tokens[specialNames[i]] = token.Content
		}
	}
	return tokens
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
