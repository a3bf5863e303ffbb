package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPiece is BERT's tokenizer: it covers each word with the longest entries that match, from the left.
type wordPiece struct {
	modelSpec
	normalizer normalizerSpec
	unknown    int
	longest    int // entry, in bytes
}

func newWordPiece(s *spec) (*wordPiece, error) {
	unknown, ok := s.Model.Vocab[s.Model.Unknown]
	switch {
	case s.Normalizer.Type != "BertNormalizer" || s.PreTokenizer.Type != "BertPreTokenizer":
		return nil, fmt.Errorf("unsupported normalizer %q or pre-tokenizer %q; WordPiece needs BERT's", s.Normalizer.Type, s.PreTokenizer)
	case !ok:
		return nil, fmt.Errorf("the unknown token %q is not in the vocabulary", s.Model.Unknown)
	}
	if s.Normalizer.StripAccents == nil {
		s.Normalizer.StripAccents = new(s.Normalizer.Lowercase)
	}
	w := &wordPiece{modelSpec: s.Model, normalizer: s.Normalizer, unknown: unknown, longest: 1}
	for token := range w.Vocab {
		w.longest = max(w.longest, len(token))
	}
	return w, nil
}

// ideographs are the characters that BERT treats as words, since Chinese has no spaces.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func isInvisible(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && r != '\t' && r != '\n' && r != '\r'
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// normalize cleans text, and puts spaces around whatever is a word by itself.
func (w *wordPiece) normalize(text string) string {
	n := w.normalizer
	if *n.StripAccents {
		text = norm.NFD.String(text)
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case n.CleanText && isInvisible(r), *n.StripAccents && unicode.Is(unicode.Mn, r):
		case isPunctuation(r), n.ChineseChars && unicode.Is(ideographs, r):
			out.WriteString(" " + string(r) + " ")
		case n.Lowercase:
			out.WriteRune(unicode.ToLower(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (w *wordPiece) encode(ids []int, text string) []int {
	for word := range strings.FieldsSeq(w.normalize(text)) {
		ids = w.encodeWord(ids, word)
	}
	return ids
}

func (w *wordPiece) encodeWord(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > w.MaxWordChars {
		return append(ids, w.unknown)
	}
	start, prefix := len(ids), ""
	for end := min(len(word), w.longest); word != ""; {
		if id, ok := w.Vocab[prefix+word[:end]]; ok {
			ids, word, prefix = append(ids, id), word[end:], w.Continuation
			end = min(len(word), w.longest)
		} else if end--; end == 0 {
			return append(ids[:start], w.unknown)
		}
	}
	return ids
}

func (w *wordPiece) decode(token string) string {
	if rest, ok := strings.CutPrefix(token, w.Continuation); ok {
		return rest
	}
	return " " + token
}
