package hiloblas_test

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

func newPool(t *testing.T) *nn.Pool {
	return (*nn.Pool)(kt.Pool(t, 3))
}

// accelerated reports whether the routine's path depends on its sizes.
func (r routine) accelerated() bool {
	return !isComplex(r.element) && !r.endsWith("copy") && !r.endsWith("sdot")
}

func (r routine) isLevel3() bool { return r.endsWith("mm") || r.endsWith("sm") || r.endsWith("k") }

func TestResults(t *testing.T) {
	eachRoutine(t, func(t *testing.T, r routine) {
		random := kt.Random()
		for i := range 240 / kt.Stride(4) {
			c := newCall(r, random, []int{3, 6, 11, 19}[i%4])
			c.check(t, c.on(hiloblas.Implementation{}))
		}
	})
}

func TestResultsOfLargerCalls(t *testing.T) {
	pooled := hiloblas.Implementation{Pool: newPool(t)}
	sizes := []int{30, 30, 30, 40, 40, 40, 70, 70, 70, 70, 140, 280 / kt.Stride(2)}
	eachRoutine(t, func(t *testing.T, r routine) {
		if !r.accelerated() {
			return
		}
		random := kt.Random()
		for i := range 48 / kt.Stride(4) {
			size := sizes[i%len(sizes)]
			if !r.isLevel3() && i%4 == 3 {
				size = 170 // Levels 1 and 2 leave more sizes to gonum.
			}
			c := newCall(r, random, size)
			got := c.on(hiloblas.Implementation{})
			c.check(t, got)
			if !slices.EqualFunc(c.on(pooled).memory, got.memory, same) {
				t.Fatalf("%v has other bits with a pool", c)
			}
		}
	})
}

// Random sizes seldom reach the paths that need both a large order and a wide band, and never trmv's without a transpose.
func TestResultsOfLongRows(t *testing.T) {
	eachRoutine(t, func(t *testing.T, r routine) {
		if !r.accelerated() || r.isLevel3() || !r.endsWith("v") && !r.endsWith("r") && !r.endsWith("r2") {
			return
		}
		random := kt.Random()
		for range 8 / kt.Stride(4) {
			c := newCallBetween(r, random, 128, 140)
			c.check(t, c.on(hiloblas.Implementation{}))
		}
	})
	const n = 515
	a, x := kt.Ordinary[float64](kt.Random(), n*n), kt.Ordinary[float64](kt.Random(), n)
	for _, ul := range []blas.Uplo{blas.Upper, blas.Lower} {
		got, want := slices.Clone(x), slices.Clone(x)
		hiloblas.Implementation{}.Dtrmv(ul, blas.NoTrans, blas.NonUnit, n, a, n, got, 1)
		gonum.Implementation{}.Dtrmv(ul, blas.NoTrans, blas.NonUnit, n, a, n, want, 1)
		near(t, "trmv", column(got), column(want), n, largest(want))
	}
}

// A read outside a slice can leave the result right, and still crash a program now and then.
func TestNoAccessOutsideTheSlices(t *testing.T) {
	eachRoutine(t, func(t *testing.T, r routine) {
		random := kt.Random()
		method := reflect.ValueOf(hiloblas.Implementation{}).MethodByName(r.name)
		var c *call
		debug.SetPanicOnFault(true)
		defer func() {
			if failure := recover(); failure != nil {
				t.Errorf("%v: %v", c, failure)
			}
		}()
		for i := range 60 / kt.Stride(4) {
			c = newCall(r, random, 11)
			if r.accelerated() && !r.isLevel3() && i%5 == 0 {
				c = newCall(r, random, 150) // Only long rows reach the kernels of levels 1 and 2.
			}
			method.Call(c.arguments(func(s span) reflect.Value {
				n := s.end - s.start
				bytes := kt.Guarded(t, make([]byte, n*int(r.element.Size())), i%2 == 0)
				return reflect.SliceAt(r.element, reflect.ValueOf(bytes).UnsafePointer(), n)
			}))
		}
	})
}

