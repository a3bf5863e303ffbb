package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A finder reports the byte offsets of each match in a text, in order.
type finder func(e *encoding, text []byte, found func(start, end int))

func findCharacters(matches func(rune) bool) finder {
	return func(_ *encoding, text []byte, found func(start, end int)) {
		for at := 0; at < len(text); {
			c, size := utf8.DecodeRune(text[at:])
			if matches(c) {
				found(at, at+size)
			}
			at += size
		}
	}
}

func findClass(set class) finder {
	return findCharacters(func(c rune) bool { return classOf(c)&set != 0 })
}

func newFinder(p pattern) (finder, error) {
	switch {
	case len(p.Regex) > longestPattern || len(p.String) > longestPattern:
		return nil, fmt.Errorf("a pattern passes the limit of %d bytes", longestPattern)
	case p.Regex != "":
		return newRegexFinder(p.Regex)
	case p.String == "":
		return nil, errors.New("a pattern is empty")
	}
	wanted := []byte(p.String)
	return func(_ *encoding, text []byte, found func(start, end int)) {
		for done := 0; ; {
			at := bytes.Index(text[done:], wanted)
			if at < 0 {
				return
			}
			found(done+at, done+at+len(wanted))
			done += at + len(wanted)
		}
	}, nil
}

// A pattern can backtrack without end, so it has limits. A real one takes about 0.1 µs for a byte.
const (
	longestPattern     = 1 << 12
	patternStack       = 1 << 22 // in words
	patternTimePerByte = 10 * time.Microsecond
)

var patternTime = 5 * time.Second // a variable for the tests' sake

func newRegexFinder(source string) (finder, error) {
	if syntax := foreignSyntax(source); syntax != "" {
		return nil, fmt.Errorf("unsupported syntax %s in the pattern %.200q", syntax, source)
	}
	// In Oniguruma, which Python's tokenizers use, ^ and $ always match at lines.
	re, err := regexp2.Compile(source, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(patternStack))
	if err != nil {
		return nil, fmt.Errorf("unsupported pattern: %.300w", err)
	}
	re.MatchTimeout = patternTime
	tooHard := fmt.Errorf("the tokenizer's pattern %.200q passed its limit of time or memory", source)
	return func(e *encoding, text []byte, found func(start, end int)) {
		if e.err != nil || len(text) == 0 {
			return
		}
		// Matches count characters. They come in order, so one walk turns that into bytes.
		var at, characters int
		offset := func(character int) int {
			for ; characters < character; characters++ {
				_, size := utf8.DecodeRune(text[at:])
				at += size
			}
			return at
		}
		lastEnd := -1
		err := re.FindRunesMatches(bytes.Runes(text), 0, func(m regexp2.MatchView) bool {
			index, length, _ := m.GroupRange(0)
			if length > 0 || index != lastEnd { // Oniguruma skips an empty match that touches the one before.
				found(offset(index), offset(index+length))
			}
			lastEnd = index + length
			return e.err == nil && !e.isLate()
		})
		if err != nil || e.isLate() {
			e.fail(tooHard)
		}
	}, nil
}

func (e *encoding) isLate() bool {
	if e.deadline.IsZero() {
		e.deadline = time.Now().Add(patternTime + time.Duration(e.size)*patternTimePerByte)
	}
	return time.Until(e.deadline) < 0
}

var (
	// Counts such as {,2}, {1,2}+ and {2}?, and any group but the plain, look-around, atomic and caseless ones.
	foreignOperator = regexp.MustCompile(`^(\{,\d+\}|\{[\d,]+\}\+|\{\d+\}\?|\(\?([^:=!<>i]|i[^:)]))`)
	foreignInClass  = regexp.MustCompile(`^(\[|&&)`)
)

// foreignSyntax returns the first thing in a pattern that package regexp2 reads otherwise than Oniguruma does.
func foreignSyntax(source string) string {
	inClass := false
	for at := 0; at < len(source); at++ {
		found := ""
		switch rest := source[at:]; {
		case rest[0] == '\\' && len(rest) > 1:
			if strings.Contains("wWbBhHRXKGNOyYgQE", rest[1:2]) {
				found = rest[:2]
			}
			at++
		case inClass:
			found, inClass = foreignInClass.FindString(rest), rest[0] != ']'
		default:
			found, inClass = foreignOperator.FindString(rest), rest[0] == '['
		}
		if found != "" {
			return found
		}
	}
	return ""
}
