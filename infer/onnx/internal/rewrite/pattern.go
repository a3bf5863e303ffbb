package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// A pattern is a formula, in this notation:
//
//	x                   any value, the same one wherever the name comes again; _ is any value, and names none
//	0.5                 a constant of one element that is about that number
//	Erf(x)              a node with just those inputs. hilo.Linear and com.microsoft.Gelu have a domain.
//	Clip(x, lo?, ...)   lo may be left out, and any inputs may follow
//	a + b * c           Add, Sub, Mul and Div. Add and Mul match in either order, but are never regrouped.
//	m:ReduceMean(x)     names a node and its first output; d:(a - b) does too. m.1 is its second output.
//	a | b               either, the first if it can be

// A term is a parsed pattern.
type term struct {
	kind       termKind
	name       string // of the value; "" for none
	optional   bool
	number     float64
	output     int
	domain, op string
	operands   []*term // of a node, or the alternatives
	open       bool    // The node may have more inputs.
}

type termKind int

const (
	anyValue termKind = iota
	aNumber
	aNode
	anOutput
	either
)

type parsedPattern struct {
	once sync.Once
	term *term
}

func (r *rule) term() *term {
	r.parsed.once.Do(func() {
		p := parser{tokensOf(r.pattern)}
		r.parsed.term = p.alternatives()
		p.expect("")
	})
	return r.parsed.term
}

// mayMatch looks only at the node's operator.
func (t *term) mayMatch(n *graph.Node) bool {
	if t.kind == either {
		return slices.ContainsFunc(t.operands, func(t *term) bool { return t.mayMatch(n) })
	}
	return t.op == n.Op && t.domain == n.Domain
}

// tokensOf cuts a pattern into words and signs. A regexp would double the time to open a small model.
func tokensOf(pattern string) (tokens []string) {
	for start, end := 0, 0; start < len(pattern); start = end {
		isNumber := unicode.IsDigit(rune(pattern[start]))
		for end < len(pattern) && (isInWord(pattern[end]) || isNumber && pattern[end] == '-' && pattern[end-1] == 'e') {
			end++
		}
		end = max(end, start+1)
		if !unicode.IsSpace(rune(pattern[start])) {
			tokens = append(tokens, pattern[start:end])
		}
	}
	return tokens
}

func isInWord(c byte) bool {
	return c == '.' || c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

type parser struct{ tokens []string }

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) take() string {
	token := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *parser) accept(token string) bool {
	return p.peek() == token && p.take() == token
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		panic(fmt.Sprintf("a pattern has %q where %q belongs", p.tokens, token))
	}
}

func (p *parser) alternatives() *term {
	choices := []*term{p.sum()}
	for p.accept("|") {
		choices = append(choices, p.sum())
	}
	if len(choices) == 1 {
		return choices[0]
	}
	return &term{kind: either, operands: choices}
}

var infixes = map[string]string{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}

func (p *parser) sum() *term     { return p.infix("+", "-", p.product) }
func (p *parser) product() *term { return p.infix("*", "/", p.operand) }

func (p *parser) infix(one, other string, operand func() *term) *term {
	t := operand()
	for p.peek() == one || p.peek() == other {
		op := infixes[p.take()]
		t = &term{kind: aNode, op: op, operands: []*term{t, operand()}}
	}
	return t
}

func (p *parser) operand() *term {
	word := p.take()
	if word == "-" {
		word += p.take()
	}
	switch {
	case word == "(":
		defer p.expect(")")
		return p.alternatives()
	case word != "" && (word[0] == '-' || unicode.IsDigit(rune(word[0]))):
		number, err := strconv.ParseFloat(word, 64)
		if err != nil {
			panic(fmt.Sprintf("a pattern has the number %q", word))
		}
		return &term{kind: aNumber, number: number}
	case p.accept(":"):
		return &term{kind: either, name: word, operands: []*term{p.operand()}}
	case p.accept("("):
		return p.call(word)
	}
	name, suffix, hasSuffix := strings.Cut(strings.TrimPrefix(word, "_"), ".")
	if hasSuffix {
		return &term{kind: anOutput, op: name, output: int(suffix[0] - '0')}
	}
	return &term{kind: anyValue, name: name}
}

func (p *parser) call(op string) *term {
	t := &term{kind: aNode, op: op}
	if dot := strings.LastIndex(op, "."); dot >= 0 {
		t.domain, t.op = op[:dot], op[dot+1:]
	}
	for more := true; more; more = p.accept(",") {
		if p.accept("...") {
			t.open = true
			break
		}
		operand := p.alternatives()
		operand.optional = p.accept("?")
		t.operands = append(t.operands, operand)
	}
	p.expect(")")
	return t
}
