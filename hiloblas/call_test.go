package hiloblas_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/blas"
)

// A call is a random call of a routine, with what it must return and leave in memory.
// Numbers of all four types are held as complex128, and get the routine's types when it runs.
type call struct {
	routine
	random   *rand.Rand
	smallest int
	largest  int          // of the sizes
	oddities []complex128 // drawn now and then in place of an ordinary number
	filler   complex128   // wherever the routine has no business
	exact    bool         // whether the slices are as short as they may be

	args   []any
	memory []complex128       // has all the slices, so that they can be made to overlap
	writes map[int]complex128 // by place in memory
	result complex128
}

// A span is an argument that is a slice of the call's memory.
type span struct{ start, end int }

func newCall(r routine, random *rand.Rand, largest int) *call {
	return newCallBetween(r, random, 0, largest)
}

func newCallBetween(r routine, random *rand.Rand, smallest, largest int) *call {
	c := &call{routine: r, random: random, smallest: smallest, largest: largest, writes: map[int]complex128{}}
	nan, inf := complex(math.NaN(), 0), complex(math.Inf(1), 0)
	choices := [][]complex128{nil, nil, {0}, {nan}, {inf, -inf, nan}}
	if !r.maySkipZeros() {
		choices = append(choices, []complex128{0, 0, 0, nan}, []complex128{0, 0, inf, -inf})
	}
	c.oddities = pick(c, choices...)
	c.filler = pick(c, nan, 777) // A NaN shows that it was read, and a number that it was written.
	c.exact = pick(c, true, false)
	r.define(c)
	return c
}

func (c *call) String() string { return fmt.Sprint(c.name, c.args) }

func pick[T any](c *call, options ...T) T { return options[c.random.IntN(len(options))] }

// add appends an argument, and returns it.
func add[T any](c *call, arg T) T {
	c.args = append(c.args, arg)
	return arg
}

func (c *call) size() int {
	spread := c.largest - c.smallest
	return add(c, c.smallest+c.random.IntN(1+pick(c, min(spread, 4), spread, spread)))
}

func (c *call) side() blas.Side { return add(c, pick(c, blas.Left, blas.Right)) }
func (c *call) upper() bool     { return add(c, pick(c, blas.Upper, blas.Lower)) == blas.Upper }
func (c *call) unit() bool      { return add(c, pick(c, blas.Unit, blas.NonUnit)) == blas.Unit }

func (c *call) transpose() blas.Transpose {
	return add(c, pick(c, blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans))
}

// factor is an alpha or a beta.
func (c *call) factor() complex128 {
	v := pick[complex128](c, 0, 1, 1, -1, 0.5+0.25i, -3+1i)
	if !isComplex(c.signature.In(len(c.args))) {
		v = complex(real(v), 0)
	}
	return add(c, v)
}

// ordinary draws a number whose parts are near 1 or -1, and exact in a float32.
func (c *call) ordinary() complex128 {
	part := func() float64 { return float64(pick[float32](c, -1, 1) * (0.5 + c.random.Float32())) }
	if isComplex(c.element) {
		return complex(part(), part())
	}
	return complex(part(), 0)
}

// An operand is a vector or a matrix in the call's memory.
type operand struct {
	matrix
	place func(i, j int) (at int, stored bool)
}

// operand appends a slice of at least that length. index says where in it an element lies, if it is stored.
func (c *call) operand(rows, cols, length int, index func(i, j int) (int, bool)) operand {
	if !c.exact {
		length += c.random.IntN(9)
	}
	start := len(c.memory) + 4 + c.random.IntN(4)
	for len(c.memory) < start+length+4 {
		c.memory = append(c.memory, c.filler)
	}
	add(c, span{start, start + length})
	o := operand{matrix: newMatrix(rows, cols)}
	o.place = func(i, j int) (int, bool) {
		at, stored := index(i, j)
		return start + at, stored
	}
	rarity := pick(c, 2, 2+rows, 2+rows*cols)
	for i, j := range o.indices {
		v := c.ordinary()
		if c.oddities != nil && c.random.IntN(rarity) == 0 {
			v = pick(c, c.oddities...)
		}
		c.store(o, i, j, v)
	}
	return o
}

// store sets an element before the call, if the operand has a place for it.
func (c *call) store(o operand, i, j int, v complex128) {
	if at, stored := o.place(i, j); stored {
		c.memory[at] = v
		o.set(i, j, v)
	}
}

// expect says what the call must leave in the operand's places.
func (c *call) expect(o operand, want matrix) {
	for i, j := range o.indices {
		if at, stored := o.place(i, j); stored {
			c.writes[at] = want.at(i, j)
		}
	}
}

// vector appends a column and its increment.
func (c *call) vector(n int) operand {
	inc := pick(c, 1, 1, 1, 1, 2, 3, -1, -2)
	first := max(0, (1-n)*inc)
	o := c.operand(n, 1, max(0, (n-1)*max(inc, -inc)+1), func(i, _ int) (int, bool) { return first + i*inc, true })
	add(c, inc)
	return o
}

