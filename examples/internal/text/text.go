// Package text turns a file's bytes into text.
package text

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives UTF-8, from UTF-8 or from what a byte order mark says. Bad bytes become U+FFFD.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Check looks for the signs of another encoding in text that starts on that line of a file.
func Check(file string, line int, text []byte) error {
	at := bytes.IndexFunc(text, func(r rune) bool { return r < '\t' || r == utf8.RuneError })
	if at < 0 {
		return nil
	}
	r, _ := utf8.DecodeRune(text[at:])
	line += bytes.Count(text[:at], []byte("\n"))
	return fmt.Errorf("%s:%d: this line holds %U, so the file is in another encoding or is not a text file; save it as UTF-8", file, line, r)
}
