package tokenizer

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The patterns that cut text into words, as tokenizer.json has them.
const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	qwen2Pattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// A splitting is how a pre-tokenizer finds words.
type splitting struct {
	pattern     string
	digitsFirst bool // each digit is cut out before the pattern is tried
}

// splittings has the pre-tokenizers that work, by their steps. Another pattern may mean something else to package regexp.
var splittings = map[string]splitting{
	"ByteLevel":        {pattern: gpt2Pattern},
	"Digits ByteLevel": {pattern: gpt2Pattern, digitsFirst: true},
	"Split(" + qwen2Pattern + ") ByteLevel(no regex)":  {pattern: qwen2Pattern},
	"Split(" + llama3Pattern + ") ByteLevel(no regex)": {pattern: llama3Pattern},
}

type splitter struct {
	splitting
	firstWord *regexp.Regexp
}

// newSplitter drops the look-ahead, which package regexp lacks and eachMatch supplies.
func newSplitter(s splitting) splitter {
	const space = `\s\v\x{85}\pZ` // Unicode's White_Space; \s alone is ASCII
	pattern := strings.NewReplacer(`\s+(?!\S)|`, ``, `[^\s`, `[^`+space, `\s`, `[`+space+`]`).Replace(s.pattern)
	return splitter{s, regexp.MustCompile(`^(?:` + pattern + `)`)}
}

func (s splitter) eachWord(text string, f func(word string)) {
	for s.digitsFirst {
		i := strings.IndexFunc(text, unicode.IsNumber)
		if i < 0 {
			break
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		s.eachMatch(text[:i], f)
		f(text[i : i+size])
		text = text[i+size:]
	}
	s.eachMatch(text, f)
}

func (s splitter) eachMatch(text string, f func(word string)) {
	for text != "" {
		word := s.firstWord.FindString(text)
		// A run of spaces leaves its last one to the word that follows. The later patterns take line ends apart from those.
		last, size := utf8.DecodeLastRuneInString(word)
		if unicode.IsSpace(last) && size < len(word) && len(word) < len(text) && (s.pattern == gpt2Pattern || last != '\r' && last != '\n') {
			word = word[:len(word)-size]
		}
		f(word)
		text = text[len(word):]
	}
}
