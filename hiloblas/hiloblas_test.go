package hiloblas_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// gonum's suites are in float64, and mostly of sizes that hilo leaves to gonum. These tests draw calls of any size.

func newPool(t *testing.T) *nn.Pool {
	p := nn.NewPool(3)
	t.Cleanup(p.Close)
	return p
}

// A call has its slices in one memory, so that they can be made to overlap.
type call[T float32 | float64] struct {
	routine string
	args    []any
	memory  []T
	random  *rand.Rand
}

type span struct{ start, end int }

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func (c *call[T]) add(args ...any) { c.args = append(c.args, args...) }
func (c *call[T]) factor()         { c.add(pick[T](c.random, 1, 1, -1, 0.5, -3, 0)) }

// matrix has NaN wherever keep is false, and between its rows.
func (c *call[T]) matrix(rows, cols, stride int, keep func(i, j int) (scale T, ok bool)) {
	start := len(c.memory)
	for at := range max((rows-1)*stride+cols, 0) {
		v := T(math.NaN())
		if scale, ok := keep(at/stride, at%stride); ok && at%stride < cols {
			v = scale * pick[T](c.random, -1, 1) * T(0.5+c.random.Float64())
		}
		c.memory = append(c.memory, v)
	}
	c.add(span{start, len(c.memory)})
}

func (c *call[T]) general(t blas.Transpose, rows, cols int) {
	if t != blas.NoTrans {
		rows, cols = cols, rows
	}
	stride := max(cols, 1) + c.random.IntN(3)
	c.matrix(rows, cols, stride, func(int, int) (T, bool) { return 1, true })
	c.add(stride)
}

// triangle is well conditioned.
func (c *call[T]) triangle(ul blas.Uplo, d blas.Diag, n int) {
	c.matrix(n, n, n+1, func(i, j int) (T, bool) {
		if i == j {
			return 1, d == blas.NonUnit
		}
		return 1 / T(n), i < j == (ul == blas.Upper)
	})
	c.add(n + 1)
}

func (c *call[T]) vector(n int) {
	inc := pick(c.random, 1, 1, 1, 1, 3, -2)
	if c.routine == "ger" {
		inc = max(inc, -inc) // With a negative one, gonum 0.17's amd64 assembly reads outside the vector.
	}
	c.matrix(n, 1, max(inc, -inc), func(int, int) (T, bool) { return 1, true })
	c.add(inc)
}

var routines = []string{"dot", "nrm2", "asum", "axpy", "scal", "gemv", "ger", "gemm", "syrk", "trsm", "trmm"}

func newCall[T float32 | float64](random *rand.Rand, routine string) *call[T] {
	c := &call[T]{routine: routine, random: random}
	size := func() int { return random.IntN(pick(random, 3, 9, 40, 40, 150, 300/kt.Stride(2))) }
	transpose := func() blas.Transpose { return pick(random, blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans) }
	m, n, k, tA, tB, ul := size(), size(), size(), transpose(), transpose(), pick(random, blas.Upper, blas.Lower)
	switch routine {
	case "dot", "nrm2", "asum", "axpy", "scal":
		if c.add(n); routine == "axpy" || routine == "scal" {
			c.factor()
		}
		if c.vector(n); routine == "dot" || routine == "axpy" {
			c.vector(n)
		}
	case "gemv":
		c.add(tA, m, n)
		c.factor()
		if c.general(blas.NoTrans, m, n); tA != blas.NoTrans {
			m, n = n, m
		}
		c.vector(n)
		c.factor()
		c.vector(m)
	case "ger":
		c.add(m, n)
		c.factor()
		c.vector(m)
		c.vector(n)
		c.general(blas.NoTrans, m, n)
	case "gemm":
		c.add(tA, tB, m, n, k)
		c.factor()
		c.general(tA, m, k)
		c.general(tB, k, n)
		c.factor()
		c.general(blas.NoTrans, m, n)
	case "syrk":
		c.add(ul, tA, n, k)
		c.factor()
		c.general(tA, n, k)
		c.factor()
		c.triangle(ul, blas.NonUnit, n)
	default:
		side, d := pick(random, blas.Left, blas.Right), pick(random, blas.Unit, blas.NonUnit)
		c.add(side, ul, tA, d, m, n)
		c.factor()
		c.triangle(ul, d, map[blas.Side]int{blas.Left: m, blas.Right: n}[side])
		c.general(blas.NoTrans, m, n)
	}
	return c
}

// prepare returns the call on a copy of the memory.
func (c *call[T]) prepare(implementation any) (memory []T, run func() []reflect.Value) {
	name := map[bool]string{false: "D", true: "S"}[reflect.TypeFor[T]().Size() == 4] + c.routine
	var args []reflect.Value
	memory = slices.Clone(c.memory)
	for _, arg := range c.args {
		if s, ok := arg.(span); ok {
			arg = memory[s.start:s.end]
		}
		args = append(args, reflect.ValueOf(arg))
	}
	return memory, func() []reflect.Value { return reflect.ValueOf(implementation).MethodByName(name).Call(args) }
}

