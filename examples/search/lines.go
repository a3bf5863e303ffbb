package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// colourCode matches what a terminal's colours leave in a saved log.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// readLines returns the lines of a text file that aren't blank, and their numbers from 1.
func readLines(path string) (lines []string, numbers []int, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if data, err = detectEncoding(data).NewDecoder().Bytes(data); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, "\x00") {
			return nil, nil, fmt.Errorf("%s:%d: a NUL byte; this is not a text file", path, i+1)
		}
		if !utf8.ValidString(line) {
			return nil, nil, fmt.Errorf("%s:%d: not UTF-8 or UTF-16, perhaps Windows-1252; save the file as UTF-8", path, i+1)
		}
		if line = strings.TrimFunc(colourCode.ReplaceAllString(line, ""), isPadding); line != "" {
			lines, numbers = append(lines, line), append(numbers, i+1)
		}
	}
	if len(lines) == 0 {
		return nil, nil, fmt.Errorf("%s has no text to search", path)
	}
	return lines, numbers, nil
}

// isPadding takes in the byte order mark, which joined files have in the middle too, and DOS's end of file.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\x1A' }

// detectEncoding goes by the byte order mark. Without one, UTF-16 shows in its zero bytes: the
// high halves of spaces, line ends and Latin letters, all at odd or all at even offsets.
func detectEncoding(data []byte) encoding.Encoding {
	var zeros [2]int
	for i, c := range data {
		if c == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(parity int) bool { return len(data)%2 == 0 && zeros[parity] > len(data)/50+8*zeros[1-parity] }
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case starts("\xFF\xFE\x00\x00"), starts("\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xFF\xFE"), starts("\xFE\xFF"), mostly(1):
		return utf16.UTF16(utf16.LittleEndian, utf16.UseBOM)
	case mostly(0):
		return utf16.UTF16(utf16.BigEndian, utf16.UseBOM)
	}
	return encoding.Nop
}
