// Package tokenizer turns text into token ids as a model's tokenizer.json or GGUF file describes.
// It knows two kinds: byte-level BPE, as in GPT-2, Qwen and Llama 3, and BERT's WordPiece.
// Any other setting is refused, because wrong ids would give wrong results in silence.
package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	ChatTemplate  string            // in Jinja; empty for a model that wasn't tuned on conversations
	SpecialTokens map[string]string // by names such as bos_token
	MaxTokens     int               // that the model was meant to read, or 0
	Ends          []int             // tokens that end a text, besides those that the model's settings name

	cutsLeft       bool
	model          model
	added          map[string]int // tokens such as <|im_end|>, which are never split
	control        map[string]bool
	addedPattern   *regexp.Regexp
	prefix, suffix []int // around every text, such as [CLS] and [SEP]
	vocabulary     vocabulary
	texts          []string // by id
}

type model interface {
	// encode appends the ids of text, which holds no added token.
	encode(ids []int, text string) []int
	// decode returns the text that a vocabulary entry stands for.
	decode(token string) string
}

// Options adjust a tokenizer to its model.
type Options struct {
	Vocabulary int  // the number of ids that the model has; 0 leaves them unchecked
	Lowercase  bool // lower the text's case first, as sentence-transformers' do_lower_case does
}

const largestVocabulary = 1 << 24

// Load reads a model's tokenizer.json and the settings beside it.
func Load(folder fs.FS, o Options) (*Tokenizer, error) {
	var s spec
	if err := readJSON(folder, "tokenizer.json", &s); err != nil {
		return nil, err
	}
	c, err := readConfig(folder)
	if err != nil {
		return nil, err
	}
	c.apply(&s, cmp.Or(o.Vocabulary, largestVocabulary))
	t, err := s.build(o)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	t.ChatTemplate, t.SpecialTokens = string(c.template), c.specialTokens()
	t.MaxTokens = int(min(max(c.maxTokens, 0), largestVocabulary))
	return t, nil
}

// Parse reads the contents of a tokenizer.json alone.
func Parse(tokenizerJSON []byte, o Options) (*Tokenizer, error) {
	var s spec
	if err := json.Unmarshal(tokenizerJSON, &s); err != nil {
		return nil, err
	}
	return s.build(o)
}

func (s *spec) build(o Options) (*Tokenizer, error) {
	t, err := build(s, cmp.Or(o.Vocabulary, largestVocabulary))
	if err == nil && o.Lowercase {
		err = t.lowercase()
	}
	return t, err
}

func build(s *spec, vocabularySize int) (t *Tokenizer, err error) {
	t = &Tokenizer{added: map[string]int{}, control: map[string]bool{}, cutsLeft: strings.EqualFold(s.Truncation.Direction, "left")}
	switch s.Model.kind() {
	case "BPE":
		t.model, err = newBPE(s)
	case "WordPiece":
		t.model, err = newWordPiece(s)
	default:
		err = fmt.Errorf("unsupported model %q; only byte-level BPE and WordPiece work", s.Model.Type)
	}
	if err != nil {
		return nil, err
	}
	if t.prefix, t.suffix, err = s.PostProcessor.frame(); err != nil {
		return nil, err
	}
	t.prefix, t.suffix = append(t.prefix, s.prefix...), append(t.suffix, s.suffix...)
	for _, a := range s.AddedTokens {
		if a.Content == "" || a.SingleWord || a.LStrip || a.RStrip || a.Normalized && s.Normalizer.Type != "" {
			return nil, fmt.Errorf("unsupported options on the added token %q", a.Content)
		}
		t.added[a.Content], t.control[a.Content] = a.ID, a.Special
	}
	if t.addedPattern, err = anyOf(slices.Collect(maps.Keys(t.added))); err != nil {
		return nil, errors.New("the added tokens are too many, or are not UTF-8")
	}

	ids := slices.Concat(t.prefix, t.suffix, slices.Collect(maps.Values(t.added)), slices.Collect(maps.Values(s.Model.Vocab)))
	if len(ids) == 0 {
		return nil, errors.New("the vocabulary is empty")
	}
	if slices.Min(ids) < 0 || slices.Max(ids) >= vocabularySize {
		return nil, fmt.Errorf("ids run from %d to %d, but the model has %d", slices.Min(ids), slices.Max(ids), vocabularySize)
	}
	t.vocabulary = s.Model.Vocab
	t.texts = make([]string, slices.Max(ids)+1)
	for token, id := range s.Model.Vocab {
		t.texts[id] = t.model.decode(token)
	}
	for token, id := range t.added {
		t.texts[id] = token
	}
	return t, nil
}

