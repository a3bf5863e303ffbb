package chat

import "slices"

// arguments are what a function, a filter or a test was called with.
type arguments struct {
	callee            string // for messages
	positional, named []value
	names             []string
}

// omitted stands for an argument that was not given.
type omitted struct{}

func isOmitted(v value) bool {
	_, is := v.(omitted)
	return is
}

func orElse(v, fallback value) value {
	if isOmitted(v) {
		return fallback
	}
	return v
}

// isGiven is false for None too, which most of Python's functions take for an omitted argument.
func isGiven(v value) bool { return v != nil && !isOmitted(v) }

// take returns a value for each parameter, of which the first few are required. One named "" can only be given by position.
func (a arguments) take(required int, parameters ...string) []value {
	if len(a.positional) > len(parameters) {
		fail("%s takes at most %d arguments here, not %d", a.callee, len(parameters), len(a.positional))
	}
	values := make([]value, len(parameters))
	for i := copy(values, a.positional); i < len(values); i++ {
		values[i] = omitted{}
	}
	for i, name := range a.names {
		at := slices.Index(parameters, name)
		if at < 0 || !isOmitted(values[at]) {
			fail("unsupported or repeated argument %s of %s", name, a.callee)
		}
		values[at] = a.named[i]
	}
	if slices.ContainsFunc(values[:required], isOmitted) {
		fail("%s needs %d arguments", a.callee, required)
	}
	return values
}

// shift returns the first argument, and the others.
func (a arguments) shift() (value, arguments) {
	if len(a.positional) == 0 {
		fail("%s lacks an argument", a.callee)
	}
	first := a.positional[0]
	a.positional = a.positional[1:]
	return first, a
}
