package chat

import (
	"fmt"
	"strings"
	"time"
)

// globals are the functions that transformers gives a template.
var globals = map[string]function{
	"range":           rangeFunction,
	"dict":            func(r *run, a arguments) value { return r.dictOf(a) },
	"namespace":       newNamespace,
	"raise_exception": raiseException,
	"strftime_now":    strftimeNow,
	"cycler":          unsupportedFunction,
	"joiner":          unsupportedFunction,
	"lipsum":          unsupportedFunction,
}

func unsupportedFunction(_ *run, a arguments) value {
	fail("unsupported function %s", a.callee)
	return nil
}

func raiseException(r *run, a arguments) value {
	fail("it refuses the conversation: %.1000s", r.str(a.take(1, "message")[0]).s)
	return nil
}

// longestRange is the limit of Jinja's sandbox.
const longestRange = 100_000

func rangeFunction(r *run, a arguments) value {
	given := a.take(1, "", "", "")
	if isOmitted(given[1]) {
		given[0], given[1] = int64(0), given[0]
	}
	at, stop, step := needInteger(given[0]), needInteger(given[1]), needInteger(orElse(given[2], int64(1)))
	if step == 0 {
		fail("a range has a step of zero")
	}
	var numbers []value
	for step > 0 && at < stop || step < 0 && at > stop {
		if len(numbers) == longestRange {
			fail("a range passes the limit of %d numbers", longestRange)
		}
		numbers = append(numbers, at)
		at = integerArithmetic("+", at, step)
	}
	return r.newList(numberRange, numbers)
}

// dictOf is Python's dict: it takes a dict or a list of pairs, and then named values.
func (r *run) dictOf(a arguments) *dict {
	r.allocate(1, entryBytes)
	d := newDict()
	if len(a.positional) > 1 {
		fail("%s takes at most one argument without a name", a.callee)
	}
	for _, source := range a.positional {
		if other, ok := source.(*dict); ok {
			source = &list{items: r.pairs(other)}
		}
		for _, pair := range r.items(source) {
			entry := r.items(pair)
			if len(entry) != 2 {
				fail("%s needs pairs", a.callee)
			}
			r.set(d, entry[0], entry[1])
		}
	}
	for i, name := range a.names {
		r.set(d, own(name), a.named[i])
	}
	return d
}

func newNamespace(r *run, a arguments) value {
	n := namespace{r.dictOf(a)}
	for i, key := range n.keys {
		r.setInNamespace(n, needText(key), n.values[i]) // which checks the name
	}
	return n
}

var now = time.Now

// timeLayouts has strftime's directives that package time can write, in the C locale.
var timeLayouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "p": "PM", "Y": "2006", "y": "06", "j": "002",
	"d": "02", "-d": "2", "e": "_2", "m": "01", "-m": "1", "H": "15", "I": "03", "-I": "3", "M": "04", "-M": "4", "S": "05", "-S": "5",
	"F": "2006-01-02", "D": "01/02/06", "x": "01/02/06", "T": "15:04:05", "X": "15:04:05", "R": "15:04", "c": "Mon Jan _2 15:04:05 2006",
	"z": "", "Z": "", // transformers' time has no zone
}

func strftimeNow(r *run, a arguments) value {
	format := needText(a.take(1, "format")[0])
	moment := now()
	b := r.newBuilder()
	for at := r.index(format.s, "%"); at >= 0; at = r.index(format.s, "%") {
		end := at + len("%d")
		if strings.HasPrefix(format.s[at:], "%-") {
			end++
		}
		directive := format.slice(at, min(end, len(format.s)))
		r.work(8)
		b.add(format.slice(0, at))
		b.addFor(directive, formatTime(moment, directive.s[1:]))
		format = format.from(end)
	}
	b.add(format)
	return b.text()
}

func formatTime(moment time.Time, directive string) string {
	switch layout, ok := timeLayouts[directive]; {
	case ok:
		return moment.Format(layout)
	case directive == "%":
		return "%"
	case directive == "-H":
		return fmt.Sprint(moment.Hour())
	}
	fail("unsupported directive %%%s in strftime_now", directive)
	return ""
}
