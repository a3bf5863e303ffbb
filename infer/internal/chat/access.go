package chat

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// attribute is of.name. As in Jinja, a method comes before a dict's key of the same name.
func (r *run) attribute(of value, name string) value {
	if v, ok := r.member(of, name); ok {
		return v
	}
	if d, isDict := of.(*dict); isDict {
		if v, ok := r.get(d, own(name)); ok {
			return v
		}
	}
	return undefined{name}
}

// subscript is of[key]. There a key comes before a method.
func (r *run) subscript(of, key value) value {
	index, isIndex := asInteger(key)
	switch of := of.(type) {
	case undefined, markup:
		fail("can't take an item of %s", typeName(of))
	case *dict:
		if v, ok := r.get(of, key); ok {
			return v
		}
	case *list:
		if at, ok := position(index, len(of.items)); ok && isIndex && of.kind < dictView {
			return of.items[at]
		}
	case text:
		if !isIndex {
			break
		}
		if at, ok := position(index, r.length(of)); ok {
			return r.characterRange(of, at, at+1)
		}
	}
	name, isName := unmarked(key).(text)
	if !isName {
		return undefined{"item"}
	}
	if v, ok := r.member(of, name.s); ok {
		return v
	}
	return undefined{name.s[:min(len(name.s), longestName)]}
}

// position counts a negative index from the end.
func position(index int64, length int) (at int, ok bool) {
	if index < 0 {
		index += int64(length)
	}
	return int(index), index >= 0 && index < int64(length)
}

// The attributes that Python's types have and this package lacks. They are refused, since they would not be undefined.
var (
	numberMembers = strings.Fields(`real imag numerator denominator conjugate bit_length bit_count to_bytes from_bytes
		as_integer_ratio is_integer hex fromhex`)
	rangeMembers = []string{"start", "stop", "step"}
	// transformers' sandbox hides the methods that change a dict.
	dictChangers = []string{"clear", "pop", "popitem", "setdefault", "update"}
)

// member returns what Python's getattr would.
func (r *run) member(of value, name string) (v value, ok bool) {
	r.scan(name)
	refused := strings.HasPrefix(name, "__")
	switch of := of.(type) {
	case undefined:
		fail("%s has no attribute %.40s", typeName(of), name)
	case nil:
	case bool, int64, float64, bigInteger:
		refused = refused || slices.Contains(numberMembers, name)
	case text:
		v, ok = bind(textMethods, of, name)
	case *list:
		v, ok = bind(listMethods, of, name)
		refused = refused || of.kind > tuple && (ok || slices.Contains(rangeMembers, name))
	case *dict:
		if slices.Contains(dictChangers, name) {
			return undefined{name + ", which would change a dict"}, true
		}
		v, ok = bind(dictMethods, of, name)
	case namespace:
		v, ok = of.get(own(name))
	case *loop:
		v, ok = of.attribute(r, name), true
	default:
		refused = true
	}
	if refused {
		fail("unsupported attribute %.40s of %s", name, typeName(of))
	}
	return v, ok
}

// A method is nil if Python has it and this package doesn't.
type method[T any] func(r *run, receiver T, a arguments) value

func bind[T any](methods map[string]method[T], receiver T, name string) (bound value, ok bool) {
	m, ok := methods[name]
	if !ok {
		return nil, false
	}
	return function(func(r *run, a arguments) value {
		if m == nil {
			fail("unsupported method %s", name)
		}
		return m(r, receiver, a)
	}), true
}

// slice is of[start:stop:step].
func (r *run) slice(of, start, stop, step value) value {
	stride := 1
	if step != nil {
		stride = needCount(step)
	}
	if stride == 0 {
		fail("a slice has a step of zero")
	}
	switch of := of.(type) {
	case text:
		from, to := bounds(start, stop, stride, r.length(of))
		if stride == 1 {
			return r.characterRange(of, from, max(from, to))
		}
		return r.join(r.every(r.items(of), from, to, stride), text{})
	case *list:
		if of.kind >= dictView {
			break
		}
		from, to := bounds(start, stop, stride, len(of.items))
		if stride == 1 {
			return &list{items: slices.Clip(of.items[from:max(from, to)]), kind: of.kind}
		}
		return r.newList(of.kind, r.every(of.items, from, to, stride))
	}
	fail("can't slice %s", typeName(of))
	return nil
}

// bounds turns a slice's ends into positions. Going backwards, -1 is the one before the first item.
func bounds(start, stop value, stride, length int) (from, to int) {
	lowest, highest := 0, length
	if stride < 0 {
		lowest, highest = -1, length-1
	}
	place := func(end value, usual int) int {
		if end == nil {
			return usual
		}
		at := needCount(end)
		if at < 0 {
			at += length
		}
		return min(max(at, lowest), highest)
	}
	if stride < 0 {
		return place(start, highest), place(stop, lowest)
	}
	return place(start, lowest), place(stop, highest)
}

func (r *run) every(items []value, from, to, stride int) (picked []value) {
	stride = min(max(stride, -len(items)-1), len(items)+1) // so that adding it can't overflow
	for at := from; stride > 0 && at < to || stride < 0 && at > to; at += stride {
		picked = append(picked, items[at])
	}
	r.work(len(picked))
	return picked
}

// characterRange takes positions in characters.
func (r *run) characterRange(t text, from, to int) text {
	start := skipCharacters(t.s, from)
	end := start + skipCharacters(t.s[start:], to-from)
	r.work(to / 4)
	return t.slice(start, end)
}

func skipCharacters(s string, count int) (bytes int) {
	for range count {
		_, size := utf8.DecodeRuneInString(s[bytes:])
		bytes += size
	}
	return bytes
}
