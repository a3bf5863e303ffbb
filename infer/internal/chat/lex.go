package chat

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfTemplate tokenKind = iota
	literalText             // between tags
	word                    // a name or a keyword
	quoted                  // a string, without its quotes and escapes
	number
	symbol // an operator, or one of {{ }} {% %}
)

type token struct {
	kind tokenKind
	s    string
	line int
}

// A lexer cuts a template into tokens. It handles white space as Jinja does with trim_blocks and lstrip_blocks,
// which transformers sets: a block or a comment takes the indentation before it, and the line end after it.
type lexer struct {
	source   string
	at, line int
	tokens   []token
}

var (
	tagStart      = regexp.MustCompile(`\{[{%#][-+]?`)
	rawStart      = regexp.MustCompile(`^\s*raw\s*-?%\}`)
	rawEnd        = regexp.MustCompile(`(\{%[-+]?)\s*endraw\s*([-+]?%\})`)
	wordPattern   = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*`)
	numberPattern = regexp.MustCompile(`^(?i)(0[box](_?[\da-f])+|\d(_?\d)*(\.\d(_?\d)*)?(e[-+]?\d(_?\d)*)?)`)
	indexPattern  = regexp.MustCompile(`^\d+`)
	symbolPattern = regexp.MustCompile(`^(\*\*|//|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
	lineEnds      = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func (l *lexer) lex(source string) {
	l.source = strings.TrimSuffix(lineEnds.Replace(source), "\n")
	for {
		found := tagStart.FindStringIndex(l.rest())
		if found == nil {
			break
		}
		opening := l.rest()[found[0]:found[1]]
		l.textBefore(opening, found[0])
		l.skip(len(opening))
		switch {
		case opening[1] == '#':
			l.comment()
		case opening[1] == '{':
			l.tag("{{", "-}}", "}}")
		case rawStart.MatchString(l.rest()):
			l.raw()
		default:
			l.tag("{%", "-%}", "+%}", "%}")
		}
	}
	l.emit(literalText, l.rest(), len(l.rest()))
	l.emit(endOfTemplate, "the end of the template", 0)
}

func (l *lexer) rest() string { return l.source[l.at:] }

func (l *lexer) skip(bytes int) {
	l.line += strings.Count(l.rest()[:bytes], "\n")
	l.at += bytes
}

func (l *lexer) skipSpaces() {
	l.skip(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), isSpace)))
}

func (l *lexer) emit(kind tokenKind, s string, bytes int) {
	if kind != literalText || s != "" {
		l.tokens = append(l.tokens, token{kind, s, l.line})
	}
	l.skip(bytes)
}

// textBefore emits the bytes that precede a tag, without the white space that the tag takes.
func (l *lexer) textBefore(opening string, bytes int) {
	s := l.rest()[:bytes]
	lastLine := strings.LastIndexByte(s, '\n') + 1
	startsLine := lastLine > 0 || l.at == 0 || l.source[l.at-1] == '\n'
	switch {
	case strings.HasSuffix(opening, "-"):
		s = strings.TrimRightFunc(s, isSpace)
	case (opening == "{%" || opening == "{#") && startsLine && strings.TrimFunc(s[lastLine:], isSpace) == "":
		s = s[:lastLine]
	}
	l.emit(literalText, s, bytes)
}

// skipAfter passes the white space that a tag takes, which ended in closing.
func (l *lexer) skipAfter(closing string) {
	switch {
	case closing[0] == '-':
		l.skipSpaces()
	case (closing == "%}" || closing == "#}") && strings.HasPrefix(l.rest(), "\n"):
		l.skip(1)
	}
}

func (l *lexer) comment() {
	inside, _, closed := strings.Cut(l.rest(), "#}")
	if !closed {
		fail("a comment has no end")
	}
	closing := "#}"
	if strings.HasSuffix(inside, "-") || strings.HasSuffix(inside, "+") {
		closing = inside[len(inside)-1:] + closing
	}
	l.skip(len(inside) + len("#}"))
	l.skipAfter(closing)
}

func (l *lexer) raw() {
	start := rawStart.FindString(l.rest())
	l.skip(len(start))
	if strings.HasSuffix(start, "-%}") {
		l.skipSpaces()
	}
	rest := l.rest()
	found := rawEnd.FindStringSubmatchIndex(rest)
	if found == nil {
		fail("raw has no endraw")
	}
	l.textBefore(rest[found[2]:found[3]], found[0])
	l.skip(found[1] - found[0])
	l.skipAfter(rest[found[4]:found[5]])
}

// tag emits the tokens up to one of the closings.
func (l *lexer) tag(opening string, closings ...string) {
	l.emit(symbol, opening, 0)
	for braces := 0; ; {
		l.skipSpaces()
		for _, closing := range closings {
			if braces == 0 && strings.HasPrefix(l.rest(), closing) {
				l.emit(symbol, strings.TrimLeft(closing, "-+"), len(closing))
				l.skipAfter(closing)
				return
			}
		}
		if l.rest() == "" {
			fail("a tag that opens with %s has no end", opening)
		}
		switch l.rest()[0] {
		case '{':
			braces++
		case '}':
			braces--
		}
		l.token()
	}
}

func (l *lexer) token() {
	rest := l.rest()
	kind, pattern := word, wordPattern
	switch c := rest[0]; {
	case c == '"' || c == '\'':
		l.quoted()
		return
	case c >= '0' && c <= '9' && l.source[l.at-1] == '.': // a.0.1 is two subscripts
		kind, pattern = number, indexPattern
	case c >= '0' && c <= '9':
		kind, pattern = number, numberPattern
	case symbolPattern.MatchString(rest[:min(len(rest), 2)]):
		kind, pattern = symbol, symbolPattern
	}
	s := pattern.FindString(rest[:min(len(rest), longestName+utf8.UTFMax)])
	if s == "" {
		fail("unexpected %.1q", rest)
	}
	if len(s) > longestName {
		fail("a name or a number passes the limit of %d bytes", longestName)
	}
	l.emit(kind, s, len(s))
}

func (l *lexer) quoted() {
	quote, rest := l.rest()[0], l.rest()[1:]
	var s strings.Builder
	for rest != "" && rest[0] != quote {
		piece, bytes := rest[:1], 1
		if piece == `\` && len(rest) > 1 {
			piece, bytes = unescape(rest)
		}
		s.WriteString(piece)
		rest = rest[bytes:]
	}
	if rest == "" {
		fail("a string has no end")
	}
	l.emit(quoted, s.String(), len(l.rest())-len(rest)+1)
}

var escapePattern = regexp.MustCompile(`^\\([0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)

// unescape reads the Python escape that s starts with.
func unescape(s string) (meaning string, bytes int) {
	if at := strings.IndexByte(`\'"abfnrtv`, s[1]); at >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[at : at+1], 2
	}
	if s[1] == '\n' {
		return "", 2
	}
	if !strings.Contains("01234567xuUN", s[1:2]) && s[1] < utf8.RuneSelf {
		return s[:2], 2
	}
	escape := escapePattern.FindString(s[:min(len(s), 10)])
	digits, base := strings.TrimLeft(escape, `\xuU`), 16
	if s[1] <= '7' {
		base = 8
	}
	code, err := strconv.ParseInt(digits, base, 32)
	if err != nil || !utf8.ValidRune(rune(code)) {
		fail("unsupported escape at %.10q", s)
	}
	return string(rune(code)), len(escape)
}
