package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// unigram is SentencePiece's model: of all the ways to cut a word into tokens, it takes the most probable.
type unigram struct {
	tokens       *trie
	ids          map[string]int32
	scores       []float64 // by id
	bytes        *byteTokens
	unknown      int32 // -1 if there is none
	unknownScore float64
}

func newUnigram(m *modelSpec) (stage, error) {
	if m.Vocab.pieces == nil {
		return nil, errors.New("the Unigram model's vocab must be a list of tokens with scores")
	}
	u := &unigram{tokens: newTrie(m.Vocab.ids), ids: m.Vocab.ids, bytes: newByteTokens(m), unknown: -1}
	for _, p := range m.Vocab.pieces {
		u.scores = append(u.scores, p.score)
	}
	const unknownPenalty = 10
	u.unknownScore = slices.Min(u.scores) - unknownPenalty
	if m.UnknownID != nil {
		u.unknown = *m.UnknownID
		if u.unknown < 0 || int(u.unknown) >= len(u.scores) || u.ids[m.Vocab.pieces[u.unknown].text] != u.unknown {
			return nil, fmt.Errorf("unk_id of %d is not in the vocabulary", u.unknown)
		}
	}
	return u.encode, nil
}

// A path is the best way that is known to cut the start of a word. It has its last token.
type path struct {
	score    float64
	id, size int32 // a size of 0 means that no way is known
}

// encode is Viterbi's algorithm.
func (u *unigram) encode(e *encoding, word []byte, _ bool) {
	e.paths = emptied(e.paths, len(word)+1)[:len(word)+1]
	paths := e.paths // by the number of bytes that they cover
	clear(paths)
	offer := func(at, size int, id int32, score float64) {
		score += paths[at].score
		if best := &paths[at+size]; best.size == 0 || score > best.score {
			*best = path{score, id, int32(size)}
		}
	}
	for at := 0; at < len(word); {
		_, character := utf8.DecodeRune(word[at:])
		known := false
		for size, id := range u.tokens.prefixes(root, word[at:]) {
			if e.allows(id) {
				offer(at, size, id, u.scores[id])
				known = known || size == character
			}
		}
		if !known {
			offer(at, character, u.unknown, u.unknownScore)
		}
		at += character
	}

	// Walk back from the end, and move each token of the best path to the place where it starts.
	at, token := len(word), paths[len(word)]
	for at > 0 {
		at -= int(token.size)
		token, paths[at] = paths[at], token
	}
	for at < len(word) {
		start, id := at, paths[at].id
		at += int(paths[at].size)
		if id != u.unknown {
			e.emit(id)
			continue
		}
		for at < len(word) && paths[at].id == u.unknown {
			at += int(paths[at].size)
		}
		u.emitUnknown(e, word[start:at])
	}
}

// emitUnknown takes a whole run of unknown characters.
func (u *unigram) emitUnknown(e *encoding, text []byte) {
	id, isToken := u.ids[string(text)]
	switch {
	case u.unknown < 0:
		e.fail(fmt.Errorf("the tokenizer has no token for %.10q, and no unk_id", text))
	case isToken && e.allows(id):
		e.emit(id)
	case u.bytes.canSpell(text):
		for _, b := range text {
			e.emit(u.bytes[b])
		}
	default:
		e.emit(u.unknown)
	}
}
