package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A normalizer appends the changed text to dst. One that can grow a text much stops once dst is longer than limit.
type normalizer func(e *encoding, dst, text []byte, limit int) []byte

// mostGrowth is above Unicode's own worst case: NFKD makes 33 bytes of the 3 of U+FDFA.
const mostGrowth = 16

// normalize returns scratch memory, which the next call reuses.
func (t *Tokenizer) normalize(e *encoding, text []byte) []byte {
	limit := int(min(mostGrowth*int64(len(text))+4*longestAffix, 4*longestText))
	for i, n := range t.normalizers {
		scratch := &e.normalized[i%2]
		text = n(e, emptied(*scratch, len(text)), text, limit)
		*scratch = text
		if len(text) > limit {
			e.fail(fmt.Errorf("the tokenizer's normalizer makes the text more than %d times as long", mostGrowth))
			return nil
		}
	}
	return text
}

func newNormalizers(s step, lowersCase bool) (all []normalizer, err error) {
	steps, err := s.flatten()
	if err != nil {
		return nil, fmt.Errorf("the normalizer: %w", err)
	}
	if lowersCase && !slices.ContainsFunc(steps, func(s step) bool { return s.Type == "Lowercase" }) {
		steps = slices.Insert(steps, 0, step{Type: "Lowercase"})
	}
	for _, s := range steps {
		n, err := newNormalizer(s)
		if err != nil {
			return nil, err
		}
		all = append(all, n)
	}
	return all, nil
}

var unicodeForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func newNormalizer(s step) (normalizer, error) {
	if len(s.Content) > longestAffix || len(s.Prepend) > longestAffix {
		return nil, fmt.Errorf("the text that the normalizer %.40q puts in passes the limit of %d bytes", s.Type, longestAffix)
	}
	switch s.Type {
	case "NFC", "NFD", "NFKC", "NFKD":
		form := unicodeForms[s.Type]
		return bounded(func(dst, text []byte) []byte { return appendForm(dst, text, form) }), nil
	case "BertNormalizer":
		return bounded(newBertNormalizer(s).normalize), nil
	case "Lowercase":
		return bounded(func(dst, text []byte) []byte { return mapCharacters(dst, text, appendLower) }), nil
	case "StripAccents":
		return bounded(func(dst, text []byte) []byte { return mapCharacters(dst, text, appendUnlessMark) }), nil
	case "Strip":
		return bounded(s.strip), nil
	case "Prepend":
		return bounded(s.prepend), nil
	case "Replace":
		return newReplacer(s)
	case "Precompiled":
		return newCharacterMap(s.CharacterMap)
	}
	return nil, fmt.Errorf("unsupported normalizer %.40q", s.Type)
}

// bounded is for a normalizer that can't grow a text much.
func bounded(normalize func(dst, text []byte) []byte) normalizer {
	return func(_ *encoding, dst, text []byte, _ int) []byte { return normalize(dst, text) }
}

func mapCharacters(dst, text []byte, appendOne func([]byte, rune) []byte) []byte {
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		dst = appendOne(dst, c)
		text = text[size:]
	}
	return dst
}

func appendLower(dst []byte, c rune) []byte {
	if c == 'İ' { // the one capital whose small letter is two characters
		return append(dst, "i\u0307"...)
	}
	return utf8.AppendRune(dst, unicode.ToLower(c))
}

func appendUnlessMark(dst []byte, c rune) []byte {
	if isMark(c) {
		return dst
	}
	return utf8.AppendRune(dst, c)
}

func (s step) strip(dst, text []byte) []byte {
	if s.StripLeft {
		text = bytes.TrimLeftFunc(text, unicode.IsSpace)
	}
	if s.StripRight {
		text = bytes.TrimRightFunc(text, unicode.IsSpace)
	}
	return append(dst, text...)
}

func (s step) prepend(dst, text []byte) []byte {
	if len(text) > 0 {
		dst = append(dst, s.Prepend...)
	}
	return append(dst, text...)
}

func newReplacer(s step) (normalizer, error) {
	find, err := newFinder(s.Pattern)
	if err != nil {
		return nil, err
	}
	return func(e *encoding, dst, text []byte, limit int) []byte {
		done := 0
		find(e, text, func(start, end int) {
			if start == end { // Python's library garbles the text then, or panics.
				e.fail(errors.New("unsupported: the pattern of the tokenizer's Replace matches an empty text"))
			}
			if len(dst) <= limit {
				dst = append(append(dst, text[done:start]...), s.Content...)
				done = end
			}
		})
		return append(dst, text[done:]...)
	}, nil
}

type bertNormalizer struct{ cleans, spacesIdeographs, stripsAccents, lowersCase bool }

func newBertNormalizer(s step) bertNormalizer {
	lowersCase := valueOr(s.Lowercase, true)
	return bertNormalizer{valueOr(s.CleanText, true), valueOr(s.ChineseChars, true), valueOr(s.StripAccents, lowersCase), lowersCase}
}

// normalize takes all of BERT's steps in one pass.
func (n bertNormalizer) normalize(dst, text []byte) []byte {
	unordered := false // marks that stay may need NFD's order
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		character, set := text[:size], classOf(c)
		text = text[size:]
		spaced := n.spacesIdeographs && set&ideograph != 0
		if spaced {
			dst = append(dst, ' ')
		}
		switch {
		case n.cleans && set&invisible != 0:
		case n.cleans && set&space != 0:
			dst = append(dst, ' ')
		case c < utf8.RuneSelf || !n.stripsAccents:
			dst = n.appendCased(dst, c)
		default:
			var scratch [32]byte
			for _, part := range string(appendDecomposed(scratch[:0], character, norm.NFD)) {
				if classOf(part)&accent == 0 {
					dst = n.appendCased(dst, part)
					unordered = unordered || classOf(part)&(letter|punctuation) == 0 && combiningClass(part) != 0
				}
			}
		}
		if spaced {
			dst = append(dst, ' ')
		}
	}
	if unordered {
		return appendForm(nil, dst, norm.NFD)
	}
	return dst
}

func (n bertNormalizer) appendCased(dst []byte, c rune) []byte {
	if n.lowersCase {
		return appendLower(dst, c)
	}
	return utf8.AppendRune(dst, c)
}