// strided appends a matrix whose rows have that width in memory, and its leading dimension.
func (c *call) strided(rows, cols, width int, column func(i, j int) (int, bool)) operand {
	stride := max(width, 1) + pick(c, 0, 0, 1, 5)
	o := c.operand(rows, cols, max(0, (rows-1)*stride+width), func(i, j int) (int, bool) {
		at, stored := column(i, j)
		return i*stride + at, stored
	})
	add(c, stride)
	return o
}

func (c *call) general(rows, cols int) operand {
	return c.strided(rows, cols, cols, func(_, j int) (int, bool) { return j, true })
}

// generalAs appends a matrix, and returns it with t applied, which gives it that shape.
func (c *call) generalAs(t blas.Transpose, rows, cols int) matrix {
	if t != blas.NoTrans {
		rows, cols = cols, rows
	}
	return c.general(rows, cols).apply(t)
}

// triangle appends half of a square matrix: in full rows, in a band of k more diagonals, or packed, as the routine's name says.
func (c *call) triangle(upper, unit bool, n, k int) operand {
	has := func(i, j int) bool { return i == j && !unit || i != j && i < j == upper }
	switch c.matrixType[1] {
	case 'b':
		return c.strided(n, n, k+1, func(i, j int) (int, bool) {
			if upper {
				return j - i, has(i, j) && j-i <= k
			}
			return k + j - i, has(i, j) && i-j <= k
		})
	case 'p':
		return c.operand(n, n, n*(n+1)/2, func(i, j int) (int, bool) {
			if upper {
				return i*n - i*(i+1)/2 + j, has(i, j)
			}
			return i*(i+1)/2 + j, has(i, j)
		})
	}
	return c.strided(n, n, n, func(i, j int) (int, bool) { return j, has(i, j) })
}

// An outcome is what a call did.
type outcome struct {
	memory  []complex128
	result  complex128
	failure string // the panic
}

// on runs the call on a copy of its memory.
func (c *call) on(implementation any) (o outcome) {
	memory := reflect.MakeSlice(reflect.SliceOf(c.element), len(c.memory), len(c.memory))
	for i, v := range c.memory {
		setNumber(memory.Index(i), v)
	}
	defer func() {
		if failure := recover(); failure != nil {
			o.failure = fmt.Sprint(failure)
		}
		for i := range c.memory {
			o.memory = append(o.memory, numberOf(memory.Index(i)))
		}
	}()
	args := c.arguments(func(s span) reflect.Value { return memory.Slice(s.start, s.end) })
	for _, result := range reflect.ValueOf(implementation).MethodByName(c.name).Call(args) {
		o.result = numberOf(result)
	}
	return o
}

func (c *call) arguments(slice func(span) reflect.Value) (args []reflect.Value) {
	for i, arg := range c.args {
		v := reflect.ValueOf(arg)
		switch arg := arg.(type) {
		case span:
			v = slice(arg)
		case complex128:
			v = reflect.New(c.signature.In(i)).Elem()
			setNumber(v, arg)
		}
		args = append(args, v)
	}
	return args
}

// check holds an outcome to the definition.
func (c *call) check(t *testing.T, got outcome) {
	t.Helper()
	if got.failure != "" {
		t.Fatalf("%v panics: %s", c, got.failure)
	}
	if !c.near(got.result, c.result) {
		t.Fatalf("%v returns %v, want %v", c, got.result, c.result)
	}
	for at, v := range got.memory {
		want, written := c.writes[at]
		if written && !c.near(v, want) {
			t.Fatalf("%v leaves %v at %d, want %v", c, v, at, want)
		}
		if !written && !same(v, c.memory[at]) {
			t.Fatalf("%v changes %v to %v at %d, outside its result", c, c.memory[at], v, at)
		}
	}
}

func (c *call) near(got, want complex128) bool {
	switch {
	case isFinite(want):
		tolerance := 1e-14
		if kind := c.element.Kind(); kind == reflect.Float32 || kind == reflect.Complex64 {
			tolerance = 5e-6
		}
		return cmplx.Abs(got-want) <= tolerance*float64(c.largest)*max(cmplx.Abs(want), 1)
	case c.hasComplexResult():
		return !isFinite(got) // Whether a complex infinity gets a NaN in one part depends on the order of the steps.
	}
	return same(got, want)
}

func (r routine) hasComplexResult() bool {
	if r.signature.NumOut() > 0 {
		return isComplex(r.signature.Out(0))
	}
	return isComplex(r.element)
}

func isFinite(v complex128) bool { return !cmplx.IsNaN(v) && !cmplx.IsInf(v) }

func same(a, b complex128) bool {
	equal := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	return equal(real(a), real(b)) && equal(imag(a), imag(b))
}

func isComplex(t reflect.Type) bool {
	return t.Kind() == reflect.Complex64 || t.Kind() == reflect.Complex128
}

func setNumber(dst reflect.Value, v complex128) {
	if dst.CanComplex() {
		dst.SetComplex(v)
	} else {
		dst.SetFloat(real(v))
	}
}

func numberOf(v reflect.Value) complex128 {
	switch {
	case v.CanInt():
		return complex(float64(v.Int()), 0)
	case v.CanFloat():
		return complex(v.Float(), 0)
	}
	return v.Complex()
}
