package nn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

var nan, inf, negativeZero = float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))

func result(n int, f func(dst []float32)) []float32 {
	dst := make([]float32, n)
	f(dst)
	return dst
}

func applied(f func(dst, x []float32), x ...float32) []float32 {
	return result(len(x), func(dst []float32) { f(dst, x) })
}

// near fails t unless got is within the tolerance, which is relative for a want above floor.
func near(t *testing.T, what string, got float32, want, tolerance, floor float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance*max(math.Abs(want), floor)) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// randomMatrix has NaN between its rows, and a guard page right after the last or before the first.
func randomMatrix[W nn.Weight](t *testing.T, random *rand.Rand, rows, cols int) nn.Matrix[W] {
	m := nn.Matrix[W]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	m.Data = kt.Ordinary[W](random, max((rows-1)*m.Stride+cols, 0))
	for i := range m.Data {
		if i%m.Stride >= cols {
			m.Data[i] = format.Round[W](math.NaN())
		}
	}
	m.Data = kt.Guarded(t, m.Data, random.IntN(4) > 0)
	return m
}

// written runs f on a guarded copy of dst, checks that the gaps between rows are intact, and returns the rows.
func written(t *testing.T, dst nn.Matrix[float32], f func(nn.Matrix[float32])) (elements []float32) {
	dst.Data = kt.Guarded(t, dst.Data, true)
	f(dst)
	for i, v := range dst.Data {
		if i%dst.Stride < dst.Cols {
			elements = append(elements, v)
		} else if v == v {
			t.Fatalf("element %d, between rows, was written", i)
		}
	}
	return elements
}

func rowsOf[T any](m nn.Matrix[T], first, end int) nn.Matrix[T] {
	return m.Slice(first, end, 0, m.Cols)
}

func zeros(rows, cols int) nn.Matrix[float32] {
	return nn.Matrix[float32]{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
}

func newPool(t *testing.T, workers int) *nn.Pool {
	return (*nn.Pool)(kt.Pool(t, workers))
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }
