package chat

// A test is what follows "is".
type test func(r *run, v value, a arguments) bool

var tests = map[string]test{
	"defined":   is(func(v value) bool { return !isUndefined(v) }),
	"undefined": is(isUndefined),
	"none":      is(func(v value) bool { return v == nil }),
	"true":      is(func(v value) bool { return v == true }),
	"false":     is(func(v value) bool { return v == false }),
	"boolean":   is(hasType[bool]),
	"integer":   is(isInteger),
	"float":     is(hasType[float64]),
	"number":    is(func(v value) bool { return isInteger(v) || hasType[float64](v) || hasType[bool](v) }),
	"string":    is(isString),
	"mapping":   is(hasType[*dict]),
	"iterable":  is(func(v value) bool { return isSequence(v) || hasType[*list](v) || hasType[*loop](v) }),
	"sequence":  is(isSequence),
	"callable": is(func(v value) bool {
		return hasType[function](v) || hasType[*macro](v) || hasType[*loop](v) || isUndefined(v)
	}),
	"odd":  is(func(v value) bool { return hasRemainder(v, int64(2), 1) }),
	"even": is(func(v value) bool { return hasRemainder(v, int64(2), 0) }),

	"divisibleby": func(_ *run, v value, a arguments) bool { return hasRemainder(v, a.take(1, "num")[0], 0) },
	"sameas":      sameAs,

	"in": comparing("in"),
	"==": comparing("=="), "eq": comparing("=="), "equalto": comparing("=="),
	"!=": comparing("!="), "ne": comparing("!="),
	"<": comparing("<"), "lt": comparing("<"), "lessthan": comparing("<"),
	">": comparing(">"), "gt": comparing(">"), "greaterthan": comparing(">"),
	"<=": comparing("<="), "le": comparing("<="),
	">=": comparing(">="), "ge": comparing(">="),
}

func findTest(name string) test {
	t, ok := tests[name]
	if !ok {
		fail("unsupported test %.40s", name)
	}
	return t
}

func is(holds func(value) bool) test {
	return func(_ *run, v value, a arguments) bool {
		a.take(0)
		return holds(v)
	}
}

func comparing(operator string) test {
	return func(r *run, v value, a arguments) bool { return r.compare(operator, v, a.take(1, "")[0]) }
}

func hasType[T any](v value) bool {
	_, ok := v.(T)
	return ok
}

func isInteger(v value) bool { return hasType[int64](v) || hasType[bigInteger](v) }
func isString(v value) bool  { return hasType[text](v) || hasType[markup](v) }

// isSequence is Jinja's notion: anything that has a length and items.
func isSequence(v value) bool {
	l, isList := v.(*list)
	return isList && l.kind < dictView || isString(v) || hasType[*dict](v) || isUndefined(v)
}

func hasRemainder(v, divisor value, wanted float64) bool {
	remainder, _ := asFloat(arithmetic("%", v, divisor))
	return remainder == wanted
}

// sameAs is Python's "is", for the values whose identity doesn't depend on how Python stores them.
func sameAs(_ *run, v value, a arguments) bool {
	other := a.take(1, "other")[0]
	if other != nil && !hasType[bool](other) {
		fail("unsupported: sameas %s", typeName(other))
	}
	return v == other
}
