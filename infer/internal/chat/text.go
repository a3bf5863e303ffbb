package chat

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A text is a string that knows which of its bytes came from the caller. Those never form a control token.
type text struct {
	s       string
	marks   string   // a mark for each byte of s; any that are missing at the end are ownMark
	builtIn *builder // if s was all that this builder held, adding to s need not copy it
}

const ownMark, callersMark = "-", "c"

// own is text that the template or the model wrote.
func own(s string) text { return text{s: s} }

// callers is text from a message or a variable.
func callers(s string) text { return text{s: s, marks: strings.Repeat(callersMark, len(s))} }

func (t text) isCallers(at int) bool { return at < len(t.marks) && t.marks[at] == callersMark[0] }

// slice takes byte offsets.
func (t text) slice(from, to int) text {
	return text{s: t.s[from:to], marks: t.marks[min(from, len(t.marks)):min(to, len(t.marks))]}
}

func (t text) from(at int) text { return t.slice(at, len(t.s)) }

// runs yields the longest stretches that have one author.
func (t text) runs() iter.Seq[text] {
	return func(yield func(text) bool) {
		for t.s != "" {
			end := strings.Index(t.marks, callersMark)
			if end == 0 {
				end = len(t.marks) - len(strings.TrimLeft(t.marks, callersMark))
			} else if end < 0 {
				end = len(t.s)
			}
			if !yield(t.slice(0, end)) {
				return
			}
			t = t.from(end)
		}
	}
}

// characters yields each character, with its text.
func (t text) characters() iter.Seq2[rune, text] {
	return func(yield func(rune, text) bool) {
		for at := 0; at < len(t.s); {
			c, size := utf8.DecodeRuneInString(t.s[at:])
			if !yield(c, t.slice(at, at+size)) {
				return
			}
			at += size
		}
	}
}

// isSpace is Python's str.isspace, which includes four ASCII separators.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1C && c <= 0x1F }

// A builder joins texts, and counts their memory.
type builder struct {
	r        *run
	s, marks strings.Builder
}

func (r *run) newBuilder() *builder { return &builder{r: r} }

func (b *builder) add(t text) {
	b.r.work(1)
	b.r.allocate(len(t.s), 1)
	if t.marks != "" {
		gap := b.s.Len() - b.marks.Len()
		b.r.allocate(gap+len(t.marks), 1)
		b.marks.WriteString(strings.Repeat(ownMark, gap))
		b.marks.WriteString(t.marks)
	}
	b.s.WriteString(t.s)
}

func (b *builder) addOwn(s string) { b.add(own(s)) }

// addFor adds s in place of the original, with that one's author.
func (b *builder) addFor(original text, s string) {
	if strings.Contains(original.marks, callersMark) {
		b.add(callers(s))
	} else {
		b.add(own(s))
	}
}

func (b *builder) text() text { return text{b.s.String(), b.marks.String(), b} }

// concatenate grows left in place where it can, so that a template that gathers its output in a variable takes linear time.
func (r *run) concatenate(left, right text) text {
	b := left.builtIn
	if b == nil || b.s.Len() != len(left.s) {
		b = r.newBuilder()
		b.add(left)
	}
	b.add(right)
	return b.text()
}

// escape copies t, with the characters for which replace returns something replaced by that.
func (b *builder) escape(t text, replace func(rune) string) {
	b.r.work(len(t.s) / 4)
	done := 0
	for at, c := range t.s {
		if escaped := replace(c); escaped != "" {
			_, size := utf8.DecodeRuneInString(t.s[at:])
			b.add(t.slice(done, at))
			b.addFor(t.slice(at, at+size), escaped)
			done = at + size
		}
	}
	b.add(t.from(done))
}
