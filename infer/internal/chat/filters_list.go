package chat

import (
	"slices"
	"strconv"
	"strings"
)

func first(r *run, v value) value {
	if t, ok := v.(text); ok {
		v = t.slice(0, skipCharacters(t.s, 1))
	}
	items := r.items(v)
	if len(items) == 0 {
		return undefined{"first item"}
	}
	return items[0]
}

func last(r *run, v value) value {
	if r.length(v) == 0 {
		return undefined{"last item"}
	}
	if t, ok := v.(text); ok {
		return r.subscript(t, int64(-1))
	}
	items := r.items(v)
	return items[len(items)-1]
}

func reverse(r *run, v value) value {
	items := slices.Clone(r.items(v))
	slices.Reverse(items)
	if isString(v) {
		return r.join(items, text{})
	}
	if l, ok := v.(*list); ok && l.kind == generator { // Jinja reads it into a list.
		return r.newList(plainList, items)
	}
	return r.newList(generator, items)
}

func itemsFilter(r *run, v value) value {
	if isUndefined(v) {
		return r.newList(generator, nil)
	}
	return r.newList(generator, r.pairs(needDict(v)))
}

// follow takes an attribute such as "function.name" from an item. An absent path gives the item itself.
func (r *run) follow(item, path, fallback value) value {
	r.work(1)
	if !isGiven(path) {
		return item
	}
	step := func(key value) {
		item = r.subscript(item, key)
		if isUndefined(item) && isGiven(fallback) {
			item = fallback
		}
	}
	names, isText := path.(text)
	if !isText {
		step(path)
		return item
	}
	for name := range strings.SplitSeq(names.s, ".") {
		r.work(4 + len(name))
		if index, err := strconv.ParseUint(name, 10, 63); err == nil {
			step(int64(index))
		} else {
			step(own(name))
		}
	}
	return item
}

func joinFilter(r *run, v value, a arguments) value {
	given := a.take(0, "d", "attribute")
	separator := r.str(orElse(given[0], text{}))
	b := r.newBuilder()
	for i, item := range r.items(v) {
		if i > 0 {
			b.add(separator)
		}
		b.add(r.str(r.follow(item, given[1], nil)))
	}
	return b.text()
}

// itemsIfAny is for the filters that take None, or anything else that is false, for an empty list.
func (r *run) itemsIfAny(v value) []value {
	if !truth(v) {
		return nil
	}
	return r.items(v)
}

func mapFilter(r *run, v value, a arguments) value {
	r.enter()
	defer r.leave()
	var change func(item value) value
	if len(a.positional) == 0 {
		given := a.take(1, "attribute", "default")
		change = func(item value) value { return r.follow(item, given[0], given[1]) }
	} else {
		name, rest := a.shift()
		f := findFilter(needText(name).s)
		change = func(item value) value { return f(r, item, rest) }
	}
	mapped := r.newList(generator, slices.Clone(r.itemsIfAny(v)))
	for i, item := range mapped.items {
		mapped.items[i] = change(item)
	}
	return mapped
}

func selecting(wanted, byAttribute bool) filter {
	return func(r *run, v value, a arguments) value {
		var path value
		if byAttribute {
			path, a = a.shift()
		}
		holds := truth
		if len(a.positional) > 0 {
			name, rest := a.shift()
			t := findTest(needText(name).s)
			holds = func(item value) bool { return t(r, item, rest) }
		}
		var kept []value
		for _, item := range r.itemsIfAny(v) {
			if holds(r.follow(item, path, nil)) == wanted {
				kept = append(kept, item)
			}
		}
		return r.newList(generator, kept)
	}
}

// sortKey is what Jinja orders an item by. That ignores case, unless told otherwise.
func (r *run) sortKey(item, path, caseSensitive value) value {
	key := r.follow(item, path, nil)
	if t, ok := key.(text); ok && !truth(caseSensitive) {
		return r.lower(t)
	}
	return key
}

func (r *run) sorted(items []value, path, caseSensitive, reversed value) *list {
	type keyed struct{ key, item value }
	result := r.newList(plainList, slices.Clone(items))
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{r.sortKey(item, path, caseSensitive), item}
	}
	slices.SortStableFunc(all, func(a, b keyed) int {
		if truth(reversed) {
			a, b = b, a
		}
		return r.orderUnlessEqual(a.key, b.key)
	})
	for i := range all {
		result.items[i] = all[i].item
	}
	return result
}

func sortFilter(r *run, v value, a arguments) value {
	given := a.take(0, "reverse", "case_sensitive", "attribute")
	if path, ok := given[2].(text); ok && r.index(path.s, ",") >= 0 {
		fail("unsupported: sorting by several attributes")
	}
	return r.sorted(r.items(v), given[2], given[1], given[0])
}

func dictSort(r *run, v value, a arguments) value {
	given := a.take(0, "case_sensitive", "by", "reverse")
	by := slices.Index([]string{"key", "value"}, needText(orElse(given[1], own("key"))).s)
	if by < 0 {
		fail("dictsort sorts by key or by value")
	}
	return r.sorted(r.pairs(needDict(v)), int64(by), given[0], given[2])
}

func unique(r *run, v value, a arguments) value {
	given := a.take(0, "case_sensitive", "attribute")
	seen := newDict()
	for _, item := range r.items(v) {
		key := r.sortKey(item, given[1], given[0])
		if _, ok := r.get(seen, key); !ok {
			r.set(seen, key, item)
		}
	}
	return r.newList(generator, seen.values)
}

// extreme makes min or max: the first item than which no other is better by the operator.
func extreme(operator string) filter {
	return func(r *run, v value, a arguments) value {
		given := a.take(0, "case_sensitive", "attribute")
		var best, bestKey value = undefined{a.callee + " of no items"}, nil
		for i, item := range r.items(v) {
			key := r.sortKey(item, given[1], given[0])
			if i == 0 || r.compare(operator, key, bestKey) {
				best, bestKey = item, key
			}
		}
		return best
	}
}

func sum(r *run, v value, a arguments) value {
	given := a.take(0, "attribute", "start")
	total := orElse(given[1], int64(0))
	for _, item := range r.items(v) {
		total = r.operate("+", total, r.follow(item, given[0], nil))
	}
	return total
}
