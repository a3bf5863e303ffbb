package tokenizer

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// A class is a set of the properties that splitting and normalizing ask of a character.
type class uint16

const (
	letter class = 1 << iota
	number
	space
	mark
	upper // or title case
	lower
	// BERT's.
	punctuation
	accent
	invisible
	ideograph
	// Normal forms leave a character alone if Unicode 9 lacks it.
	recent
)

// classOf is a table for the first plane, which is most of any text.
func classOf(c rune) class {
	switch {
	case c < utf8.RuneSelf:
		return asciiClasses[c]
	case c <= 0xFFFF:
		return planeClasses()[c]
	}
	return classify(c)
}

var (
	asciiClasses = [utf8.RuneSelf]class(classifyBelow(utf8.RuneSelf))
	planeClasses = sync.OnceValue(func() []class { return classifyBelow(1 << 16) })
)

func classifyBelow(end int) []class {
	classes := make([]class, end)
	for c := range classes {
		classes[c] = classify(rune(c))
	}
	return classes
}

// Python's library has older tables than Go: Unicode 8 for BERT's classes, and Unicode 9 for marks and normal forms.
var unicode8, unicode9 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0")

// classesInUnicode8 has the characters whose category has changed since.
var classesInUnicode8 = map[rune]class{0x166D: punctuation, 0x1734: accent, 0x1885: 0, 0x1886: 0, 0xA9BD: 0, 0x111C9: punctuation}

func classify(c rune) (set class) {
	switch {
	case unicode.IsLetter(c):
		set = letter | caseOf(c)
	case unicode.IsMark(c):
		set = mark
		if unicode.Is(unicode8, c) {
			set |= bertClassOf(c)
		}
	case unicode.IsNumber(c):
		set = number
	case unicode.IsSpace(c):
		set = space | bertClassOf(c)
	case unicode.Is(unicode8, c):
		set = bertClassOf(c)
	}
	if unicode.Is(ideographs, c) {
		set |= ideograph
	}
	if !unicode.Is(unicode9, c) {
		set |= recent
	}
	return set
}

func caseOf(c rune) class {
	switch {
	case unicode.IsLower(c):
		return lower
	case unicode.IsUpper(c), unicode.IsTitle(c):
		return upper
	}
	return 0
}

func bertClassOf(c rune) class {
	switch former, changed := classesInUnicode8[c]; {
	case changed:
		return former
	case unicode.IsPunct(c), c < utf8.RuneSelf && unicode.IsSymbol(c):
		return punctuation
	case unicode.Is(unicode.Mn, c):
		return accent
	case c == utf8.RuneError, unicode.In(c, unicode.Cc, unicode.Cf, unicode.Co) && c != '\t' && c != '\n' && c != '\r':
		return invisible
	}
	return 0
}

// isMark is unicode.IsMark as of Unicode 9.
func isMark(c rune) bool {
	return unicode.IsMark(c) && classOf(c)&recent == 0 && c != 0x111C9 || c == 0x1CF2 || c == 0x1CF3
}

// nextClass returns the class and the size of the character that text starts with.
func nextClass(text []byte) (class, int) {
	if text[0] < utf8.RuneSelf {
		return asciiClasses[text[0]], 1
	}
	c, size := utf8.DecodeRune(text)
	return classOf(c), size
}

// ideographs are the characters that BERT treats as words, since Chinese has no spaces.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// isWordCharacter is \w, as Unicode defines it.
func isWordCharacter(c rune) bool {
	return unicode.In(c, unicode.L, unicode.Nd, unicode.Pc, unicode.M, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}

// Byte-level vocabularies spell each byte as a visible character: itself if it is one, or else the next free from U+0100.
var characterOfByte, byteOfCharacter = func() (characters [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	free := rune(256)
	for i := range characters {
		c := rune(i)
		if c == ' ' || !unicode.IsPrint(c) {
			c = free
			free++
		}
		characters[i], bytes[c] = c, byte(i)
	}
	return characters, bytes
}()
