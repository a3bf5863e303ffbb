// Package tokenizer turns text into token ids as a model's tokenizer.json or GGUF file describes.
// It knows two kinds: byte-level BPE, as in GPT-2, Qwen and Llama 3, and BERT's WordPiece.
// Any other setting is refused, because wrong ids would give wrong results in silence.
package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	Chat      Chat
	MaxTokens int   // that the model was meant to read, or 0
	Ends      []int // tokens that end a text, besides those that the model's settings name

	cutsLeft       bool
	model          model
	added          map[string]int // tokens such as <|im_end|>, which are never split
	addedPattern   *regexp.Regexp
	prefix, suffix []int    // around every text, such as [CLS] and [SEP]
	texts          []string // by id
}

type model interface {
	// encode appends the ids of text, which holds no added token.
	encode(ids []int, text string) []int
	// decode returns the text that a vocabulary entry stands for.
	decode(token string) string
}

// Load reads a model's tokenizer.json and the settings beside it, and checks that every id is below vocabularySize.
func Load(ctx context.Context, from *hub.Model, vocabularySize int) (*Tokenizer, error) {
	var s spec
	if err := from.ReadJSON(ctx, "tokenizer.json", &s); err != nil {
		return nil, err
	}
	c, err := readConfig(ctx, from)
	if err != nil {
		return nil, err
	}
	c.apply(&s, vocabularySize)
	t, err := build(&s, vocabularySize)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json of %s: %w", from.Name, err)
	}
	t.Chat, t.MaxTokens = c.chat(), int(min(max(c.maxTokens, 0), settings.LargestSize))
	return t, nil
}

func build(s *spec, vocabularySize int) (t *Tokenizer, err error) {
	t = &Tokenizer{added: map[string]int{}, cutsLeft: strings.EqualFold(s.Truncation.Direction, "left")}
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
		t.added[a.Content] = a.ID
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
func (t *Tokenizer) Encode(text string) []int {
	return slices.Concat(t.prefix, t.EncodeBare(text), t.suffix)
}

// EncodeBare leaves those out, as a chat template writes them itself.
func (t *Tokenizer) EncodeBare(text string) (ids []int) {
	done := 0
	if t.addedPattern != nil {
		for _, match := range t.addedPattern.FindAllStringIndex(text, -1) {
			ids = append(t.model.encode(ids, text[done:match[0]]), t.added[text[match[0]:match[1]]])
			done = match[1]
		}
	}
	return t.model.encode(ids, text[done:])
}

// Lowercase makes a tokenizer that keeps case drop it, before its first use. It fails unless that is BERT's.
func (t *Tokenizer) Lowercase() error {
	w, ok := t.model.(*wordPiece)
	if !ok {
		return errors.New("unsupported setting do_lower_case, on a BPE tokenizer")
	}
	w.normalizer.Lowercase = true
	return nil
}

// Truncate shortens a result of Encode to limit ids in place, keeping the tokens around it.
func (t *Tokenizer) Truncate(ids []int, limit int) []int {
	if len(ids) <= limit {
		return ids
	}
	if t.cutsLeft && limit > len(t.prefix) {
		return slices.Delete(ids, len(t.prefix), len(t.prefix)+len(ids)-limit)
	}
	return append(ids[:max(limit-len(t.suffix), 0)], t.suffix...)[:limit]
}

// Text returns the bytes of one token, which may be part of a character. An unused id has none.
func (t *Tokenizer) Text(id int) string {
	if id >= len(t.texts) {
		return ""
	}
	return t.texts[id]
}
