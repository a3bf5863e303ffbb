package tokenizer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// bpe is byte-level byte-pair encoding: a word starts as its bytes, and neighbours are merged in
// the order in which training learnt to merge them.
type bpe struct {
	splitDigits bool
	byteIDs     [256]int // -1 for a byte that the vocabulary lacks
	merges      map[[2]int]merged
	byteOf      map[rune]byte // the vocabulary spells each byte as a visible character
}

type merged struct{ rank, id int }

func newBPE(s *spec) (*bpe, error) {
	steps := s.PreTokenizer.String()
	switch {
	case steps != "ByteLevel" && steps != "Digits ByteLevel":
		return nil, fmt.Errorf("unsupported pre-tokenizer %q; BPE needs ByteLevel, alone or after Digits", steps)
	case s.Normalizer.Type != "":
		return nil, fmt.Errorf("unsupported normalizer %q", s.Normalizer.Type)
	case s.Model.Continuation != "" || s.Model.EndOfWord != "" || s.Model.IgnoreMerges:
		return nil, errors.New("unsupported BPE options")
	}
	b := &bpe{splitDigits: steps != "ByteLevel", merges: map[[2]int]merged{}, byteOf: map[rune]byte{}}
	unknown, ok := s.Model.Vocab[s.Model.Unknown]
	if !ok {
		unknown = -1
	}
	spare := rune(256)
	for i := range b.byteIDs {
		r := rune(i)
		if r == ' ' || !unicode.IsPrint(r) {
			r, spare = spare, spare+1
		}
		b.byteOf[r] = byte(i)
		if b.byteIDs[i], ok = s.Model.Vocab[string(r)]; !ok {
			b.byteIDs[i] = unknown
		}
	}
	for rank, m := range s.Model.Merges {
		left, hasLeft := s.Model.Vocab[m[0]]
		right, hasRight := s.Model.Vocab[m[1]]
		id, hasBoth := s.Model.Vocab[m[0]+m[1]]
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge %q is not in the vocabulary", m)
		}
		b.merges[[2]int{left, right}] = merged{rank, id}
	}
	return b, nil
}

const space = `\s\v\x{85}\pZ` // Unicode's White_Space; \s alone is ASCII

// firstWord is GPT-2's pattern, less a look-ahead that package regexp lacks and encodeWords supplies.
var firstWord = regexp.MustCompile(`^(?:'(?:[stmd]|re|ve|ll)| ?\pL+| ?\pN+| ?[^` + space + `\pL\pN]+|[` + space + `]+)`)

func (b *bpe) encode(ids []int, text string) []int {
	for b.splitDigits {
		i := strings.IndexFunc(text, unicode.IsNumber)
		if i < 0 {
			break
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		ids = b.encodeWord(b.encodeWords(ids, text[:i]), text[i:i+size])
		text = text[i+size:]
	}
	return b.encodeWords(ids, text)
}

func (b *bpe) encodeWords(ids []int, text string) []int {
	for text != "" {
		word := firstWord.FindString(text)
		// A run of spaces leaves its last one to the word that follows.
		if last, size := utf8.DecodeLastRuneInString(word); unicode.IsSpace(last) && size < len(word) && len(word) < len(text) {
			word = word[:len(word)-size]
		}
		ids, text = b.encodeWord(ids, word), text[len(word):]
	}
	return ids
}

func (b *bpe) encodeWord(ids []int, word string) []int {
	start := len(ids)
	for _, c := range []byte(word) {
		if id := b.byteIDs[c]; id >= 0 {
			ids = append(ids, id)
		}
	}
	for {
		at, best := -1, merged{}
		for i := start; i+1 < len(ids); i++ {
			if m, ok := b.merges[[2]int(ids[i:])]; ok && (at < 0 || m.rank < best.rank) {
				at, best = i, m
			}
		}
		if at < 0 {
			return ids
		}
		ids = slices.Replace(ids, at, at+2, best.id)
	}
}

func (b *bpe) decode(token string) string {
	var text []byte
	for _, r := range token {
		text = append(text, b.byteOf[r])
	}
	return string(text)
}
