package chat

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// operate applies a binary operator as Python does.
func (r *run) operate(operator string, left, right value) value {
	if operator == "~" {
		return r.concatenate(r.str(left), r.str(right))
	}
	_, leftIsNumber := asFloat(left)
	_, rightIsNumber := asFloat(right)
	format, leftIsText := left.(text)
	switch {
	case leftIsNumber && rightIsNumber:
	case operator == "+":
		return r.add(left, right)
	case operator == "*" && leftIsNumber:
		return r.repeat(right, needCount(left))
	case operator == "*":
		return r.repeat(left, needCount(right))
	case operator == "%" && leftIsText:
		if several, ok := right.(*list); ok && several.kind == tuple {
			return r.percentFormat(format, several.items)
		}
		return r.percentFormat(format, []value{right})
	}
	return arithmetic(operator, left, right)
}

func (r *run) add(left, right value) value {
	_, leftIsMarkup := left.(markup)
	_, rightIsMarkup := right.(markup)
	if (leftIsMarkup || rightIsMarkup) && isString(left) && isString(right) {
		return markup{r.concatenate(r.escapeHTML(left).text, r.escapeHTML(right).text)}
	}
	switch a := left.(type) {
	case text:
		if b, ok := right.(text); ok {
			return r.concatenate(a, b)
		}
	case *list:
		if b, ok := right.(*list); ok && a.kind == b.kind && a.kind <= tuple {
			return r.extend(a, b.items)
		}
	}
	fail("can't add %s and %s", typeName(left), typeName(right))
	return nil
}

// extend uses the room after a list's items once, so that a template that gathers a list takes linear time.
func (r *run) extend(l *list, more []value) *list {
	items, copied := l.items, len(more)
	if l.grown {
		items = slices.Clip(items)
	}
	if len(items)+len(more) > cap(items) {
		copied += len(items)
	}
	r.work(copied)
	r.allocate(1+copied, itemBytes)
	l.grown = true
	return &list{items: append(items, more...), kind: l.kind}
}

func (r *run) repeat(v value, count int) value {
	count = max(count, 0)
	switch v := v.(type) {
	case text:
		marks := v.marks
		if marks != "" {
			r.allocate(1, len(v.s))
			marks += strings.Repeat(ownMark, len(v.s)-len(marks))
		}
		r.allocate(count, len(v.s)+len(marks))
		return text{s: strings.Repeat(v.s, count), marks: strings.Repeat(marks, count)}
	case *list:
		if v.kind <= tuple {
			r.allocate(count, min(len(v.items), 1<<24)*itemBytes)
			return r.newList(v.kind, slices.Repeat(v.items, count))
		}
	}
	fail("can't multiply %s", typeName(v))
	return nil
}

func arithmetic(operator string, left, right value) value {
	x, leftIsNumber := asFloat(left)
	y, rightIsNumber := asFloat(right)
	if !leftIsNumber || !rightIsNumber {
		fail("can't apply %s to %s and %s", operator, typeName(left), typeName(right))
	}
	if y == 0 && (operator == "/" || operator == "//" || operator == "%") {
		fail("division by zero")
	}
	a, leftIsWhole := asInteger(left)
	b, rightIsWhole := asInteger(right)
	switch {
	case operator == "/":
		return x / y
	case leftIsWhole && rightIsWhole:
		return integerArithmetic(operator, a, b)
	case operator == "+":
		return x + y
	case operator == "-":
		return x - y
	case operator == "*":
		return x * y
	case operator == "**":
		fail("unsupported: a power of floats")
	}
	// Python rounds a quotient down, so a remainder has the divisor's sign.
	remainder := math.Mod(x, y)
	quotient := math.Round((x - remainder) / y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
		quotient--
	}
	if operator == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(quotient, x/y)
}

