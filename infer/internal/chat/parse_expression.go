package chat

import (
	"slices"
	"strconv"
	"strings"
)

// The functions of this file go from the loosest operator to the tightest.

// tuple parses one item, or several with commas between them.
func (p *parser) tuple(item func() expression) expression {
	first := item()
	if !p.sees(",") {
		return first
	}
	items := []expression{first}
	for p.accept(",") && !p.sees(")") && !p.sees("}}") && !p.sees("%}") {
		items = append(items, item())
	}
	return listLiteral{tuple, items}
}

func (p *parser) expression() expression {
	defer p.descend()()
	defer func(outside place) { p.place = outside }(p.place)
	e := p.or()
	for p.accept("if") {
		p.place.inBranch = true
		c := conditional{then: e, condition: p.or(), otherwise: constant{undefined{"result of an if without else"}}}
		if p.accept("else") {
			c.otherwise = p.expression()
		}
		e = c
	}
	return e
}

func (p *parser) or() expression  { return p.chain(p.and, "or") }
func (p *parser) and() expression { return p.chain(p.not, "and") }

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.descend()()
	return unary{"not", p.not()}
}

func (p *parser) comparison() expression {
	c := comparison{first: p.sum()}
	for {
		operator := "not in"
		if !p.accept("not", "in") {
			operator = p.acceptOneOf("==", "!=", "<", "<=", ">", ">=", "in")
		}
		if operator == "" {
			break
		}
		c.rest = append(c.rest, operation{operator, p.sum()})
	}
	if c.rest == nil {
		return c.first
	}
	return c
}

func (p *parser) sum() expression     { return p.chain(p.joined, "+", "-") }
func (p *parser) joined() expression  { return p.chain(p.product, "~") }
func (p *parser) product() expression { return p.chain(p.power, "*", "/", "//", "%") }
func (p *parser) power() expression   { return p.chain(p.filtered, "**") }

// chain parses operands with operators of one precedence between them.
func (p *parser) chain(operand func() expression, operators ...string) expression {
	c := chain{first: operand()}
	for operator := p.acceptOneOf(operators...); operator != ""; operator = p.acceptOneOf(operators...) {
		c.rest = append(c.rest, operation{operator, operand()})
	}
	if c.rest == nil {
		return c.first
	}
	return c
}

func (p *parser) acceptOneOf(spellings ...string) string {
	for _, spelling := range spellings {
		if p.accept(spelling) {
			return spelling
		}
	}
	return ""
}

func (p *parser) filtered() expression {
	e := p.signed()
	for {
		switch {
		case p.accept("|"):
			e = filtered{e, p.filterCall()}
		case p.accept("is"):
			e = p.test(e)
		case p.accept("("):
			e = call{e, p.arguments()}
		default:
			return e
		}
	}
}

func (p *parser) filterCalls() (calls []filterCall) {
	for p.accept("|") {
		calls = append(calls, p.filterCall())
	}
	return calls
}

func (p *parser) filterCall() filterCall {
	f := filterCall{name: p.name()}
	if !p.place.inBranch {
		findFilter(f.name)
	}
	if p.accept("(") {
		f.arguments = p.arguments()
	}
	return f
}

func (p *parser) test(subject expression) expression {
	negated := p.accept("not")
	t := tested{subject: subject, name: p.name()}
	if !p.place.inBranch {
		findTest(t.name)
	}
	next := p.peek()
	switch {
	case p.accept("("):
		t.arguments = p.arguments()
	case p.sees("else"), p.sees("or"), p.sees("and"):
	case next.kind == word, next.kind == quoted, next.kind == number, p.sees("["), p.sees("{"):
		t.arguments.positional = []expression{p.suffixes(p.primary())}
	}
	if negated {
		return unary{"not", t}
	}
	return t
}

func (p *parser) signed() expression {
	sign := p.acceptOneOf("-", "+")
	if sign == "" {
		return p.suffixes(p.primary())
	}
	defer p.descend()()
	return unary{sign, p.signed()}
}

func (p *parser) suffixes(e expression) expression {
	for {
		switch {
		case p.accept("("):
			e = call{e, p.arguments()}
		case p.accept("["):
			e = p.subscript(e)
			p.expect("]")
		case !p.accept("."):
			return e
		case p.peek().kind == number:
			e = subscript{e, p.primary()}
		default:
			e = attribute{e, p.name()}
		}
	}
}

func (p *parser) subscript(of expression) expression {
	bound := func() expression {
		if p.sees(":") || p.sees("]") {
			return constant{nil}
		}
		return p.expression()
	}
	if p.sees("]") {
		fail("a subscript is empty")
	}
	s := slicing{of, bound(), constant{nil}, constant{nil}}
	if !p.accept(":") {
		return subscript{of, s.start}
	}
	s.stop = bound()
	if p.accept(":") {
		s.step = bound()
	}
	return s
}

// arguments parses from after the opening parenthesis.
func (p *parser) arguments() (a argumentList) {
	p.commas(")", func() {
		switch {
		case p.sees("*") || p.sees("**"):
			fail("unsupported: %s before an argument", p.next().s)
		case p.peek().kind == word && p.sees(p.peek().s, "="):
			a.names = append(a.names, p.name())
			p.expect("=")
			a.named = append(a.named, p.expression())
		case a.names != nil:
			fail("an argument without a name follows one with a name")
		default:
			a.positional = append(a.positional, p.expression())
		}
	})
	return a
}

var constants = map[string]value{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expression {
	t := p.next()
	switch {
	case t.kind == word:
		return p.variable(t.s)
	case t.kind == number:
		return constant{parseNumber(t.s)}
	case t.kind == quoted:
		pieces := []string{t.s}
		for p.peek().kind == quoted {
			pieces = append(pieces, p.next().s)
		}
		return constant{own(strings.Join(pieces, ""))}
	case t.s == "(" && p.accept(")"):
		return listLiteral{kind: tuple}
	case t.s == "(":
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case t.s == "[":
		var l listLiteral
		p.commas("]", func() { l.items = append(l.items, p.expression()) })
		return l
	case t.s == "{":
		var d dictLiteral
		p.commas("}", func() {
			d.keys = append(d.keys, p.expression())
			p.expect(":")
			d.values = append(d.values, p.expression())
		})
		return d
	}
	fail("expected an expression, not %q", t.s)
	return nil
}

func (p *parser) variable(name string) expression {
	if v, ok := constants[name]; ok {
		return constant{v}
	}
	if name == "self" || p.place.inMacro && slices.Contains([]string{"varargs", "kwargs", "caller"}, name) {
		fail("unsupported name %s", name)
	}
	p.mention(name)
	return variable(name)
}

func parseNumber(s string) value {
	s = strings.ToLower(strings.ReplaceAll(s, "_", ""))
	if strings.ContainsAny(s, ".e") && !strings.HasPrefix(s, "0x") {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return f
		}
	}
	whole, err := strconv.ParseInt(s, 0, 64)
	looksOctal := whole != 0 && s[0] == '0' && s[1] <= '9'
	if err != nil || looksOctal {
		fail("unsupported number %s", s)
	}
	return whole
}
