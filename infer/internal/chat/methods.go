package chat

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var dictMethods = map[string]method[*dict]{
	"get": func(r *run, d *dict, a arguments) value {
		given := a.take(1, "", "")
		if v, ok := r.get(d, given[0]); ok {
			return v
		}
		return orElse(given[1], nil)
	},
	"keys":   noArguments(func(_ *run, d *dict) value { return &list{items: d.keys, kind: dictView} }),
	"values": noArguments(func(_ *run, d *dict) value { return &list{items: d.values, kind: dictView} }),
	"items":  noArguments(func(r *run, d *dict) value { return r.newList(dictView, r.pairs(d)) }),
	"copy":   noArguments(func(_ *run, d *dict) value { return d }), // Nothing can change it.

	"fromkeys": nil,
}

var listMethods = map[string]method[*list]{
	"index": func(r *run, l *list, a arguments) value {
		wanted := a.take(1, "")[0]
		at := slices.IndexFunc(l.items, func(v value) bool { return r.equal(v, wanted) })
		if at < 0 {
			fail("index didn't find the item in the list")
		}
		return int64(at)
	},
	"count": func(r *run, l *list, a arguments) value {
		wanted := a.take(1, "")[0]
		var count int64
		for _, v := range l.items {
			if r.equal(v, wanted) {
				count++
			}
		}
		return count
	},
	"copy": nil,
}

var textMethods = map[string]method[text]{
	"strip":      stripping(true, true),
	"lstrip":     stripping(true, false),
	"rstrip":     stripping(false, true),
	"startswith": hasAffix(strings.HasPrefix),
	"endswith":   hasAffix(strings.HasSuffix),
	"find":       finding(strings.Index),
	"rfind":      finding(strings.LastIndex),
	"lower":      noArguments(func(r *run, t text) value { return r.lower(t) }),
	"upper":      noArguments(func(r *run, t text) value { return r.upper(t) }),
	"capitalize": noArguments(func(r *run, t text) value { return r.capitalize(t) }),
	"title":      noArguments(func(r *run, t text) value { return r.eachWord(t, isCased, r.capitalize) }),
	"splitlines": noArguments(func(r *run, t text) value { return r.newList(plainList, r.lines(t)) }),
	"isspace":    noArguments(func(r *run, t text) value { return r.consistsOf(t, isSpace) }),
	"isalpha":    noArguments(func(r *run, t text) value { return r.consistsOf(t, unicode.IsLetter) }),
	"isdigit":    noArguments(func(r *run, t text) value { return r.consistsOf(t, isDigit) }),
	"format":     (*run).braceFormat,
	"split":      (*run).split,
	"rsplit":     (*run).splitFromRight,
	"replace": func(r *run, t text, a arguments) value {
		given := a.take(2, "", "", "")
		return r.replace(t, needText(given[0]), needText(given[1]), needCount(orElse(given[2], int64(-1))))
	},
	"join": func(r *run, t text, a arguments) value { return r.join(r.items(a.take(1, "")[0]), t) },
	"count": func(r *run, t text, a arguments) value {
		r.work(len(t.s) / 4)
		return int64(strings.Count(t.s, needText(a.take(1, "")[0]).s))
	},
	"removeprefix": func(r *run, t text, a arguments) value {
		r.scan(t.s)
		return t.from(len(t.s) - len(strings.TrimPrefix(t.s, needText(a.take(1, "")[0]).s)))
	},
	"removesuffix": func(r *run, t text, a arguments) value {
		r.scan(t.s)
		return t.slice(0, len(strings.TrimSuffix(t.s, needText(a.take(1, "")[0]).s)))
	},

	"casefold": nil, "center": nil, "encode": nil, "expandtabs": nil, "format_map": nil, "index": nil, "isalnum": nil, "isascii": nil,
	"isdecimal": nil, "isidentifier": nil, "islower": nil, "isnumeric": nil, "isprintable": nil, "istitle": nil, "isupper": nil,
	"ljust": nil, "maketrans": nil, "partition": nil, "rindex": nil, "rjust": nil, "rpartition": nil, "swapcase": nil,
	"translate": nil, "zfill": nil,
}

func noArguments[T any](f func(*run, T) value) method[T] {
	return func(r *run, receiver T, a arguments) value {
		a.take(0)
		return f(r, receiver)
	}
}

func stripping(left, right bool) method[text] {
	return func(r *run, t text, a arguments) value { return r.strip(t, a.take(0, "")[0], left, right) }
}

func (r *run) strip(t text, characters value, left, right bool) text {
	set := ""
	if isGiven(characters) {
		set = needText(characters).s
	}
	unwanted := func(c rune) bool {
		r.scan(set)
		return strings.ContainsRune(set, c) || !isGiven(characters) && isSpace(c)
	}
	if left {
		t = t.from(len(t.s) - len(strings.TrimLeftFunc(t.s, unwanted)))
	}
	if right {
		t = t.slice(0, len(strings.TrimRightFunc(t.s, unwanted)))
	}
	return t
}

func hasAffix(has func(s, affix string) bool) method[text] {
	return func(r *run, t text, a arguments) value {
		affixes := a.take(1, "")
		if several, ok := affixes[0].(*list); ok && several.kind == tuple {
			affixes = several.items
		}
		return slices.ContainsFunc(affixes, func(affix value) bool {
			r.scan(needText(affix).s)
			return has(t.s, needText(affix).s)
		})
	}
}

