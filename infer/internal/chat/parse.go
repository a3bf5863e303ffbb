package chat

import (
	"fmt"
	"slices"
	"strings"
)

// A program is a parsed template. Running it doesn't change it.
type program struct {
	body []statement
	// Names that the top level sets before it reads them. Jinja hides a variable of such a name from the start.
	declared []string
}

type parser struct {
	lexer
	program
	depth     int
	place     place
	mentioned map[string]bool // at the top level, so far
}

// A place is what surrounds the token that the parser is at.
type place struct {
	nested, inLoop, inMacro bool
	inBranch                bool // Jinja lets a branch name a filter that doesn't exist, until it is taken
}

func compile(source string) (compiled *program, err error) {
	if len(source) > longestTemplate {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(source), longestTemplate)
	}
	p := &parser{lexer: lexer{line: 1}, mentioned: map[string]bool{}}
	defer catch(&err, &p.line)
	p.lex(source)
	body, _ := p.block(place{})
	return &program{body, p.declared}, nil
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	p.line = t.line
	if t.kind != endOfTemplate {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether the next tokens are these keywords or symbols.
func (p *parser) sees(spellings ...string) bool {
	for i, spelling := range spellings {
		if t := p.tokens[i]; t.s != spelling || t.kind != word && t.kind != symbol {
			return false
		}
	}
	return true
}

// accept passes those tokens, if it sees them.
func (p *parser) accept(spellings ...string) bool {
	if !p.sees(spellings...) {
		return false
	}
	for range spellings {
		p.next()
	}
	return true
}

func (p *parser) expect(spelling string) {
	if !p.accept(spelling) {
		fail("expected %q, not %.40q", spelling, p.next().s)
	}
}

func (p *parser) name() string {
	t := p.next()
	if t.kind != word {
		fail("expected a name, not %.40q", t.s)
	}
	return t.s
}

// commas calls each for the items of a list, up to its closing symbol.
func (p *parser) commas(closing string, each func()) {
	for !p.accept(closing) {
		each()
		if !p.sees(closing) {
			p.expect(",")
		}
	}
}

// descend guards the stack. Its result must be deferred.
func (p *parser) descend() func() {
	p.depth++
	if p.depth > deepestSyntax {
		fail("it passed the limit of %d levels of nesting", deepestSyntax)
	}
	return func() { p.depth-- }
}

// block parses statements up to a tag that starts with one of the ends, and returns which.
func (p *parser) block(inside place, ends ...string) (body []statement, end string) {
	defer p.descend()()
	defer func(outside place) { p.place = outside }(p.place)
	p.place = inside
	for {
		t := p.next()
		switch {
		case t.kind == endOfTemplate && len(ends) > 0:
			fail("%s is missing", ends[len(ends)-1])
		case t.kind == endOfTemplate:
			return body, ""
		case t.kind == literalText:
			body = append(body, statement{t.line, output{constant{own(t.s)}}})
		case t.s == "{{":
			body = append(body, statement{t.line, output{p.tuple(p.expression)}})
			p.expect("}}")
		default:
			keyword := p.name()
			if slices.Contains(ends, keyword) {
				return body, keyword
			}
			body = append(body, statement{t.line, p.action(keyword)})
			p.expect("%}")
		}
	}
}

// blockAfterTag is block, from the end of the tag that opens it.
func (p *parser) blockAfterTag(inside place, ends ...string) (body []statement, end string) {
	p.accept(":")
	p.expect("%}")
	return p.block(inside, ends...)
}

// inner is the place of a block that has a scope of its own.
func (p *parser) inner() place {
	return place{nested: true, inLoop: p.place.inLoop, inMacro: p.place.inMacro}
}

func (p *parser) action(keyword string) action {
	switch keyword {
	case "if":
		return p.branches()
	case "for":
		return p.forLoop()
	case "set":
		return p.assignment()
	case "macro":
		return p.macro()
	case "filter":
		filters := []filterCall{p.filterCall()}
		filters = append(filters, p.filterCalls()...)
		body, _ := p.blockAfterTag(p.inner(), "endfilter")
		return captured{body: body, filters: filters}
	case "generation": // transformers' mark on the assistant's text, for training
		body, _ := p.blockAfterTag(place{nested: true, inMacro: true}, "endgeneration")
		return captured{body: body}
	case "break", "continue":
		if !p.place.inLoop {
			fail("%s is outside a loop", keyword)
		}
		if keyword == "break" {
			return leaveLoop
		}
		return nextPass
	}
	if strings.HasPrefix(keyword, "end") || keyword == "else" || keyword == "elif" {
		fail("unexpected %s", keyword)
	}
	fail("unsupported tag %s", keyword)
	return nil
}

func (p *parser) branches() action {
	defer func(outside place) { p.place = outside }(p.place)
	p.place.inBranch = true
	var all branches
	end := "elif"
	for end == "elif" {
		b := branch{condition: p.tuple(p.or)}
		b.body, end = p.blockAfterTag(p.place, "elif", "else", "endif")
		all = append(all, b)
	}
	if end == "else" {
		body, _ := p.blockAfterTag(p.place, "endif")
		all = append(all, branch{constant{true}, body})
	}
	return all
}

func (p *parser) forLoop() action {
	f := &forLoop{target: p.target()}
	p.expect("in")
	f.source = p.tuple(p.or)
	outside, inside := p.place, p.inner()
	if p.accept("if") {
		p.place = inside
		f.condition = p.expression()
		p.place = outside
	}
	if p.sees("recursive") {
		fail("unsupported: a recursive loop")
	}
	inside.inLoop = true
	var end string
	f.body, end = p.blockAfterTag(inside, "else", "endfor")
	if end == "else" {
		f.otherwise, _ = p.blockAfterTag(p.inner(), "endfor")
	}
	return f
}

// target parses what a loop or a set assigns to.
func (p *parser) target() target {
	first := p.oneTarget()
	if !p.sees(",") {
		return first
	}
	several := target{parts: []target{first}}
	for p.accept(",") && !p.sees(")") {
		several.parts = append(several.parts, p.oneTarget())
	}
	return several
}

func (p *parser) oneTarget() target {
	defer p.descend()()
	if p.accept("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	t := target{name: p.name()}
	if _, isConstant := constants[t.name]; isConstant {
		fail("can't assign to %s", t.name)
	}
	if p.accept(".") {
		t.attribute = p.name()
	}
	return t
}

func (p *parser) assignment() action {
	to := p.target()
	defer p.declare(to)
	if p.accept("=") {
		return assignment{to, p.tuple(p.expression)}
	}
	filters := p.filterCalls()
	body, _ := p.blockAfterTag(p.inner(), "endset")
	return captured{body, filters, &to}
}

func (p *parser) declare(t target) {
	for _, part := range t.parts {
		p.declare(part)
	}
	if t.parts == nil && t.attribute == "" && p.place == (place{}) && !p.mentioned[t.name] {
		p.declared = append(p.declared, t.name)
	}
	p.mention(t.name)
}

func (p *parser) mention(name string) {
	if !p.place.nested {
		p.mentioned[name] = true
	}
}

func (p *parser) macro() action {
	m := &macroDefinition{name: p.name()}
	defer p.declare(target{name: m.name})
	defer func(outside place) { p.place = outside }(p.place)
	p.place = place{nested: true, inMacro: true}
	p.expect("(")
	p.commas(")", func() {
		m.parameters = append(m.parameters, p.name())
		if len(m.parameters) > mostNames {
			fail("a macro passes the limit of %d parameters", mostNames)
		}
		var fallback expression
		if p.accept("=") {
			fallback = p.expression()
		}
		m.defaults = append(m.defaults, fallback)
	})
	m.body, _ = p.blockAfterTag(p.place, "endmacro")
	return m
}
