// Package stream turns tokens' bytes into text that can be shown at once: whole characters, and no part of a stop text.
package stream

import (
	"strings"
	"unicode/utf8"
)

// A Text holds back what may turn out to be part of a character, or of a stop text.
type Text struct {
	Stops []string // none may be empty

	partial string // the first bytes of a character
	held    string // whole characters with which a stop text starts
}

// Add takes a token's bytes, and returns the valid UTF-8 that they make certain. If last is set, it holds nothing back.
// If a stop text has appeared, the text ends before it, and Add must not be called again.
func (t *Text) Add(bytes string, last bool) (text string, stopped bool) {
	whole, partial := decode(t.partial + bytes)
	if last && partial != "" {
		whole, partial = whole+replacement, ""
	}
	text = t.held + whole

	end := len(text)
	for _, stop := range t.Stops {
		if at := strings.Index(text, stop); at >= 0 {
			end, stopped = min(end, at), true
		}
	}
	if !stopped && !last {
		end = t.possibleStop(text)
	}
	t.partial, t.held = partial, text[end:]
	return text[:end], stopped
}

// possibleStop returns the first place from which the rest of text is the start of a stop text.
func (t *Text) possibleStop(text string) int {
	for at := range text {
		for _, stop := range t.Stops {
			if strings.HasPrefix(stop, text[at:]) {
				return at
			}
		}
	}
	return len(text)
}

const replacement = string(utf8.RuneError)

// decode splits off the end of bytes that more could complete. In the rest it replaces each
// broken character, as the Unicode standard recommends and Python does.
func decode(bytes string) (whole, partial string) {
	if utf8.ValidString(bytes) {
		return bytes, ""
	}
	var text strings.Builder
	for utf8.FullRuneInString(bytes) {
		r, size := utf8.DecodeRuneInString(bytes)
		for !utf8.FullRuneInString(bytes[:size]) && !utf8.FullRuneInString(bytes[:size+1]) {
			size++ // over the bytes that began a character well
		}
		text.WriteRune(r)
		bytes = bytes[size:]
	}
	return text.String(), bytes
}
