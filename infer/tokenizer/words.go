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
)

// commonPatterns gives for each a function that returns the size of a text's first word.
var commonPatterns = map[string]func(text []byte) int{
	gpt2Pattern:   firstGPT2Word,
	qwen2Pattern:  func(text []byte) int { return firstLaterWord(text, 1) },
	llama3Pattern: func(text []byte) int { return firstLaterWord(text, 3) },
}

// other stands for [^\s\p{L}\p{N}], and nothing for the end of the text.
const (
	other   class = 0
	nothing class = 0xFF
)

// kindAt returns letter, number, space, other or nothing, and the character's size.
func kindAt(text []byte, at int) (class, int) {
	if at == len(text) {
		return nothing, 0
	}
	set, size := nextClass(text[at:])
	return set & (letter | number | space), size
}

// skip returns where a run of one kind ends.
func skip(text []byte, at int, kind class) int {
	for {
		found, size := kindAt(text, at)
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
	kind, size := kindAt(text, 0)
	if kind != space {
		return skip(text, size, kind)
	}
	if second, _ := kindAt(text, size); text[0] == ' ' && second != space && second != nothing {
		return skip(text, size, second)
	}
	return spacesBeforeWord(text, skip(text, size, space))
}

// firstLaterWord matches the patterns of Qwen2 and Llama 3, which differ in how many digits make a word.
func firstLaterWord(text []byte, digits int) int {
	if size := contraction(text, bytes.EqualFold); size > 0 {
		return size
	}
	kind, size := kindAt(text, 0)
	second, _ := kindAt(text, size)
	switch {
	case kind == letter, second == letter && kind != number && !isLineEnd(text[0]):
		return skip(text, size, letter)
	case kind == number:
		for range digits - 1 {
			if next, more := kindAt(text, size); next == number {
				size += more
			}
		}
		return size
	case kind == other, text[0] == ' ' && second == other:
		end := skip(text, size, other)
		for end < len(text) && isLineEnd(text[end]) {
			end++
		}
		return end
	}
	end := skip(text, size, space)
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
