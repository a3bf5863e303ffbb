package tokenizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A characterMap is SentencePiece's normalizer, which tokenizer.json calls Precompiled.
// It is a double-array trie of the texts to replace, whose leaves point into a list of replacements.
type characterMap struct {
	units        []unit
	replacements []byte // each ends in a zero byte
}

// A unit is a node of the trie, in the layout of the Darts-clone library.
type unit uint32

func (u unit) label() uint32  { return uint32(u) & (1<<31 | 0xFF) }
func (u unit) hasLeaf() bool  { return u&(1<<8) != 0 }
func (u unit) value() uint32  { return uint32(u) &^ (1 << 31) }
func (u unit) offset() uint32 { return uint32(u>>10) << (u & (1 << 9) >> 6) }

var errCharacterMap = errors.New("the normalizer's precompiled_charsmap is damaged")

// newCharacterMap reads the trie's size in bytes, the trie, and then the replacements.
func newCharacterMap(data []byte) (normalizer, error) {
	if len(data) < 4 {
		return nil, errCharacterMap
	}
	size, data := binary.LittleEndian.Uint32(data), data[4:]
	if size == 0 || size%4 != 0 || uint64(size) > uint64(len(data)) {
		return nil, errCharacterMap
	}
	m := &characterMap{make([]unit, size/4), data[size:]}
	for i := range m.units {
		m.units[i] = unit(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return m.normalize, nil
}

// lookUp returns the replacement of the shortest key that text starts with.
func (m *characterMap) lookUp(e *encoding, text []byte) (replacement []byte, ok bool) {
	at, size := m.units[0].offset(), uint32(len(m.units))
	for _, label := range text {
		at ^= uint32(label)
		if label == 0 || at >= size || m.units[at].label() != uint32(label) {
			break
		}
		u := m.units[at]
		at ^= u.offset()
		if !u.hasLeaf() {
			continue
		}
		if at >= size || m.units[at].value() > uint32(len(m.replacements)) {
			e.fail(errCharacterMap)
			break
		}
		replacement, _, _ = bytes.Cut(m.replacements[m.units[at].value():], []byte{0})
		return replacement, true
	}
	return nil, false
}

// normalize follows the tokenizers library, and not SentencePiece: a grapheme of a few bytes is replaced whole if it
// starts with a key, and any other one character by character.
func (m *characterMap) normalize(e *encoding, dst, text []byte, limit int) []byte {
	const longestWhole = 5
	for len(text) > 0 && len(dst) <= limit {
		grapheme := firstGrapheme(text)
		text = text[len(grapheme):]
		if _, size := utf8.DecodeRune(grapheme); size < len(grapheme) && len(grapheme) <= longestWhole {
			if replacement, ok := m.lookUp(e, grapheme); ok {
				dst = append(dst, replacement...)
				continue
			}
		}
		for len(grapheme) > 0 && len(dst) <= limit {
			_, size := utf8.DecodeRune(grapheme)
			replacement, ok := m.lookUp(e, grapheme[:size])
			if !ok {
				replacement = grapheme[:size]
			}
			dst = append(dst, replacement...)
			grapheme = grapheme[size:]
		}
	}
	return dst
}

func firstGrapheme(text []byte) []byte {
	first, size := utf8.DecodeRune(text)
	second, _ := utf8.DecodeRune(text[size:])
	if standsAlone(first) && standsAlone(second) {
		return text[:size]
	}
	grapheme, _, _, _ := uniseg.FirstGraphemeCluster(text, -1)
	return grapheme
}

// standsAlone is true of the commonest characters that never share a grapheme with one another.
func standsAlone(c rune) bool {
	const firstMark, firstGreek, lastCyrillic = 0x300, 0x370, 0x482
	return c < firstMark && c != '\r' || c >= firstGreek && c <= lastCyrillic || classOf(c)&ideograph != 0
}
