package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode"

	"github.com/hilo/hilo/examples/internal/text"
)

// The limits keep a mistaken file from filling the memory. A million lines take about an hour to embed.
const (
	longestLine = 16 << 20
	largestFile = 1 << 30
	mostLines   = 2_000_000 // that aren't blank
)

// A document is the lines of a file that aren't blank, and their numbers from 1.
type document struct {
	lines   []string
	numbers []int
}

// colourCode matches what a terminal's colours leave in a saved log.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

func readLines(path string) (document, error) {
	file, err := os.Open(path)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d bytes", path, largestFile)
	if info, err := file.Stat(); err == nil && info.Size() > largestFile {
		return document{}, tooLarge
	}
	limited := &io.LimitedReader{R: file, N: largestFile + 1} // for a pipe, which has no size
	d, err := scanLines(path, text.NewReader(limited))
	if limited.N == 0 {
		err = tooLarge
	}
	return d, err
}

func scanLines(path string, r io.Reader) (d document, err error) {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), 2*longestLine)
	scanner.Split(newLineSplitter())
	for number := 1; scanner.Scan(); number++ {
		line := scanner.Bytes()
		if err := text.Check(path, number, line); err != nil {
			return d, err
		}
		if len(line) > longestLine {
			return d, fmt.Errorf("%s:%d: the line is longer than the limit of %d bytes", path, number, longestLine)
		}
		if bytes.IndexByte(line, '\x1b') >= 0 {
			line = colourCode.ReplaceAll(line, nil)
		}
		if line = bytes.TrimFunc(line, isPadding); len(line) == 0 {
			continue
		}
		if len(d.lines) == mostLines {
			return d, fmt.Errorf("%s has more than the limit of %d lines of text", path, mostLines)
		}
		d.lines, d.numbers = append(d.lines, string(line)), append(d.numbers, number)
	}
	if len(d.lines) == 0 {
		return d, cmp.Or(scanner.Err(), fmt.Errorf("%s has no text to search", path))
	}
	return d, scanner.Err()
}

// newLineSplitter ends a line at LF, CR, CRLF or CRCRLF, or once it is too long.
func newLineSplitter() bufio.SplitFunc {
	searched := 0 // so that a long line is searched once
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		for searched < len(data) && data[searched] != '\n' && data[searched] != '\r' {
			searched++
		}
		line, rest := data[:searched], data[searched:]
		switch {
		case len(data) == 0, !atEOF && len(line) <= longestLine && len(rest) < len("\r\r\n"):
			return 0, nil, nil
		case bytes.HasPrefix(rest, []byte("\r\r\n")):
			advance = 3
		case bytes.HasPrefix(rest, []byte("\r\n")):
			advance = 2
		case len(rest) > 0:
			advance = 1
		}
		searched = 0
		return len(line) + advance, line, nil
	}
}

// isPadding takes in the byte order mark, which joined files have in the middle too, and DOS's end of file.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\x1A' }
