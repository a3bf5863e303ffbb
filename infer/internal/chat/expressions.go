package chat

type expression interface {
	eval(r *run) value
}

func (r *run) eval(e expression) value {
	r.enter()
	v := e.eval(r)
	r.leave()
	return v
}

func (r *run) evalIn(e expression, inner *scope) value {
	outer := r.scope
	r.scope = inner
	v := r.eval(e)
	r.scope = outer
	return v
}

func (r *run) evalAll(expressions []expression) []value {
	values := make([]value, 0, min(len(expressions), 8))
	for _, e := range expressions {
		values = append(values, r.eval(e))
	}
	if len(values) > 8 { // A recursion could keep many long lists of arguments alive.
		r.allocate(len(values), itemBytes)
	}
	return values
}

type constant struct{ v value }

func (c constant) eval(*run) value { return c.v }

type variable string

func (name variable) eval(r *run) value { return r.lookup(string(name)) }

type listLiteral struct {
	kind  listKind
	items []expression
}

func (l listLiteral) eval(r *run) value { return r.newList(l.kind, r.evalAll(l.items)) }

type dictLiteral struct{ keys, values []expression }

func (l dictLiteral) eval(r *run) value {
	r.allocate(1, entryBytes)
	d := newDict()
	for i, key := range l.keys {
		r.set(d, r.eval(key), r.eval(l.values[i]))
	}
	return d
}

type conditional struct{ condition, then, otherwise expression }

func (c conditional) eval(r *run) value {
	if truth(r.eval(c.condition)) {
		return r.eval(c.then)
	}
	return r.eval(c.otherwise)
}

type unary struct {
	operator string
	operand  expression
}

func (u unary) eval(r *run) value {
	v := r.eval(u.operand)
	switch u.operator {
	case "not":
		return !truth(v)
	case "-":
		return arithmetic("*", v, int64(-1))
	}
	return arithmetic("*", v, int64(1))
}

type operation struct {
	operator string
	operand  expression
}

// A chain applies its operations from left to right.
type chain struct {
	first expression
	rest  []operation
}

func (c chain) eval(r *run) value {
	v := r.eval(c.first)
	for _, o := range c.rest {
		switch o.operator {
		case "and", "or":
			if truth(v) == (o.operator == "or") {
				return v
			}
			v = r.eval(o.operand)
		default:
			v = r.operate(o.operator, v, r.eval(o.operand))
		}
	}
	return v
}

// A comparison such as a < b < c holds if each of its links does.
type comparison chain

func (c comparison) eval(r *run) value {
	left := r.eval(c.first)
	for _, o := range c.rest {
		right := r.eval(o.operand)
		if !r.compare(o.operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

type attribute struct {
	of   expression
	name string
}

func (a attribute) eval(r *run) value { return r.attribute(r.eval(a.of), a.name) }

type subscript struct{ of, key expression }

func (s subscript) eval(r *run) value { return r.subscript(r.eval(s.of), r.eval(s.key)) }

type slicing struct{ of, start, stop, step expression }

func (s slicing) eval(r *run) value {
	return r.slice(r.eval(s.of), r.eval(s.start), r.eval(s.stop), r.eval(s.step))
}

type argumentList struct {
	positional, named []expression
	names             []string
}

func (l argumentList) eval(r *run, callee string) arguments {
	return arguments{callee, r.evalAll(l.positional), r.evalAll(l.named), l.names}
}

type call struct {
	callee    expression
	arguments argumentList
}

func (c call) eval(r *run) value {
	switch callee := r.eval(c.callee).(type) {
	case function:
		return callee(r, c.arguments.eval(r, c.name()))
	case *macro:
		return callee.call(r, c.arguments.eval(r, callee.name))
	default:
		fail("can't call %s", typeName(callee))
		return nil
	}
}

func (c call) name() string {
	switch callee := c.callee.(type) {
	case variable:
		return string(callee)
	case attribute:
		return callee.name
	}
	return "a function"
}

type filterCall struct {
	name      string
	arguments argumentList
}

func (f filterCall) apply(r *run, v value) value {
	return findFilter(f.name)(r, v, f.arguments.eval(r, f.name))
}

type filtered struct {
	subject expression
	filter  filterCall
}

func (f filtered) eval(r *run) value { return f.filter.apply(r, r.eval(f.subject)) }

type tested struct {
	subject   expression
	name      string
	arguments argumentList
}

func (t tested) eval(r *run) value {
	return findTest(t.name)(r, r.eval(t.subject), t.arguments.eval(r, t.name))
}
