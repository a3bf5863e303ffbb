// Package text turns a file's bytes into text.
package text

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives UTF-8, from UTF-8 or from what a byte order mark says. Bad bytes become U+FFFD.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Lines reads a short list, such as of labels. It trims each line, and leaves out those that are blank.
func Lines(path string) (lines []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const limit = 64 << 20
	content, err := io.ReadAll(io.LimitReader(NewReader(file), limit+1))
	if err != nil {
		return nil, err
	}
	if len(content) > limit {
		return nil, fmt.Errorf("%s is past the limit of %d bytes for a list", path, limit)
	}
	for line := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, Check(path, 1, content)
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