func TestBadArgumentsPanicAsInGonum(t *testing.T) {
	eachRoutine(t, func(t *testing.T, r routine) {
		random, panics := kt.Random(), 0
		calls, sizes := 4, []int{5}
		switch {
		case r.accelerated() && r.isLevel3():
			calls, sizes = 24, []int{5, 12, 70}
		case r.accelerated():
			calls, sizes = 12, []int{5, 40, 150} // Levels 1 and 2 leave more sizes to gonum.
		}
		for i := range calls {
			c := newCall(r, random, sizes[i%len(sizes)])
			for at, arg := range c.args {
				for _, bad := range spoil(arg) {
					c.args[at] = bad
					got, want := c.on(hiloblas.Implementation{}), c.on(gonum.Implementation{})
					if got.failure != want.failure {
						t.Fatalf("%v panics with %q, and gonum's with %q", c, got.failure, want.failure)
					}
					if strings.HasPrefix(got.failure, "blas: ") {
						panics++
						if !slices.EqualFunc(got.memory, c.memory, same) {
							t.Fatalf("%v writes before it panics", c)
						}
					}
				}
				c.args[at] = arg
			}
		}
		if panics < calls {
			t.Errorf("only %d calls panicked", panics)
		}
	})
}

// spoil returns values for an argument that are likely to be wrong.
func spoil(arg any) []any {
	switch arg := arg.(type) {
	case complex128:
		return nil
	case int:
		return []any{-1, 0}
	case span:
		return []any{span{arg.start, max(arg.end-1, arg.start)}}
	}
	return []any{reflect.Zero(reflect.TypeOf(arg)).Interface()}
}

// BLAS doesn't define a result that starts within a source. It gets whatever gonum makes of that.
func TestOverlaps(t *testing.T) {
	const stride = 48 // At sizes past 64, gonum's goroutines would race.
	for _, n := range []int{3, 14, 47} {
		for i, call := range []func(blas.Float64, []float64){
			func(h blas.Float64, m []float64) { h.Daxpy(2*n, 0.5, m, 1, m[1:], 1) },
			func(h blas.Float64, m []float64) { h.Dgemv(blas.Trans, n, n, 0.1, m, stride, m, 1, 1, m[1:], 1) },
			func(h blas.Float64, m []float64) { h.Dger(n, n, 0.1, m, 1, m, 1, m[1:], stride) },
			func(h blas.Float64, m []float64) {
				h.Dgemm(blas.Trans, blas.Trans, n, n, n, 0.01, m, stride, m, stride, 1, m[1:], stride)
			},
			func(h blas.Float64, m []float64) {
				h.Dsyrk(blas.Upper, blas.Trans, n, n, 0.01, m, stride, 1, m[1:], stride)
			},
			func(h blas.Float64, m []float64) {
				h.Dtrsm(blas.Left, blas.Lower, blas.NoTrans, blas.Unit, n, n, 1, m, stride, m[1:], stride)
			},
			func(h blas.Float64, m []float64) {
				h.Dtrmm(blas.Right, blas.Lower, blas.NoTrans, blas.Unit, n, n, 1, m, stride, m[1:], stride)
			},
		} {
			got := kt.Ordinary[float64](kt.Random(), stride*stride)
			want := slices.Clone(got)
			call(hiloblas.Implementation{}, got)
			call(gonum.Implementation{}, want)
			kt.Equal(t, fmt.Sprint("call ", i, " at ", n), got, want)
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
			h.Dger(n, n, 1, a, -1, b, -n, c, n)
			h.Dgemm(blas.Trans, blas.Trans, 3, 3, 3, 1, a, n, b, n, 0, c, n)
			h.Dtrmm(blas.Right, blas.Lower, blas.NoTrans, blas.Unit, 1, 20, 1, a, n, c, n)
			h.Dsymv(blas.Upper, n, 1, a, n, b, 2, 0, c, -1)
			h.Dspr2(blas.Lower, n, 1, a, 1, b, 2, c)
			h.Dtbsv(blas.Lower, blas.Trans, blas.Unit, n, n-1, b, n, c, 3)
			h.Dsymm(blas.Left, blas.Upper, n, n, 1, a, n, b, n, 0, c, n)
			h.Dsyr2k(blas.Upper, blas.Trans, n, n, 1, a, n, b, n, 0, c, n)
		})
	}
}