func integerArithmetic(operator string, a, b int64) int64 {
	x, y := big.NewInt(a), big.NewInt(b)
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		if b < 0 || b > 64 {
			fail("unsupported exponent %d", b)
		}
		x.Exp(x, y, nil)
	default:
		remainder := a % b
		x.Quo(x, y)
		if remainder != 0 && (remainder < 0) != (b < 0) {
			remainder += b
			x.Sub(x, big.NewInt(1))
		}
		if operator == "%" {
			return remainder
		}
	}
	if !x.IsInt64() {
		fail("unsupported: an integer of more than 64 bits")
	}
	return x.Int64()
}

func (r *run) compare(operator string, left, right value) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	case "<":
		return r.order(left, right) < 0
	case "<=":
		return r.order(left, right) <= 0
	case ">":
		return r.order(left, right) > 0
	}
	return r.order(left, right) >= 0
}

// unmarked is for the places where a string marked safe is just a string.
func unmarked(v value) value {
	if m, ok := v.(markup); ok {
		return m.text
	}
	return v
}

func (r *run) equal(left, right value) bool {
	r.enter()
	defer r.leave()
	left, right = unmarked(left), unmarked(right)
	switch a := left.(type) {
	case bool, int64, float64:
		_, isNumber := asFloat(right)
		return isNumber && hashKey(left) == hashKey(right)
	case undefined:
		return isUndefined(right)
	case text:
		b, ok := right.(text)
		r.scan(a.s[:min(len(a.s), len(b.s))])
		return ok && a.s == b.s
	case *list:
		b, ok := right.(*list)
		if ok && a.kind >= dictView {
			fail("unsupported: comparing %s", typeName(a))
		}
		return ok && a.kind == b.kind && slices.EqualFunc(a.items, b.items, r.equal)
	case *dict:
		b, ok := right.(*dict)
		return ok && r.equalDicts(a, b)
	case function:
		if _, ok := right.(function); ok {
			fail("unsupported: comparing functions")
		}
		return false
	}
	return left == right
}

func (r *run) equalDicts(a, b *dict) bool {
	if len(a.keys) != len(b.keys) {
		return false
	}
	for i, key := range a.keys {
		other, ok := r.get(b, key)
		if !ok || !r.equal(a.values[i], other) {
			return false
		}
	}
	return true
}

// order returns a negative number if left comes first, a positive one if right does, and otherwise 0.
func (r *run) order(left, right value) int {
	r.enter()
	defer r.leave()
	switch a := left.(type) {
	case bool, int64, float64:
		i, leftIsWhole := asInteger(left)
		if j, rightIsWhole := asInteger(right); leftIsWhole && rightIsWhole {
			return cmp.Compare(i, j)
		}
		x, _ := asFloat(left)
		if y, ok := asFloat(right); ok && !math.IsNaN(x) && !math.IsNaN(y) {
			return cmp.Compare(x, y)
		}
	case text:
		if b, ok := right.(text); ok {
			r.scan(a.s[:min(len(a.s), len(b.s))])
			return strings.Compare(a.s, b.s)
		}
	case *list:
		if b, ok := right.(*list); ok && a.kind == b.kind && a.kind <= tuple {
			return slices.CompareFunc(a.items, b.items, r.orderUnlessEqual)
		}
	}
	fail("can't put %s and %s in order", typeName(left), typeName(right))
	return 0
}

func (r *run) orderUnlessEqual(left, right value) int {
	if r.equal(left, right) {
		return 0
	}
	return r.order(left, right)
}

func (r *run) contains(container, item value) bool {
	switch container := unmarked(container).(type) {
	case text:
		return r.index(container.s, needText(unmarked(item)).s) >= 0
	case *dict:
		_, ok := r.get(container, item)
		return ok
	}
	return slices.ContainsFunc(r.items(container), func(v value) bool { return r.equal(v, item) })
}

// index is strings.Index, and counts the bytes that it had to read.
func (r *run) index(s, part string) int {
	at := strings.Index(s, part)
	if at < 0 {
		r.scan(s)
	} else {
		r.scan(s[:at+len(part)])
	}
	return at
}
