package hiloblas_test

import (
	"math"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	"gonum.org/v1/gonum/blas"
)

func nearly(got, want, scale, tolerance float64) bool { return math.Abs(got-want) <= tolerance*scale }

func TestResultsOfRotg(t *testing.T) {
	testRotg(t, hiloblas.Implementation{}.Srotg, 1e30, 1e-6)
	testRotg(t, hiloblas.Implementation{}.Drotg, 1e300, 1e-14)
}

// The rotation takes (a, b) to (r, 0), where r has the sign of the larger one, and z is enough to rebuild it.
func testRotg[T float32 | float64](t *testing.T, rotg func(a, b T) (c, s, r, z T), huge T, tolerance float64) {
	values := []T{0, 1, -1, 0.3, -7, huge, -1 / huge}
	for _, a := range values {
		for _, b := range values {
			x, y := float64(a), float64(b)
			r := math.Copysign(math.Hypot(x, y), y)
			if math.Abs(x) > math.Abs(y) {
				r = math.Copysign(r, x)
			}
			c, s, z := x/r, y/r, 1.0
			switch {
			case y == 0:
				c, s, z = 1, 0, 0
			case math.Abs(x) > math.Abs(y):
				z = s
			case T(c) != 0:
				z = 1 / c
			}
			gotC, gotS, gotR, gotZ := rotg(a, b)
			if !nearly(float64(gotC), c, 1, tolerance) || !nearly(float64(gotS), s, 1, tolerance) ||
				!nearly(float64(gotR), r, math.Abs(r), tolerance) || !nearly(float64(gotZ), z, max(math.Abs(z), 1), tolerance) {
				t.Errorf("rotg(%v, %v) of %T is %v, %v, %v, %v, want %v, %v, %v, %v", a, b, a, gotC, gotS, gotR, gotZ, c, s, r, z)
			}
		}
	}
}

func TestResultsOfRotmg(t *testing.T) {
	var h hiloblas.Implementation
	testRotmg(t, h.Srotmg, func(p blas.SrotmParams, x, y []float32) { h.Srotm(len(x), x, 1, y, 1, p) }, 1e-5)
	testRotmg(t, h.Drotmg, func(p blas.DrotmParams, x, y []float64) { h.Drotm(len(x), x, 1, y, 1, p) }, 1e-13)
}

// H takes (x, y) to (newX, 0), and keeps the length of any vector under the weights: d1 and d2 before, and the new ones after.
func testRotmg[T float32 | float64, P any](t *testing.T, rotmg func(d1, d2, x, y T) (P, T, T, T),
	rotm func(P, []T, []T), tolerance float64) {
	weights := []T{0.5, 3, 1e9, 1e-9}
	for _, d1 := range weights {
		for _, d2 := range weights {
			for _, v := range [][2]T{{1, 2}, {-5, 0.25}, {0, 3}, {3, 0}} {
				p, new1, new2, newX := rotmg(d1, d2, v[0], v[1])
				xs, ys := []T{v[0], 0.7}, []T{v[1], -2}
				rotm(p, xs, ys)
				length, other := float64(d1*v[0]*v[0]+d2*v[1]*v[1]), float64(d1*0.7*0.7+d2*4)
				if !nearly(float64(xs[0]), float64(newX), math.Abs(float64(newX)), tolerance) ||
					!nearly(float64(new2*ys[0]*ys[0]), 0, length, tolerance*tolerance) ||
					!nearly(float64(new1*newX*newX), length, length, tolerance) ||
					!nearly(float64(new1*xs[1]*xs[1]+new2*ys[1]*ys[1]), other, other, tolerance) {
					t.Errorf("rotmg(%v, %v, %v) of %T is %v, %v, %v, %v", d1, d2, v, d1, p, new1, new2, newX)
				}
			}
		}
	}
}
