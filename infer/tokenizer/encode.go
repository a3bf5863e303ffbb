package tokenizer

import (
	"fmt"
	"sync"
	"time"
)

// Encode returns the ids of text, with the tokens that the model expects around it. As in Python, a control token's
// spelling in the text becomes that token: for a stranger's text, use [Tokenizer.EncodeParts].
//
// It fails only for a text of more than 256 MiB, for a control token that the model lacks, or with a tokenizer.json that is at
// fault: one whose pattern backtracks without end, say, or that lacks a token for an unknown character.
func (t *Tokenizer) Encode(text string) ([]int, error) {
	return t.encode(t.prefix, []Part{{Text: text}}, t.suffix)
}

// EncodeBare is Encode with no tokens added around the text.
func (t *Tokenizer) EncodeBare(text string) ([]int, error) {
	return t.encode(nil, []Part{{Text: text}}, nil)
}

// A Part is a stretch of a text.
type Part struct {
	Text string
	// Plain keeps the text from giving any control token but the unknown one, even together with the parts around it.
	// Control tokens are the added tokens that are marked special, or are spelt <|like this|>.
	Plain bool
}

// EncodeParts is EncodeBare for the parts, joined. A token may span parts.
func (t *Tokenizer) EncodeParts(parts ...Part) ([]int, error) {
	return t.encode(nil, parts, nil)
}

// A stage takes a piece of normalized text, which it must not change, and ends by emitting ids.
// atStart says that the piece opens the whole text.
type stage func(e *encoding, piece []byte, atStart bool)

// An encoding is the state of one call.
type encoding struct {
	ids      []int32
	full     [][]int32 // earlier chunks of ids, so that a long result isn't copied again and again
	banned   []bool    // by id: the control tokens while the text is plain, and otherwise nil
	err      error
	deadline time.Time // for the patterns of a tokenizer.json
	size     int       // of the whole text

	// Scratch memory.
	text, spelt, spaced, key []byte
	normalized               [2][]byte
	symbols                  []symbol
	queue                    mergeQueue
	paths                    []path
}

const (
	chunkIDs      = 1 << 16
	longestPooled = 1 << 16 // the scratch memory of a longer text is left to the collector
)

var encodings = sync.Pool{New: func() any { return new(encoding) }}

func (e *encoding) emit(id int32) {
	if len(e.ids) == chunkIDs {
		e.full = append(e.full, e.ids)
		e.ids = make([]int32, 0, chunkIDs)
	}
	e.ids = append(e.ids, id)
}

func (e *encoding) allows(id int32) bool { return e.banned == nil || !e.banned[id] }

func (e *encoding) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (t *Tokenizer) encode(prefix []int32, parts []Part, suffix []int32) ([]int, error) {
	size := 0
	for _, part := range parts {
		if len(part.Text) > longestText-size {
			return nil, fmt.Errorf("the text passes the tokenizer's limit of %d bytes", longestText)
		}
		size += len(part.Text)
	}
	e := encodings.Get().(*encoding)
	e.ids, e.full, e.err, e.deadline, e.size = e.ids[:0], nil, nil, time.Time{}, size
	if size <= longestPooled {
		defer encodings.Put(e)
	}

	whole := join(e.text, parts, size)
	e.text = whole.text
	t.rawTokens.split(e, whole, func(raw segment) {
		t.normalizedTokens.split(e, t.normalizeSegment(e, raw), func(s segment) {
			e.banned = nil
			if s.hasPlain(0, len(s.text)) {
				e.banned = t.control
			}
			t.encodeWords(e, s.text, s.atStart)
		})
	})
	if e.err != nil {
		return nil, e.err
	}

	ids := widen(make([]int, 0, len(prefix)+len(e.full)*chunkIDs+len(e.ids)+len(suffix)), prefix)
	for _, chunk := range e.full {
		ids = widen(ids, chunk)
	}
	return widen(widen(ids, e.ids), suffix), nil
}

func widen(dst []int, ids []int32) []int {
	for _, id := range ids {
		dst = append(dst, int(id))
	}
	return dst
}

// emptied returns scratch memory with room for that many items.
func emptied[T any](scratch []T, room int) []T {
	if cap(scratch) < room {
		return make([]T, 0, max(room, min(2*cap(scratch), longestPooled)))
	}
	return scratch[:0]
}
