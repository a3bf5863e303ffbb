package chat

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type filter = method[value]

// filters is filled by init, since map and select look names up in it.
var filters map[string]filter

func init() {
	filters = map[string]filter{
		"default": defaultFilter,
		"d":       defaultFilter,
		"tojson":  toJSON,

		"string":     noArguments(stringFilter),
		"safe":       noArguments(func(r *run, v value) value { return markup{r.str(v)} }),
		"escape":     noArguments(func(r *run, v value) value { return r.escapeHTML(v) }),
		"e":          noArguments(func(r *run, v value) value { return r.escapeHTML(v) }),
		"lower":      onText((*run).lower),
		"upper":      onText((*run).upper),
		"capitalize": onText((*run).capitalize),
		"title":      onText((*run).title),
		"trim":       trim,
		"replace":    replaceFilter,
		"indent":     indent,
		"format":     formatFilter,

		"int":   intFilter,
		"float": floatFilter,
		"abs":   noArguments(abs),
		"round": round,

		"length":     noArguments(func(r *run, v value) value { return int64(r.length(v)) }),
		"count":      noArguments(func(r *run, v value) value { return int64(r.length(v)) }),
		"list":       noArguments(func(r *run, v value) value { return &list{items: r.items(v)} }),
		"first":      noArguments(first),
		"last":       noArguments(last),
		"reverse":    noArguments(reverse),
		"items":      noArguments(itemsFilter),
		"join":       joinFilter,
		"map":        mapFilter,
		"select":     selecting(true, false),
		"reject":     selecting(false, false),
		"selectattr": selecting(true, true),
		"rejectattr": selecting(false, true),
		"sort":       sortFilter,
		"dictsort":   dictSort,
		"unique":     unique,
		"min":        extreme("<"),
		"max":        extreme(">"),
		"sum":        sum,
	}
}

func findFilter(name string) filter {
	f, ok := filters[name]
	if !ok {
		fail("unsupported filter %.40s", name)
	}
	return f
}

func defaultFilter(_ *run, v value, a arguments) value {
	given := a.take(0, "default_value", "boolean")
	if isUndefined(v) || truth(given[1]) && !truth(v) {
		return orElse(given[0], text{})
	}
	return v
}

func stringFilter(r *run, v value) value {
	if isString(v) {
		return v
	}
	return r.str(v)
}

// keepMark gives a result the mark safe, if the original had it.
func keepMark(original value, result text) value {
	if _, ok := original.(markup); ok {
		return markup{result}
	}
	return result
}

func onText(change func(*run, text) text) filter {
	return noArguments(func(r *run, v value) value { return change(r, needText(stringFilter(r, v))) })
}

// title is Jinja's, whose words are not those of Python's method.
func (r *run) title(t text) text {
	inWord := func(c rune) bool { return !isSpace(c) && !strings.ContainsRune("-({[<", c) }
	return r.eachWord(t, inWord, func(word text) text {
		size := skipCharacters(word.s, 1)
		return r.concatenate(r.upper(word.slice(0, size)), r.lower(word.from(size)))
	})
}

func trim(r *run, v value, a arguments) value {
	return keepMark(v, r.strip(r.str(v), a.take(0, "chars")[0], true, true))
}

func replaceFilter(r *run, v value, a arguments) value {
	given := a.take(2, "old", "new", "count")
	count := -1
	if isGiven(given[2]) {
		count = needCount(given[2])
	}
	return r.replace(r.str(v), r.str(given[0]), r.str(given[1]), count)
}

func indent(r *run, v value, a arguments) value {
	given := a.take(0, "width", "first", "blank")
	margin := r.indentation(orElse(given[0], int64(4)))
	b := r.newBuilder()
	for i, line := range r.lines(r.concatenate(needText(v), own("\n"))) {
		if i > 0 {
			b.addOwn("\n")
		}
		if i == 0 && truth(given[1]) || i > 0 && (truth(line) || truth(given[2])) {
			b.add(margin)
		}
		b.add(needText(line))
	}
	return b.text()
}

func formatFilter(r *run, v value, a arguments) value {
	if a.names != nil {
		fail("unsupported: the filter format with named arguments")
	}
	return r.percentFormat(needText(stringFilter(r, v)), a.positional)
}

var floatPattern = regexp.MustCompile(`^(?i)[-+]?((\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?|inf|infinity|nan)$`)

// toNumber returns an int64 or a float64, as Python's int or float would read v. It returns nil if both refuse.
func (r *run) toNumber(v value) value {
	switch v := unmarked(v).(type) {
	case undefined, bigInteger:
		fail("can't make a number of %s", typeName(v))
	case bool, int64:
		return needInteger(v)
	case float64:
		return v
	case text:
		r.work(4 * len(v.s))
		s := strings.TrimSpace(v.s)
		if strings.ContainsFunc(s, func(c rune) bool { return c >= utf8.RuneSelf && isDigit(c) }) {
			fail("unsupported: a number in digits other than ASCII's")
		}
		if !floatPattern.MatchString(s) {
			return nil
		}
		s = strings.ReplaceAll(s, "_", "")
		if whole, err := strconv.ParseInt(s, 10, 64); err == nil && whole != 0 {
			return whole
		}
		f, _ := strconv.ParseFloat(s, 64) // Too large a number is infinite in Python too.
		return f
	}
	return nil
}

func intFilter(r *run, v value, a arguments) value {
	fallback := orElse(a.take(0, "default")[0], int64(0))
	switch n := r.toNumber(v).(type) {
	case int64:
		return n
	case float64:
		if math.Abs(n) >= 1<<63 {
			fail("unsupported: an integer of more than 64 bits")
		}
		if !math.IsNaN(n) {
			return int64(n)
		}
	}
	return fallback
}

func floatFilter(r *run, v value, a arguments) value {
	fallback := orElse(a.take(0, "default")[0], 0.0)
	if f, ok := asFloat(r.toNumber(v)); ok {
		return f
	}
	return fallback
}

func abs(_ *run, v value) value {
	if f, ok := v.(float64); ok {
		return math.Abs(f)
	}
	if whole := needInteger(v); whole >= 0 {
		return whole
	}
	return arithmetic("-", int64(0), v)
}

func round(r *run, v value, a arguments) value {
	digits := needCount(orElse(a.take(0, "precision")[0], int64(0)))
	if digits < 0 || digits > 20 {
		fail("unsupported: rounding to %d digits", digits)
	}
	f, ok := v.(float64)
	if !ok {
		return needInteger(v)
	}
	r.work(64)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64)
	return rounded
}
