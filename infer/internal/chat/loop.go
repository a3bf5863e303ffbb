package chat

import "math"

type forLoop struct {
	target            target
	source, condition expression // the condition may be nil
	body, otherwise   []statement
}

// A loop is the value of the name loop. As in Jinja, it tests an item no sooner than it must: the body may change the result.
type loop struct {
	*forLoop
	outer            *scope
	passed, untested []value
	index            int
}

func (f *forLoop) run(r *run) flow {
	l := &loop{forLoop: f, outer: r.scope}
	if f.condition == nil {
		l.passed = r.items(r.eval(f.source))
	} else {
		l.untested = r.items(r.eval(f.source))
	}
	finishedAPass := false
	for index := 0; l.has(r, index); index++ {
		l.index = index
		inner := newScope(l.outer)
		inner.names["loop"] = l
		r.assign(inner, f.target, l.passed[index])
		ended := r.runIn(f.body, inner)
		if ended == leaveLoop {
			break
		}
		finishedAPass = finishedAPass || ended == onward
	}
	l.outer, l.untested = nil, nil // A template may keep the loop in a namespace, and scopes aren't counted as memory.
	if finishedAPass || f.otherwise == nil {
		return onward
	}
	return r.runIn(f.otherwise, newScope(r.scope))
}

// has reports whether the loop has an item at that index.
func (l *loop) has(r *run, index int) bool {
	for index >= len(l.passed) && len(l.untested) > 0 {
		item := l.untested[0]
		l.untested = l.untested[1:]
		inner := newScope(l.outer)
		r.work(8)
		r.assign(inner, l.target, item)
		if truth(r.evalIn(l.condition, inner)) {
			r.allocate(1, itemBytes/4) // the value itself exists already
			l.passed = append(l.passed, item)
		}
	}
	return index >= 0 && index < len(l.passed)
}

func (l *loop) length(r *run) int {
	l.has(r, math.MaxInt)
	return len(l.passed)
}

func (l *loop) attribute(r *run, name string) value {
	switch name {
	case "index":
		return int64(l.index + 1)
	case "index0":
		return int64(l.index)
	case "revindex":
		return int64(l.length(r) - l.index)
	case "revindex0":
		return int64(l.length(r) - l.index - 1)
	case "length":
		return int64(l.length(r))
	case "first":
		return l.index == 0
	case "last":
		return !l.has(r, l.index+1)
	case "previtem":
		return l.item(r, l.index-1, name)
	case "nextitem":
		return l.item(r, l.index+1, name)
	case "cycle":
		return function(l.cycle)
	case "changed", "depth", "depth0":
		fail("unsupported attribute loop.%s", name)
	}
	return undefined{name}
}

func (l *loop) item(r *run, index int, name string) value {
	if !l.has(r, index) {
		return undefined{name}
	}
	return l.passed[index]
}

func (l *loop) cycle(_ *run, a arguments) value {
	if len(a.positional) == 0 {
		fail("loop.cycle has nothing to cycle through")
	}
	return a.positional[l.index%len(a.positional)]
}
