package tokenizer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// bpe is byte-pair encoding: a word starts as its characters, and neighbours are merged in the order in which
// training learnt to merge them.
type bpe struct {
	ids                     map[string]int32
	shortIDs                [0x180]int32 // of the first characters, with which byte-level vocabularies spell; -1 for none
	merges                  mergeTable
	bytes                   *byteTokens
	unknown                 int32 // -1 if an unknown character is dropped
	fusesUnknown            bool
	takesWholeWords         bool
	continuation, endOfWord string

	// Most words are tokens, and merge into themselves. Each id has a bit for plain text and one for other text, set once that is seen.
	mergesWhole []atomic.Uint32
}

func newBPE(m *modelSpec) (stage, error) {
	if m.Dropout != 0 {
		return nil, errors.New("unsupported dropout in the BPE model, which would make ids random")
	}
	b := &bpe{
		ids: m.Vocab.ids, merges: newMergeTable(len(m.Merges) + len(m.foundMerges)), bytes: newByteTokens(m),
		fusesUnknown: m.FuseUnknown, takesWholeWords: m.IgnoreMerges, continuation: m.Continuation, endOfWord: m.EndOfWord,
	}
	b.mergesWhole = make([]atomic.Uint32, 1+slices.Max(slices.Collect(maps.Values(b.ids))))
	b.unknown = b.find([]byte(m.Unknown))
	for c := range b.shortIDs {
		b.shortIDs[c] = b.find([]byte(string(rune(c))))
	}
	for i, texts := range m.Merges {
		left, hasLeft := b.ids[texts[0]]
		right, hasRight := b.ids[texts[1]]
		id, hasBoth := b.ids[texts[0]+strings.TrimPrefix(texts[1], m.Continuation)]
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge %.40q is not in the vocabulary", texts)
		}
		b.merges.set(pair{left, right}, merged{int32(i), id})
	}
	for _, found := range m.foundMerges {
		b.merges.set(found.pair, found.merged)
	}
	if joins := b.newJoinSet(); joins != nil {
		return splitIntoWords(joins.firstPiece, b.encode), nil
	}
	return b.encode, nil
}

// find returns -1 for a text that is no token.
func (b *bpe) find(text []byte) int32 {
	if id, ok := b.ids[string(text)]; ok && len(text) > 0 {
		return id
	}
	return -1
}

// A symbol is a token of a word, in a linked list. One that was merged into its left neighbour has the id -1.
type symbol struct{ id, previous, next int32 }

func (b *bpe) encode(e *encoding, word []byte, _ bool) {
	whole, bit := b.find(word), uint32(1)
	if e.banned != nil {
		bit = 2
	}
	if whole >= 0 && e.allows(whole) && (b.takesWholeWords || b.mergesWhole[whole].Load()&bit != 0) {
		e.emit(whole)
		return
	}
	b.spell(e, word)
	b.merge(e)
	if len(e.symbols) > 0 && e.symbols[0].id == whole && int(e.symbols[0].next) == len(e.symbols) {
		b.mergesWhole[whole].Or(bit)
	}
	for at := int32(0); int(at) < len(e.symbols); at = e.symbols[at].next {
		e.emit(e.symbols[at].id)
	}
}

// spell sets e.symbols to the word's characters.
func (b *bpe) spell(e *encoding, word []byte) {
	e.symbols = emptied(e.symbols, len(word))
	add := func(id int32) {
		at := int32(len(e.symbols))
		e.symbols = append(e.symbols, symbol{id, at - 1, at + 1})
	}
	owesUnknown := false // As in Python, an unknown token waits for the next known character.
	for at := 0; at < len(word); {
		c, size := utf8.DecodeRune(word[at:])
		text := b.character(e, word, at, size)
		at += size
		var id int32
		if len(text) == size && int(c) < len(b.shortIDs) {
			id = b.shortIDs[c]
		} else {
			id = b.find(text)
		}
		switch {
		case id >= 0 && e.allows(id):
			if owesUnknown {
				add(b.unknown)
			}
			add(id)
			owesUnknown = false
		case b.bytes.canSpell(text):
			for _, each := range text {
				add(b.bytes[each])
			}
		case b.unknown >= 0:
			if owesUnknown && !b.fusesUnknown {
				add(b.unknown)
			}
			owesUnknown = true
		case id >= 0:
			e.fail(fmt.Errorf("the text has %q, which the tokenizer can write only as a control token", text))
		}
	}
	if owesUnknown {
		add(b.unknown)
	}
}

// character returns how the vocabulary spells a character at its place in a word.
func (b *bpe) character(e *encoding, word []byte, at, size int) []byte {
	if b.continuation == "" && b.endOfWord == "" {
		return word[at : at+size]
	}
	e.key = e.key[:0]
	if at > 0 {
		e.key = append(e.key, b.continuation...)
	}
	e.key = append(e.key, word[at:at+size]...)
	if at+size == len(word) {
		e.key = append(e.key, b.endOfWord...)
	}
	return e.key
}

// merge keeps the possible merges in a heap, so that a long word takes n log n steps.
func (b *bpe) merge(e *encoding) {
	symbols := e.symbols
	withNext := func(at int32) (m merged, ok bool) {
		if at >= 0 && int(symbols[at].next) < len(symbols) {
			m, ok = b.merges.get(pair{symbols[at].id, symbols[symbols[at].next].id})
		}
		return m, ok && e.allows(m.id)
	}
	offer := func(at int32) {
		if m, ok := withNext(at); ok {
			e.queue.push(m.rank, at)
		}
	}
	e.queue = emptied(e.queue, len(symbols))
	for at := range symbols {
		offer(int32(at))
	}
	for len(e.queue) > 0 {
		rank, at := e.queue.pop()
		if symbols[at].id < 0 {
			continue
		}
		m, ok := withNext(at)
		if !ok || m.rank != rank {
			continue // A neighbour has changed since.
		}
		left := &symbols[at]
		right := &symbols[left.next]
		left.id, left.next, right.id = m.id, right.next, -1
		if int(left.next) < len(symbols) {
			symbols[left.next].previous = at
		}
		offer(left.previous)
		offer(at)
	}
}

// byteTokens has the ids of <0x00> to <0xFF>, on which a model may fall back for an unknown character; -1 for none.
type byteTokens [256]int32

// newByteTokens returns nil for a model that doesn't.
func newByteTokens(m *modelSpec) *byteTokens {
	if !m.ByteFallback {
		return nil
	}
	var tokens byteTokens
	for b := range tokens {
		id, ok := m.Vocab.ids[fmt.Sprintf("<0x%02X>", b)]
		if !ok {
			id = -1
		}
		tokens[b] = id
	}
	return &tokens
}

func (t *byteTokens) canSpell(text []byte) bool {
	return t != nil && !slices.ContainsFunc(text, func(b byte) bool { return t[b] < 0 })
}
