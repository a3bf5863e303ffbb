package tokenizer

import (
	"bytes"
	"unicode/utf8"
)

// The patterns with which most models cut text into words. This file matches them by hand, with which prose is encoded
// about three times as fast as with package regexp2. It also needs no copy of the text and no stack.
const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	qwen2Pattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen35Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*` +
		`|\s*[\r\n]+|\s+(?!\S)|\s+`
	tekkenPattern = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+` +
		`|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*` +
		`|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// commonPatterns gives for each a function that returns the size of a text's first word.
var commonPatterns = map[string]func(text []byte) int{
	gpt2Pattern:   firstGPT2Word,
	qwen2Pattern:  laterPattern{digits: 1}.firstWord,
	llama3Pattern: laterPattern{digits: 3}.firstWord,
	qwen35Pattern: laterPattern{digits: 1, alphabet: withMarks}.firstWord,
	tekkenPattern: firstTekkenWord,
}

// other stands for a character that is no letter, number or space, and nothing for the end of the text.
const (
	other   class = 0
	nothing       = ^other
)

// An alphabet is what counts as a letter besides \p{L}.
type alphabet class

const (
	onlyLetters alphabet = 0
	withMarks            = alphabet(mark)
)

// kindAt returns letter, number, space, other or nothing, and the character's size.
func (a alphabet) kindAt(text []byte, at int) (class, int) {
	if at == len(text) {
		return nothing, 0
	}
	set, size := nextClass(text[at:])
	if set&class(a) != 0 {
		return letter, size
	}
	return set & (letter | number | space), size
}

// skip returns where a run of one kind ends.
func (a alphabet) skip(text []byte, at int, kind class) int {
	for {
		found, size := a.kindAt(text, at)
		if found != kind {
			return at
		}
		at += size
	}
}

func firstGPT2Word(text []byte) int {
	if size := contraction(text, bytes.Equal); size > 0 {
		return size
	}
	kind, size := onlyLetters.kindAt(text, 0)
	if kind != space {
		return onlyLetters.skip(text, size, kind)
	}
	if second, _ := onlyLetters.kindAt(text, size); text[0] == ' ' && second != space && second != nothing {
		return onlyLetters.skip(text, size, second)
	}
	return spacesBeforeWord(text, onlyLetters.skip(text, size, space))
}

// A laterPattern is that of Qwen2, Qwen3.5 or Llama 3. They differ in their letters, and in how many digits make a word.
type laterPattern struct {
	alphabet
	digits int
}

func (p laterPattern) firstWord(text []byte) int {
	if size := contraction(text, bytes.EqualFold); size > 0 {
		return size
	}
	kind, size := p.kindAt(text, 0)
	second, _ := p.kindAt(text, size)
	switch {
	case kind == letter, second == letter && kind != number && !isLineEnd(text[0]):
		return p.skip(text, size, letter)
	case kind == number:
		for range p.digits - 1 {
			if next, more := p.kindAt(text, size); next == number {
				size += more
			}
		}
		return size
	case kind == other, text[0] == ' ' && second == other:
		return skipBytes(text, p.skip(text, size, other), "\r\n")
	}
	return firstSpaces(text)
}

// firstTekkenWord matches Mistral's pattern, which also cuts before a capital that follows a small letter.
func firstTekkenWord(text []byte) int {
	kind, size := onlyLetters.kindAt(text, 0)
	second, _ := onlyLetters.kindAt(text, size)
	if kind == number {
		return size
	}
	start := 0
	if kind != letter && !isLineEnd(text[0]) {
		start = size
	}
	end, allCapitals := casedWord(text, start)
	if set, _ := nextClass(text); set&mark != 0 && allCapitals {
		return size // The pattern prefers the mark as a word of its own.
	}
	switch {
	case end > start:
		return end
	case kind == other, text[0] == ' ' && second == other:
		return skipBytes(text, onlyLetters.skip(text, size, other), "\r\n/")
	}
	return firstSpaces(text)
}

// casedWord returns where capitals and then small letters end. Marks and letters with no case count as both.
func casedWord(text []byte, at int) (end int, allCapitals bool) {
	afterCaseless, hasSmall := 0, false
	for at < len(text) {
		set, size := nextClass(text[at:])
		if set&(letter|mark) == 0 || hasSmall && set&upper != 0 {
			break
		}
		at += size
		hasSmall = hasSmall || set&lower != 0
		if set&(upper|lower) == 0 {
			afterCaseless = at
		}
	}
	if !hasSmall && afterCaseless > 0 {
		return afterCaseless, false
	}
	return at, !hasSmall
}

// skipBytes returns where a run of those bytes ends.
func skipBytes(text []byte, at int, wanted string) int {
	return len(text) - len(bytes.TrimLeft(text[at:], wanted))
}

// firstSpaces is \s*[\r\n]+|\s+(?!\S)|\s+.
func firstSpaces(text []byte) int {
	end := onlyLetters.skip(text, 0, space)
	if last := bytes.LastIndexAny(text[:end], "\r\n"); last >= 0 {
		return last + 1
	}
	return spacesBeforeWord(text, end)
}

func isLineEnd(b byte) bool { return b == '\r' || b == '\n' }

// spacesBeforeWord is \s+(?!\S)|\s+: a run of spaces leaves its last one to the word that follows.
func spacesBeforeWord(text []byte, end int) int {
	_, last := utf8.DecodeLastRune(text[:end])
	if end < len(text) && last < end {
		return end - last
	}
	return end
}

var contractions = bytes.Fields([]byte("'s 't 're 've 'm 'll 'd"))

// contraction returns the size of the ending such as 'll that text starts with, or 0.
func contraction(text []byte, equal func(a, b []byte) bool) int {
	if text[0] != '\'' {
		return 0
	}
	for _, ending := range contractions {
		size := 0
		for range ending { // as many characters, which may be longer: ſ is a case of s
			_, more := utf8.DecodeRune(text[size:])
			size += more
		}
		if equal(text[:size], ending) {
			return size
		}
	}
	return 0
}
