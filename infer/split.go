package infer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split cuts a text into pieces that the model reads whole, as documents and as queries. It cuts between sentences
// where it can, or else between words. Joined, the pieces are the text, and a text that fits is its only piece.
func (e *Embedder) Split(text string) []string { return e.SplitAt(text, 0) }

// SplitAt is Split for pieces of at most that many tokens, not counting those that the model adds. A short piece's
// vector says more exactly what is in it. A number below 1, or past the model's own limit, means that limit.
func (e *Embedder) SplitAt(text string, tokens int) []string {
	tasks := []embedTask{e.document}
	if e.query.prompt != e.document.prompt || e.query.room != e.document.room {
		tasks = append(tasks, e.query)
	}
	limit := min(e.document.room, e.query.room)
	if tokens > 0 && tokens < limit {
		tasks, limit = append(tasks, embedTask{room: tokens}), tokens
	}
	fits := func(piece string) bool {
		for _, task := range tasks {
			ids, _ := e.encoder.tokenizer.EncodeBare(task.prompt + piece) // Embedding a text that can't be tokenized will say why.
			if len(ids) > task.room {
				return false
			}
		}
		return true
	}

	var pieces []string
	for text != "" || pieces == nil {
		end := pieceEnd(text, fits, bytesPerToken*limit)
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// bytesPerToken is about that of English. It only says where a search starts.
const bytesPerToken = 4

// pieceEnd returns the length of text's first piece: at least one character, even if that doesn't fit.
// It reads little more than that piece, so that a whole text takes time in step with its length.
func pieceEnd(text string, fits func(string) bool, guess int) int {
	if len(text) <= 2*guess && fits(text) {
		return len(text)
	}
	// Part of a word can have more tokens than all of it, so the search tries whole words first.
	wordsFit := func(end int) bool { return fits(text[:wordEnd(text, end)]) }
	fitting, tooLong := bracketFit(text, guess, wordsFit)
	if fitting == len(text) {
		return fitting
	}
	bestCut := func(places ...splitPlace) int {
		for _, place := range places {
			for _, limit := range []int{tooLong, fitting} {
				if end := lastCut(text, limit, place); end > 0 && fits(text[:end]) {
					return end
				}
			}
		}
		return 0
	}
	if end := bestCut(startsSentence, startsWord); end > 0 {
		return end
	}

	fitting, tooLong = bracketFit(text, guess, func(end int) bool { return fits(text[:end]) })
	if end := bestCut(followsPunctuation, startsCharacter); end > 0 {
		return end
	}
	_, first := utf8.DecodeRuneInString(text)
	return max(fitting, first)
}

// bracketFit finds a length of text that fits, and one that doesn't, a few tokens apart. Both are len(text) if all of it fits.
func bracketFit(text string, guess int, fits func(end int) bool) (fitting, tooLong int) {
	tooLong = runeStart(text, min(guess, len(text)))
	for fitting < len(text) && fits(tooLong) {
		fitting, tooLong = tooLong, runeStart(text, min(2*tooLong+utf8.UTFMax, len(text)))
	}
	for tooLong-fitting > fitting/32 {
		middle := runeStart(text, (fitting+tooLong)/2)
		switch {
		case middle <= fitting:
			return fitting, tooLong
		case fits(middle):
			fitting = middle
		default:
			tooLong = middle
		}
	}
	return fitting, tooLong
}

// wordEnd moves i to the end of the word that it is in, unless that is too far for a word.
func wordEnd(text string, i int) int {
	const longestWord = 48
	rest := text[i:min(i+longestWord, len(text))]
	if unicode.IsSpace(lastRune(text[:i])) {
		return i
	}
	if space := strings.IndexFunc(rest, unicode.IsSpace); space >= 0 {
		return i + space
	}
	if len(rest) < longestWord {
		return len(text)
	}
	return i
}

// lastCut returns the last place up to end that isCut takes, or 0. It leaves white space at the end of a piece.
func lastCut(text string, end int, isCut splitPlace) int {
	blank := end - len(strings.TrimLeftFunc(text[:end], unicode.IsSpace))
	for end > blank {
		next, size := utf8.DecodeRuneInString(text[end:])
		if size > 0 && !unicode.IsSpace(next) && isCut(text[:end], next) {
			return end
		}
		_, size = utf8.DecodeLastRuneInString(text[:end])
		end -= size
	}
	return 0
}

// A splitPlace reports whether a text may be cut between before and next.
type splitPlace func(before string, next rune) bool

func startsWord(before string, _ rune) bool { return unicode.IsSpace(lastRune(before)) }

func followsPunctuation(before string, next rune) bool {
	return unicode.IsPunct(lastRune(before)) && startsCharacter(before, next)
}

// startsCharacter keeps an accent with its letter, and the parts of an emoji together.
func startsCharacter(before string, next rune) bool {
	const zeroWidthJoiner = '\u200D'
	return lastRune(before) != zeroWidthJoiner && next != zeroWidthJoiner && !unicode.IsMark(next)
}

// startsSentence takes a paragraph's start, or what follows a full stop or its like, with any closing quotes and brackets.
func startsSentence(before string, next rune) bool {
	if isClosingMark(next) && !unicode.IsSpace(lastRune(before)) {
		return false
	}
	sentence := strings.TrimRightFunc(before, unicode.IsSpace)
	gap := before[len(sentence):]
	if strings.Count(gap, "\n") > 1 {
		return true
	}
	stop := lastRune(strings.TrimRightFunc(sentence, isClosingMark))
	if !unicode.Is(unicode.Sentence_Terminal, stop) || unicode.Is(unicode.Sentence_Terminal, next) {
		return false
	}
	// Chinese and Japanese put no space after their stops. Elsewhere that tells a stop from a decimal point.
	return gap != "" || stop >= utf8.RuneSelf
}

func isClosingMark(r rune) bool {
	return r == '"' || r == '\'' || unicode.In(r, unicode.Pe, unicode.Pf)
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}
