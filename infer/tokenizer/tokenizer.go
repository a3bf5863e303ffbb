// Package tokenizer turns text into a model's token ids and back, with the ids of Python's tokenizers library.
//
// It reads a model's tokenizer.json with the settings beside it, or the vocabulary inside a GGUF file. The models are
// WordPiece, BPE and Unigram. A step or a setting that it doesn't know is refused by name, since wrong ids would give
// wrong results in silence. docs/tokenizer.md lists what works, and the limits.
//
// A text passes these stages: added tokens such as <|im_end|> are cut out, the rest is normalized, pre-tokenizers cut
// that into words, the model cuts each word into tokens, and the post-processor puts tokens such as [CLS] around them.
package tokenizer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// The limits are far above what real models have. Below them, time and memory grow in step with the input.
const (
	largestFile       = 128 << 20
	largestVocabulary = 1 << 22
	longestToken      = 1 << 12 // in bytes
	longestText       = 1 << 28
	mostSteps         = 64 // of a normalizer, a pre-tokenizer, a post-processor or a decoder
	deepestSequence   = 4
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	ChatTemplate  string            // in Jinja; empty for a model that wasn't tuned on conversations
	SpecialTokens map[string]string // by names such as bos_token
	MaxTokens     int               // that the model was meant to read, or 0 if its files don't say
	Ends          []int             // the tokens that end a text, besides those that the model's own settings name

	ids     map[string]int32 // the model's vocabulary
	added   map[string]int32
	tokens  []string // by id
	control []bool   // by id
	idLimit int      // Only a control token may lie past it.

	rawTokens, normalizedTokens *addedTokens // those to look for before and after normalizing
	normalizers                 []normalizer
	encodeWords                 stage
	framing
	decoder

	toolTemplate    string
	toolTemplateErr error
}

// Options fit a tokenizer to its model. The zero value takes the files as they are.
type Options struct {
	// Vocabulary is the number of ids that the model has. If it isn't 0, a tokenizer with more is refused, unless those
	// are control tokens, such as Gemma 3's for images. Then a text that gives one is refused.
	Vocabulary int
	// Lowercase lowers a text's case first, as sentence-transformers' do_lower_case does.
	Lowercase bool
}

func (o Options) idLimit() int {
	if o.Vocabulary <= 0 {
		return largestVocabulary
	}
	return min(o.Vocabulary, largestVocabulary)
}

func build(s *spec, o Options) (t *Tokenizer, err error) {
	t = &Tokenizer{ids: s.Model.Vocab.ids, idLimit: o.idLimit()}
	if t.framing, err = newFraming(s); err != nil {
		return nil, err
	}
	if err := t.listTokens(s); err != nil {
		return nil, err
	}
	if t.normalizers, err = newNormalizers(s.Normalizer, o.Lowercase); err != nil {
		return nil, err
	}
	if err := t.indexAddedTokens(s.AddedTokens); err != nil {
		return nil, err
	}
	model, err := newModel(&s.Model)
	if err != nil {
		return nil, err
	}
	if t.encodeWords, err = newPreTokenizer(s.PreTokenizer, model); err != nil {
		return nil, err
	}
	if t.decoder, err = newDecoder(s); err != nil {
		return nil, err
	}
	return t, nil
}

// listTokens checks every id that the tokenizer can give, and fills the tables by id.
func (t *Tokenizer) listTokens(s *spec) error {
	if len(t.ids) == 0 {
		return errors.New("the vocabulary is empty")
	}
	t.added = numberAddedTokens(s.AddedTokens, &s.Model.Vocab)
	all := slices.AppendSeq(t.framing.ids(), maps.Values(t.ids))
	size := int32(0)
	for _, token := range s.AddedTokens {
		id := t.added[token.Content]
		size = max(size, id+1)
		if !token.isControl() || int(id) < t.idLimit {
			all = append(all, id, token.ID)
		}
	}
	lowest, highest := slices.Min(all), slices.Max(all)
	if lowest < 0 || int(highest) >= t.idLimit {
		return fmt.Errorf("ids run from %d to %d, but the model has %d", lowest, highest, t.idLimit)
	}
	if int(highest) > 16*len(all)+1<<14 && t.idLimit == largestVocabulary {
		return fmt.Errorf("ids run to %d, but there are only %d tokens", highest, len(t.ids)+len(t.added))
	}
	size = max(size, highest+1)
	t.tokens, t.control = make([]string, size), make([]bool, size)
	for _, table := range []map[string]int32{t.ids, t.added} {
		for token, id := range table {
			if len(token) > longestToken {
				return fmt.Errorf("token %d has %d bytes, and the limit is %d", id, len(token), longestToken)
			}
			t.tokens[id] = token
		}
	}
	return nil
}

// Size is one more than the largest id.
func (t *Tokenizer) Size() int { return len(t.tokens) }

// ID returns the id of a token, which is spelt as in the vocabulary: "##ing", "Ġthe" or "<|im_end|>".
func (t *Tokenizer) ID(token string) (id int, ok bool) {
	found, ok := t.added[token]
	if !ok {
		found, ok = t.ids[token]
	}
	return int(found), ok
}

// ToolTemplate returns the chat template for a request with tools. Few models have a second one for that, so it is
// usually ChatTemplate. The error is that of reading its file.
func (t *Tokenizer) ToolTemplate() (string, error) {
	if t.toolTemplate == "" && t.toolTemplateErr == nil {
		return t.ChatTemplate, nil
	}
	return t.toolTemplate, t.toolTemplateErr
}

// Text returns what a token adds to a text that has begun, with any space before it. That may be only some bytes of
// a character. An id that no token has adds nothing.
func (t *Tokenizer) Text(id int) string { return t.text(id, false) }

func (t *Tokenizer) text(id int, first bool) string {
	if id < 0 || id >= len(t.tokens) || t.tokens[id] == "" {
		return ""
	}
	_, added := t.added[t.tokens[id]]
	return t.decode(t.tokens[id], first, added)
}

// Decode returns the text of the ids, control tokens included. Bytes that make no character become U+FFFD.
func (t *Tokenizer) Decode(ids []int) string {
	var text strings.Builder
	for i, id := range ids {
		text.WriteString(t.text(id, i == 0))
	}
	valid, _ := unicode.UTF8.NewDecoder().String(text.String()) // It replaces, and never fails.
	return valid
}
