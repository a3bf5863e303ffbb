package main

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/hilo/hilo/examples/internal/modeltest"
)

func textFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "lines.txt")
	modeltest.Write(t, path, content)
	return path
}

func bytesOf(order binary.ByteOrder, units any) string {
	data, _ := binary.Append(nil, order, units) // fixed-size units cannot fail
	return string(data)
}

func TestReadLinesAsPeopleSaveThem(t *testing.T) {
	const text = "café au lait\n\n中文 😀\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	files := map[string]string{
		"plain":        text,
		"BOM and CRLF": "\uFEFF" + crlf,
		"CR":           strings.ReplaceAll(text, "\n", "\r"),
		"CRCRLF":       strings.ReplaceAll(text, "\n", "\r\r\n"),
		"unterminated": strings.TrimSuffix(text, "\n"),
		"coloured":     strings.Replace(text, "au", "\x1b[1;31mau\x1b[0m", 1),
		"padded":       " café au lait\t\n \u00a0\n\uFEFF中文 😀\n\n\x1a",
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		files["UTF-16 "+order.String()] = bytesOf(order, utf16.Encode([]rune("\uFEFF"+crlf)))
	}
	for name, content := range files {
		d, err := readLines(textFile(t, content))
		if !slices.Equal(d.lines, []string{"café au lait", "中文 😀"}) || !slices.Equal(d.numbers, []int{1, 3}) {
			t.Errorf("%s: %v, %v", name, d, err)
		}
	}
}

func TestReadLinesNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                "no text",
		"\uFEFF \r\n\r\n": "no text",
		"tea\ncaf\xe9\n":  ":2: this line holds U+FFFD",
		bytesOf(binary.LittleEndian, utf16.Encode([]rune("Привет"))): ":1: this line holds U+0004",
		bytesOf(binary.BigEndian, []rune("\uFEFFtea")):               "save it as UTF-8",
		strings.Repeat("\x00", longestLine+9):                        "not a text file",
		"\n" + strings.Repeat("a", longestLine+9):                    ":2: the line is longer than the limit",
		strings.Repeat("a\n", mostLines+1):                           "lines of text",
		strings.Repeat("\r", 1<<20):                                  "no text",
		"\x7fELF\x02\x00\x00":                                        "not a text file",
	} {
		if _, err := readLines(textFile(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func TestLineEndsAcrossReads(t *testing.T) {
	d, err := scanLines("file", iotest.OneByteReader(strings.NewReader("a\r\nb\r\r\nc\r\rd\r")))
	if !slices.Equal(d.lines, []string{"a", "b", "c", "d"}) || !slices.Equal(d.numbers, []int{1, 2, 3, 5}) {
		t.Error(d, err)
	}
}
