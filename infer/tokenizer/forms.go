package tokenizer

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// appendForm appends text in one of Unicode's normal forms. dst must be empty.
func appendForm(dst, text []byte, form norm.Form) []byte {
	dst = form.Append(dst, text...)
	if bytes.Equal(dst, text) {
		return dst
	}
	// Package norm breaks a run of more than 30 marks with a joiner, and knows recent characters. Python does neither.
	joiner := []byte(norm.GraphemeJoiner)
	if bytes.Count(dst, joiner) == bytes.Count(text, joiner) && !bytes.ContainsFunc(text, isRecent) {
		return dst
	}
	return appendByDefinition(dst[:0], text, form)
}

func isRecent(c rune) bool { return classOf(c)&recent != 0 }

// appendByDefinition follows the definition in Unicode's annex 15: decompose, order the marks, and compose.
func appendByDefinition(dst, text []byte, form norm.Form) []byte {
	decomposing := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposing = norm.NFKD
	}
	var decomposed []byte
	for len(text) > 0 {
		_, size := utf8.DecodeRune(text)
		decomposed = appendDecomposed(decomposed, text[:size], decomposing)
		text = text[size:]
	}
	characters := bytes.Runes(decomposed)
	for start := 0; start < len(characters); {
		end := start
		for end < len(characters) && combiningClass(characters[end]) != 0 {
			end++
		}
		slices.SortStableFunc(characters[start:end], func(a, b rune) int { return combiningClass(a) - combiningClass(b) })
		start = end + 1
	}
	if form != decomposing {
		characters = compose(characters)
	}
	return append(dst, string(characters)...)
}

// compose joins each character to the last base before it, unless one between them is in the way.
func compose(characters []rune) []rune {
	kept, base := characters[:0], -1
	for _, c := range characters {
		last := len(kept) - 1
		if base >= 0 && c >= utf8.RuneSelf && !isRecent(c) && (base == last || combiningClass(kept[last]) < combiningClass(c)) {
			if joined := []rune(norm.NFC.String(string([]rune{kept[base], c}))); len(joined) == 1 {
				kept[base] = joined[0]
				continue
			}
		}
		if combiningClass(c) == 0 {
			base = len(kept)
		}
		kept = append(kept, c)
	}
	return kept
}

// Hangul's syllables decompose by arithmetic, into a leading consonant, a vowel and perhaps a trailing consonant.
const (
	firstSyllable, lastSyllable          = 0xAC00, 0xD7A3
	firstLeading, firstVowel, noTrailing = 0x1100, 0x1161, 0x11A7
	vowels, trailings                    = 21, 28
)

// appendDecomposed appends one character in NFD or NFKD.
func appendDecomposed(dst, character []byte, form norm.Form) []byte {
	c, _ := utf8.DecodeRune(character)
	if c >= firstSyllable && c <= lastSyllable {
		index := c - firstSyllable
		dst = utf8.AppendRune(dst, firstLeading+index/trailings/vowels)
		dst = utf8.AppendRune(dst, firstVowel+index/trailings%vowels)
		if index%trailings != 0 {
			dst = utf8.AppendRune(dst, noTrailing+index%trailings)
		}
		return dst
	}
	if parts := form.Properties(character).Decomposition(); parts != nil && !isRecent(c) {
		return append(dst, parts...)
	}
	return append(dst, character...)
}

func combiningClass(c rune) int {
	if isRecent(c) {
		return 0
	}
	return int(norm.NFD.PropertiesString(string(c)).CCC())
}
