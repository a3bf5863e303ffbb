package hiloblas_test

import (
	"math"
	"math/cmplx"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	"gonum.org/v1/gonum/blas"
)

// A routine is a method of Implementation, with its definition in BLAS.
type routine struct {
	name       string
	signature  reflect.Type
	element    reflect.Type // of its slices
	matrixType string       // the two letters of the name that say so: "ge", "sb", "tp" and so on
	define     func(*call)  // draws the arguments, in order, and says what must come of them
}

// definitions are by name, less the letters for the precision.
var definitions = map[string]func(*call){
	"s?dot|dot[uc]": defineDot, "dsdot": defineSdsdot, "[cz]?nrm2": defineNrm2, "[cz]?asum": defineAsum, "[sdcz]amax": defineAmax,
	"swap": defineSwap, "copy": defineCopy, "axpy": defineAxpy, "[sd]?scal": defineScal, "rot": defineRot, "rotm": defineRotm,

	"g.mv": defineGemv, "[sh].mv": defineSymv, "t.[ms]v": defineTrmv, "ger[uc]?": defineGer, "[sh].r2?": defineSyr,

	"gemm": defineGemm, "[sh].mm": defineSymm, "[sh].r2?k": defineSyrk, "tr[ms]m": defineTrmm,
}

// eachRoutine runs the test for every method but rotg and rotmg, which take no slice and have tests of their own.
func eachRoutine(t *testing.T, test func(*testing.T, routine)) {
	h := reflect.ValueOf(hiloblas.Implementation{})
	for i := range h.NumMethod() {
		name := h.Type().Method(i).Name
		if name[1:] == "rotg" || name[1:] == "rotmg" {
			continue
		}
		r := routine{name: name, signature: h.Method(i).Type(), matrixType: name[1:3]}
		for parameter := range r.signature.Ins() {
			if parameter.Kind() == reflect.Slice {
				r.element = parameter.Elem()
			}
		}
		for pattern, define := range definitions {
			if regexp.MustCompile("^.(" + pattern + ")$").MatchString(name) {
				r.define = define
			}
		}
		if r.define == nil {
			t.Fatalf("%s has no definition", name)
		}
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

// Reference BLAS skips a term with a zero factor in these, and so does gonum: 0 times NaN is not defined there.
// That is so of the real ger, syrk, trmm and trsm too, but hiloblas promises the NaN.
var skipsZeros = regexp.MustCompile(`^([SD]syr(2k)?|[CZ](ger[uc]|h[ep]r2?|(he|sy)r2?k|tr[ms]m))$`)

func (r routine) maySkipZeros() bool { return skipsZeros.MatchString(r.name) }

func (r routine) endsWith(suffix string) bool { return strings.HasSuffix(r.name, suffix) }

// mirror is the transpose that leaves the routine's matrix as it is.
func (r routine) mirror() blas.Transpose {
	if r.matrixType[0] == 'h' {
		return blas.ConjTrans
	}
	return blas.Trans
}

// conjugation is the transpose of a vector in dot, dotu, dotc and their like.
func (r routine) conjugation() blas.Transpose {
	if r.endsWith("c") {
		return blas.ConjTrans
	}
	return blas.Trans
}

func defineDot(c *call) {
	n := c.size()
	x, y := c.vector(n), c.vector(n)
	c.result = product(x.apply(c.conjugation()), y.matrix).at(0, 0)
}

func defineSdsdot(c *call) {
	n, alpha := c.size(), c.factor()
	x, y := c.vector(n), c.vector(n)
	c.result = alpha + product(x.apply(blas.Trans), y.matrix).at(0, 0)
}

// forwards reports whether the last increment is positive. If not, a routine of one vector takes it as empty.
func (c *call) forwards() bool { return c.args[len(c.args)-1].(int) > 0 }

func (c *call) loneVector() []complex128 {
	x := c.vector(c.size())
	if !c.forwards() {
		return nil
	}
	return x.values
}

func magnitude(v complex128) float64 { return math.Abs(real(v)) + math.Abs(imag(v)) }

func defineNrm2(c *call) {
	var sum float64
	for _, v := range c.loneVector() {
		sum += real(v)*real(v) + imag(v)*imag(v)
	}
	c.result = complex(math.Sqrt(sum), 0)
}

func defineAsum(c *call) {
	for _, v := range c.loneVector() {
		c.result += complex(magnitude(v), 0)
	}
}

func defineAmax(c *call) {
	x, best := c.loneVector(), -1
	for i, v := range x {
		if i == 0 || magnitude(v) > magnitude(x[best]) {
			best = i
		}
	}
	c.result = complex(float64(best), 0)
}

func defineSwap(c *call) {
	n := c.size()
	x, y := c.vector(n), c.vector(n)
	c.expect(x, y.matrix)
	c.expect(y, x.matrix)
}

func defineCopy(c *call) {
	n := c.size()
	x, y := c.vector(n), c.vector(n)
	c.expect(y, x.matrix)
}

func defineAxpy(c *call) {
	n, alpha := c.size(), c.factor()
	x, y := c.vector(n), c.vector(n)
	c.expect(y, combine(alpha, x.matrix, 1, y.matrix))
}

// An alpha of 0 clears x, NaNs too. That is gonum's rule, and not reference BLAS's.
func defineScal(c *call) {
	n, alpha := c.size(), c.factor()
	x := c.vector(n)
	if c.forwards() {
		c.expect(x, scaled(alpha, x.matrix))
	}
}

func defineRot(c *call) {
	n := c.size()
	x, y := c.vector(n), c.vector(n)
	cos, sin := c.factor(), c.factor()
	c.expectRotated(x, y, [4]complex128{cos, -sin, sin, cos})
}

func defineRotm(c *call) {
	n := c.size()
	x, y := c.vector(n), c.vector(n)
	flag := pick(c, blas.Identity, blas.Rescaling, blas.OffDiagonal, blas.Diagonal)
	if c.name == "Srotm" {
		add(c, blas.SrotmParams{Flag: flag, H: [4]float32{2, 3, -4, 5}})
	} else {
		add(c, blas.DrotmParams{Flag: flag, H: [4]float64{2, 3, -4, 5}})
	}
	switch flag {
	case blas.Rescaling:
		c.expectRotated(x, y, [4]complex128{2, 3, -4, 5})
	case blas.OffDiagonal:
		c.expectRotated(x, y, [4]complex128{1, 3, -4, 1})
	case blas.Diagonal:
		c.expectRotated(x, y, [4]complex128{2, -1, 1, 5})
	}
}

// expectRotated multiplies each pair from x and y by h, which is by columns.
func (c *call) expectRotated(x, y operand, h [4]complex128) {
	newX, newY := newMatrix(x.rows, 1), newMatrix(x.rows, 1)
	for i := range x.rows {
		newX.set(i, 0, times(h[0], x.at(i, 0))+times(h[2], y.at(i, 0)))
		newY.set(i, 0, times(h[1], x.at(i, 0))+times(h[3], y.at(i, 0)))
	}
	c.expect(x, newX)
	c.expect(y, newY)
}

// diagonals is how many a band has on one side of the main one. Other matrices have no such argument.
func (c *call) diagonals() int {
	if c.matrixType[1] != 'b' {
		return 0
	}
	return add(c, c.smallest/2+pick(c, 0, 1, 2, c.random.IntN(c.largest)))
}

func defineGemv(c *call) {
	t, m, n, below, above, alpha := c.transpose(), c.size(), c.size(), c.diagonals(), c.diagonals(), c.factor()
	var a matrix
	if c.matrixType == "gb" {
		column := func(i, j int) (int, bool) { return below + j - i, i-j <= below && j-i <= above }
		a = c.strided(m, n, below+1+above, column).apply(t)
	} else {
		a = c.general(m, n).apply(t)
	}
	x, beta, y := c.vector(a.cols), c.factor(), c.vector(a.rows)
	if m > 0 && n > 0 {
		c.expect(y, combine(alpha, product(a, x.matrix), beta, y.matrix))
	}
}

func defineSymv(c *call) {
	upper, n, k, alpha := c.upper(), c.size(), c.diagonals(), c.factor()
	a, x, beta, y := c.triangle(upper, false, n, k), c.vector(n), c.factor(), c.vector(n)
	c.expect(y, combine(alpha, product(a.mirrored(c.mirror()), x.matrix), beta, y.matrix))
}

// triangular appends a triangular matrix that is well conditioned, but for its oddities.
func (c *call) triangular(upper, unit bool, n, k int) matrix {
	a := c.triangle(upper, unit, n, k)
	shrink := complex(math.Ldexp(1, -math.Ilogb(float64(2*n+1))), 0)
	for i, j := range a.indices {
		v := a.at(i, j)
		switch {
		case i != j:
			c.store(a, i, j, times(v, shrink))
		case unit:
			a.set(i, i, 1)
		case isComplex(c.element) && (v == 0 || cmplx.IsInf(v)): // BLAS doesn't say how a complex number divides by these.
			c.store(a, i, i, c.ordinary())
		}
	}
	return a.matrix
}

// multiplyOrSolve is what the routine's name says: an m before its last letter multiplies, and an s solves.
func (c *call) multiplyOrSolve(a, b matrix) matrix {
	if c.name[3] == 's' {
		return solve(a, b)
	}
	return product(a, b)
}

func defineTrmv(c *call) {
	upper, t, unit, n, k := c.upper(), c.transpose(), c.unit(), c.size(), c.diagonals()
	a, x := c.triangular(upper, unit, n, k), c.vector(n)
	c.expect(x, c.multiplyOrSolve(a.apply(t), x.matrix))
}

func defineGer(c *call) {
	m, n, alpha := c.size(), c.size(), c.factor()
	x, y, a := c.vector(m), c.vector(n), c.general(m, n)
	c.expect(a, combine(alpha, product(x.matrix, y.apply(c.conjugation())), 1, a.matrix))
}

// expectUpdate is the update of a symmetric or Hermitian dst by a with itself, or by a and b with each other.
func (c *call) expectUpdate(alpha complex128, a matrix, b *matrix, beta complex128, dst operand) {
	t := c.mirror()
	var update matrix
	if b == nil {
		update = scaled(alpha, product(a, a.apply(t)))
	} else {
		half := scaled(alpha, product(a, b.apply(t)))
		update = combine(1, half, 1, half.apply(t))
	}
	if beta != 1 || alpha != 0 && a.cols > 0 { // Otherwise even the imaginary parts of a Hermitian diagonal stay.
		c.expect(dst, combine(1, update, beta, dst.mirrored(t)))
	}
}

func defineSyr(c *call) {
	upper, n, alpha := c.upper(), c.size(), c.factor()
	x := c.vector(n)
	var y *matrix
	if c.endsWith("2") {
		y = new(c.vector(n).matrix)
	}
	c.expectUpdate(alpha, x.matrix, y, 1, c.triangle(upper, false, n, 0))
}

func defineGemm(c *call) {
	tA, tB, m, n, k, alpha := c.transpose(), c.transpose(), c.size(), c.size(), c.size(), c.factor()
	a, b, beta, dst := c.generalAs(tA, m, k), c.generalAs(tB, k, n), c.factor(), c.general(m, n)
	c.expect(dst, combine(alpha, product(a, b), beta, dst.matrix))
}

func order(side blas.Side, m, n int) int {
	if side == blas.Left {
		return m
	}
	return n
}

func defineSymm(c *call) {
	side, upper, m, n, alpha := c.side(), c.upper(), c.size(), c.size(), c.factor()
	a := c.triangle(upper, false, order(side, m, n), 0).mirrored(c.mirror())
	b, beta, dst := c.general(m, n).matrix, c.factor(), c.general(m, n)
	if side == blas.Right {
		a, b = b, a
	}
	c.expect(dst, combine(alpha, product(a, b), beta, dst.matrix))
}

func defineSyrk(c *call) {
	upper := c.upper()
	var t blas.Transpose
	if isComplex(c.element) {
		t = add(c, pick(c, blas.NoTrans, c.mirror()))
	} else {
		t = c.transpose()
	}
	n, k, alpha := c.size(), c.size(), c.factor()
	a := c.generalAs(t, n, k)
	var b *matrix
	if c.endsWith("2k") {
		b = new(c.generalAs(t, n, k))
	}
	beta := c.factor()
	c.expectUpdate(alpha, a, b, beta, c.triangle(upper, false, n, 0))
}

func defineTrmm(c *call) {
	side, upper, t, unit, m, n, alpha := c.side(), c.upper(), c.transpose(), c.unit(), c.size(), c.size(), c.factor()
	a, b := c.triangular(upper, unit, order(side, m, n), 0).apply(t), c.general(m, n)
	if side == blas.Left {
		c.expect(b, scaled(alpha, c.multiplyOrSolve(a, b.matrix)))
	} else {
		c.expect(b, scaled(alpha, c.multiplyOrSolve(a.apply(blas.Trans), b.apply(blas.Trans)).apply(blas.Trans)))
	}
}
