package tokenizer

import (
	"cmp"
	"fmt"
	"unicode/utf8"
)

// wordPiece is BERT's model: it covers a word from the left, each time with the longest token that matches.
type wordPiece struct {
	tokens        *trie
	continuation  int32 // the node of ##, with which a token inside a word is spelt
	continues     bool  // there is such a node
	unknown       int32
	maxCharacters int
}

func newWordPiece(m *modelSpec) (stage, error) {
	unknown, ok := m.Vocab.ids[m.Unknown]
	if !ok {
		return nil, fmt.Errorf("the unknown token %.40q is not in the vocabulary", m.Unknown)
	}
	w := &wordPiece{tokens: newTrie(m.Vocab.ids), unknown: unknown, maxCharacters: cmp.Or(m.MaxWordChars, 100)}
	w.continuation, w.continues = w.tokens.find(m.Continuation)
	return w.encode, nil
}

func (w *wordPiece) encode(e *encoding, word []byte, _ bool) {
	if len(word) > w.maxCharacters && utf8.RuneCount(word) > w.maxCharacters {
		e.emit(w.unknown)
		return
	}
	found := e.symbols[:0]
	for from := int32(root); len(word) > 0; from = w.continuation {
		size, longest := 0, int32(0)
		for length, id := range w.tokens.prefixes(from, word) {
			if e.allows(id) {
				size, longest = length, id
			}
		}
		if size == 0 || size < len(word) && !w.continues { // The whole word is unknown, then.
			e.emit(w.unknown)
			return
		}
		found = append(found, symbol{id: longest})
		word = word[size:]
	}
	for _, s := range found {
		e.emit(s.id)
	}
	e.symbols = found
}