// on returns the memory afterwards with any result behind it, and the panic.
func (c *call[T]) on(implementation any) (memory []T, failure string) {
	memory, run := c.prepare(implementation)
	defer func() { failure = fmt.Sprint(recover()) }()
	for _, result := range run() {
		memory = append(memory, T(result.Float()))
	}
	return memory, ""
}

func (c *call[T]) holdToGonum(t *testing.T, h hiloblas.Implementation) (got []T) {
	t.Helper()
	got, failure := c.on(h)
	want, wantFailure := c.on(gonum.Implementation{})
	if failure != wantFailure {
		t.Fatalf("%s%v panics with %q, and gonum's with %q", c.routine, c.args, failure, wantFailure)
	}
	tolerance := map[uintptr]float64{4: 3e-4, 8: 1e-12}[reflect.TypeFor[T]().Size()]
	for i, w := range want {
		if g, w := float64(got[i]), float64(w); g != w && !(g != g && w != w) && !(math.Abs(g-w) <= tolerance*max(math.Abs(w), 1)) {
			t.Fatalf("%s%v leaves %v at %d, and gonum's %v", c.routine, c.args, g, i, w)
		}
	}
	return got
}

func eachRoutine(t *testing.T, single, double func(*testing.T, string)) {
	for _, routine := range routines {
		t.Run("S"+routine, func(t *testing.T) { single(t, routine) })
		t.Run("D"+routine, func(t *testing.T) { double(t, routine) })
	}
}

func TestResults(t *testing.T) { eachRoutine(t, testResults[float32], testResults[float64]) }

func testResults[T float32 | float64](t *testing.T, routine string) {
	random, pooled := kt.Random(), hiloblas.Implementation{Pool: newPool(t)}
	for range 150 / kt.Stride(10) {
		c := newCall[T](random, routine)
		got, _ := c.on(pooled)
		kt.Equal(t, fmt.Sprint(routine, c.args, " with a pool"), got, c.holdToGonum(t, hiloblas.Implementation{}))
	}
}

func TestBadArguments(t *testing.T) {
	eachRoutine(t, testBadArguments[float32], testBadArguments[float64])
}

func testBadArguments[T float32 | float64](t *testing.T, routine string) {
	random, panics := kt.Random(), 0
	for range 20 / kt.Stride(2) {
		c := newCall[T](random, routine)
		for i, arg := range c.args {
			var bad []any
			switch arg := arg.(type) {
			case T:
			case int:
				if bad = []any{-1, 0}; routine == "ger" && (i == 4 || i == 6) {
					bad = bad[1:] // See vector.
				}
			case span:
				bad = []any{span{arg.start, max(arg.end-1, arg.start)}}
			default:
				bad = []any{reflect.Zero(reflect.TypeOf(arg)).Interface()}
			}
			for _, c.args[i] = range bad {
				if _, failure := c.on(hiloblas.Implementation{}); strings.HasPrefix(failure, "blas: ") {
					panics++
				}
				c.holdToGonum(t, hiloblas.Implementation{})
			}
			c.args[i] = arg
		}
	}
	if panics < 10 {
		t.Errorf("only %d calls panicked", panics)
	}
}

// A result that starts within a source gets whatever gonum makes of that.
func TestOverlaps(t *testing.T) {
	random := kt.Random()
	for _, routine := range []string{"axpy", "gemv", "ger", "gemm", "syrk", "trsm", "trmm"} {
		for range 30 {
			c := newCall[float64](random, routine)
			if len(c.memory) > 4000 { // gonum's goroutines would race.
				continue
			}
			last := len(c.args) - 2
			result, shift := c.args[last].(span), random.IntN(2)
			if size := result.end - result.start; shift+size <= len(c.memory) {
				c.args[last] = span{shift, shift + size}
				c.holdToGonum(t, hiloblas.Implementation{})
			}
		}
	}
}

func TestNoAllocationOnceWarm(t *testing.T) {
	const n = 100
	a, b, c := kt.Ordinary[float64](kt.Random(), n*n), make([]float64, n*n), make([]float64, n*n)
	for _, h := range []hiloblas.Implementation{{}, {Pool: newPool(t)}} {
		kt.NoAllocation(t, func() {
			h.Dgemm(blas.Trans, blas.Trans, n, n, n, 1, a, n, b, n, 0, c, n)
			h.Dgemm(blas.NoTrans, blas.NoTrans, 3, 3, 3, 1, a, n, b, n, 0, c, n)
			h.Dsyrk(blas.Upper, blas.Trans, n, n, 1, b, n, 1, c, n)
			h.Dtrsm(blas.Right, blas.Lower, blas.NoTrans, blas.Unit, n, n, 1, a, n, c, n)
			h.Dgemv(blas.NoTrans, n, n, 1, a, n, b, n, 1, c, n)
			h.Dger(n, n, 1, a, n, b, n, c, n)
		})
	}
}
