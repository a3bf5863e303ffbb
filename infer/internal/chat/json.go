package chat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
)

// fromGo returns a caller's variable as Python would read its JSON, and the size of that.
func fromGo(variable any) (v value, size int, err error) {
	data, err := json.Marshal(variable) // which also bounds the nesting
	if err != nil {
		return nil, 0, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	v, err = readJSON(decoder, 0)
	return v, len(data), err
}

func readJSON(decoder *json.Decoder, depth int) (value, error) {
	if depth > deepestRun {
		return nil, fmt.Errorf("it passes the limit of %d levels of nesting", deepestRun)
	}
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return callers(token), nil
	case json.Number:
		if strings.ContainsAny(string(token), ".eE") {
			return token.Float64()
		}
		if whole, err := token.Int64(); err == nil {
			return whole, nil
		}
		return bigInteger(token), nil
	case json.Delim:
		return readContainer(decoder, token, depth)
	}
	return token, err
}

func readContainer(decoder *json.Decoder, opening json.Delim, depth int) (value, error) {
	var items []value
	for decoder.More() {
		item, err := readJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.Token()
	if opening == '[' || err != nil {
		return &list{items: items}, err
	}
	d := newDict()
	for pair := range slices.Chunk(items, 2) {
		d.set(pair[0], pair[1])
	}
	return d, nil
}

// A jsonWriter is Python's json.dumps.
type jsonWriter struct {
	*builder
	asciiOnly, sortsKeys, indents bool
	indent, comma, colon          text
}

// toJSON is transformers' filter, which unlike Jinja's keeps the keys' order and doesn't escape HTML.
func toJSON(r *run, v value, a arguments) value {
	given := a.take(0, "ensure_ascii", "indent", "separators", "sort_keys")
	w := jsonWriter{builder: r.newBuilder(), asciiOnly: truth(given[0]), sortsKeys: truth(given[3]), comma: own(", "), colon: own(": ")}
	if isGiven(given[1]) {
		w.indents, w.indent, w.comma = true, r.indentation(given[1]), own(",")
	}
	if isGiven(given[2]) {
		separators := r.items(given[2])
		if len(separators) != 2 {
			fail("tojson needs two separators")
		}
		w.comma, w.colon = needText(separators[0]), needText(separators[1])
	}
	w.write(v, 0)
	return w.text()
}

// indentation takes a string, or a number of spaces.
func (r *run) indentation(v value) text {
	if t, ok := v.(text); ok {
		return t
	}
	return needText(r.repeat(own(" "), needCount(v)))
}

func (w jsonWriter) write(v value, level int) {
	w.r.enter()
	defer w.r.leave()
	switch v := unmarked(v).(type) {
	case text:
		w.quote(v)
	case *list:
		if v.kind > tuple {
			fail("%s has no JSON", typeName(v))
		}
		w.container("[", "]", v.items, level, func(item value) { w.write(item, level+1) })
	case *dict:
		keys := v.keys
		if w.sortsKeys {
			keys = slices.SortedStableFunc(slices.Values(keys), w.r.order)
		}
		w.container("{", "}", keys, level, func(key value) {
			item, _ := w.r.get(v, key)
			w.quote(w.keyText(key))
			w.add(w.colon)
			w.write(item, level+1)
		})
	default:
		w.addOwn(w.scalar(v))
	}
}

func (w jsonWriter) keyText(key value) text {
	if t, ok := key.(text); ok {
		return t
	}
	return own(w.scalar(key))
}

func (w jsonWriter) scalar(v value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool, int64, bigInteger:
		return fmt.Sprint(v)
	case float64:
		if math.IsNaN(v) {
			return "NaN"
		}
		return strings.Replace(formatFloat(v), "inf", "Infinity", 1)
	}
	fail("%s has no JSON", typeName(v))
	return ""
}

func (w jsonWriter) container(opening, closing string, items []value, level int, write func(value)) {
	w.addOwn(opening)
	for i, item := range items {
		if i > 0 {
			w.add(w.comma)
		}
		w.newLine(level + 1)
		write(item)
	}
	if len(items) > 0 {
		w.newLine(level)
	}
	w.addOwn(closing)
}

func (w jsonWriter) newLine(level int) {
	if !w.indents {
		return
	}
	w.addOwn("\n")
	for range level {
		w.add(w.indent)
	}
}

func (w jsonWriter) quote(t text) {
	w.addOwn(`"`)
	w.escape(t, func(c rune) string {
		switch {
		case c >= ' ' && c != '"' && c != '\\' && (c <= '~' || !w.asciiOnly):
			return ""
		case shortEscapes[c] != "":
			return shortEscapes[c]
		case c > 0xFFFF:
			high, low := utf16.EncodeRune(c)
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, c)
	})
	w.addOwn(`"`)
}
