package chat

import (
	"math"
	"slices"
	"unicode/utf8"
)

// A value is nil (None), a bool, an int64, a float64, a text, or one of the types of this file.
// Macros and loops are values too.
type value = any

// undefined is what a missing name, key or attribute gives. It prints as nothing, and most other uses fail.
type undefined struct{ name string }

// markup is a text that went through the filter safe. Adding a text to it escapes that text for HTML.
type markup struct{ text }

// A bigInteger is too large for an int64. A variable may hold one, and it can only be printed.
type bigInteger string

// A function is a global function, or a method with its receiver.
type function func(r *run, a arguments) value

// A namespace is the only value that a template can change.
type namespace struct{ *dict }

// A list stands for all of Python's sequences.
type list struct {
	items []value
	kind  listKind
	grown bool // the room after its items has been given to a longer list
	used  bool // a generator can be read once
}

type listKind int

const (
	plainList listKind = iota
	tuple
	numberRange
	dictView
	generator
)

func (r *run) newList(kind listKind, items []value) *list {
	r.work(len(items))
	r.allocate(1+len(items), itemBytes)
	return &list{items: items, kind: kind}
}

// A dict keeps its keys in the order in which they came.
type dict struct {
	keys, values []value
	index        map[any]int
}

func newDict() *dict { return &dict{index: map[any]int{}} }

// hashKey gives equal values the same key, as 1, 1.0 and True have in Python.
func hashKey(key value) any {
	switch key := key.(type) {
	case nil, int64:
		return key
	case text:
		return key.s
	case undefined:
		return undefined{}
	case bool:
		whole, _ := asInteger(key)
		return whole
	case float64:
		if key == math.Trunc(key) && math.Abs(key) < 1<<63 {
			return int64(key)
		}
		return key
	}
	fail("unsupported key: %s", typeName(key))
	return nil
}

func (d *dict) get(key value) (v value, ok bool) {
	at, ok := d.index[hashKey(key)]
	if !ok {
		return nil, false
	}
	return d.values[at], true
}

func (d *dict) set(key, v value) {
	if at, ok := d.index[hashKey(key)]; ok {
		d.values[at] = v
		return
	}
	d.index[hashKey(key)] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, v)
}

// get and set count the work on a dict.
func (r *run) get(d *dict, key value) (v value, ok bool) {
	if t, isText := key.(text); isText {
		r.scan(t.s)
	}
	return d.get(key)
}

func (r *run) set(d *dict, key, v value) {
	if _, ok := r.get(d, key); !ok {
		r.allocate(1, entryBytes)
	}
	d.set(key, v)
}

// pairs returns each key with its value.
func (r *run) pairs(d *dict) []value {
	pairs := make([]value, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = r.newList(tuple, []value{key, d.values[i]})
	}
	return pairs
}

func typeName(v value) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case undefined:
		return "the undefined " + v.name
	case omitted:
		return "a missing argument"
	case bool:
		return "a boolean"
	case int64:
		return "an integer"
	case bigInteger:
		return "an integer of more than 64 bits"
	case float64:
		return "a float"
	case text:
		return "a string"
	case markup:
		return "a string marked safe"
	case *list:
		return [...]string{"a list", "a tuple", "a range", "a view of a dict", "a generator"}[v.kind]
	case *dict:
		return "a dict"
	case namespace:
		return "a namespace"
	case *loop:
		return "a loop"
	}
	return "a function"
}

func isUndefined(v value) bool {
	_, is := v.(undefined)
	return is
}

func truth(v value) bool {
	switch v := v.(type) {
	case nil, undefined, omitted:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case text:
		return v.s != ""
	case markup:
		return v.s != ""
	case *list:
		return len(v.items) > 0 || v.kind == generator
	case *dict:
		return len(v.keys) > 0
	}
	return true
}

// asInteger and asFloat take booleans for numbers, as Python does.
func asInteger(v value) (int64, bool) {
	if v == true {
		return 1, true
	}
	whole, ok := v.(int64)
	return whole, ok || v == false
}

func asFloat(v value) (float64, bool) {
	if whole, ok := asInteger(v); ok {
		return float64(whole), true
	}
	f, ok := v.(float64)
	return f, ok
}

// needCount returns an index or a count, clamped to what an int holds anywhere.
func needCount(v value) int {
	return int(max(min(needInteger(v), math.MaxInt32), -math.MaxInt32))
}

func needInteger(v value) int64 {
	whole, ok := asInteger(v)
	if !ok {
		fail("expected an integer, not %s", typeName(v))
	}
	return whole
}

func needText(v value) text {
	t, ok := v.(text)
	if !ok {
		fail("expected a string, not %s", typeName(v))
	}
	return t
}

func needDict(v value) *dict {
	d, ok := v.(*dict)
	if !ok {
		fail("expected a dict, not %s", typeName(v))
	}
	return d
}

// items returns what a loop over v would see. The caller must not change it.
func (r *run) items(v value) []value {
	switch v := v.(type) {
	case undefined:
		return nil
	case *dict:
		return slices.Clip(v.keys)
	case *list:
		if v.used {
			fail("unsupported: a generator is read twice; pass it through the filter list")
		}
		v.used = v.kind == generator
		return slices.Clip(v.items)
	case text:
		count := r.length(v)
		r.work(count)
		r.allocate(count, itemBytes)
		items := make([]value, 0, count)
		for _, c := range v.characters() {
			items = append(items, c)
		}
		return items
	}
	fail("can't loop over %s", typeName(v))
	return nil
}

func (r *run) length(v value) int {
	switch v := v.(type) {
	case undefined:
		return 0
	case markup:
		return r.length(v.text)
	case text:
		r.scan(v.s)
		return utf8.RuneCountInString(v.s)
	case *dict:
		return len(v.keys)
	case *list:
		if v.kind != generator {
			return len(v.items)
		}
	}
	fail("%s has no length", typeName(v))
	return 0
}
