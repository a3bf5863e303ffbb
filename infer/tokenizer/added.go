package tokenizer

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// numberAddedTokens gives ids as Python does, whatever the file says: a token keeps the id that it has in the
// vocabulary, and the others follow the vocabulary in order.
func numberAddedTokens(tokens []addedToken, v *vocabulary) map[string]int32 {
	ids := map[string]int32{}
	next := int32(max(len(v.ids), len(v.pieces)))
	for _, token := range tokens {
		if _, repeated := ids[token.Content]; repeated || token.Content == "" {
			continue
		}
		id, known := v.ids[token.Content]
		if !known {
			id = next
		}
		ids[token.Content] = id
		next = max(next, id+1)
	}
	return ids
}

// isControl goes by the spelling too, as llama.cpp does: some models don't mark the tokens that open a turn as special.
func (a addedToken) isControl() bool {
	between := func(opening, closing string) bool {
		return strings.HasPrefix(a.Content, opening) && strings.HasSuffix(a.Content, closing)
	}
	return a.Special || between("<|", "|>") || between("<｜", "｜>") || marksGemmasTurn(a.Content)
}

func marksGemmasTurn(token string) bool {
	return token == "<start_of_turn>" || token == "<end_of_turn>"
}

// addedTokens finds the tokens that are never split.
type addedTokens struct {
	tokens     []addedToken
	spellings  *trie // gives an index of tokens
	hasControl bool
	idLimit    int
}

func (t *Tokenizer) indexAddedTokens(tokens []addedToken) error {
	latest := map[string]int{} // A later entry replaces a token's options.
	for i, token := range tokens {
		latest[token.Content] = i
	}
	raw, normalized := addedTokens{idLimit: t.idLimit}, addedTokens{idLimit: t.idLimit}
	rawSpellings, normalizedSpellings := map[string]int32{}, map[string]int32{}
	e := new(encoding)
	for i, token := range tokens {
		if token.Content == "" {
			continue
		}
		token.ID = t.added[token.Content]
		t.control[token.ID] = t.control[token.ID] || token.isControl()
		if latest[token.Content] != i {
			continue
		}
		token.Special = t.control[token.ID]
		if token.Normalized {
			t.tokens[token.ID] = string(t.normalize(e, []byte(token.Content))) // It is decoded as that too.
			normalized.add(normalizedSpellings, t.tokens[token.ID], token)
		} else {
			raw.add(rawSpellings, token.Content, token)
		}
	}
	raw.spellings, normalized.spellings = newTrie(rawSpellings), newTrie(normalizedSpellings)
	t.rawTokens, t.normalizedTokens = &raw, &normalized
	return e.err
}

func (a *addedTokens) add(spellings map[string]int32, spelling string, token addedToken) {
	if _, taken := spellings[spelling]; !taken && spelling != "" {
		spellings[spelling] = int32(len(a.tokens))
		a.tokens = append(a.tokens, token)
		a.hasControl = a.hasControl || token.Special
	}
}

// split emits the added tokens of s, and hands on the segments between them.
func (a *addedTokens) split(e *encoding, s segment, between func(segment)) {
	done := 0
	for at := 0; at < len(s.text) && len(a.tokens) > 0; at++ {
		if a.spellings.first[s.text[at]] == 0 {
			continue
		}
		token, end := a.longestAt(s, at)
		if token == nil {
			continue
		}
		start := at
		at = end - 1
		if token.SingleWord && touchesWord(s.text, start, end) {
			continue
		}
		if token.LStrip && start > done {
			start = done + len(bytes.TrimRightFunc(s.text[done:start], unicode.IsSpace))
		}
		if start > done {
			between(s.slice(done, start))
		}
		if int(token.ID) >= a.idLimit {
			e.fail(fmt.Errorf("the text has the token %.40q, whose id of %d the model lacks", token.Content, token.ID))
		}
		e.emit(token.ID)
		if token.RStrip {
			end = len(s.text) - len(bytes.TrimLeftFunc(s.text[max(end, done):], unicode.IsSpace))
		}
		done = end
	}
	if done < len(s.text) {
		between(s.slice(done, len(s.text)))
	}
}

// longestAt passes over a control token that has any plain byte.
func (a *addedTokens) longestAt(s segment, at int) (longest *addedToken, end int) {
	for length, index := range a.spellings.prefixes(root, s.text[at:]) {
		if token := &a.tokens[index]; !token.Special || !s.hasPlain(at, at+length) {
			longest, end = token, at+length
		}
	}
	return longest, end
}

func touchesWord(text []byte, start, end int) bool {
	before, _ := utf8.DecodeLastRune(text[:start])
	after, _ := utf8.DecodeRune(text[end:])
	return isWordCharacter(before) || isWordCharacter(after)
}
