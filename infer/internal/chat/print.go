package chat

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// str is Python's str.
func (r *run) str(v value) text {
	switch v := unmarked(v).(type) {
	case text:
		return v
	case undefined:
		return text{}
	}
	b := r.newBuilder()
	b.repr(v)
	return b.text()
}

// repr is Python's repr.
func (b *builder) repr(v value) {
	b.r.enter()
	defer b.r.leave()
	switch v := v.(type) {
	case nil:
		b.addOwn("None")
	case undefined:
		b.addOwn("Undefined")
	case bool:
		if v {
			b.addOwn("True")
		} else {
			b.addOwn("False")
		}
	case int64:
		b.addOwn(strconv.FormatInt(v, 10))
	case bigInteger:
		b.addOwn(string(v))
	case float64:
		b.addOwn(formatFloat(v))
	case text:
		b.reprText(v)
	case *list:
		b.reprList(v)
	case *dict:
		b.addOwn("{")
		for i, key := range v.keys {
			if i > 0 {
				b.addOwn(", ")
			}
			b.repr(key)
			b.addOwn(": ")
			b.repr(v.values[i])
		}
		b.addOwn("}")
	default:
		fail("unsupported: printing %s", typeName(v))
	}
}

func (b *builder) reprList(l *list) {
	opening, closing := "[", "]"
	switch {
	case l.kind > tuple:
		fail("unsupported: printing %s", typeName(l))
	case l.kind == tuple && len(l.items) == 1:
		opening, closing = "(", ",)"
	case l.kind == tuple:
		opening, closing = "(", ")"
	}
	b.addOwn(opening)
	for i, item := range l.items {
		if i > 0 {
			b.addOwn(", ")
		}
		b.repr(item)
	}
	b.addOwn(closing)
}

func (b *builder) reprText(t text) {
	quote := '\''
	if strings.Contains(t.s, `'`) && !strings.Contains(t.s, `"`) {
		quote = '"'
	}
	b.addOwn(string(quote))
	b.escape(t, func(c rune) string {
		switch {
		case c == quote || c == '\\':
			return `\` + string(c)
		case unicode.IsPrint(c):
			return ""
		case c == '\n' || c == '\r' || c == '\t':
			return shortEscapes[c]
		case c <= 0xFF:
			return fmt.Sprintf(`\x%02x`, c)
		case c <= 0xFFFF:
			return fmt.Sprintf(`\u%04x`, c)
		}
		return fmt.Sprintf(`\U%08x`, c)
	})
	b.addOwn(string(quote))
}

var shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`, '\b': `\b`, '\f': `\f`, '"': `\"`, '\\': `\\`}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

var htmlEscapes = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\'': "&#39;", '"': "&#34;"}

func (r *run) escapeHTML(v value) markup {
	if m, ok := v.(markup); ok {
		return m
	}
	b := r.newBuilder()
	b.escape(r.str(v), func(c rune) string { return htmlEscapes[c] })
	return markup{b.text()}
}

// percentFormat is Python's % on a string, for %s, %d and %%.
func (r *run) percentFormat(format text, values []value) text {
	b := r.newBuilder()
	for {
		at := r.index(format.s, "%")
		if at < 0 {
			break
		}
		b.add(format.slice(0, at))
		verb := format.s[at:min(at+2, len(format.s))]
		switch {
		case verb == "%%":
			b.add(format.slice(at, at+1))
		case verb != "%s" && verb != "%d":
			fail("unsupported format %q", verb)
		case len(values) == 0:
			fail("a format has too few values")
		case verb == "%d":
			b.repr(needInteger(values[0]))
			values = values[1:]
		default:
			b.add(r.str(values[0]))
			values = values[1:]
		}
		format = format.from(at + len(verb))
	}
	if len(values) > 0 {
		fail("a format has too many values")
	}
	b.add(format)
	return b.text()
}

// braceFormat is Python's str.format, for {}, {0} and {name}.
func (r *run) braceFormat(format text, a arguments) value {
	r.work(len(format.s))
	b := r.newBuilder()
	for next := 0; ; {
		at := strings.IndexAny(format.s, "{}")
		if at < 0 {
			b.add(format)
			return b.text()
		}
		b.add(format.slice(0, at))
		format = format.from(at)
		if strings.HasPrefix(format.s, "{{") || strings.HasPrefix(format.s, "}}") {
			b.add(format.slice(0, 1))
			format = format.from(2)
			continue
		}
		field, _, closed := strings.Cut(format.s[1:], "}")
		if format.s[0] == '}' || !closed {
			fail("a format has a single brace")
		}
		format = format.from(len(field) + 2)
		if field == "" {
			field = strconv.Itoa(next)
			next++
		}
		b.add(r.str(r.formatField(field, a)))
	}
}

func (r *run) formatField(field string, a arguments) value {
	if at, err := strconv.ParseUint(field, 10, 31); err == nil && int(at) < len(a.positional) {
		return a.positional[at]
	}
	r.work(len(a.names))
	at := slices.Index(a.names, field)
	if at < 0 {
		fail("unsupported or missing field {%.40s} in a format", field)
	}
	return a.named[at]
}
