package tokenizer

import (
	"sort"
	"unicode/utf8"
)

// A segment is a stretch of the text that knows which of its bytes are plain.
type segment struct {
	text    []byte
	offset  int    // of text, in the terms of plain
	plain   []span // in order; they may reach outside text
	atStart bool   // it opens the whole text
}

type span struct{ start, end int }

func join(scratch []byte, parts []Part, size int) segment {
	s := segment{text: emptied(scratch, size), atStart: true}
	for _, part := range parts {
		if part.Plain && part.Text != "" {
			s.plain = append(s.plain, span{len(s.text), len(s.text) + len(part.Text)})
		}
		s.text = append(s.text, part.Text...)
	}
	return s
}

func (s segment) slice(start, end int) segment {
	return segment{s.text[start:end], s.offset + start, s.plain, s.atStart && start == 0}
}

// plainFrom returns the plain spans that end after a byte of the text.
func (s segment) plainFrom(at int) []span {
	return s.plain[sort.Search(len(s.plain), func(i int) bool { return s.plain[i].end > s.offset+at }):]
}

func (s segment) hasPlain(start, end int) bool {
	spans := s.plainFrom(start)
	return len(spans) > 0 && spans[0].start < s.offset+end
}

func (t *Tokenizer) normalizeSegment(e *encoding, raw segment) segment {
	if len(t.normalizers) == 0 {
		return raw
	}
	s := segment{atStart: raw.atStart}
	if s.atStart { // In Python, a text whose first character is removed no longer has its start.
		_, size := utf8.DecodeRune(raw.text)
		s.atStart = len(t.normalize(e, raw.text[:size])) > 0
	}
	hasPlain := raw.hasPlain(0, len(raw.text))
	length := -1
	if hasPlain && t.normalizedTokens.hasControl {
		s.plain, length = t.normalizeSpans(e, raw)
	}
	s.text = t.normalize(e, raw.text)
	if hasPlain && length != len(s.text) { // Where the spans are not known, all is plain.
		s.plain = []span{{0, len(s.text)}}
	}
	return s
}

// normalizeSpans returns where the plain spans lie once the text is normalized, and the length which that takes for
// granted. It measures each stretch by how much it adds to the few bytes before it.
func (t *Tokenizer) normalizeSpans(e *encoding, raw segment) (spans []span, length int) {
	const context = 32
	done := 0
	advance := func(to int) int {
		to = min(max(to-raw.offset, done), len(raw.text))
		from := max(done-context, 0)
		length -= len(t.normalize(e, raw.text[from:done]))
		length += len(t.normalize(e, raw.text[from:to]))
		done = to
		return length
	}
	for _, plain := range raw.plainFrom(0) {
		if plain.start >= raw.offset+len(raw.text) {
			break
		}
		spans = append(spans, span{advance(plain.start), advance(plain.end)})
	}
	return spans, advance(raw.offset + len(raw.text))
}
