package vmath_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/fallback"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/vmath"
)

func ExampleCompareScalar() {
	x := []float32{-1, 0.5, 3, 0.25}
	above, below := make([]bool, len(x)), make([]bool, len(x))
	vmath.CompareScalar(above, x, 0, vmath.Gt)
	vmath.CompareScalar(below, x, 1, vmath.Lt)
	vmath.And(above, above, below)
	fmt.Println(above, vmath.Count(above), vmath.Any(above), vmath.All(above))
	// Output: [false true false true] 2 true false
}

// onBytes lets the harness, which makes any bytes, run a function on masks. Every tier treats all their bits alike.
func onBytes(name string, f func(dst, a, b []bool)) kt.Row {
	return kt.Binary(name, func(dst, a, b []byte) { f(format.Cast[bool](dst), format.Cast[bool](a), format.Cast[bool](b)) })
}

func compareScalarRow[T hilo.Float](p vmath.Predicate) kt.Row {
	return kt.Unary("vmath.CompareScalar", func(dst []bool, a []T) { vmath.CompareScalar(dst, a, 0.1, p) }).With(p)
}

func TestMaskKernels(t *testing.T) {
	kt.Run(t, onBytes("vmath.And", vmath.And), onBytes("vmath.Or", vmath.Or), onBytes("vmath.Xor", vmath.Xor),
		kt.Unary("vmath.Not", func(dst, x []byte) { vmath.Not(format.Cast[bool](dst), format.Cast[bool](x)) }),
		compareScalarRow[float32](vmath.Gt))
	if !testing.Short() {
		kt.Run(t, compareScalarRow[float64](vmath.LeU), compareScalarRow[hilo.Float16](vmath.Ne), compareScalarRow[hilo.BFloat16](vmath.Lt))
	}
}

func TestMaskTruthTables(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		a, b := []bool{false, false, true, true}, []bool{false, true, false, true}
		var and, or, xor, not [4]bool
		vmath.And(and[:], a, b)
		vmath.Or(or[:], a, b)
		vmath.Xor(xor[:], a, b)
		vmath.Not(not[:], a)
		for i := range a {
			if and[i] != (a[i] && b[i]) || or[i] != (a[i] || b[i]) || xor[i] != (a[i] != b[i]) || not[i] == a[i] {
				t.Errorf("%v and %v give %v, %v, %v and %v", a[i], b[i], and[i], or[i], xor[i], not[i])
			}
		}
	})
}

func TestCompareScalarIsCompare(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testCompareScalar[float32](t)
		testCompareScalar[float64](t)
		testCompareScalar[hilo.Float16](t)
		testCompareScalar[hilo.BFloat16](t)
	})
	kt.Panics(t, func() { vmath.CompareScalar(nil, []float32{}, 0, 12) }, "vmath.CompareScalar", "predicate 12")
}

func testCompareScalar[T hilo.Float](t *testing.T) {
	values := []float64{0.1, math.Copysign(0, -1), math.Inf(1), math.NaN(), 0, -3, 0.11}
	a := kt.Guarded(t, make([]T, 13*len(values)), true)
	hilo.Convert(a, slices.Repeat(values, 13))
	got, want := kt.Guarded(t, make([]bool, len(a)), true), make([]bool, len(a))
	for i, s := range values[:4] {
		b := slices.Repeat(a[i:i+1], len(a))
		for p := range vmath.GeU + 1 {
			vmath.CompareScalar(got, a, s, p)
			fallback.Compare(want, a, b, p)
			if !slices.Equal(got, want) {
				t.Fatalf("%T against %v with predicate %d: got %v, want %v", a, s, p, got, want)
			}
		}
	}
}

// A mask of one value has the other at each position in turn.
func TestMaskSummaries(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 15, 16, 33, 63, 64, 255, 611, layout.Piece, 2*layout.Piece + 1} {
			for _, usual := range []bool{false, true} {
				mask := kt.Guarded(t, slices.Repeat([]bool{usual}, n), n%2 == 1)
				hold := func(others int) {
					trues := map[bool]int{false: others, true: n - others}[usual]
					count, all, some := vmath.Count(mask), vmath.All(mask), vmath.Any(mask)
					if count != trues || all != (trues == n) || some != (trues > 0) {
						t.Fatalf("with %d true of %d, Count is %d, All %v and Any %v", trues, n, count, all, some)
					}
				}
				hold(0)
				for i := n - 1; i >= 0; i -= 1 + n/layout.Piece*4095 + n/256*(kt.Stride(7)-1) {
					mask[i] = !usual
					hold(1)
					mask[i] = usual
				}
			}
		}
	})
	kt.NoAllocation(t, func() {
		var x [40]float32
		var mask [40]bool
		vmath.CompareScalar(mask[:], x[:], 0, vmath.Eq)
		vmath.Or(mask[:], mask[:], mask[:])
		if !vmath.All(mask[:]) || !vmath.Any(mask[:]) || vmath.Count(mask[:]) != len(mask) {
			t.Error("zeros aren't all equal to 0")
		}
	})
}