func finding(index func(s, part string) int) method[text] {
	return func(r *run, t text, a arguments) value {
		r.work(len(t.s) / 4)
		at := index(t.s, needText(a.take(1, "")[0]).s)
		if at < 0 {
			return int64(-1)
		}
		return int64(utf8.RuneCountInString(t.s[:at]))
	}
}

func (r *run) consistsOf(t text, is func(rune) bool) bool {
	r.work(len(t.s))
	return t.s != "" && strings.TrimLeftFunc(t.s, is) == ""
}

func isDigit(c rune) bool {
	if unicode.Is(unicode.No, c) { // Python takes some of these for digits, from a table that Go lacks.
		fail("unsupported: isdigit of %q", c)
	}
	return unicode.IsDigit(c)
}

func isCased(c rune) bool {
	return unicode.In(c, unicode.Upper, unicode.Lower, unicode.Title, unicode.Other_Uppercase, unicode.Other_Lowercase)
}

func (r *run) lower(t text) text { return r.changeCase(t, cases.Lower(language.Und)) }
func (r *run) upper(t text) text { return r.changeCase(t, cases.Upper(language.Und)) }

func (r *run) changeCase(t text, c cases.Caser) text {
	r.work(16 + len(t.s))
	b := r.newBuilder()
	for run := range t.runs() {
		b.addFor(run, c.String(run.s))
	}
	return b.text()
}

func (r *run) capitalize(t text) text {
	first := t.slice(0, skipCharacters(t.s, 1))
	rest := r.lower(t).from(len(r.lower(first).s)) // A sigma's lower case depends on what precedes it.
	return r.concatenate(r.changeCase(first, cases.Title(language.Und)), rest)
}

// eachWord changes every run of the characters that make words.
func (r *run) eachWord(t text, inWord func(rune) bool, change func(text) text) text {
	r.work(len(t.s))
	b := r.newBuilder()
	for t.s != "" {
		end := len(t.s) - len(strings.TrimLeftFunc(t.s, inWord))
		if end > 0 {
			b.add(change(t.slice(0, end)))
		} else {
			end = skipCharacters(t.s, 1)
			b.add(t.slice(0, end))
		}
		t = t.from(end)
	}
	return b.text()
}

// replace changes the first count matches, or all if that is negative.
func (r *run) replace(t, old, replacement text, count int) text {
	b := r.newBuilder()
	for ; count != 0; count-- {
		at := r.index(t.s, old.s)
		if at < 0 {
			break
		}
		b.add(t.slice(0, at))
		b.add(replacement)
		t = t.from(at + len(old.s))
		if old.s == "" { // It matches around every character.
			if t.s == "" {
				break
			}
			size := skipCharacters(t.s, 1)
			b.add(t.slice(0, size))
			t = t.from(size)
		}
	}
	if b.s.Len() == 0 {
		return t
	}
	b.add(t)
	return b.text()
}

func (r *run) join(items []value, separator text) text {
	b := r.newBuilder()
	for i, item := range items {
		if i > 0 {
			b.add(separator)
		}
		b.add(needText(item))
	}
	return b.text()
}

func (r *run) split(t text, a arguments) value {
	given := a.take(0, "sep", "maxsplit")
	count := needCount(orElse(given[1], int64(-1)))
	if !isGiven(given[0]) {
		return &list{items: r.fields(t, count)}
	}
	separator := needSeparator(given[0])
	var pieces []value
	for ; count != 0; count-- {
		at := r.index(t.s, separator)
		if at < 0 {
			break
		}
		r.allocate(1, itemBytes)
		pieces = append(pieces, t.slice(0, at))
		t = t.from(at + len(separator))
	}
	return &list{items: append(pieces, t)}
}

func (r *run) splitFromRight(t text, a arguments) value {
	given := a.take(1, "sep", "maxsplit")
	separator := needSeparator(given[0])
	r.work(len(t.s) / 4)
	var pieces []value
	for count := needCount(orElse(given[1], int64(-1))); count != 0; count-- {
		at := strings.LastIndex(t.s, separator)
		if at < 0 {
			break
		}
		r.allocate(1, itemBytes)
		pieces = append(pieces, t.from(at+len(separator)))
		t = t.slice(0, at)
	}
	pieces = append(pieces, t)
	slices.Reverse(pieces)
	return &list{items: pieces}
}

func needSeparator(v value) string {
	if needText(v).s == "" {
		fail("the separator is empty")
	}
	return needText(v).s
}

// fields cuts t at white space, count times at most unless that is negative.
func (r *run) fields(t text, count int) (pieces []value) {
	r.work(len(t.s) / 4)
	for ; ; count-- {
		t = r.strip(t, nil, true, false)
		if t.s == "" {
			return pieces
		}
		end := strings.IndexFunc(t.s, isSpace)
		if end < 0 || count == 0 {
			return append(pieces, t)
		}
		r.allocate(1, itemBytes)
		pieces = append(pieces, t.slice(0, end))
		t = t.from(end)
	}
}

// lines cuts t at everything that Python takes for a line end.
func (r *run) lines(t text) (lines []value) {
	r.work(len(t.s))
	for t.s != "" {
		end := strings.IndexAny(t.s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, t)
		}
		r.allocate(1, itemBytes)
		lines = append(lines, t.slice(0, end))
		if strings.HasPrefix(t.s[end:], "\r\n") {
			end++
		}
		t = t.from(end + skipCharacters(t.s[end:], 1))
	}
	return lines
}
