package tokenizer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"
)

// newPreTokenizer returns the stage that cuts a text into words, and gives each to the model.
func newPreTokenizer(s step, model stage) (stage, error) {
	steps, err := s.flatten()
	if err != nil {
		return nil, fmt.Errorf("the pre-tokenizer: %w", err)
	}
	next, seen := model, map[string]bool{}
	for _, s := range slices.Backward(steps) {
		if seen[s.Type] && (s.Type == "ByteLevel" || s.Type == "Metaspace") { // Each has one scratch buffer.
			return nil, fmt.Errorf("unsupported: the pre-tokenizer has %s twice", s.Type)
		}
		seen[s.Type] = true
		if next, err = s.preTokenizer(next); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func (s step) preTokenizer(next stage) (stage, error) {
	switch s.Type {
	case "BertPreTokenizer":
		return splitAtSpaces(punctuation, next), nil
	case "WhitespaceSplit":
		return splitAtSpaces(0, next), nil
	case "Whitespace":
		words, err := splitBy(findCharacters(isWordCharacter), "Contiguous", false, next)
		return splitAtSpaces(0, words), err
	case "Punctuation":
		return splitBy(findClass(punctuation), cmp.Or(s.Behavior, "Isolated"), false, next)
	case "Digits":
		if s.IndividualDigits {
			return splitBy(findClass(number), "Isolated", false, next)
		}
		return splitBy(findClass(number), "Contiguous", false, next)
	case "CharDelimiterSplit":
		return step{Type: "Split", Pattern: pattern{String: s.Delimiter}, Behavior: "Removed"}.preTokenizer(next)
	case "Split":
		if firstWord, ok := commonPatterns[s.Pattern.Regex]; ok && (s.Behavior == "Isolated" || s.Behavior == "Removed" && s.Invert) {
			return splitIntoWords(firstWord, next), nil
		}
		find, err := newFinder(s.Pattern)
		if err != nil {
			return nil, err
		}
		return splitBy(find, s.Behavior, s.Invert, next)
	case "ByteLevel":
		return s.byteLevel(next), nil
	case "Metaspace":
		return s.metaspace(next)
	}
	return nil, fmt.Errorf("unsupported pre-tokenizer %.40q", s.Type)
}

// splitAtSpaces drops white space, and makes a word of each character of the class alone.
func splitAtSpaces(alone class, next stage) stage {
	return func(e *encoding, text []byte, atStart bool) {
		start := 0
		for at := 0; at < len(text); {
			set, size := nextClass(text[at:])
			if set&(space|alone) != 0 {
				if start < at {
					next(e, text[start:at], atStart && start == 0)
				}
				if set&alone != 0 {
					next(e, text[at:at+size], atStart && at == 0)
				}
				start = at + size
			}
			at += size
		}
		if start < len(text) {
			next(e, text[start:], atStart && start == 0)
		}
	}
}

// splitIntoWords is for a pattern that matches at every place.
func splitIntoWords(firstWord func(text []byte) int, next stage) stage {
	return func(e *encoding, text []byte, atStart bool) {
		for len(text) > 0 {
			size := firstWord(text)
			next(e, text[:size], atStart)
			text, atStart = text[size:], false
		}
	}
}

// behaviors say whether a stretch joins the one before it, given which of the two are matches.
var behaviors = map[string]func(before, this bool) bool{
	"Isolated":           func(_, _ bool) bool { return false },
	"Removed":            func(_, _ bool) bool { return false },
	"MergedWithPrevious": func(before, this bool) bool { return this && !before },
	"MergedWithNext":     func(before, this bool) bool { return before && !this },
	"Contiguous":         func(before, this bool) bool { return before == this },
}

// splitBy cuts a text into matches and the stretches between them. invert swaps their roles.
func splitBy(find finder, behavior string, invert bool, next stage) (stage, error) {
	joins, ok := behaviors[behavior]
	if !ok {
		return nil, fmt.Errorf("unsupported behavior %.40q of a pre-tokenizer", behavior)
	}
	removes := behavior == "Removed"
	return func(e *encoding, text []byte, atStart bool) {
		var word span
		var begun, wasMatch bool
		flush := func() {
			if word.start < word.end && !(removes && wasMatch) {
				next(e, text[word.start:word.end], atStart && word.start == 0)
			}
			word.start = word.end
		}
		extend := func(end int, isMatch bool) {
			if begun && !joins(wasMatch, isMatch) {
				flush()
			}
			word.end, wasMatch, begun = end, isMatch, true
		}
		find(e, text, func(start, end int) {
			if word.end < start {
				extend(start, invert)
			}
			extend(end, !invert)
		})
		if word.end < len(text) {
			extend(len(text), invert)
		}
		flush()
	}, nil
}

// byteLevel is GPT-2's: it finds words by a pattern, and spells their bytes as characters.
func (s step) byteLevel(next stage) stage {
	var words stage = func(e *encoding, word []byte, atStart bool) {
		spelt := emptied(e.spelt, len(word))
		for _, b := range word {
			spelt = utf8.AppendRune(spelt, characterOfByte[b])
		}
		e.spelt = spelt
		next(e, spelt, atStart)
	}
	if valueOr(s.UseRegex, true) {
		words = splitIntoWords(firstGPT2Word, words)
	}
	if !valueOr(s.AddPrefixSpace, false) {
		return words
	}
	return func(e *encoding, text []byte, atStart bool) {
		if text[0] != ' ' {
			text = slices.Concat([]byte(" "), text)
		}
		words(e, text, atStart)
	}
}

// prependScheme says which pieces Metaspace opens with its sign for a space. Older files have add_prefix_space instead.
func (s step) prependScheme() string {
	if !valueOr(s.AddPrefixSpace, true) {
		return "never"
	}
	return cmp.Or(s.PrependScheme, "always")
}

// metaspace is SentencePiece's: it writes a space as a sign, usually ▁, with which each word then starts.
func (s step) metaspace(next stage) (stage, error) {
	sign, scheme, splits := []byte(s.Replacement), s.prependScheme(), valueOr(s.Split, true)
	if utf8.RuneCount(sign) != 1 || !slices.Contains([]string{"always", "first", "never"}, scheme) {
		return nil, fmt.Errorf("unsupported replacement %.40q or prepend_scheme %.40q of Metaspace", sign, scheme)
	}
	return func(e *encoding, text []byte, atStart bool) {
		word := e.spaced[:0]
		if (scheme == "always" || scheme == "first" && atStart) && text[0] != ' ' && !bytes.HasPrefix(text, sign) {
			word = append(word, sign...)
		}
		for at, b := range text {
			if splits && len(word) > 0 && (b == ' ' || b == sign[0] && bytes.HasPrefix(text[at:], sign)) {
				next(e, word, atStart)
				word, atStart = word[:0], false
			}
			if b == ' ' {
				word = append(word, sign...)
			} else {
				word = append(word, b)
			}
		}
		e.spaced = word
		next(e, word, atStart)
	}, nil
}
