package tokenizer

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// This file reads the long lists of a tokenizer.json. They have hundreds of thousands of items, on which package json's
// reflection would be most of the time that loading takes. That package has checked the syntax by now.

// A listReader walks JSON that is known to be valid. Anything but what was asked for sets failed.
type listReader struct {
	rest   string
	failed bool
}

// next skips white space and separators, and returns the byte that follows, or 0 at the end or after a failure.
func (r *listReader) next() byte {
	for at := 0; at < len(r.rest) && !r.failed; at++ {
		if b := r.rest[at]; b > ' ' && b != ',' && b != ':' {
			r.rest = r.rest[at:]
			return b
		}
	}
	return 0
}

// take passes a bracket, if that comes next.
func (r *listReader) take(bracket byte) bool {
	found := r.next() == bracket
	if found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *listReader) need(bracket byte) { r.failed = !r.take(bracket) }

// before reports whether there is another item before the closing bracket.
func (r *listReader) before(closing byte) bool { return !r.take(closing) && !r.failed }

// text returns a string, which may share the memory of the whole list.
func (r *listReader) text() (s string) {
	if r.next() != '"' {
		r.failed = true
		return ""
	}
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.rest[:end+1]
	r.rest = r.rest[end+1:]
	if escaped {
		return unescape(quoted)
	}
	return quoted[1:end]
}

func unescape(quoted string) (s string) {
	_ = json.Unmarshal([]byte(quoted), &s) // It is valid.
	return s
}

// number returns a number's digits.
func (r *listReader) number() (digits string) {
	r.next()
	end := max(strings.IndexAny(r.rest, ",]} \t\r\n"), 0)
	digits, r.rest = r.rest[:end], r.rest[end:]
	return digits
}

// room guesses how many items there are, so that their table seldom grows.
func (r *listReader) room(separator string) int { return min(strings.Count(r.rest, separator), 1<<19) }

// A vocabulary is an object of ids, or Unigram's list of pieces.
type vocabulary struct {
	ids    map[string]int32
	pieces []piece
}

// A piece is ["▁the", -5.2]: a token with the logarithm of its probability.
type piece struct {
	text  string
	score float64
}

func (v *vocabulary) UnmarshalJSON(data []byte) error {
	r := listReader{rest: string(data)}
	*v = vocabulary{}
	switch {
	case r.take('{'):
		v.readIDs(&r)
	case r.take('['):
		v.readPieces(&r)
	default:
		r.failed = r.rest != "null"
	}
	if r.failed {
		return errors.New(`the model's vocab should be like {"the": 5} or [["the", -5.2]]`)
	}
	return nil
}

func (v *vocabulary) readIDs(r *listReader) {
	v.ids = make(map[string]int32, r.room(":"))
	for r.before('}') {
		token := strings.Clone(r.text())
		id, err := strconv.ParseInt(r.number(), 10, 32)
		v.ids[token], r.failed = int32(id), r.failed || err != nil
	}
}

func (v *vocabulary) readPieces(r *listReader) {
	v.ids, v.pieces = make(map[string]int32, r.room("]")), make([]piece, 0, r.room("]"))
	for r.before(']') {
		r.need('[')
		token := strings.Clone(r.text())
		score, err := strconv.ParseFloat(r.number(), 64)
		r.failed = r.failed || err != nil
		r.need(']')
		v.ids[token] = int32(len(v.pieces))
		v.pieces = append(v.pieces, piece{token, score})
	}
}

type (
	merge     [2]string
	mergeList []merge
)

// UnmarshalJSON takes both spellings: ["a", "b"] and "a b".
func (l *mergeList) UnmarshalJSON(data []byte) error {
	r := listReader{rest: string(data)}
	if r.rest == "null" {
		return nil
	}
	r.need('[')
	*l = make(mergeList, 0, r.room(","))
	for r.before(']') {
		var m merge
		if r.take('[') {
			m = merge{r.text(), r.text()}
			r.need(']')
		} else {
			m[0], m[1], _ = strings.Cut(r.text(), " ")
		}
		*l = append(*l, m)
	}
	if r.failed {
		return errors.New(`the model's merges should be like [["t", "he"]] or ["t he"]`)
	}
	return nil
}