// anyOf returns a pattern that finds the longest of the words, or nil if there are none.
func anyOf(words []string) (*regexp.Regexp, error) {
	if len(words) == 0 {
		return nil, nil
	}
	slices.Sort(words) // so that they share their starts
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	pattern, err := regexp.Compile(strings.Join(words, "|"))
	if err == nil {
		pattern.Longest()
	}
	return pattern, err
}

// Encode returns the ids of text, with the tokens that the model expects around it.
func (t *Tokenizer) Encode(text string) ([]int, error) {
	ids, err := t.EncodeBare(text)
	return t.Frame(ids, 0), err
}

// EncodeBare leaves those out.
func (t *Tokenizer) EncodeBare(text string) ([]int, error) {
	return t.EncodeParts(Part{Text: text})
}

// A Part is a stretch of a text.
type Part struct {
	Text  string
	Plain bool // a control token's spelling stays text
}

// EncodeParts is EncodeBare for the parts, joined.
func (t *Tokenizer) EncodeParts(parts ...Part) (ids []int, err error) {
	var text string
	var plain []bool
	for _, part := range parts {
		text += part.Text
		plain = append(plain, slices.Repeat([]bool{part.Plain}, len(part.Text))...)
	}
	done := 0
	if t.addedPattern != nil {
		for _, match := range t.addedPattern.FindAllStringIndex(text, -1) {
			token := text[match[0]:match[1]]
			if t.control[token] && slices.Contains(plain[match[0]:match[1]], true) {
				continue
			}
			ids = append(t.model.encode(ids, text[done:match[0]]), t.added[token])
			done = match[1]
		}
	}
	return t.model.encode(ids, text[done:]), nil
}

// lowercase makes a tokenizer that keeps case drop it, before its first use. It fails unless that is BERT's.
func (t *Tokenizer) lowercase() error {
	w, ok := t.model.(*wordPiece)
	if !ok {
		return errors.New("unsupported setting do_lower_case, on a BPE tokenizer")
	}
	w.normalizer.Lowercase = true
	return nil
}

// Frame puts the tokens that the model expects around a text's ids, and cuts those to leave limit in all. 0 is no limit.
func (t *Tokenizer) Frame(bare []int, limit int) []int {
	if limit > 0 {
		bare = t.cut(bare, max(limit-len(t.prefix)-len(t.suffix), 0))
	}
	return slices.Concat(t.prefix, bare, t.suffix)
}

// FramePair is Frame for two texts, as BERT reads them. It cuts the longer first.
func (t *Tokenizer) FramePair(first, second []int, limit int) (ids, typeIDs []int) {
	room := max(limit-len(t.prefix)-2*len(t.suffix), 0)
	if limit > 0 && len(first) > len(second) {
		second = t.cut(second, room/2)
		first = t.cut(first, room-len(second))
	} else if limit > 0 {
		first = t.cut(first, room/2)
		second = t.cut(second, room-len(first))
	}
	ids = slices.Concat(t.prefix, first, t.suffix, second, t.suffix)
	typeIDs = make([]int, len(ids)-len(second)-len(t.suffix))
	return ids, append(typeIDs, slices.Repeat([]int{1}, len(second)+len(t.suffix))...)
}

func (t *Tokenizer) cut(ids []int, keep int) []int {
	keep = min(keep, len(ids))
	if t.cutsLeft {
		return ids[len(ids)-keep:]
	}
	return ids[:keep]
}

// Size is one more than the largest id.
func (t *Tokenizer) Size() int { return len(t.texts) }

// ID returns the id of a token, as the vocabulary spells it.
func (t *Tokenizer) ID(token string) (id int, ok bool) {
	if id, ok = t.added[token]; !ok {
		id, ok = t.vocabulary[token]
	}
	return id, ok
}

// Decode joins the texts of the tokens.
func (t *Tokenizer) Decode(ids []int) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(t.Text(id))
	}
	return strings.ToValidUTF8(text.String(), "\uFFFD")
}

// Text returns the bytes of one token, which may be part of a character. An unused id has none.
func (t *Tokenizer) Text(id int) string {
	if id < 0 || id >= len(t.texts) {
		return ""
	}
	return t.texts[id]
}

// ToolTemplate returns the chat template for a request with tools.
func (t *Tokenizer) ToolTemplate() (string, error) { return t.ChatTemplate, nil }
