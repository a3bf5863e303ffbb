package chat

import "strings"

type statement struct {
	line int
	action
}

type action interface {
	run(r *run) flow
}

// A flow says where to go on after a statement. The tags break and continue are nothing more than that.
type flow int

const (
	onward flow = iota
	nextPass
	leaveLoop
)

func (f flow) run(*run) flow { return f }

func (r *run) runAll(body []statement) flow {
	r.enter()
	defer r.leave()
	for _, s := range body {
		r.line = s.line
		r.work(1)
		if f := s.run(r); f != onward {
			return f
		}
	}
	return onward
}

// runIn runs a body in another scope.
func (r *run) runIn(body []statement, inner *scope) flow {
	r.work(8) // a scope takes as long to make as several steps
	outer := r.scope
	r.scope = inner
	f := r.runAll(body)
	r.scope = outer
	return f
}

// capture is runIn, and returns what the body writes.
func (r *run) capture(body []statement, inner *scope) (text, flow) {
	outer := r.out
	r.out = r.newBuilder()
	f := r.runIn(body, inner)
	written := r.out.text()
	r.out = outer
	return written, f
}

type output struct{ expression }

func (o output) run(r *run) flow {
	r.out.add(r.str(r.eval(o.expression)))
	return onward
}

// branches is an if, with its elifs and its else.
type branches []branch

type branch struct {
	condition expression
	body      []statement
}

func (all branches) run(r *run) flow {
	for _, b := range all {
		if truth(r.eval(b.condition)) {
			return r.runAll(b.body)
		}
	}
	return onward
}

// A target is a name, a namespace's attribute, or several targets that share out a sequence.
type target struct {
	name, attribute string
	parts           []target
}

func (r *run) assign(in *scope, to target, v value) {
	r.work(1)
	switch {
	case to.parts != nil:
		items := r.items(v)
		if len(items) != len(to.parts) {
			fail("can't unpack %d values into %d names", len(items), len(to.parts))
		}
		for i, part := range to.parts {
			r.assign(in, part, items[i])
		}
	case to.attribute != "":
		n, ok := r.lookup(to.name).(namespace)
		if !ok {
			fail("can't set an attribute of %s, which is not a namespace", to.name)
		}
		r.setInNamespace(n, own(to.attribute), v)
	default:
		in.set(to.name, v)
	}
}

func (r *run) setInNamespace(n namespace, name text, v value) {
	if strings.HasPrefix(name.s, "_") {
		fail("a namespace can't have the attribute %.40s, which starts with an underscore", name.s)
	}
	r.set(n.dict, name, v)
}

type assignment struct {
	to target
	expression
}

func (a assignment) run(r *run) flow {
	r.assign(r.scope, a.to, r.eval(a.expression))
	return onward
}

// captured is a block whose text goes through filters, and then to a target or else to the output.
type captured struct {
	body    []statement
	filters []filterCall
	to      *target
}

func (c captured) run(r *run) flow {
	written, f := r.capture(c.body, newScope(r.scope))
	if f != onward {
		return f
	}
	var v value = written
	for _, filter := range c.filters {
		v = filter.apply(r, v)
	}
	if c.to != nil {
		r.assign(r.scope, *c.to, v)
	} else {
		r.out.add(needText(v))
	}
	return onward
}

type macroDefinition struct {
	name       string
	parameters []string
	defaults   []expression // nil for a parameter without one
	body       []statement
}

// A macro sees the scope in which it was defined.
type macro struct {
	*macroDefinition
	home *scope
}

func (m *macroDefinition) run(r *run) flow {
	for s := r.scope; s.parent != nil && s.parent.parent != nil; s = s.parent { // It keeps the inner scopes alive.
		r.allocate(1+len(s.names), entryBytes)
	}
	r.scope.set(m.name, &macro{m, r.scope})
	return onward
}

func (m *macro) call(r *run, a arguments) value {
	r.work(len(m.parameters) * (1 + len(a.names)))
	given := a.take(0, m.parameters...)
	inner := newScope(m.home)
	for i, name := range m.parameters {
		inner.names[name] = orElse(given[i], undefined{name})
	}
	for i, name := range m.parameters {
		if isOmitted(given[i]) && m.defaults[i] != nil {
			inner.names[name] = r.evalIn(m.defaults[i], inner)
		}
	}
	line := r.line
	written, _ := r.capture(m.body, inner)
	r.line = line
	return written
}
