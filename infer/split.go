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
	count := func(text string) int {
		ids, _ := e.encoder.tokenizer.EncodeBare(text) // Embedding a text that can't be tokenized will say why.
		return len(ids)
	}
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
			if count(task.prompt+piece) > task.room {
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
	fitting, tooLong := 0, runeStart(text, min(guess, len(text)))
	for fits(text[:tooLong]) {
		if tooLong == len(text) {
			return len(text)
		}
		fitting, tooLong = tooLong, runeStart(text, min(2*tooLong+utf8.UTFMax, len(text)))
	}
	// A few tokens more or less don't matter.
	for tooLong-fitting > max(fitting/32, 1) {
		middle := runeStart(text, (fitting+tooLong)/2)
		if middle <= fitting {
			break
		}
		if fits(text[:middle]) {
			fitting = middle
		} else {
			tooLong = middle
		}
	}
	for _, isCut := range splitPlaces {
		// A shorter text can have more tokens, if it ends inside a long one.
		if end := lastCut(text, tooLong, isCut); end > 0 && fits(text[:end]) {
			return end
		}
		if end := lastCut(text, fitting, isCut); end > 0 && fits(text[:end]) {
			return end
		}
	}
	_, first := utf8.DecodeRuneInString(text)
	return max(fitting, first)
}

// lastCut returns the last place up to end that isCut takes, or 0. It leaves white space at the end of a piece.
func lastCut(text string, end int, isCut func(before string, next rune) bool) int {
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

// splitPlaces has the kinds of place to cut at, the best first.
var splitPlaces = []func(before string, next rune) bool{
	startsSentence,
	func(before string, _ rune) bool { return unicode.IsSpace(lastRune(before)) },
	func(before string, next rune) bool {
		return unicode.IsPunct(lastRune(before)) && !continuesCharacter(next)
	},
	func(before string, next rune) bool {
		return lastRune(before) != zeroWidthJoiner && !continuesCharacter(next)
	},
}

const zeroWidthJoiner = '\u200D'

func continuesCharacter(r rune) bool { return unicode.IsMark(r) || r == zeroWidthJoiner }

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
