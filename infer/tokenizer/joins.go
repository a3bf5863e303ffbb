package tokenizer

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// A joinSet has the pairs of characters that stand side by side in some token.
//
// SentencePiece's vocabularies come with no pre-tokenizer, so a whole text is one word. But no merge can join two characters
// that no token has side by side. Cutting there gives the same ids from short pieces, most of which are whole tokens.
//
// The set has one bit for each hash. A collision only leaves a piece longer.
type joinSet struct {
	bits  []uint64
	shift int
}

// newJoinSet returns nil for a model whose ids a cut could change.
func (b *bpe) newJoinSet() *joinSet {
	if b.takesWholeWords || b.continuation != "" || b.endOfWord != "" || !b.spellsEverything() {
		return nil
	}
	width := max(bits.Len(uint(len(b.ids)))+2, 12)
	s := &joinSet{make([]uint64, 1<<width/64), 64 - width}
	for token := range b.ids {
		if len(token) > len("<0x00>") && strings.Contains(token, "<0x") { // The tokens of bytes may merge.
			return nil
		}
		before, size := utf8.DecodeRuneInString(token)
		for _, c := range token[size:] {
			word, bit := s.place(before, c)
			*word |= bit
			before = c
		}
	}
	return s
}

// spellsEverything reports whether no character is unknown. Unknown ones are fused or dropped, which joins their neighbours.
func (b *bpe) spellsEverything() bool {
	if b.bytes == nil {
		return false
	}
	for c, id := range b.bytes {
		if id < 0 && (c >= utf8.RuneSelf || b.shortIDs[c] < 0) {
			return false
		}
	}
	return true
}

func (s *joinSet) place(left, right rune) (word *uint64, bit uint64) {
	const goldenRatio = 0x9E3779B97F4A7C15
	hash := (uint64(left)<<21 | uint64(right)) * goldenRatio >> s.shift
	return &s.bits[hash/64], 1 << (hash % 64)
}

// firstPiece returns the size of the text before its first cut.
func (s *joinSet) firstPiece(text []byte) int {
	before, at := utf8.DecodeRune(text)
	for at < len(text) {
		c, size := utf8.DecodeRune(text[at:])
		if word, bit := s.place(before, c); *word&bit == 0 {
			break
		}
		before, at = c, at+size
	}
	return at
}
